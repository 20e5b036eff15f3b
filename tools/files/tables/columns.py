"""Giving a column one type, and saying what that took."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice

from ....core.text import count, one_line
from ..documents.sheets.cells import Cell, shown
from .dates import is_date, iso_date, proven_orders
from .numbers import IDENTIFIER, is_ambiguous, is_missing, number, proven_marks
from .sql import quoted

Value = str | float | None
_SAMPLE = 200
# How people keep a spreadsheet from dropping the zeros of an id.
_PROTECTED = re.compile(r"""="([^"]*)"|'(\d+)""")
_OTHER = {".": ",", ",": "."}


@dataclass
class Column:
    name: str
    type: str  # INTEGER, REAL, DATE or TEXT
    values: list[Value]
    notes: list[str] = field(default_factory=list)  # for each query that uses the column


@dataclass(frozen=True)
class Habits:
    """How the file writes numbers and dates, for a column that does not show it by itself."""

    mark: str
    is_mark_proven: bool
    orders: set[bool]


def habits_of(columns: Iterable[list[Cell]], likely_mark: str) -> Habits:
    marks, orders = set(), set()
    for cells in columns:
        some = [cell for cell in dict.fromkeys(cells[: 5 * _SAMPLE]) if not is_missing(cell)]
        if 2 * sum(bool(number(cell, ".") or number(cell, ",")) for cell in some) > len(some):
            marks |= set(proven_marks(some))
        else:
            orders |= proven_orders(some)
    return (
        Habits(marks.pop(), True, orders) if len(marks) == 1 else Habits(likely_mark, False, orders)
    )


class Draft:
    """A column whose numbers are read, so that its totals can be found before it gets a type."""

    def __init__(self, name: str, cells: list[Cell], habits: Habits) -> None:
        self.name, self.cells, self._habits = name, cells, habits
        distinct = dict.fromkeys(cells)
        marks = proven_marks(distinct)
        self._mark = marks.most_common(1)[0][0] if marks else habits.mark
        self._is_mark_sure = len(marks) == 1 or (not marks and habits.is_mark_proven)
        self._units: dict[Cell, str] = {}
        values, mark, other = {}, self._mark, _OTHER[self._mark]
        for cell in distinct:
            if found := number(cell, mark) or (other in marks and number(cell, other)):
                values[cell] = found[0]
                if found[1]:
                    self._units[cell] = found[1]
        self.numbers: list[float | None] = list(map(values.get, cells))

    def drop(self, indexes: Collection[int]) -> None:
        self.cells = [cell for n, cell in enumerate(self.cells) if n not in indexes]
        self.numbers = [value for n, value in enumerate(self.numbers) if n not in indexes]

    def columns(self) -> list[Column]:
        """The column, and beside it any that holds what its type would lose."""
        others = Counter(
            c for c, value in zip(self.cells, self.numbers, strict=True) if value is None
        )
        words = Counter({cell: n for cell, n in others.items() if not is_missing(cell)})
        numbers = len(self.cells) - others.total()
        texts = (cell for cell in dict.fromkeys(self.cells) if isinstance(cell, str))
        kept = next((t for t in texts if IDENTIFIER.fullmatch(t) or _PROTECTED.fullmatch(t)), "")
        if kept and (words.total() <= numbers or _PROTECTED.fullmatch(kept)):
            return [self._text(others, f"is text, to keep values such as '{_text(kept)}'")]
        if numbers and _are_few(words, numbers):
            return self._numeric(others, words)
        some = list(islice(words, _SAMPLE))
        if 2 * sum(map(is_date, some)) >= len(some) > 0 and (dates := self._dates(others, words)):
            return dates
        if words and all(str(cell).startswith("=") for cell in words):
            return [self._text(others, "holds formulas that were never calculated: work them out")]
        measures = sum(bool(re.fullmatch(r"\W{0,2}\d[\d.,]* ?[^\d]{1,8}", str(c))) for c in some)
        if some and (4 * numbers > words.total() or 2 * measures > len(some)):
            remark = (
                f"is text, for cells such as {_listed(some[:1])}, so <, max and arithmetic mislead"
            )
            return [self._text(others, remark)]
        return [self._text(others)]

    def _text(self, others: Counter[Cell], remark: str = "") -> Column:
        texts = {cell: _text(cell) for cell in dict.fromkeys(self.cells)}
        notes = [f"{quoted(self.name)} {remark}."] * bool(remark)
        if marks := [cell for cell in others if cell != "" and is_missing(cell)]:
            # NA is also Namibia, and None is also an answer.
            notes.append(f"In {quoted(self.name)}, {_listed(marks)} is kept as text, not NULL.")
        return Column(self.name, "TEXT", list(map(texts.get, self.cells)), notes)

    def _numeric(self, others: Counter[Cell], words: Counter[Cell]) -> list[Column]:
        name, distinct = quoted(self.name), dict.fromkeys(self.cells)
        is_whole = all(value.is_integer() for value in set(self.numbers) if value)
        values: list[Value] = list(self.numbers)
        column = Column(self.name, "INTEGER" if is_whole else "REAL", values, self._nulls(others))
        beside = []
        doubt = None if self._is_mark_sure else next(filter(is_ambiguous, distinct), None)
        if doubt:
            other = _OTHER[self._mark]
            taken, instead = (shown((number(doubt, m) or (0,))[0]) for m in (self._mark, other))
            column.notes.append(
                f"{name} is ambiguous: '{doubt}' was read as {taken}. If it means {instead}, use "
                f"number({quoted(f'{self.name}_text')}, '{other}')."
            )
        elif self._mark == "," and any(isinstance(c, str) and "," in c for c in distinct):
            column.notes.append(f"{name} has decimal commas.")
        if doubt or words:
            beside.append(self._as_written())
        units = list(dict.fromkeys(self._units[cell] for cell in distinct if cell in self._units))
        if len(units) > 1:
            of_cells: list[Value] = list(map(self._units.get, self.cells))
            beside.append(Column(f"{self.name}_unit", "TEXT", of_cells))
            column.notes.append(
                f"{name} mixes units ({_listed(units)}), which must not be added up: group by "
                f"{quoted(beside[-1].name)}."
            )
        if "%" in units:
            column.notes.append(f"{name} holds percentages as fractions: 15% is 0.15.")
        elif len(units) == 1:
            column.notes.append(f"{name} is in {units[0]}.")
        return [column, *beside]

    def _dates(self, others: Counter[Cell], words: Counter[Cell]) -> list[Column]:
        name = quoted(self.name)
        orders = proven_orders(words) or self._habits.orders
        day_first = True in orders
        if len(orders) != 1:
            doubts = (cell for cell in words if iso_date(cell, True) != iso_date(cell, False))
            if doubt := next(doubts, None):
                remark = (
                    f"is ambiguous, and left as text: '{doubt}' may have day or month first. "
                    f"dmy({name}) or mdy({name}) makes it a date; say which you took"
                )
                return [self._text(others, remark)]
        dates = {cell: date for cell in words if (date := iso_date(cell, day_first))}
        rest = Counter(cell for cell in self.cells if cell not in dates)
        strays = Counter({cell: n for cell, n in rest.items() if not is_missing(cell)})
        if not _are_few(strays, len(self.cells) - rest.total()):
            return []
        column = Column(
            self.name, "DATE", list(map(dates.get, self.cells)), self._nulls(rest, "date")
        )
        if changed := next((cell for cell, date in dates.items() if cell != date), None):
            column.notes.append(f"{name} is given as ISO dates: '{changed}' is '{dates[changed]}'.")
        return [column, *([self._as_written()] if strays else [])]

    def _nulls(self, cells: Counter[Cell], kind: str = "number") -> list[str]:
        if not (found := Counter({cell: n for cell, n in cells.items() if cell != ""})):
            return []
        words = [cell for cell in found if not is_missing(cell)]
        where = f"; {quoted(f'{self.name}_text')} has them as written" * bool(words)
        return [
            f"In {quoted(self.name)}, NULL stands for {count(found.total(), 'cell')} with no "
            f"{kind} ({_listed(list(dict.fromkeys([*words, *found])))}){where}."
        ]

    def _as_written(self) -> Column:
        return Column(f"{self.name}_text", "TEXT", [_text(cell) for cell in self.cells])


def _are_few(strays: Counter[Cell], typed: int) -> bool:
    """Whether these are remarks among the values, rather than a sign that all are codes."""
    has_codes = any(
        re.fullmatch(r"(?i)[a-z]+[- ]?\d+|\d+[a-z]", str(c)) for c in islice(strays, 20)
    )
    if has_codes:
        return 10 * strays.total() <= typed
    return 4 * strays.total() <= typed or (len(strays) <= 3 and strays.total() <= typed)


def _text(cell: Cell) -> str | None:
    if isinstance(cell, str) and cell[:1] in "='" and (found := _PROTECTED.fullmatch(cell)):
        return found[1] or found[2]
    return shown(cell) or None


def _listed(cells: list[Cell] | list[str]) -> str:
    return ", ".join(f"'{one_line(shown(cell), 30)}'" for cell in cells[:4]) + ", …" * (
        len(cells) > 4
    )
