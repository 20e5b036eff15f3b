"""Numbers as people type them: 1,234.50, 1.234,50 €, (12), 15%."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from ..documents.sheets.cells import Amount, Cell

_MISSING = re.compile(
    r"(?i)|n\.?/?a\.?|nan|nat|<na>|null|none|nil|missing|not available"
    r"|\\N|[-–—.?/]+|无|#(N/A|[A-Z/0]+[!?])"
)
# Zeros in front, more digits than a number keeps, or a telephone number.
IDENTIFIER = re.compile(r"0\d+|\d{16,}|\+\d{9,}")
_PLAIN = re.compile(r"-?[0-9]+")
_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₱₴₦¢]|USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|NZD|INR|HKD|SGD|KRW|SEK|NOK"
    r"|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|TRY|AED|kr\.?|zł|Kč|Ft|Rs\.?|Fr\.|元|円"
)
_NUMBER = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<inner>[-+(]?) ?"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?)(?P<power>[eE][-+][0-9]{1,3}|(?<=[.,0-9])e[0-9]{1,2})?"
    rf"(?P<closed>\)?) ?(?P<after>{_CURRENCY}|%)?(?P<end>[-)]?)"
)
# The digits with a decimal point. Groups are of three, or of two as in India.
_WITH_POINT = re.compile(r"(\d*|[1-9]\d{0,2}([, '])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?")
_SWAPPED = str.maketrans(".,", ",.")
_TYPED = str.maketrans("−–’", "--'")
_ENOUGH = 1000  # numbers that show which mark is the decimal one


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_MISSING.fullmatch(cell))


def is_number(cell: Cell) -> bool:
    return (number(cell, ".") or number(cell, ",")) is not None


def number(cell: Cell, mark: str) -> tuple[float, str] | None:
    """A cell's value and unit, if it is a number with this decimal mark. 15% is 0.15."""
    if isinstance(cell, Amount):
        unit = f"{cell.unit.before}{cell.unit.after}".strip() if cell.unit.scale == 1 else ""
        # A percent sign that is only drawn does not make the number a fraction.
        return cell.value, "%" if cell.unit.percent else unit.replace("%", "percent")
    if not isinstance(cell, str):
        return cell, ""
    if len(cell) > 60:
        return None
    if _PLAIN.fullmatch(cell.replace(mark, "", 1)) and cell[-1] != mark:
        return float(cell.replace(",", ".")), ""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_TYPED)
    if not (found := _NUMBER.fullmatch(text)):
        return None
    digits = (
        found["digits"].rstrip() if mark == "." else found["digits"].rstrip().translate(_SWAPPED)
    )
    signs = found["sign"] + found["inner"] + found["closed"] + found["end"]
    if signs not in ("", "+", "-", "()") or not _WITH_POINT.fullmatch(digits):
        return None
    value = float(re.sub("[, ']", "", digits) + (found["power"] or ""))
    unit = found["before"] or found["after"] or ""
    value = -value if signs in ("-", "()") else value
    return float(f"{value / 100:.15g}") if unit == "%" else value, unit


def proven_marks(cells: Iterable[Cell]) -> Counter[str]:
    """How many of the cells can be read only with a decimal point, and only with a comma."""
    marks: Counter[str] = Counter()
    looked = 0
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            point, comma = number(cell, "."), number(cell, ",")
            if bool(point) != bool(comma):
                marks["." if point else ","] += 1
            if (looked := looked + (not (point and comma))) > _ENOUGH:
                break
    return marks


def is_ambiguous(cell: Cell) -> bool:
    """Whether it is like 1.234, which is another number in another country."""
    if not isinstance(cell, str) or not ("." in cell or "," in cell):
        return False
    point, comma = number(cell, "."), number(cell, ",")
    return bool(point and comma) and point != comma
