"""Tables on slides: widths for the columns, and parts for a table that is too wide or too long."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

from ..markdown.nodes import Branch, header_rows
from ..paragraphs import as_lines, text_of
from .measure import Line, joined, widest, wrap
from .text import Strip

CELL_PADDING = (9, 5)  # across and down
_SMALLEST_TYPE = 12
_LINE = 1.2
_TALL_LINE = 1.5  # in a cell, LibreOffice gives a line of Chinese all the height that its font asks
# These two are in multiples of the type's size.
_LONGEST_WORD, _SHORT_CELL = 14, 6
_NUMERIC = re.compile(r"[-+−(~≈]?[$€£¥￥]?[-−]?[0-9][0-9,. ]*(%|[kKMBx×]|bn|pp|[万亿]?元?)?\)?")


@dataclass(frozen=True)
class Cell:
    runs: Line = ()
    align: str = ""
    head: bool = False
    columns: int = 1
    is_continued: bool = False  # it is the lower part of the cell above
    lines: int = 1


@dataclass(frozen=True)
class Row:
    cells: list[Cell]  # they cover every column
    height: float = 0


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    widths: list[float]
    size: float
    header: int  # how many of the rows are the header
    repeats: bool  # whether the header is small enough to stand on every slide

    @property
    def overhead(self) -> float:
        return sum(row.height for row in self.rows[: self.header * self.repeats])

    def strips(self, width: float) -> Iterator[Strip]:
        first = self.header * self.repeats
        for at, row in enumerate(self.rows[first:], first):
            is_glued = at in (first + 1, len(self.rows) - 1) or row.cells[0].is_continued
            yield Strip((at, row), row.height, is_glued=is_glued and at > first)

    def part(self, strips: list[Strip]) -> "Table":
        rows = [strip.content[1] for strip in strips]
        # A cell that spans the break begins anew.
        rows[0] = replace(rows[0], cells=[replace(c, is_continued=False) for c in rows[0].cells])
        rows = _with_safe_spans(rows)
        if self.repeats:
            return _simplest(replace(self, rows=_with_safe_spans(self.rows[: self.header]) + rows))
        header = max(self.header - strips[0].content[0], 0)
        return _simplest(replace(self, rows=rows, header=header))


class Grid:
    """A table of the document, measured once, to be fitted at several sizes."""

    def __init__(self, table: Branch) -> None:
        count = table["columns"]
        self._header = header_rows(table)
        self._places = [[(Cell(), False) for _ in range(count)] for _ in range(table["rows"])]
        self._least, self._most = [1.0] * count, [1.0] * count
        sides = _sides(table, self._header)
        for node in table["body"]:
            x, y, columns = node["x"], node["y"], node["columns"]
            side = node["align"] or ("center" if columns > 1 and node["head"] else sides[x])
            cell = Cell(as_lines(node["body"]), side, node["head"])
            word, line = widest(cell.runs, bold=cell.head)
            least = min(max(word, min(line, _SHORT_CELL)), _LONGEST_WORD)
            for across in range(x, x + columns):
                self._least[across] = max(self._least[across], least / columns)
                self._most[across] = max(self._most[across], min(line, 60) / columns)
                for down in range(y, y + node["rows"]):
                    self._places[down][across] = cell, down > y

    def fitted(self, size: float, width: float, room: float) -> list[Table]:
        """One table or, if its words would break, several that each begin with the first column."""
        columns = list(range(len(self._least)))
        size = max(min(size - 4, 18), _SMALLEST_TYPE)
        while size > _SMALLEST_TYPE and self._need(columns, size) > width:
            size -= 1
        groups = [columns[:1]]
        for column in columns[1:]:
            if groups[-1][1:] and self._need([*groups[-1], column], size) > width:
                groups.append([0])
            groups[-1].append(column)
        # The last part should not be left with one column, if sharing them out evenly fits.
        each = -(-len(columns[1:]) // len(groups)) or 1
        even = [[0, *columns[at : at + each]] for at in range(1, len(columns), each)]
        if even and all(self._need(group, size) <= width for group in even):
            groups = even
        return [self._table(group, size, width, room) for group in groups]

    def _need(self, columns: list[int], size: float) -> float:
        return sum(_padded(self._least[column], size) for column in columns)

    def _widths(self, columns: list[int], size: float, width: float) -> list[float]:
        """Each column gets its longest word, and the rest goes by need."""
        least = [_padded(self._least[column], size) for column in columns]
        most = [_padded(self._most[column], size) for column in columns]
        if sum(least) < width < sum(most):
            share = (width - sum(least)) / (sum(most) - sum(least))
            return [low + (high - low) * share for low, high in zip(least, most, strict=True)]
        if sum(most) > width:
            return [each * width / sum(least) for each in least]
        # Across the whole slide, two short columns would be too far apart to read as rows.
        spare = (width if sum(most) > 0.35 * width else 0.6 * width) - sum(most)
        return [each + spare / len(most) for each in most]

    def _table(self, columns: list[int], size: float, width: float, room: float) -> Table:
        widths = self._widths(columns, size, width)
        rows = [self._row(places, columns) for places in self._places]
        head = [part for row in rows[: self._header] for part in _measured(row, widths, size, room)]
        tall = sum(row.height for row in head)
        is_apart = bool(rows[self._header :]) and not any(
            cell.is_continued for cell in rows[self._header].cells
        )
        repeats = is_apart and tall <= 0.4 * room
        room -= tall * repeats
        body = [part for row in rows[self._header :] for part in _measured(row, widths, size, room)]
        return Table(head + body, widths, size, len(head), repeats)

    def _row(self, places: list[tuple[Cell, bool]], columns: list[int]) -> Row:
        cells: list[Cell] = []
        for _, group in groupby((places[column] for column in columns), lambda each: id(each[0])):
            (cell, is_continued), *more = group
            cells.append(replace(cell, columns=1 + len(more), is_continued=is_continued))
        return Row(cells)


def _with_safe_spans(rows: list[Row]) -> list[Row]:
    """Leaves a cell unmerged if it has more lines than it spans rows.

    Its first row has room for its text, but LibreOffice would make that room again in the last one.
    """
    grid = [dict(zip(_starts(row), row.cells, strict=False)) for row in rows]
    for y, cells in enumerate(grid):
        for x, cell in cells.items():
            if cell.is_continued or cell.lines <= 1:
                continue
            end = y + 1
            while end < len(grid) and grid[end].get(x, Cell()).is_continued:
                end += 1
            if y + 1 < end < y + cell.lines:
                grid[y + 1][x] = replace(grid[y + 1][x], is_continued=False)
    return [Row(list(cells.values()), row.height) for cells, row in zip(grid, rows, strict=True)]


def _starts(row: Row) -> list[int]:
    """The column at which each cell begins, and at which the row ends."""
    return [0, *accumulate(cell.columns for cell in row.cells)]


def _simplest(table: Table) -> Table:
    """Without the rows and columns in which no cell begins, which LibreOffice draws all askew."""
    starts = list(map(_starts, table.rows))
    edges = sorted({x for row in starts for x in row})
    rows: list[Row] = []
    header = table.header
    for y, (row, places) in enumerate(zip(table.rows, starts, strict=True)):
        if all(cell.is_continued for cell in row.cells):
            rows[-1] = replace(rows[-1], height=rows[-1].height + row.height)
            header -= y < table.header
            continue
        spans = (edges.index(end) - edges.index(start) for start, end in pairwise(places))
        cells = [replace(cell, columns=n) for cell, n in zip(row.cells, spans, strict=True)]
        rows.append(Row(cells, row.height))
    widths = [sum(table.widths[start:end]) for start, end in pairwise(edges)]
    return replace(table, rows=rows, widths=widths, header=header)


def _padded(width: float, size: float) -> float:
    return width * size + 2 * CELL_PADDING[0] + 0.5


def _measured(row: Row, widths: list[float], size: float, room: float) -> Iterator[Row]:
    """The row with its height, in several parts if it is taller than a slide."""
    wrapped: list[list[Line]] = []
    at = 0
    for cell in row.cells:
        width = sum(widths[at : at + cell.columns]) - 2 * CELL_PADDING[0]
        lines = wrap(cell.runs, size, width, bold=cell.head)
        # A spanning cell's text is said again after a break, if one line holds it.
        wrapped.append([()] if cell.is_continued and lines[1:] else lines)
        at += cell.columns
    is_latin = all(max(text_of(cell.runs), default=" ") < "\u0530" for cell in row.cells)
    line, padding = size * (_LINE if is_latin else _TALL_LINE), 2 * CELL_PADDING[1] + 1
    count, most = max(map(len, wrapped)), int((room - padding) // line)
    for start in range(0, count, most):
        parts = [lines[start : start + most] for lines in wrapped]
        cells = [
            replace(cell, runs=joined(lines), lines=len(lines))
            for cell, lines in zip(row.cells, parts, strict=True)
        ]
        yield Row(cells, min(count - start, most) * line + padding)


def _sides(table: Branch, header: int) -> list[str]:
    """Numbers line up on the right. A first column of years or ranks is a column of labels."""
    votes = [0] * table["columns"]
    for cell in table["body"]:
        if cell["y"] >= header and (text := text_of(as_lines(cell["body"]))):
            votes[cell["x"]] += 1 if _NUMERIC.fullmatch(text) else -1
    return ["right" if vote > 0 and x else "" for x, vote in enumerate(votes)]
