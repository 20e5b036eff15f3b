"""Tables: a place for each cell, and column widths that fit the page."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from lxml.html import HtmlElement

from ....core.errors import ToolError
from .nodes import Node, node, plain

MAX_COLUMNS = 30
MAX_CELLS = 20_000
_PAGE_POINTS = 470  # between the margins that document.typ sets
_LARGEST_TYPE, _SMALLEST_TYPE = 9.5, 6
_UNSPLIT_LINES = 12
# The rest are in ems.
_PADDING = 1.5
_LONGEST_WORD = 13
_LONGEST_LINE = 45
_IMAGE = 20
_SHORT_CELL = 5  # reads badly when wrapped


def number(text: str | None, default: int, least: int, most: int) -> int:
    given = int(text) if text and re.fullmatch(r"[0-9]{1,10}", text) else default
    return max(least, min(given, most))


def table(element: HtmlElement, read: Callable[[HtmlElement], list[Node]]) -> list[Node]:
    """Takes the cells out of `element`, which is left with whatever stood between them."""
    rows = [row.xpath("td|th") for row in element.xpath("tr|*/tr")]
    rows = [row for row in rows if row]
    cells = _placed(rows, read)
    if not cells:
        return []
    for cell in (cell for row in rows for cell in row):
        cell.clear(keep_tail=True)
    headed = next((y for y, row in enumerate(rows) if any(c.tag != "th" for c in row)), 1)
    # A header is repeated on each page, so it must be small and no cell may reach out of it.
    head = [cell for cell in cells if cell["y"] < headed]
    repeats = headed <= 3 and all(
        cell["y"] + cell["rows"] <= headed and len(plain(cell["body"])) < 200 for cell in head
    )
    return [node("table", [*cells], header=len(head) if repeats else 0, **_fitted(cells))]


def _placed(
    rows: list[list[HtmlElement]], read: Callable[[HtmlElement], list[Node]]
) -> list[dict[str, Any]]:
    cells: list[dict[str, Any]] = []
    taken: set[tuple[int, int]] = set()
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            wide = number(cell.get("colspan"), 1, 1, MAX_COLUMNS)
            tall = number(cell.get("rowspan"), 1, 1, len(rows) - y)
            while any((x + step, y) in taken for step in range(wide)):
                x += 1
            taken.update((x + across, y + down) for across in range(wide) for down in range(tall))
            if x + wide > MAX_COLUMNS or len(taken) > MAX_CELLS:
                raise ToolError(
                    f"A table is over the limit of {MAX_COLUMNS} columns or {MAX_CELLS:,} cells. "
                    "Split it, or save it as a CSV file."
                )
            side = re.search(r"text-align\s*:\s*(\w+)", cell.get("style", ""))
            place = {"x": x, "y": y, "columns": wide, "rows": tall}
            align = side[1] if side else cell.get("align", "")
            cells.append(node("cell", read(cell), align=align, head=cell.tag == "th", **place))
            x += wide
    return cells


def _fitted(cells: list[dict[str, Any]]) -> dict[str, Any]:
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
