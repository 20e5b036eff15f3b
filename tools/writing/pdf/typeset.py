"""The PDF writer: it runs Typst on document.typ, and names the characters that no font has."""

import json
import re
from pathlib import Path

import typst

from ....core.errors import ToolError
from ....core.text import count, one_line
from ..fonts import fonts
from ..markdown.nodes import Document, Written, find, plain
from ..widths import fitted

_MAX_NAMED = 10
_PROBE = b'#json(bytes(sys.inputs.characters)).join(" ")'
_UNDRAWN = re.compile(r'the text `"(.+?)"` could not be displayed')


def write(document: Document) -> Written:
    folder = document.folder
    for table in find(document.body, "table"):
        table |= fitted(table["body"])
    chosen = fonts(system=False)
    if missing := _undrawn(set(plain(document.body)), chosen):
        chosen = fonts(system=True)
        missing = _undrawn(set(missing), chosen)
    content = {"title": document.title, "language": document.language, "body": document.body}
    codes = {ord(each): f"[U+{ord(each):04X}]" for each in missing}
    data = json.dumps(content, ensure_ascii=False).translate(codes)
    (folder / "document.json").write_text(data, "utf-8")
    (folder / "main.typ").write_bytes(Path(__file__).with_name("document.typ").read_bytes())
    try:
        pdf = typst.compile(str(folder / "main.typ"), root=str(folder), font_paths=chosen)
    except typst.TypstError as error:
        raise ToolError(
            f"The content could not be laid out ({one_line(error.message)}). Simplify it."
        ) from None
    assert isinstance(pdf, bytes)
    pages = len(re.findall(rb"/Type\s*/Page\b", pdf))
    return Written(pdf, count(pages, "page"), _no_font(missing))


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
