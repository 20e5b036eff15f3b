"""Rows that add up other rows, and so would be counted twice."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate

from .layout import Row
from .numbers import is_missing, is_number

_WORDS = (
    r"(?:(?:grand|sub)[- ]?)?totals?|sum|summe|gesamt\w*|insgesamt|zwischensumme|totale|totaal"
    r"|sous-total|total g[ée]n[ée]ral|total general|suma|итого|всего"
)
_CHINESE = r"[合总總小共累]\s*[计計]|汇总|总和|합계"
_EXACT = re.compile(rf"(?i)\W*({_WORDS}|{_CHINESE})\W*")
_AVERAGE = re.compile(r"(?i)\W*(average|avg|mean|平均[值数分]?|durchschnitt|moyenne)\W*")
_LOOSE = re.compile(rf"(?i)\b({_WORDS}|overall)\b|{_CHINESE}|^{_AVERAGE.pattern[4:]}$")

Numbers = Sequence[float | None]


def total_rows(rows: list[Row], columns: list[Numbers]) -> tuple[list[int], list[int]]:
    """The indexes of the rows that are totals, and of those that only may be.

    A label is not enough, since a firm or a film may be called Total. The numbers must agree.
    """
    labels = {}
    texts = {cell for row in rows for cell in row.cells[:4] if isinstance(cell, str)}
    if found := {text for text in texts if len(text) < 60 and _LOOSE.search(text)}:
        for index, row in enumerate(rows):
            if label := next((cell for cell in row.cells[:4] if cell in found), None):
                labels[index] = label
    last = len(rows) - 1
    sums = _Sums(columns, set(labels))
    sure, doubtful, marks = [], [], [-1, *labels, len(rows)]
    for before, index, after in zip(marks, marks[1:], marks[2:], strict=False):
        label, row = labels[index], rows[index]
        spans = [(before + 1, index), (index + 1, after), (0, index), (0, len(rows))]
        is_exact, is_mean = bool(_EXACT.fullmatch(label)), bool(_AVERAGE.fullmatch(label))
        fits = max(sums.share(index, *span, is_mean, 1 if is_exact else 2) for span in spans)
        is_bare = _texts(row) == 1
        is_at_end = len(rows) - index <= 3 and after - index == 1
        if fits >= 0.5 or (is_exact and fits) or (_has_formula(row) and is_bare):
            sure.append(index)
        elif is_exact and is_bare and is_at_end and sums.is_largest(index):
            sure.append(index)  # a total that was not kept up to date
        elif is_exact or (is_bare and not is_mean and (is_at_end or _texts(rows[0]) > 1)):
            doubtful.append(index)
    if last > 1 and last not in labels:
        sums = _Sums(columns, {*labels, last})
        fits, filled = sums.share(last, 0, last, False, 2), sums.filled(last)
        lacks_label = _texts(rows[last]) == 0 < min(_texts(rows[0]), _texts(rows[last - 1]))
        if lacks_label and (fits >= 0.5 or _has_formula(rows[last])):
            sure.append(last)
        elif fits == 1 and last > 2:
            (sure if filled > 1 else doubtful).append(last)
    return sure, doubtful


def _texts(row: Row) -> int:
    words = (cell for cell in row.cells if isinstance(cell, str) and not cell.startswith("="))
    return sum(not is_missing(cell) and not is_number(cell) for cell in words)


def _has_formula(row: Row) -> bool:
    formulas = ("=SUM(", "=SUBTOTAL(", "=AVERAGE(")
    return any(isinstance(cell, str) and cell.upper().startswith(formulas) for cell in row.cells)


class _Sums:
    """Sums over stretches of rows, without the rows that may be totals themselves."""

    def __init__(self, columns: list[Numbers], skipped: set[int]) -> None:
        self._columns, self._skipped = columns, skipped
        self._running: dict[int, tuple[list[float], list[int]]] = {}

    def _kept(self, x: int) -> list[float | None]:
        values = list(self._columns[x])
        for index in self._skipped:
            values[index] = None
        return values

    def _sum(self, x: int, start: int, end: int) -> tuple[float, int]:
        """The sum and the count. Running sums take memory, so they are kept only for many rows."""
        if len(self._skipped) < 4:
            values = [value for value in self._kept(x)[start:end] if value is not None]
            return sum(values), len(values)
        if x not in self._running:
            kept = self._kept(x)
            self._running[x] = (
                list(accumulate((value or 0.0 for value in kept), initial=0.0)),
                list(accumulate((value is not None for value in kept), initial=0)),
            )
        sums, counts = self._running[x]
        return sums[end] - sums[start], counts[end] - counts[start]

    def filled(self, index: int) -> int:
        return sum(bool(column[index]) for column in self._columns)

    def share(self, index: int, start: int, end: int, is_mean: bool, fewest: int) -> float:
        """The share of a row's numbers that are the sum, or the mean, of a stretch."""
        agree = 0
        for x, column in enumerate(self._columns):
            if value := column[index]:
                total, count = self._sum(x, start, end)
                if count >= fewest:
                    expected, slack = (total / count, 0.0051) if is_mean else (total, 0)
                    # The parts may have been rounded after they were added up.
                    slack += 0.011 * (value != round(value) or expected != round(expected))
                    agree += math.isclose(value, expected, rel_tol=1e-9, abs_tol=slack)
        return agree / max(self.filled(index), 1)

    def is_largest(self, index: int) -> bool:
        pairs = [(column[index], self._kept(x)) for x, column in enumerate(self._columns)]
        larger = [value > max(filter(None, kept), default=0) for value, kept in pairs if value]
        return any(larger) or not larger
