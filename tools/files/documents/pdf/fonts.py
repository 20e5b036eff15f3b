"""What the characters that PDFium reports look like on the page."""

import re
from ctypes import create_string_buffer
from typing import Any

from pypdfium2 import raw

from ..ooxml.symbols import as_drawn

# PDFium joins a word that was hyphenated at a line's end, and marks the place.
_HYPHENS = {2: "-", 0xFFFE: "-", 0xAD: "-"}
_LIGATURES = dict(zip(range(0xFB00, 0xFB05), ["ff", "fi", "fl", "ffi", "ffl"], strict=True))
_REPLACED = _HYPHENS | _LIGATURES
_UNREADABLE = re.compile(r"[\0-\x1f\x7f-\x9f\ue000-\uf8ff\uffff]")
_SIGNS = re.compile(r"(?i)(?:\w{6}\+)?(symbol(?=mt|$|[,-])|webdings|wingdings)[ -]?([23])?")
_FOR_FORMULAS = re.compile(r"CMEX|CMMI|Math|MT-?Extra")


def font_name(font: Any) -> str:
    raw.FPDFFont_GetBaseFontName(font, name := create_string_buffer(200), len(name))
    return name.value.decode(errors="replace")


def sign_font(name: str) -> str:
    """Which font of signs this is, or "" if it has ordinary letters."""
    found = _SIGNS.match(name)
    return " ".join(filter(None, found.groups())).lower() if found else ""


def is_for_formulas(name: str) -> bool:
    return bool(_FOR_FORMULAS.search(name))


def signs(text: str, font: str) -> str:
    """The `m` of Symbol is μ, and the `þ` of Wingdings is a ticked box."""
    if font != "symbol":
        return as_drawn(text, font)
    # Most programs do name Symbol's signs rightly, and those must not be changed a second time.
    return re.sub(r"[a-zA-Z\uf020-\uf0ff]+", lambda found: as_drawn(found[0], font), text)


def tidy(text: str) -> str:
    """With ligatures spelled out, and � for each character that stands for nothing."""
    if not (text.isascii() and text.isprintable()):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = _UNREADABLE.sub("\ufffd", text.translate(_REPLACED))
    return text
