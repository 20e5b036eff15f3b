"""The text of a cell or a note in an xlsx file."""

import re
from typing import Any

from .package import has, tag

_ESCAPE = re.compile("_x(00[0-7][0-9A-Fa-f])_")  # how the file holds a control character


def string(element: Any, marked: bool = False) -> str:
    """Plain or formatted text. If `marked`, what is struck out, raised or lowered shows as such."""
    if len(element) == 1 and element[0].tag.endswith("}t"):
        return unescaped(element[0].text or "")
    pieces = []
    for child in element:
        if tag(child) == "t":
            pieces.append(child.text or "")
        elif tag(child) == "r":
            text = child.findtext("{*}t") or ""
            pieces.append(_marked(text, child.find("{*}rPr")) if marked and text.strip() else text)
    return unescaped("".join(pieces))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _marked(text: str, font: Any) -> str:
    height = None if font is None else font.find("{*}vertAlign")
    if sign := {"superscript": "^", "subscript": "_"}.get(
        "" if height is None else height.get("val")
    ):
        text = sign + (text if text.strip().isalnum() else f"({text})")
    return f"~~{text}~~" if has(font, "strike") else text
