"""Dates as people type them, turned into the ISO form that SQLite sorts and computes with."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress

from ..documents.sheets.cells import Cell

_MONTHS = "january february march april may june july august september october november december"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<fraction>\.\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|[+-]\d\d:?\d\d)?)?"
)
_NAME, _YEAR = r"(?P<name>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<next>\d\d?)(?P=mark)" + _YEAR,
        r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号일]?",
        rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ]{_YEAR}",
    )
]
_ISO = re.compile(r"\d{4}-(0[1-9]|1[0-2])-[0-3]\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?")
_ENOUGH = 5000


def iso_date(cell: Cell, day_first: bool) -> str | None:
    if not isinstance(cell, str) or not 6 <= len(cell) <= 50:
        return None
    if _ISO.fullmatch(cell):
        return cell
    for form in _FORMS:
        if found := form.fullmatch(cell):
            with suppress(ValueError, StopIteration):
                return _iso(found.groupdict(), day_first)
    return None


def _iso(parts: dict[str, str], day_first: bool) -> str:
    if name := parts.get("name"):
        month = next(
            n for n, each in enumerate(_MONTHS.split(), 1) if each.startswith(name.lower())
        )
        day = parts["day"]
    elif "first" in parts:
        day, month = (parts["first"], parts["next"])[:: 1 if day_first else -1]
    else:
        day, month = parts["day"], parts["month"]
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as C and Python take it
    date = datetime.date(year, int(month), int(day))
    if not parts["hour"]:
        return str(date)
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    time = datetime.time(hour, int(parts["minute"]), int(parts["second"] or 0))
    zone = re.sub(r"(\d\d)(\d\d)", r"\1:\2", (parts["zone"] or "").upper().replace("UTC", "Z"))
    return f"{date} {time}{parts['fraction'] or ''}{zone}"


def is_date(cell: Cell) -> bool:
    return bool(iso_date(cell, True) or iso_date(cell, False))


def proven_orders(cells: Iterable[Cell]) -> set[bool]:
    """Holds True if some date must have its day first, and False if some must have its month."""
    orders, looked = set(), 0
    for cell in cells:
        if isinstance(cell, str) and (found := _FORMS[1].fullmatch(cell)):
            by_day, by_month = iso_date(cell, True), iso_date(cell, False)
            if bool(by_day) != bool(by_month):
                orders.add(bool(by_day))
            elif by_day and found["mark"] == ".":  # where dates have dots, the day comes first
                orders.add(True)
            if orders and (looked := looked + 1) > _ENOUGH:
                break
    return orders
