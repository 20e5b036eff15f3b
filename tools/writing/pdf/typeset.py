"""The PDF writer: it runs Typst on document.typ, and names the characters that no font has."""

import json
import re
from pathlib import Path

import typst

from ....core.errors import ToolError
from ....core.text import count, one_line
from ..fonts import fonts
from ..layout.pages import SIDE_MARGIN, TOP_MARGIN, sections
from ..markdown.nodes import Document, Written, find, plain
from ..maths.terms import terms

_MAX_NAMED = 10
_PROBE = b'#json(bytes(sys.inputs.characters)).join(" ")'
_UNDRAWN = re.compile(r'the text `"(.+?)"` could not be displayed')


def write(document: Document) -> Written:
    parts, remarks = sections(document.body)
    body = [block for part in parts for block in part.body]
    notes = [block for mark in find(body, "footnote") for block in mark["note"]]
    chosen = fonts(system=False)
    if missing := _undrawn(set(plain(body + notes) + document.title), chosen):
        chosen = fonts(system=True)
        missing = _undrawn(set(missing), chosen)
    for formula in find(body, "formula", "equation"):
        formula["terms"] = terms(formula["mathml"])
    content = {
        "title": document.title,
        "language": document.language,
        "margins": (SIDE_MARGIN, TOP_MARGIN),
        "sections": list(map(vars, parts)),
    }
    codes = {ord(each): f"[U+{ord(each):04X}]" for each in missing}
    data = json.dumps(content, ensure_ascii=False).translate(codes)
    pdf = _compiled(data, document.folder, chosen)
    pages = len(re.findall(rb"/Type\s*/Page\b", pdf))
    return Written(pdf, count(pages, "page"), remarks + _no_font(missing))


def _compiled(data: str, folder: Path, chosen: typst.Fonts) -> bytes:
    (folder / "document.json").write_text(data, "utf-8")
    for name in ("document.typ", "maths.typ"):
        (folder / name).write_bytes(Path(__file__).with_name(name).read_bytes())
    try:
        pdf = typst.compile(str(folder / "document.typ"), root=str(folder), font_paths=chosen)
    except typst.TypstError as error:
        raise ToolError(
            f"The content could not be laid out ({one_line(error.message)}). Simplify it."
        ) from None
    assert isinstance(pdf, bytes)
    return pdf


def _no_font(missing: list[str]) -> list[str]:
    named = ", ".join(f"{each} (U+{ord(each):04X})" for each in missing[:_MAX_NAMED])
    more = f" and {len(missing) - _MAX_NAMED} more" * (len(missing) > _MAX_NAMED)
    advice = "Each is shown as its code: use other characters, or tell the user."
    return [f"No font has {named}{more}. {advice}"] if missing else []


def _undrawn(characters: set[str], chosen: typst.Fonts) -> list[str]:
    """Typst is silent about a missing glyph, except under PDF/A, where it names each."""
    unusual = sorted(each for each in characters if not each.isascii())
    if not unusual:
        return []
    inputs = {"characters": json.dumps(unusual)}
    try:
        typst.compile(_PROBE, font_paths=chosen, sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError as error:
        named = "".join(_UNDRAWN.findall(error.diagnostic))
        found = set(re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), named))
        return [each for each in unusual if each in found]
    return []
