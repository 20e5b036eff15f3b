"""A flow of paragraphs and tables: the body, a cell, a header, a note or a text box."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ..ooxml.marks import MERGED_LEFT, MERGED_UP, Marks, marked, with_shading
from ..ooxml.package import Part, child, integer, is_on, is_true, value
from ..tables import table
from .notes import Notes
from .numbering import Numbering
from .runs import COMMENT_TAGS, Runs, wrapped_marks
from .styles import Styles

_MAX_COLUMNS = 63  # Word's own limit


class Block(NamedTuple):
    text: str
    is_item: bool = False
    ends_section: bool = False


def joined(blocks: Iterable[Block], gap: str = "\n\n") -> str:
    """The items of a list go on consecutive lines, and other blocks have `gap` between them."""
    pieces: list[str] = []
    in_list = False
    for block in blocks:
        if block.text:
            pieces += ["\n" if in_list and block.is_item else gap, block.text]
            in_list = block.is_item
    return "".join(pieces[1:])


class Reader:
    """What all the flows of one document share."""

    def __init__(self, document: Part, imported: Callable[[Element, Part], str]) -> None:
        self.settings = document.related_root("settings")
        self.styles = Styles(document.related_root("styles"))
        self.numbering = Numbering(document.related_root("numbering"), self.styles)
        self.notes = Notes(document, self.settings, self.text)
        self.imported = imported

    def text(self, flow: Element, part: Part) -> str:
        return joined(Flow(self, part).blocks(flow), "\n").strip()


class Flow:
    def __init__(self, reader: Reader, part: Part) -> None:
        self._reader, self._part = reader, part
        self._runs = Runs(part, reader.styles, reader.notes, reader.text)
        self._initial = ""  # a large first letter, which Word saves as a paragraph of its own

    def blocks(self, parent: Element, marks: Marks = (), in_table: bool = False) -> Iterator[Block]:
        for each, inner in self._unwrapped(parent, marks, "p", "tbl", "altChunk", "oMathPara", "r"):
            if each.tag == "p":
                yield self._paragraph(each, inner)
            elif each.tag == "tbl":
                yield from self._table(each, inner, in_table)
            elif each.tag == "altChunk":
                yield Block(self._reader.imported(each, self._part))
            else:  # scripts leave an equation or a run outside any paragraph
                paragraph = Element("p")
                paragraph.append(each)
                yield self._paragraph(paragraph, inner)
        if self._initial:
            yield self._paragraph(Element("p"), marks)

    def _unwrapped(
        self, parent: Element, marks: Marks, *tags: str
    ) -> Iterator[tuple[Element, Marks]]:
        """The children of these kinds, including those in a content control or a tracked change."""
        for each in parent:
            if each.tag in tags:
                yield each, marks
            elif each.tag in COMMENT_TAGS:
                self._reader.notes.follow_comment(each)
            elif not each.tag.endswith("Pr"):
                yield from self._unwrapped(each, wrapped_marks(each, marks), *tags)

    def _paragraph(self, paragraph: Element, marks: Marks) -> Block:
        options = child(paragraph, "pPr")
        look = self._reader.styles.of_paragraph(options)
        # A paragraph whose end is deleted or hidden takes no number from the ones that stay.
        end = child(options, "rPr")
        is_gone = any(each.tag in ("del", "moveFrom") for each in end) or (
            is_true(self._reader.styles.of_run(end, look).get("vanish"))
            and not is_on(end, "specVanish")
        )
        item = None if is_gone else self._reader.numbering.next_label(look)
        depth, label = item or (0, "")
        text = self._runs.text(paragraph, look, marks).rstrip().lstrip("\n")
        text, self._initial = self._initial + text, ""
        if child(options, "framePr").get("dropCap", "none") != "none" and len(text) < 20:
            self._initial = text
            return Block("")
        # Splitting or joining paragraphs is a change too, even if no word was changed.
        for each in end if text and not text.endswith("]") else []:
            text += marked([(changed, "¶")]) if (changed := wrapped_marks(each, ())) else ""
        self._reader.notes.runs.append(" ")
        ends_section = options.find("sectPr") is not None
        if not text and (label == "-" or not label or ends_section):
            return Block("", ends_section=ends_section)
        # Spaces at the start are kept in plain paragraphs, where they may be those of code.
        text = f"{label} {text.lstrip()}".rstrip() if label else text
        if 0 <= (level := integer(look.get("outlineLvl"), 9)) < 9:
            return Block("#" * min(level + 1, 6) + " " + text.lstrip(), False, ends_section)
        if "quote" in look:
            text = "> " + text.replace("\n", "\n> ")
        return Block("  " * depth * bool(label) + text, bool(label), ends_section)

    def _table(self, element: Element, marks: Marks, is_nested: bool) -> Iterator[Block]:
        rows: list[tuple[Element, list[tuple[Element, Marks]]]] = []
        for row, outer in self._unwrapped(element, marks, "tr"):
            for each in child(row, "trPr"):
                outer = wrapped_marks(each, outer)
            rows.append((row, list(self._unwrapped(row, outer, "tc"))))
        if len(rows) == 1 and len(rows[0][1]) == 1:  # only a frame, which may hold whole pages
            yield from self.blocks(*rows[0][1][0], in_table=is_nested)
            return
        if caption := " ".join(
            value(element, "tblPr", t) for t in ("tblCaption", "tblDescription")
        ).strip():
            yield Block(f"[Table: {caption}]")
        grid = [self._row(row, cells) for row, cells in rows]
        if is_nested:
            # Bars would be taken for those of the outer table.
            yield Block("[Table: " + " ".join(f"({'; '.join(row)})" for row in grid) + "]")
        elif any(grid):
            grid[0] += [""] * (max(map(len, grid)) - len(grid[0]))
            yield Block(table(grid))

    def _row(self, row: Element, cells: list[tuple[Element, Marks]]) -> list[str]:
        texts = [""] * min(integer(value(row, "trPr", "gridBefore")), _MAX_COLUMNS)
        fills = texts.copy()
        for cell, marks in cells:
            options = child(cell, "tcPr")
            for each in options:
                if each.tag in ("cellIns", "cellDel"):
                    marks = wrapped_marks(Element(each.tag[4:].lower(), each.attrib), marks)
            text = joined(self.blocks(cell, marks, in_table=True), "\n").strip()
            for tag, sign in (("hMerge", MERGED_LEFT), ("vMerge", MERGED_UP)):
                if options.find(tag) is not None and value(options, tag) != "restart":
                    text = f"{sign} {text}".strip()
            span = min(integer(value(options, "gridSpan"), 1), _MAX_COLUMNS - len(texts))
            texts += [text, *[MERGED_LEFT] * (span - 1)]
            fill = child(options, "shd").get("fill", "")[:6].upper()
            fills += ["" if fill in ("AUTO", "FFFFFF") else fill] * (len(texts) - len(fills))
        return with_shading(texts, fills)
