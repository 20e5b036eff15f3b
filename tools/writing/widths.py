"""Column widths that fit the page."""

import re
import unicodedata
from typing import Any

from .markdown.nodes import Node, plain

_PAGE_POINTS = 470  # between the margins that document.typ sets
_LARGEST_TYPE, _SMALLEST_TYPE = 9.5, 6
_UNSPLIT_LINES = 12
# The rest are in ems.
_PADDING = 1.5
_LONGEST_WORD = 13
_LONGEST_LINE = 45
_IMAGE = 20
_SHORT_CELL = 5  # reads badly when wrapped


def fitted(cells: list[dict[str, Any]]) -> dict[str, Any]:
    """As browsers do it: each column gets its longest word, and the rest goes by need."""
    count = max(cell["x"] + cell["columns"] for cell in cells)
    least, most = [1 + _PADDING] * count, [1 + _PADDING] * count
    for cell in cells:
        text = plain(cell["body"])
        line = min(max(map(_width, text.split("\n"))), _LONGEST_LINE)
        line = max(line, _IMAGE * _has_image(cell))
        need = min(max(_longest_word(text), min(line, _SHORT_CELL)), _LONGEST_WORD)
        for x in range(cell["x"], cell["x"] + cell["columns"]):
            least[x] = max(least[x], need / cell["columns"] + _PADDING)
            most[x] = max(most[x], least[x], line / cell["columns"] + _PADDING)
    size = max(min(_PAGE_POINTS / sum(least), _LARGEST_TYPE), _SMALLEST_TYPE)
    room = _PAGE_POINTS / size
    if sum(least) < room < sum(most):
        share = (room - sum(least)) / (sum(most) - sum(least))
        widths = [low + (high - low) * share for low, high in zip(least, most, strict=True)]
    else:
        wanted = most if sum(most) <= room else least
        widths = [each * room / sum(wanted) for each in wanted]
    _allow_breaks(cells, widths)
    return {"widths": widths, "size": size}


def _allow_breaks(cells: list[dict[str, Any]], widths: list[float]) -> None:
    """Marks the cells whose words must break, and the rows that may run over a page's end."""
    tall: set[int] = set()
    for cell in cells:
        room = max(sum(widths[cell["x"] :][: cell["columns"]]) - _PADDING, 0.5)
        text = plain(cell["body"])
        cell["tight"] = _longest_word(text) > room + 0.5  # a little may stand in the padding
        lines = len(text) / room + text.count("\n")
        if lines > _UNSPLIT_LINES or cell["rows"] > 1 or _has_image(cell):
            tall.update(range(cell["y"], cell["y"] + cell["rows"]))
    # One cell that may not split would hold its whole row together, past the page's end.
    for cell in cells:
        cell["splits"] = cell["y"] in tall


def _has_image(each: Node) -> bool:
    if isinstance(each, str):
        return False
    return each["kind"] == "image" or any(map(_has_image, each["body"]))


def _longest_word(text: str) -> float:
    return max(map(_width, re.findall(r"[!-\u2e7f]+", text)), default=1)


def _width(text: str) -> float:
    return sum(
        1 if unicodedata.east_asian_width(c) in "WF" else 0.72 if c.isupper() else 0.59
        for c in text[:100]
    )
