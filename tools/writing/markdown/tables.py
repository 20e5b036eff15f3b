"""Tables: a place for each cell."""

import re
from collections.abc import Callable

from lxml.html import HtmlElement

from ....core.errors import ToolError
from .nodes import Branch, Node, node, plain

# The most columns and cells of one table.
PAGE_LIMITS = (30, 20_000)
SHEET_LIMITS = (1_000, 200_000)


def number(text: str | None, default: int, least: int, most: int) -> int:
    given = int(text) if text and re.fullmatch(r"[0-9]{1,10}", text) else default
    return max(least, min(given, most))


def source_of(cell: HtmlElement) -> str:
    return cell.get("data-source") or cell.text_content().strip()


def table(
    element: HtmlElement, read: Callable[[HtmlElement], list[Node]], limits: tuple[int, int]
) -> list[Node]:
    """Takes the cells out of `element`, which is left with whatever stood between them."""
    rows = [row.xpath("td|th") for row in element.xpath("tr|*/tr")]
    rows = [row for row in rows if row]
    cells = _placed(rows, read, *limits)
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
    columns = max(cell["x"] + cell["columns"] for cell in cells)
    return [node("table", [*cells], header=len(head) * repeats, columns=columns, rows=len(rows))]


def _placed(
    rows: list[list[HtmlElement]],
    read: Callable[[HtmlElement], list[Node]],
    max_columns: int,
    max_cells: int,
) -> list[Branch]:
    cells: list[Branch] = []
    taken: set[tuple[int, int]] = set()
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            wide = number(cell.get("colspan"), 1, 1, max_columns)
            tall = number(cell.get("rowspan"), 1, 1, len(rows) - y)
            while any((x + step, y) in taken for step in range(wide)):
                x += 1
            taken.update((x + across, y + down) for across in range(wide) for down in range(tall))
            if x + wide > max_columns or len(taken) > max_cells:
                raise ToolError(
                    f"A table is over the limit of {max_columns:,} columns or {max_cells:,} cells. "
                    "Split it, or save it as a CSV file."
                )
            side = re.search(r"text-align\s*:\s*(\w+)", cell.get("style", ""))
            place = {"x": x, "y": y, "columns": wide, "rows": tall}
            align = side[1] if side else cell.get("align", "")
            options = {"align": align, "head": cell.tag == "th", "source": source_of(cell)}
            cells.append(node("cell", read(cell), **options, **place))
            x += wide
    return cells
