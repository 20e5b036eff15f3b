"""What lies on top of a page: form fields, comments, stamps, links and attached files."""

from collections.abc import Callable, Iterator
from contextlib import closing
from ctypes import POINTER, c_ushort, cast, create_string_buffer
from typing import Any

from pypdfium2 import PdfAttachment, PdfPage, PdfTextPage, raw

from .fonts import tidy
from .letters import Box

_KINDS = {
    raw.FPDF_ANNOT_TEXT: "Comment",
    raw.FPDF_ANNOT_FREETEXT: "Text box",
    raw.FPDF_ANNOT_HIGHLIGHT: "Highlight",
    raw.FPDF_ANNOT_UNDERLINE: "Underline",
    raw.FPDF_ANNOT_SQUIGGLY: "Underline",
    raw.FPDF_ANNOT_STRIKEOUT: "Struck out",
    raw.FPDF_ANNOT_STAMP: "Stamp",
    raw.FPDF_ANNOT_CARET: "Insertion",
    raw.FPDF_ANNOT_INK: "Pen strokes",
    raw.FPDF_ANNOT_FILEATTACHMENT: "Paper clip",
    raw.FPDF_ANNOT_WATERMARK: "Watermark",
    raw.FPDF_ANNOT_REDACT: "Marked for redaction",
    raw.FPDF_ANNOT_SOUND: "Sound",
    raw.FPDF_ANNOT_MOVIE: "Video",
    raw.FPDF_ANNOT_SCREEN: "Video",
    raw.FPDF_ANNOT_RICHMEDIA: "Video",
}
# These may draw words that are written down nowhere else.
_DRAWN = {raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_WATERMARK, raw.FPDF_ANNOT_FREETEXT}
_PASSWORD = 1 << 13


def each_annotation(page: PdfPage) -> Iterator[tuple[Any, int]]:
    """Those that are shown, with their kinds."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        if not (annotation := raw.FPDFPage_GetAnnot(page, index)):
            continue
        try:
            if not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                yield annotation, raw.FPDFAnnot_GetSubtype(annotation)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def attached_files(page: PdfPage) -> Iterator[PdfAttachment]:
    for annotation, kind in each_annotation(page):
        if kind == raw.FPDF_ANNOT_FILEATTACHMENT and (
            file := raw.FPDFAnnot_GetFileAttachment(annotation)
        ):
            yield PdfAttachment(file, page.pdf)


def fields(page: PdfPage) -> Iterator[tuple[str, Box]]:
    """Each form field as `[name: value]`, and where it is."""
    form = page.pdf.formenv
    for widget, kind in each_annotation(page):
        if kind != raw.FPDF_ANNOT_WIDGET:
            continue
        if form and raw.FPDFAnnot_GetFormFieldType(form, widget) >= 0:
            label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
            name = label or _string(raw.FPDFAnnot_GetFormFieldName, form, widget).split("].")[-1]
            value = _value(form, widget)
        else:  # programs that merge PDFs often lose the list of fields
            name, value = _entry(widget, "T"), _entry(widget, "V") or _entry(widget, "AS")
        yield f"[{name}: {value or '(empty)'}]", _box(widget)


def _value(form: Any, widget: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        choice = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)
        # Some programs set a box's value and leave its look to the viewer.
        is_set = not _entry(widget, "AS") and value not in ("", "Off") and value == choice
        return f"☒ {choice}".strip() if raw.FPDFAnnot_IsChecked(form, widget) or is_set else "☐"
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):
        # The value is a code, and a person sees its label.
        chosen = [
            _string(raw.FPDFAnnot_GetOptionLabel, form, widget, index)
            for index in range(raw.FPDFAnnot_GetOptionCount(form, widget))
            if raw.FPDFAnnot_IsOptionSelected(form, widget, index)
        ]
        return "; ".join(chosen) or value
    if kind == raw.FPDF_FORMFIELD_SIGNATURE:
        return "(signed, not verified)" if raw.FPDFAnnot_HasKey(widget, b"V") else "(not signed)"
    if kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
        return "(button)"
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD:
        return "•" * len(value)
    return value


def remarks(page: PdfPage, text: PdfTextPage, number: int) -> Iterator[str]:
    """A line for each link, comment and stamp."""
    for annotation, kind in each_annotation(page):
        if kind == raw.FPDF_ANNOT_LINK:
            address = _address(page, annotation)
            words = _marked_words(annotation, text) if address else ""
            if address.removeprefix("mailto:").rstrip("/") not in words:
                yield f'[Link "{words}": {address}]' if words else f"[Link: {address}]"
        elif kind not in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_POPUP):
            yield _remark(annotation, kind, text, number)


def _remark(annotation: Any, kind: int, text: PdfTextPage, number: int) -> str:
    line, said = _KINDS.get(kind, "Drawn mark"), _entry(annotation, "Contents")
    if kind == raw.FPDF_ANNOT_STAMP and (name := _entry(annotation, "Name")).isalpha():
        line += f" {name}"
    if raw.FPDFAnnot_HasKey(annotation, b"IRT"):
        line = "Reply"
    if author := _entry(annotation, "T"):
        line += f" by {author}"
    if raw.FPDFAnnot_CountAttachmentPoints(annotation):
        line += f' on "{_marked_words(annotation, text)}"'
    line += f": {said}" if said else ""
    is_picture = kind not in _KINDS or kind in (raw.FPDF_ANNOT_STAMP, raw.FPDF_ANNOT_INK)
    return f'[{line}; part="page {number}"]' if is_picture else f"[{line}]"


def drawn_words(page: PdfPage, text: PdfTextPage, number: int) -> list[str]:
    """The words on stamps. This presses the annotations into the page, so it must come last."""
    drawn = [
        (_box(each), _entry(each, "Contents"))
        for each, kind in each_annotation(page)
        if kind in _DRAWN
    ]
    if not drawn or raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != raw.FLATTEN_SUCCESS:
        return []
    found = []
    with closing(page.pdf[number - 1]) as flat, closing(flat.get_textpage()) as pressed:
        for box, said in drawn:
            known = {*words_in(text, box).split(), *said.split()}
            if new := [word for word in words_in(pressed, box).split() if word not in known]:
                found.append(f"[Stamped on the page: {' '.join(new)}]")
    return found


def words_in(text: PdfTextPage, box: Box) -> str:
    return tidy(" ".join(text.get_text_bounded(*box).split()))


def _marked_words(annotation: Any, text: PdfTextPage) -> str:
    boxes, quad = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, index, quad)
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    # A mark overlaps the letters around it a little.
    inner = (
        (left + 1, bottom + (top - bottom) / 5, right - 1, top - (top - bottom) / 4)
        for left, bottom, right, top in boxes or [_box(annotation)]
    )
    return " ".join(words_in(text, box) for box in inner).strip()


def _address(page: PdfPage, annotation: Any) -> str:
    """Where a link leads, or "" if that is another place in the document."""
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    if not action:
        return ""
    for read, args in ((raw.FPDFAction_GetURIPath, [page.pdf]), (raw.FPDFAction_GetFilePath, [])):
        if length := read(*args, action, None, 0):
            read(*args, action, buffer := create_string_buffer(length), length)
            return " ".join(buffer.value.decode(errors="replace").split())
    return ""


def _box(annotation: Any) -> Box:
    raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
    (left, right), (bottom, top) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
    return left, bottom, right, top


def _entry(annotation: Any, key: str) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key.encode())


def _string(read: Callable[..., int], *args: Any) -> str:
    """PDFium is asked twice for a string: for its length, and then to fill a buffer."""
    buffer = create_string_buffer(length := read(*args, None, 0))
    read(*args, cast(buffer, POINTER(c_ushort)), length)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())
