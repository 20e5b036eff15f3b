"""Finding the tables among rows, so that each value stays under its heading."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ..tables import table
from .phrases import Phrase, Row, closed_up
from .seams import parted

_BULLET = re.compile(r"[^\w\s]|o|\(?\w{1,3}[.)]|\[\d+\]|\d+(\.\d+)+\.?")
_MOST_LINES_BETWEEN = 3  # subheadings, or further lines of a first cell, between two rows
_MOST_COLUMNS = 60


@dataclass(eq=False)
class Column:
    left: float
    right: float
    rows: set[int] = field(default_factory=set)  # those that have something in it
    numbers: int = 0  # how many of its cells are mostly digits


def as_lines(block: list[Row], earlier: list[Column]) -> Iterator[str]:
    """`earlier` holds the columns of the latest table, which may go on here with no headings."""
    block = [closed_up(row) for row in block]
    block, done = parted(block, [_has_cells(row) for row in block]), 0
    for start, end in _tables(block):
        yield from map(_plain, block[done:start])
        lines, done = block[start:end], end
        if not _fit(lines, earlier):
            columns = _with_their_headings(_columns(lines)) if len(lines) > 1 else []
            if not 1 < len(columns) <= _MOST_COLUMNS:
                yield from map(_plain, lines)
                continue
            earlier[:] = columns
        yield from _table(lines, earlier)
    yield from map(_plain, block[done:])


def _plain(row: Row) -> str:
    return ("  " if _has_cells(row) else " ").join(each.text for each in row)


def _has_cells(row: Row) -> bool:
    if len(row) < 3:
        return len(row) == 2 and not _is_list_item(*row)
    # A justified line in a narrow column has wide gaps too, but all of one width.
    gaps = [(b.left - a.right) / a.size for a, b in pairwise(row)]
    is_even = max(gaps) < 2.5 and max(gaps) - min(gaps) < 0.1
    return not (is_even and sum(each.text[:1].islower() for each in row) > 1)


def _is_list_item(first: Phrase, second: Phrase) -> bool:
    return bool(_BULLET.fullmatch(first.text)) and second.left - first.right < 3 * second.size


def _tables(block: list[Row]) -> Iterator[tuple[int, int]]:
    """Where each stretch of rows with several cells starts and ends."""
    stretches: list[list[int]] = []
    for index, row in enumerate(block):
        if not _has_cells(row):
            continue
        if stretches and _goes_on(block[stretches[-1][-1] : index + 1]):
            stretches[-1].append(index)
        else:
            stretches.append([index])
    for stretch in stretches:
        first, end = block[stretch[0]], stretch[-1] + 1
        while end < len(block) and _is_last_cell(block[end], block[end - 1], first):
            end += 1
        yield stretch[0], end


def _is_last_cell(row: Row, above: Row, first: Row) -> bool:
    """Whether it is a total on a line of its own, or the rest of a cell in the last row."""
    cell = row[0]
    is_near = len(row) == 1 and cell.y - above[0].y < 2.2 * cell.size
    return is_near and cell.left > first[0].right and _spanned(cell, first) == 1


def _goes_on(stretch: list[Row]) -> bool:
    """Whether its first and last row are of one table."""
    first, *between, last = stretch
    if any(b[0].y - a[0].y > 6 * b[0].size for a, b in pairwise(stretch)):
        return False
    if sum(row[0].left < first[0].right for row in between) > _MOST_LINES_BETWEEN:
        return False
    if any(min(_spanned(row[0], each) for each in (first, last)) > 1 for row in between):
        return len(last) > 2 and all(any(_are_flush(a, b) for a in first) for b in last)
    # After a gap, a row that cuts across the cells above it starts something else.
    is_apart = between or last[0].y - first[0].y > 2.5 * last[0].size
    clashes = any(_spanned(p, last) > 1 for p in first) or any(_spanned(p, first) > 1 for p in last)
    return not (is_apart and clashes)


def _are_flush(a: Phrase | Column, b: Phrase) -> bool:
    left, right = a.left - b.left, a.right - b.right
    return min(abs(left), abs(right), abs(left + right)) < 2


def _fit(lines: list[Row], columns: list[Column]) -> bool:
    """Whether these rows would have gone into those columns, had nothing come between."""
    if len(columns) < 3 or max(map(len, lines)) < max(len(columns) - 2, 3):
        return False
    cells = [(each, _under(columns, each)) for row in lines if len(row) > 1 for each in row]
    if any(len(under) != 1 for _, under in cells):
        return False
    if any(len({_under(columns, each) for each in row}) < len(row) for row in lines):
        return False
    return 2 * sum(_are_flush(columns[under.start], each) for each, under in cells) > len(cells)


def _spanned(phrase: Phrase, row: Row) -> int:
    """How many of the row's phrases it is above or below."""
    start = bisect_right(row, phrase.left, key=lambda each: each.right)
    return bisect_left(row, phrase.right, key=lambda each: each.left) - start


def _table(lines: list[Row], columns: list[Column]) -> list[str]:
    grid = [[""] * len(columns) for _ in lines]
    for cells, row in zip(grid, lines, strict=True):
        for phrase in row:
            at = min(_under(columns, phrase).start, len(columns) - 1)
            cells[at] = f"{cells[at]}  {phrase.text}".strip()
    return table(grid).split("\n")


def _under(columns: list[Column], phrase: Phrase) -> range:
    start = bisect_right(columns, phrase.left, key=lambda each: each.right)
    return range(start, bisect_left(columns, phrase.right, key=lambda each: each.left))


def _columns(lines: list[Row]) -> list[Column]:
    """The fullest rows set the columns. What reaches over several of them is a merged cell."""
    columns: list[Column] = []
    for index, row in sorted(enumerate(lines), key=lambda each: -len(each[1])):
        for phrase in row:
            under = _under(columns, phrase)
            if not under:
                columns.insert(under.start, Column(phrase.left, phrase.right))
            column = columns[under.start]
            if len(under) < 2 and index in column.rows and phrase.left > column.left:
                # Two cells of one row: the column was made by a heading over both.
                before = row[row.index(phrase) - 1]
                if before.right < phrase.left:
                    right, column.right = max(column.right, phrase.right), before.right
                    columns.insert(under.start + 1, column := Column(phrase.left, right))
            elif len(under) < 2 and len(row) > 1:
                column.left = min(column.left, phrase.left)
                column.right = max(column.right, phrase.right)
            column.rows.add(index)
            column.numbers += 2 * sum(map(str.isdigit, phrase.text)) > len(phrase.text)
    return columns


def _with_their_headings(columns: list[Column]) -> list[Column]:
    """Joins a heading at the left of its cell to the amounts at the right, and the like."""
    for column in columns.copy():
        at, top = columns.index(column), min(column.rows)
        # Numbers stand at the right of their cells, and words at the left.
        sides = (at - 1, at + 1) if 2 * column.numbers > len(column.rows) else (at + 1, at - 1)
        for side in sides:
            heading = columns[side] if 0 <= side < len(columns) else column
            if len(heading.rows) < 3 and max(heading.rows) < top and not heading.numbers:
                heading.left = min(heading.left, column.left)
                heading.right = max(heading.right, column.right)
                heading.rows |= columns.pop(at).rows
                heading.numbers += column.numbers
                break
    return columns
