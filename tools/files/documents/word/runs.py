"""What is inside a paragraph: runs of text, and all that can wrap them or stand among them."""

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from ..ooxml.equations import equation
from ..ooxml.graphics import description, graphic, outline, whereabouts
from ..ooxml.marks import (
    CHANGES,
    HIDDEN,
    UNDERLINED,
    Mark,
    Marks,
    Span,
    change,
    link,
    marked,
    note,
    within,
)
from ..ooxml.package import Part, child, first, is_on, is_true
from ..ooxml.symbols import as_drawn, inserted_symbol
from ..ooxml.text import body_text, target
from .fields import Field
from .notes import Notes
from .styles import Properties, Styles, run_marks

_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_PROMPT = Mark("[Not filled in: ", "]")
_MAX_OPEN_FIELDS = 20  # as deep as Word nests them
_SHAPES = {"wsp", "sp", "pic", "graphicFrame", "shape", "rect", "roundrect", "oval", "line"}
COMMENT_TAGS = {"commentRangeStart", "commentRangeEnd", "commentReference"}


def wrapped_marks(element: Element, marks: Marks) -> Marks:
    """The marks of what is inside a tracked change or a content control."""
    if element.tag in CHANGES:
        return within(marks, change(element.tag, element.get("author")))
    if element.tag == "sdt" and is_on(element, "sdtPr", "showingPlcHdr"):
        return within(marks, _PROMPT)
    return marks


class Runs:
    """Reads the paragraphs of one flow of text in order, since a field can span several."""

    def __init__(
        self, part: Part, styles: Styles, notes: Notes, read: Callable[[Element, Part], str]
    ) -> None:
        self._part, self._styles, self._notes, self._read = part, styles, notes, read
        self._is_margin = part.root.tag in ("hdr", "ftr")
        self._fields: list[Field] = []
        self._paragraph = Element("")

    def text(self, paragraph: Element, look: Properties, marks: Marks) -> str:
        self._paragraph = paragraph
        return marked(self._spans(paragraph, look, marks))

    def _spans(self, parent: Element, look: Properties, marks: Marks) -> Iterator[Span]:
        previous = ""
        for each in parent:
            if each.tag == "r":
                yield from self._run(each, look, marks)
            elif each.tag in ("oMath", "oMathPara"):
                gap = {"oMath": " ", "oMathPara": "\n"}.get(previous, "")
                yield self._shown(marks, gap + equation(each))
            elif each.tag in COMMENT_TAGS:
                self._notes.follow_comment(each)
            elif each.tag == "hyperlink":
                address, place = self._part.address(each.get("r:id")), each.get("anchor")
                address += f"#{place}" if address and place else ""
                yield from self._spans(each, look, within(marks, *link(address)))
            elif each.tag == "fldSimple":
                yield from self._simple_field(each, look, marks)
            elif each.tag == "sdt":
                yield from self._control(each, look, wrapped_marks(each, marks))
            elif each.tag == "subDoc":
                yield marks, note("Subdocument", self._part.address(each.get("r:id")))
            elif not each.tag.endswith("Pr"):
                yield from self._spans(each, look, wrapped_marks(each, marks))
            previous = each.tag

    def _control(self, control: Element, look: Properties, marks: Marks) -> list[Span]:
        spans = list(self._spans(child(control, "sdtContent"), look, marks))
        box = child(control, "sdtPr", "checkbox")
        if box.tag and not any(text.strip() for _, text in spans):
            return [(marks, "☒" if is_on(box, "checked") else "☐")]
        return spans

    def _simple_field(self, element: Element, look: Properties, marks: Marks) -> Iterator[Span]:
        field = Field(Element(""), element, [element.get("instr", "")])
        field.start_result()
        spans = list(self._spans(element, look, within(marks, *field.marks)))
        if not any(text for _, text in spans) or (self._is_margin and field.is_page_number):
            spans = [self._shown(marks, field.drawn())]
        yield from spans

    def _run(self, run: Element, paragraph: Properties, marks: Marks) -> Iterator[Span]:
        look = self._styles.of_run(child(run, "rPr"), paragraph)
        own = run_marks(look)
        # Pictures and the marks of notes are not set in bold or raised, but they can be hidden.
        plain = within(marks, HIDDEN) if HIDDEN in own else marks
        if is_true((reference := _note_reference(run)).get("customMarkFollows")):
            sign = "".join(self._sign(each, look) for each in run).strip()
            yield self._shown(plain, self._notes.cite(reference, sign or "*"))
            return
        for each in _contents(run):
            if text := self._sign(each, look):
                self._notes.runs.append(text)
                yield self._shown(marks, text, own)
            elif each.tag in ("instrText", "delInstrText") and self._fields:
                self._fields[-1].code.append(each.text or "")
            elif each.tag == "fldChar":
                yield self._shown(plain, self._field_step(each))
            elif each.tag in ("footnoteReference", "endnoteReference"):
                yield self._shown(plain, self._notes.cite(each))
            elif each.tag in COMMENT_TAGS:
                self._notes.follow_comment(each)
            elif each.tag == "ruby":
                yield from self._spans(child(each, "rubyBase"), paragraph, marks)
                yield marks, f"({marked(self._spans(child(each, 'rt'), paragraph, ()))})"
            elif each.tag in ("drawing", "pict", "object", "contentPart"):
                click = target(child(first(each, "docPr"), "hlinkClick"), self._part)
                yield self._shown(within(plain, *click), self._drawing(each))

    def _sign(self, element: Element, look: Properties) -> str:
        if element.tag in ("t", "delText"):
            return as_drawn(element.text or "", look.get("font", ""))
        if element.tag in ("sym", "symEx"):
            return inserted_symbol(element)
        return _SIGNS.get(element.tag, "")

    def _shown(self, marks: Marks, text: str, own: Marks = ()) -> Span:
        """The text as the open fields show it: as a link, as it is, or as part of a code."""
        for field in reversed(self._fields if text else []):
            # The result of a field within another's code is not shown. That holds only within a
            # paragraph, so that a field that was never closed cannot swallow the document.
            if not field.in_result:
                if field is not self._fields[-1] and field.paragraph is self._paragraph:
                    field.code.append(text)
                    return (), ""
            elif self._is_margin and field.is_page_number:
                return (), ""
            field.has_result |= not text.isspace()
            marks = within(marks, *field.marks)
        if any(mark.opening == "[" for mark in marks):  # links are underlined anyway
            own = tuple(mark for mark in own if mark != UNDERLINED)
        return within(marks, *own), text

    def _field_step(self, element: Element) -> str:
        step = element.get("fldCharType")
        if step == "begin":
            field = Field(child(element, "ffData"), self._paragraph)
            self._fields = [*self._fields[-_MAX_OPEN_FIELDS:], field]
        elif step == "separate" and self._fields and not self._fields[-1].in_result:
            self._fields[-1].start_result()
        elif step == "end" and self._fields:
            field = self._fields.pop()
            outer = self._fields[-1] if self._fields else None
            if outer and not outer.in_result and outer.paragraph is self._paragraph:
                outer.code += [] if field.has_result else field.code
            elif not field.has_result:
                return field.drawn()
        return ""

    def _drawing(self, drawing: Element) -> str:
        about = description(first(drawing, "docPr"))
        pieces = list(self._drawn(drawing, about))
        if about and not any(about in piece for piece in pieces):
            pieces.insert(0, note("Drawing", about))
        if not pieces and any(each.tag != "shapetype" for each in drawing):
            is_rule = any(each.get("hr") == "t" for each in drawing)
            pieces = ["---" if is_rule else note("Shape", outline(drawing))]
        # A chart's table and a diagram's outline need lines of their own.
        is_block = any("\n" in piece for piece in pieces)
        return "\n" + "\n".join(pieces) + "\n" if is_block else " ".join(pieces)

    def _drawn(self, element: Element, about: str) -> Iterator[str]:
        if element.tag in _SHAPES:
            own = (element, child(element, "cNvPr"), child(element, "nvPicPr", "cNvPr"))
            about = next(filter(None, map(description, own)), about)
        name = element.get("id", "") if element.tag == "shape" else ""
        if (text := graphic(element, self._part, about)) is not None:
            yield text
        elif element.tag in ("txbxContent", "txBody"):
            is_word = element.tag == "txbxContent"
            if text := self._read(element, self._part) if is_word else body_text(element):
                yield note("Text box", text)
        elif words := child(element, "textpath").get("string"):
            is_watermark = self._is_margin or "watermark" in name.lower()
            yield note("Watermark" if is_watermark else "WordArt", words)
        elif element.tag == "control":
            where = whereabouts(element, self._part)
            yield note("ActiveX control, whose value is not read", element.get("name", ""), [where])
        else:
            for each in element:
                yield from self._drawn(each, about or "watermark" * ("watermark" in name.lower()))


def _contents(run: Element) -> Iterator[Element]:
    for each in run:
        yield from _contents(each) if each.tag == "AlternateContent" else [each]


def _note_reference(run: Element) -> Element:
    found = run.find("footnoteReference")
    return child(run, "endnoteReference") if found is None else found
