"""What a sheet holds, whatever the format of its file."""

import datetime
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")

Place = tuple[int, int]  # row and column, from 0
Range = tuple[Place, Place]  # its first and its last cell


class Unit(NamedTuple):
    """What a number format puts around a number."""

    before: str = ""
    after: str = ""
    percent: bool = False  # the number is a fraction, and is shown times 100
    scale: int = 1  # the number is shown divided by this, as in 12K
    alone: bool = False  # the words are shown in the number's place, as Yes is for 1


class Amount(NamedTuple):
    value: float
    unit: Unit


Cell = str | float | Amount  # a date is its ISO text, and an empty cell is ""


@dataclass
class Sheet:
    name: str
    hidden: bool = False
    too_large: bool = False  # then it was not read
    extent: str = ""  # the range that the file declares, for a sheet that was not read
    # Only rows that hold something. Each starts in column A, and ends with its last value.
    rows: dict[int, list[Cell]] = field(default_factory=dict)
    merged: list[Range] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    struck: set[Place] = field(default_factory=set)
    colours: dict[Place, str] = field(default_factory=dict)  # such as "yellow fill"
    links: dict[Place, str] = field(default_factory=dict)
    notes: dict[Place, list[str]] = field(default_factory=dict)
    objects: list[str] = field(default_factory=list)  # all that is not in a cell, but charts
    charts: list[str] = field(default_factory=list)

    def cell(self, y: int, x: int) -> Cell:
        row = self.rows.get(y, ())
        return row[x] if x < len(row) else ""


@dataclass(frozen=True)
class Limits:
    cells: int
    xml_bytes: int


def column_name(index: int) -> str:
    return (column_name(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


@cache
def column_index(letters: str) -> int:
    return sum((ord(each) - 64) * 26**n for n, each in enumerate(letters.upper()[::-1])) - 1


def address(first: Place, last: Place | None = None) -> str:
    name = f"{column_name(first[1])}{first[0] + 1}"
    return f"{name}:{address(last)}" if last and last != first else name


def range_of(reference: str) -> Range:
    """The corners of `A1:B2`, or of `A1`."""
    corners = [(int(y) - 1, column_index(x)) for x, y in _REFERENCE.findall(reference)] or [(0, 0)]
    return corners[0], corners[-1]


def shown(value: Any) -> str:
    """A cell's value. Its format counts where it changes the meaning, and never rounds."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, Amount):
        return _amount(*value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return "-" * (value.days < 0) + f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.datetime | datetime.time) and value.microsecond:
        return str(value).rstrip("0")
    return "" if value is None else str(value)


def _number(value: float) -> str:
    if not 1e-12 < abs(value) < 1e21 and value:
        return f"{value:.15g}"
    if abs(value) < 1e15 and value == int(value):
        return str(int(value))
    is_whole = isinstance(value, int) or value.is_integer()
    # Spreadsheets keep 15 digits; further ones of a fraction are noise, as in 0.1 + 0.2.
    return f"{Decimal(repr(value) if is_whole else f'{value:.15g}').normalize():f}"


def _amount(value: float, unit: Unit) -> str:
    if unit.alone:
        return f"{unit.before} [value {_number(value)}]"
    digits = _number(abs(value) * (100 if unit.percent else 1) / unit.scale)
    text = f"{'-' * (value < 0)}{unit.before}{digits}{unit.after}"
    return text if unit.scale == 1 else f"{text} [value {_number(value)}]"
