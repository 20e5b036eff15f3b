"""Block nodes as Word's paragraphs and tables. How they look is left to named styles."""

from dataclasses import replace

from ..highlighting import coloured
from ..layout.pages import Section
from ..markdown.languages import RIGHT_TO_LEFT
from ..markdown.nodes import Branch, Document, Node, find
from .equations import equation
from .numbering import BULLETS, LARGEST_START, STEP, Numbering, numbered
from .package import Package
from .runs import Place, Runs
from .tables import table
from .xml import Element, give, is_a, tag, twips

_QUOTE_INDENT = 12  # as in the style
_CODE_INDENT = 6
_SHORT_LISTING = 8  # lines, which are not divided between pages
_TICKS = {"done": "☒", "todo": "☐"}
_HAS_OWN_SPACE = ("heading", "lead", "figure", "rule", "caption")


class Blocks:
    def __init__(self, document: Document, package: Package) -> None:
        self.numbering = Numbering()
        self.notes: list[Element] = []
        self._runs = Runs(document, package, self._add_note)
        self._right_to_left = document.language in RIGHT_TO_LEFT
        # A document that opens with its only top heading has that as its title.
        tops = [each for each in find(document.body, "heading") if each["level"] == 1]
        self._title = tops[0]["label"] if tops == document.body[:1] else ""

    def of(self, nodes: list[Node], place: Place) -> list[Element]:
        made: list[Element] = []
        blocks = [each for each in nodes if isinstance(each, dict)]
        new_page = False
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            # Top headings carry a rule of their own, and models put another before each.
            is_ruled = following and following["kind"] == "heading" and following["level"] < 3
            if block["kind"] == "pagebreak":
                new_page = bool(made)
            elif not (block["kind"] == "rule" and is_ruled) and (own := self._block(block, place)):
                after_table = bool(made) and is_a(made[-1], "tbl")
                if is_a(own[0], "tbl") and (new_page or after_table):  # or the two would be one
                    own.insert(0, tag("p"))
                elif after_table and block["kind"] not in _HAS_OWN_SPACE:
                    give(own[0], tag("spacing", before=twips(12)))
                give(own[0], *[tag("pageBreakBefore")] * new_page)
                if block["kind"] == "figure" and following and following["kind"] == "caption":
                    give(own[0], tag("keepNext"))
                made += own
                new_page = False
        return made

    def _block(self, block: Branch, place: Place) -> list[Element]:
        kind, body = block["kind"], block["body"]
        if kind == "paragraph":
            return [_paragraph(self._runs.of(body, place), place)]
        if kind == "lead":
            runs = self._runs.of(body, place, {"b": "1", "bCs": "1"})
            return [give(_paragraph(runs, place), tag("keepNext"))]
        if kind == "heading":
            return [self._heading(block, place)]
        if kind == "figure":
            return [_paragraph(self._runs.of(body, place), place, "Figure")]
        if kind == "equation":
            return [_paragraph([tag("m:oMathPara", equation(block["mathml"]))], place)]
        if kind == "listing":
            return [self._listing(block, place)]
        if kind == "rule":
            return [_paragraph([], place, "Rule")]
        if kind == "list":
            return self._list(block, place)
        if kind == "table":
            return [table(block, place, self.of, right_to_left=self._right_to_left)]
        inner = {
            "quote": place.indented(_QUOTE_INDENT, f"Quote{block.get('tone', '').title()}"),
            "indent": place.indented(STEP, place.style),
            "centre": replace(place, align="center"),
            "caption": replace(place, style="Caption"),
        }
        return self.of(body, inner[kind])

    def _heading(self, heading: Branch, place: Place) -> Element:
        runs = self._runs.bookmarked(f"_{heading['label']}", self._runs.of(heading["body"], place))
        style = "Title" if heading["label"] == self._title else f"Heading{heading['level']}"
        return _paragraph(
            runs, replace(place, align="center") if heading["centred"] else place, style
        )

    def _listing(self, listing: Branch, place: Place) -> Element:
        code, runs = listing["body"][0], []
        for colour, text in coloured(code, listing["language"]):
            runs += self._runs.of([text], place, {"color": colour} if colour else {})
        inset = place.indented(_CODE_INDENT, "Code") if place.indent else place
        paragraph = _paragraph(runs, replace(inset, align=""), "Code")
        return give(paragraph, *[tag("keepLines")] * (code.count("\n") < _SHORT_LISTING))

    def _list(self, items: Branch, place: Place) -> list[Element]:
        # In a quote, a cell or a note, the items keep the look of what is around them.
        is_plain = place.style in ("", "ListContinue")
        inner = place.indented(STEP, "ListContinue" if is_plain else place.style)
        inner = replace(inner, level=place.level + 1)
        made: list[Element] = []
        number, expected = BULLETS, None
        for item in items["body"]:
            own, marker = self.of(item["body"], inner), item["marker"]
            if marker:
                if not item["body"] or item["body"][0]["kind"] not in ("paragraph", "lead"):
                    own.insert(0, _paragraph([], inner))
                value = int(marker[:-1]) if marker.endswith(".") else None
                if marker in _TICKS or (value or 0) > LARGEST_START:
                    own[0][1:1] = self._runs.of([f"{_TICKS.get(marker, marker)}\t"], place)
                    style = "ListParagraph"
                else:
                    if value is not None and value != expected:
                        number = self.numbering.new_list(place.level, value)
                    expected = None if value is None else value + 1
                    give(own[0], numbered(number, place.level))
                    style = "ListBullet" if value is None else "ListNumber"
                give(own[0], tag("ind", left=twips(inner.indent), hanging=twips(STEP)))
                give(own[0], *[tag("pStyle", val=style)] * is_plain)
            if own and made and is_a(own[0], "tbl") and is_a(made[-1], "tbl"):
                made.append(tag("p"))
            made += own
        if made and is_plain and place.level == 0 and is_a(made[-1], "p"):
            give(made[-1], tag("spacing", after=twips(8)))  # items are closer than paragraphs
        return made

    def _add_note(self, mark: Branch) -> None:
        place = Place(Section(False).width, 200, "FootnoteText", "footnotes")
        blocks = self.of(mark["note"], place)
        if not mark["note"] or mark["note"][0]["kind"] not in ("paragraph", "lead"):
            blocks.insert(0, _paragraph([], place))
        if not is_a(blocks[-1], "p"):
            blocks.append(_paragraph([], place))
        number = give(tag("r", tag("footnoteRef")), tag("rStyle", val="FootnoteReference"))
        blocks[0][1:1] = [number, tag("r", tag("t", " "))]
        self.notes.append(tag("footnote", *blocks, id=mark["number"]))


def _paragraph(runs: list[Element], place: Place, style: str = "") -> Element:
    options = []
    if style or place.style:
        options.append(tag("pStyle", val=style or place.style))
    if place.indent:
        options.append(tag("ind", left=twips(place.indent)))
    if place.align:
        options.append(tag("jc", val=place.align))
    return give(tag("p", *runs), *options)
