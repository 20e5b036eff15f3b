"""Telling a table of data from one that lays a page out, and putting its cells on a grid."""

import re

from .tree import Node

_MAX_PLAIN_CELL_CHARS = 1500
_MAX_REPEATED_CHARS = 100
_MAX_COPIES_PER_CELL = 30  # on average, or a few bytes of `colspan` could fill the memory


def rows_of(table: Node) -> list[Node]:
    """In the order in which they are shown, which puts the foot last."""
    groups = table.elements("thead") + table.elements("tbody") + table.elements("tfoot")
    return [row for group in groups for row in group.elements("tr")]


def holds_data(table: Node) -> bool:
    rows = [row.elements("td", "th") for row in rows_of(table)]
    cells = [cell for row in rows for cell in row]
    if table.attrs.get("role") in ("presentation", "none"):
        return False
    is_headed = len(rows) > 1 and any(row and row[0].tag == "th" for row in rows)
    if max(map(len, rows), default=0) < 2:
        return is_headed and not table.has_layout
    if is_headed:
        return True
    return not table.has_layout and all(cell.chars < _MAX_PLAIN_CELL_CHARS for cell in cells)


class Grid:
    """Repeats a merged cell in each place that it covers, so that every row reads by itself."""

    def __init__(self, rows: list[Node]) -> None:
        self._copies_left = _MAX_COPIES_PER_CELL * sum(len(r.elements("td", "th")) for r in rows)
        self._group: Node | None = None
        self._above: dict[int, tuple[str, int]] = {}  # by column: the text, and the rows to go

    def place(self, row: Node, cells: list[tuple[Node, str]]) -> list[str]:
        if row.parent is not self._group:  # a span ends with its <thead> or <tbody>
            self._group, self._above = row.parent, {}
        above, self._above = self._above, {}
        places = {column: text for column, (text, _) in above.items()}
        self._above = {at: (text, left - 1) for at, (text, left) in above.items() if left > 1}
        column = 0
        for cell, text in cells:
            while column in places:
                column += 1
            across, down = _span(cell, "colspan") or 1, _span(cell, "rowspan") or 65534
            if across > 1 and self._copies_left < across:
                text, across = f"{text} (spans {across} columns)", 1
            if down > 1 and self._copies_left <= 0:
                text, down = f"{text} (spans {down} rows)", 1
            is_short = len(text) <= _MAX_REPEATED_CHARS
            # A heading across the whole table is said once.
            beside = "" if len(cells) == 1 and not above else text if is_short else "(as left)"
            for at in range(column, column + across):
                places[at] = text if at == column else beside
                if down > 1:
                    self._above[at] = (text if is_short else "(as above)", down - 1)
            column += across
        width = max(places, default=-1) + 1
        self._copies_left -= width - len(cells)
        if self._copies_left < 0 and self._above:
            self._above = {}
            places[width - 1] += " (merged cells are not repeated below this row)"
        return [places.get(at, "") for at in range(width)]


def _span(cell: Node, name: str) -> int:
    """A `rowspan` of 0 means all the remaining rows."""
    found = re.match(r"\s*(\d{1,5})", cell.attrs.get(name, ""))
    return min(int(found[1]), 1000 if name == "colspan" else 65534) if found else 1
