"""The SQL functions that questions about data need, and that SQLite lacks or gets wrong."""

import math
import re
import sqlite3
import statistics
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ....core.text import one_line
from .dates import iso_date
from .numbers import number
from .sql import CHECKED, SUMS

OFFERED = (
    "median, percentile(x, 0 to 100), stdev, stdev_pop, variance, var_pop, corr(x, y), mode, "
    "year, month, day, strftime and regexp"
)
_MAX_VALUES = 20_000_000


class Functions:
    """sqlite3 hides what a function raised, so the reason is kept in `failure`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.failure = ""
        # None is a window function, since Python crashes on one whose first frame is empty.
        for name in SUMS:
            connection.create_aggregate(f"{CHECKED}{name}", 1, partial(_Sum, self, name))  # pyright: ignore
        for names, (arguments, function) in _STATISTICS.items():
            for name in names.split():
                made = partial(_Statistic, self, name, function)
                connection.create_aggregate(name, arguments, made)  # pyright: ignore
        connection.create_aggregate("mode", 1, _Mode)  # pyright: ignore
        scalars: dict[tuple[str, int], Callable[..., Any]] = {
            ("dmy", 1): partial(iso_date, day_first=True),
            ("mdy", 1): partial(iso_date, day_first=False),
            ("number", 2): lambda text, mark: (number(text, mark) or (None,))[0],
            ("as_number", 1): partial(self.numeric, function="A sum or an average"),
            ("regexp", 2): lambda pattern, text: bool(re.search(pattern, str(text))),
            ("year", 1): partial(self._date_part, 1),
            ("month", 1): partial(self._date_part, 2),
            ("day", 1): partial(self._date_part, 3),
            # SQLite's own know only the letters of English.
            ("lower", 1): lambda text: str(text).lower(),
            ("upper", 1): lambda text: str(text).upper(),
        }
        for (name, arguments), function in scalars.items():
            connection.create_function(name, arguments, partial(_unless_null, function))

    def fail(self, reason: str) -> ValueError:
        self.failure = reason
        return ValueError(reason)

    def numeric(self, value: Any, function: str) -> float:
        if isinstance(value, int | float):
            return value
        if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", value):
            return float(value)
        raise self.fail(
            f"{function} was given the text '{one_line(str(value), 40)}'. It takes a column of "
            "numbers, whose name is bare or in double quotes. To get a number out of text, use "
            "CAST(replace(...) AS REAL)"
        )

    def _date_part(self, group: int, value: Any) -> int:
        if found := re.match(r"(\d{4})-(\d\d)-(\d\d)", str(value)):
            return int(found[group])
        raise self.fail(f"'{one_line(str(value), 40)}' is not a date of the form YYYY-MM-DD")


def _unless_null(function: Callable[..., Any], *values: Any) -> Any:
    return None if None in values else function(*values)


class _Sum:
    """Keeps what rounding loses at each step, so that a million cents add up to whole cents."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name
        self._sum = self._lost = self._count = 0

    def step(self, value: Any) -> None:
        if value is None:
            return
        if isinstance(value, str | bytes):
            value = self._functions.numeric(value, f"{self._name}()")
        old = self._sum
        self._sum = new = old + value
        self._lost += (old - new) + value if abs(old) >= abs(value) else (value - new) + old
        self._count += 1

    def finalize(self) -> float | None:
        total = self._sum + self._lost
        if not self._count:
            return None
        if self._name == "avg":
            return total / self._count
        return total if abs(total) < 2**63 else float(total)


class _Statistic:
    """Collects each argument's values, from the rows in which none is NULL."""

    def __init__(self, functions: Functions, name: str, function: Callable[..., float]) -> None:
        self._functions, self._name, self._function = functions, name, function
        self._values = (array("d"), array("d"))

    def step(self, *values: Any) -> None:
        if None not in values:
            for kept, value in zip(self._values, values, strict=False):
                kept.append(self._functions.numeric(value, f"{self._name}()"))
            if len(self._values[0]) > _MAX_VALUES:
                raise self._functions.fail(f"{self._name}() takes up to {_MAX_VALUES:,} values")

    def finalize(self) -> float | None:
        if not self._values[0]:
            return None
        try:
            return self._function(*filter(None, self._values))
        except (statistics.StatisticsError, ZeroDivisionError):  # too few values, or all alike
            return None
        except ValueError as error:
            raise self._functions.fail(f"{self._name}() {error}") from None


class _Mode:
    def __init__(self) -> None:
        self._counts: Counter[Any] = Counter()

    def step(self, value: Any) -> None:
        if value is not None and len(self._counts) < _MAX_VALUES // 4:
            self._counts[value] += 1
        elif value is not None:
            raise MemoryError

    def finalize(self) -> Any:
        return self._counts.most_common(1)[0][0] if self._counts else None


def _variance(values: Sequence[float], lost: int) -> float:
    """`statistics.variance` works in fractions, which takes seconds for a large column."""
    mean = statistics.fmean(values)
    return math.fsum((value - mean) ** 2 for value in values) / (len(values) - lost)


def _quantile(values: Sequence[float], shares: Sequence[float], whole: int) -> float:
    """Between two values it interpolates, as Excel and pandas do."""
    if not 0 <= shares[0] <= whole or (whole == 100 and 0 < shares[0] < 1):
        other = "quantile takes 0 to 1" if whole == 100 else "percentile takes 0 to 100"
        raise ValueError(f"takes 0 to {whole} as its second argument; {other}")
    ordered, place = sorted(values), (len(values) - 1) * shares[0] / whole
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return low + (high - low) * (place % 1)


# Each goes by the names that other databases give it.
_STATISTICS: dict[str, tuple[int, Callable[..., Any]]] = {
    "mean average": (1, statistics.fmean),
    "median": (1, statistics.median),
    "percentile": (2, partial(_quantile, whole=100)),
    "quantile percentile_cont quantile_cont": (2, partial(_quantile, whole=1)),
    "variance var var_samp": (1, partial(_variance, lost=1)),
    "var_pop": (1, partial(_variance, lost=0)),
    "stdev stddev std stdev_samp stddev_samp": (1, lambda values: _variance(values, 1) ** 0.5),
    "stdev_pop stddev_pop stdevp": (1, lambda values: _variance(values, 0) ** 0.5),
    "corr correlation": (2, statistics.correlation),
}
