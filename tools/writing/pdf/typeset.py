"""Running Typst: the fonts, the characters that they lack, and the document itself."""

import json
import re
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from ....core.errors import ToolError
from ....core.text import one_line
from .nodes import Node, plain

if TYPE_CHECKING:
    from typst import Fonts

_SCRIPTS = {
    "ja": "[\u3041-\u30fa]",
    "ko": "[\uac00-\ud7a3]",
    "zh": "[\u4e00-\u9fff]",
    "ar": "[\u0620-\u064a]",
    "he": "[\u05d0-\u05ea]",
}
_PROBE = b'#json(bytes(sys.inputs.characters)).join(" ")'
_UNDRAWN = re.compile(r'the text `"(.+?)"` could not be displayed')


def typeset(body: list[Node], title: str, stage: Path) -> tuple[bytes, int, list[str]]:
    """The PDF, its number of pages, and the characters that are shown as their code points."""
    import typst

    text = plain(body)
    fonts, missing = _fonts(system=False), _undrawn(set(text), _fonts(system=False))
    if missing:
        fonts = _fonts(system=True)
        missing = _undrawn(set(missing), fonts)
    document = {"title": title, "language": _language(text), "body": body}
    codes = {ord(each): f"[U+{ord(each):04X}]" for each in missing}
    data = json.dumps(document, ensure_ascii=False).translate(codes)
    (stage / "document.json").write_text(data, "utf-8")
    (stage / "main.typ").write_bytes(Path(__file__).with_name("document.typ").read_bytes())
    try:
        pdf = typst.compile(str(stage / "main.typ"), root=str(stage), font_paths=fonts)
    except typst.TypstError as error:
        raise ToolError(
            f"The content could not be laid out ({one_line(error.message)}). Simplify it."
        ) from None
    assert isinstance(pdf, bytes)
    return pdf, len(re.findall(rb"/Type\s*/Page\b", pdf)), missing


def check_svg(stage: Path, file: str) -> float:
    """The drawing's width in points. Tried alone, so that a bad one cannot lose the document."""
    import typst

    probe = stage / "probe.typ"
    probe.write_text(f'#context [#metadata(measure(image("{file}")).width.pt()) <width>]')
    try:
        compiler = typst.Compiler(str(probe), root=str(stage), font_paths=_fonts(system=False))
        return float(compiler.query("<width>", field="value", one=True))
    except RuntimeError:
        raise ToolError("It is a damaged SVG, or one that links to other files.") from None


@cache
def _fonts(*, system: bool) -> "Fonts":
    """The system's are a last resort, so that a document looks the same on every machine."""
    import typst

    folders = [str(resources.files(name)) for name in ("manimgx_fonts", "manimgx_fonts_cjk")]
    return typst.Fonts(include_system_fonts=system, font_paths=folders)


def _undrawn(characters: set[str], fonts: "Fonts") -> list[str]:
    """Typst is silent about a missing glyph, except under PDF/A, where it names each."""
    import typst

    unusual = sorted(each for each in characters if not each.isascii())
    if not unusual:
        return []
    inputs = {"characters": json.dumps(unusual)}
    try:
        typst.compile(_PROBE, font_paths=fonts, sys_inputs=inputs, pdf_standards="a-2b")
    except typst.TypstError as error:
        named = "".join(_UNDRAWN.findall(error.diagnostic))
        found = set(re.sub(r"\\u\{(\w+)\}", lambda code: chr(int(code[1], 16)), named))
        return [each for each in unusual if each in found]
    return []


def _language(text: str) -> str:
    """It picks the regional forms of Han characters, the punctuation and the direction."""
    counts = {language: len(re.findall(script, text)) for language, script in _SCRIPTS.items()}
    # Japanese is largely Han too, and one such character says as much as several letters.
    weights = {"ja": 20, "ko": 6, "zh": 6, "ar": 1, "he": 1}
    scores = {"en": len(re.findall("[A-Za-z]", text))}
    scores |= {language: count * weights[language] for language, count in counts.items()}
    return max(scores, key=lambda language: scores[language])
