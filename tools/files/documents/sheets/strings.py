"""The text of a cell or a note in an xlsx file."""

import re
from typing import Any

from ..ooxml.package import child, is_on, value
from ..ooxml.symbols import as_drawn
from .streaming import tag

_ESCAPE = re.compile("_x(00[0-7][0-9A-Fa-f])_")  # how the file holds a control character


def string(element: Any, marked: bool = False) -> str:
    """Plain or formatted text. If `marked`, what is struck out or raised shows as such."""
    if len(element) == 1 and element[0].tag.endswith("}t"):
        return unescaped(element[0].text or "")
    pieces = []
    for each in element:
        if tag(each) == "t":
            pieces.append(each.text or "")
        elif tag(each) == "r":
            font = child(each, "{*}rPr")
            text = as_drawn(each.findtext("{*}t") or "", value(font, "{*}rFont"))
            pieces.append(_marked(text, font, marked) if text.strip() else text)
    return unescaped("".join(pieces))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _marked(text: str, font: Any, marked: bool) -> str:
    # A query keeps raised digits apart too, or 120 with footnote 1 would be the number 1201.
    if value(font, "{*}vertAlign") == "superscript" and (marked or text.strip().isdigit()):
        text = f"^{text}" if text.strip().isalnum() else f"^({text})"
    return f"~~{text}~~" if marked and is_on(font, "{*}strike") else text
