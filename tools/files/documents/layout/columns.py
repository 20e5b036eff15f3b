"""Telling columns of prose, which are read one after the other, from a table's."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from .phrases import Phrase, Row, rows

_MOST_GUTTERS_TRIED = 10
_MOST_SPLITS = 6  # one inside another


def in_reading_order(phrases: list[Phrase], depth: int = 0) -> Iterator[list[Row]]:
    """Blocks of rows, each of which is read from top to bottom."""
    lines = rows(phrases)
    band = _tallest_band(lines) if depth < _MOST_SPLITS else None
    if band is None:
        yield lines
        return
    start, end, x = band
    sides = _sides(lines[start:end], x)
    if _is_right_to_left(sides[0]):
        sides = sides[::-1]
    for part in (_flat(lines[:start]), *sides, _flat(lines[end:])):
        if part:
            yield from in_reading_order(part, depth + 1)


def _tallest_band(lines: list[Row]) -> tuple[int, int, float] | None:
    """The first and last row of two columns of prose, and the place of the gutter between them."""
    edges = Counter(round(each.left) for row in lines for each in row)
    margin, best = min(edges, default=0), None
    inner = [edge for edge, count in edges.most_common() if count > 1 and edge > margin + 40]
    for x in sorted((edge - 2 for edge in inner[:_MOST_GUTTERS_TRIED]), reverse=True):
        for start, end in _clear_stretches(lines, x):
            if best and end - start <= best[1] - best[0]:
                continue
            top, bottom = _without_tables(lines, start, end, x)
            if _are_columns(lines[top:bottom], x):
                best = (top, bottom, x)
            elif _flow(lines[start:end], x):
                best = (start, end, x)
    return best


def _clear_stretches(lines: list[Row], x: float) -> Iterator[tuple[int, int]]:
    start = 0
    for crossed, group in groupby(lines, lambda row: any(p.left < x < p.right for p in row)):
        end = start + len(list(group))
        if not crossed and end - start > 1:
            yield start, end
        start = end


def _without_tables(lines: list[Row], start: int, end: int, x: float) -> tuple[int, int]:
    """Leaves out the rows at either end that were drawn straight across the gutter."""
    across = [
        index
        for index in range(start, end)
        if any(a.left < x <= b.left and b.order == a.order + 1 for a, b in pairwise(lines[index]))
    ]
    top, bottom = max(pairwise([start - 1, *across, end]), key=lambda pair: pair[1] - pair[0])
    return top + 1, _without_what_follows(lines, top + 1, bottom, x)


def _without_what_follows(lines: list[Row], start: int, end: int, x: float) -> int:
    """Leaves out short lines under the left column that were drawn after the right one."""
    right = [each.order for each in _sides(lines[start:end], x)[1]]
    last = max(right, default=None)
    if last is None or all(each.order > last for each in _sides(lines[start:end], x)[0]):
        return end
    while all(each.order > last for each in lines[end - 1]):
        end -= 1
    return end


def _are_columns(band: list[Row], x: float) -> bool:
    """Programs draw one column and then the next, but a table row by row."""
    left, right = _sides(band, x)
    if len(left) < 2 or len(right) < 2:
        return False
    drawn = sorted(left + right, key=lambda each: each.order)
    crossings = sum((a.left < x) != (b.left < x) for a, b in pairwise(drawn))
    if crossings > 1 + min(len(band) // 8, 5):
        return False
    # A few lines with an amount beside them are one row of a table, whose cells are wrapped.
    if len(band) < 8 and any(len(row) > 2 and min(p.length for p in row) < 16 for row in band):
        return False
    wordy = [_is_wordy(side) for side in (left, right)]
    # A table may be drawn by columns too. But its rows are in step, and it is not all words.
    level = sum(
        any(a.left < x <= b.left and abs(a.y - b.y) < 0.25 * a.size for a, b in pairwise(row))
        for row in band
    )
    beside = min(len(rows(left)), len(rows(right)))
    return all(wordy) or (any(wordy) and level < 0.7 * beside)


def _is_wordy(side: list[Phrase]) -> bool:
    wordy = sum(each.length for each in side if each.length >= 16 and _has_words(each.text))
    return wordy > 0.6 * sum(each.length for each in side) and len(side) < 4 * len(rows(side))


def _has_words(text: str) -> bool:
    return 2 * sum(map(str.isalpha, text)) > len(text)


def _flow(band: list[Row], x: float) -> bool:
    """Whether sentences run down both sides, as OCR finds them, which goes row by row."""
    return len(band) > 3 and all(map(_is_flowing, _sides(band, x)))


def _is_flowing(side: list[Phrase]) -> bool:
    if len(side) < 4 or median(each.length for each in side) < 24:
        return False
    widths = sorted(each.right - each.left for each in side)
    full = sum(width > 0.75 * widths[len(widths) * 9 // 10] for width in widths)
    continued = sum(each.text[0].isalpha() and not each.text[0].isupper() for each in side)
    return full > 0.6 * len(side) and continued > 0.5 * len(side)


def _is_right_to_left(side: list[Phrase]) -> bool:
    text = "".join(each.text for each in side[:5])
    return 2 * sum("\u0590" <= each <= "\u06ff" for each in text) > len(text)


def _sides(band: list[Row], x: float) -> tuple[list[Phrase], list[Phrase]]:
    phrases = _flat(band)
    return [p for p in phrases if p.left < x], [p for p in phrases if p.left >= x]


def _flat(lines: list[Row]) -> list[Phrase]:
    return [phrase for row in lines for phrase in row]
