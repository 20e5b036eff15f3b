"""What a cell's text stands for: a number, a date, a time, a truth value, or only itself.

Each value comes with the number format that shows it as it was typed.
"""

import re
from datetime import datetime, timedelta
from decimal import Decimal

Value = str | float | bool
GENERAL, TEXT = "General", "@"
DATE, TIME = "yyyy-mm-dd", "hh:mm"

_MAX_DIGITS = 15  # Excel turns any further digit into a zero
_CODES = "USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|HKD|INR|KRW|SGD"
_NUMBER = re.compile(
    rf"""(?P<sign>[-+]?)
    (?P<before>(?:(?:US|HK|NT|[ACSR])?\$|[€£¥￥₹₩₽]|{_CODES})\ ?)?
    (?P<late_sign>-?)
    (?P<whole>0|[1-9][0-9]{{0,2}}(?:,[0-9]{{3}})+|[1-9][0-9]*)
    (?:\.(?P<decimals>[0-9]+))?
    (?P<after>\ ?(?:[%％€£₽元円]|{_CODES}))?""",
    re.VERBOSE,
)
# Without its point or its sign, `12E3` is more likely a part's number.
_SCIENTIFIC = re.compile(r"-?[0-9](?:\.([0-9]{1,14})[eE][-+]?|[eE][-+])[0-9]{1,2}")
_CLOCK = r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?"
_DAY = re.compile(rf"([0-9]{{4}})([-/年])([0-9]{{1,2}})(?:\2|月)([0-9]{{1,2}})日?(?:[T ]{_CLOCK})?")
_DAY_FORMATS = {"-": DATE, "/": "yyyy/mm/dd", "年": 'yyyy"年"m"月"d"日"'}
_EPOCH = datetime(1899, 12, 30)
_FIRST_DAY = datetime(1900, 3, 1)  # before it, Excel counts a 29 February that never was
_NOT_QUANTITIES = re.compile(
    r"(?i)(\b(phone|telephone|tel|mobile|fax|zip|postcode|postal code|isbn|ean|upc)"
    r"|\b(account|card) (?=no|number)|电话|手机|传真|邮编|邮政编码|身份证|账号|卡号)"
    r" ?(no\.?|number|code|号码?)?$"
)
_CHINESE_MOBILE = re.compile(r"1[3-9][0-9]{9}(?<!0000)")


def typed(text: str) -> tuple[Value, str]:
    """The value and its number format. A date or a time is Excel's count of days."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true", GENERAL
    if found := _number(text.replace("−", "-").replace("\u00a0", " ")) or _moment(text):
        return found
    # The format keeps Excel from making 7 of 007 when someone edits the cell.
    return text, TEXT if re.fullmatch(r"\+?[0-9]+", text) else GENERAL


def holds_codes(header: str, texts: list[str]) -> bool:
    """Whether a column's digits name things, as in postcodes, and so are text in every row."""
    digits = [text for text in texts if re.fullmatch("[0-9]+", text)]
    if not digits:
        return False
    if _NOT_QUANTITIES.search(header) and min(map(len, digits)) >= 4:
        return True
    if len(set(map(len, digits))) > 1:
        return False
    is_padded = any(len(text) > 1 and text[0] == "0" for text in digits)
    return is_padded or all(map(_CHINESE_MOBILE.fullmatch, digits))


def is_date(number_format: str) -> bool:
    return number_format.startswith(("yyyy", "h"))


def in_words(value: Value, number_format: str) -> str:
    """A value for the model to read: a date as a date, and a number without its format."""
    if isinstance(value, str | bool):
        return str(value)
    if is_date(number_format) and 0 <= value < (datetime.max - _EPOCH).days:
        moment = str(_EPOCH + timedelta(seconds=round(value * 86_400)))
        return moment[11:] if value < 1 else moment.removesuffix(" 00:00:00")
    return f"{value:.12g}"


def _number(text: str) -> tuple[float, str] | None:
    if found := _SCIENTIFIC.fullmatch(text):
        return float(text), "0" + _places(found[1]) + "E+00"
    # Accountants put a loss in brackets, but (1) is an item of a list.
    in_brackets = len(text) > 3 and text[0] + text[-1] == "()"
    found = _NUMBER.fullmatch(text[1:-1] if in_brackets else text)
    if not found:
        return None
    sign, before, after = found["sign"] + found["late_sign"], found["before"], found["after"]
    whole, decimals = found["whole"].replace(",", ""), found["decimals"] or ""
    if len(sign) + in_brackets > 1 or (before and after) or len(decimals) > 30:
        return None
    if len((whole + decimals).lstrip("0")) > _MAX_DIGITS and (not decimals or len(whole) > 9):
        return None  # a long fraction, as programs print one, loses nothing that matters
    if sign == "+" and not (before or after):
        return None  # a dialling code
    value = Decimal(f"{whole}.{decimals}") * (-1 if sign == "-" or in_brackets else 1)
    shown = ("#,##0" if "," in found["whole"] or before else "0") + _places(decimals[:_MAX_DIGITS])
    if after and after[-1] in "%％":
        value, shown = value / 100, shown + "%"
    elif before or after:
        shown = f'"{before}"{shown}' if before else f'{shown}"{after}"'
    if in_brackets:
        shown = f"{shown};({shown})"
    elif sign == "+":
        shown = f"+{shown};-{shown};{shown}"
    # General would show twelve digits or more as a power of ten.
    return float(value), GENERAL if shown == "0" and len(whole) < 12 else shown


def _places(decimals: str | None) -> str:
    return "." + "0" * len(decimals) if decimals else ""


def _moment(text: str) -> tuple[float, str] | None:
    if found := re.fullmatch(_CLOCK, text):
        hours, minutes, seconds = (int(each or 0) for each in found.groups())
        since = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        shown = TIME if len(found[1]) == 2 else "h:mm"
        return since / timedelta(days=1), shown + ":ss" * bool(found[3])
    if not (found := _DAY.fullmatch(text)):
        return None
    year, month, day, hour, minute, second = (int(found[n] or 0) for n in (1, 3, 4, 5, 6, 7))
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    if moment < _FIRST_DAY:
        return None
    shown = _DAY_FORMATS[found[2]] + f" {TIME}" * bool(found[5]) + ":ss" * bool(found[7])
    return (moment - _EPOCH) / timedelta(days=1), shown
