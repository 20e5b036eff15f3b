"""What a number format says about a number: that it is a date, an id, or an amount of something.

Rounding, thousands separators and padding change no meaning, so they are not applied.
"""

import datetime
import operator
import re
from collections.abc import Callable
from functools import lru_cache, partial

from .cells import Amount, Cell, Unit, shown

Reader = Callable[[float], Cell]

# The formats that a file gives only by number. Those from 27 to 36 and from 50 to 58 are the
# dates and times of Chinese, Japanese and Korean editions.
BUILT_IN = {
    **dict.fromkeys((5, 6, 7, 8, 42, 44), "$0"),
    **dict.fromkeys((9, 10), "0%"),
    **dict.fromkeys((*range(14, 18), 22, *range(27, 32), 34, 35, 36, *range(50, 59)), "yyyy-mm-dd"),
    **dict.fromkeys((*range(18, 22), 32, 33, 45, 47), "h:mm"),
    46: "[h]:mm",
}
_TOKEN = re.compile(r'(?is)"[^"]*"?|[\\!_*].|\[[^\]]*\]|General|G/[^\s;"_]+|E[+-]|.')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+\.?\d*)\]")
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    **{"=": operator.eq, "<>": operator.ne},
}
_DIGITS = re.compile(r"(?i)[0#?@]|General|G/.+")


@lru_cache(maxsize=256)  # a chart asks for each of its points
def reader_for(code: str, is_1904: bool = False) -> Reader:
    """A function that turns a stored number into the cell that this format makes of it."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    sections = sections[:3]  # a fourth is for text
    readers = [_section_reader(tokens, is_1904) for tokens in sections]
    if len(set(readers)) == 1 and not _CONDITION.search(code):
        return readers[0]
    # Unless they say otherwise, the sections are for positive numbers, negative ones and zero.
    usual = {1: [], 2: [(">=", "0")], 3: [(">", "0"), ("<", "0")]}[len(sections)]
    tests = []
    for index, tokens in enumerate(sections):
        stated = [found.groups() for token in tokens if (found := _CONDITION.fullmatch(token))]
        sign, bound = (stated or usual[index : index + 1] or [("<", "inf")])[0]
        tests.append((_COMPARISONS[sign], float(bound), readers[index]))

    def read(value: float) -> Cell:
        return next((each(value) for test, bound, each in tests if test(value, bound)), value)

    return read


def _section_reader(tokens: list[str], is_1904: bool) -> Reader:
    if any(re.fullmatch(r"(?i)\[(h+|m+|s+)\]", token) for token in tokens):
        return _duration
    letters = {token.lower() for token in tokens}
    has_digits = any(_DIGITS.fullmatch(token) for token in tokens)
    # A currency is sometimes written without quotes, as in `0.00 USD`, and has these letters too.
    if letters & set("ymdhs") and (not has_digits or ":" in letters or "ss.0" in "".join(tokens)):
        return partial(_date, is_1904=is_1904, is_time=not letters & set("yd"))
    if not has_digits:
        words = _words(tokens).strip(" -–—")
        return partial(Amount, unit=Unit(words, alone=True)) if words else float
    places = [index for index, token in enumerate(tokens) if _DIGITS.fullmatch(token)]
    before, body = tokens[: places[0]], tokens[places[0] : places[-1] + 1]
    after = tokens[places[-1] + 1 :]
    commas = next((n for n, token in enumerate(after) if token != ","), len(after))
    inner = _words([token for token in body if not _DIGITS.fullmatch(token)])
    is_padded = any(tokens[index] == "0" for index in places[:-1])
    has_dashes = bool(re.search(r"[^\s,'/\d]", inner))
    is_whole = not (commas or {".", ",", "%", "/", "e+", "e-"} & letters)
    if is_whole and (is_padded or has_dashes):
        return partial(_masked, tokens=tokens)
    if has_dashes and "%" not in letters:  # such as 0\.0,"万", where the point is only drawn
        return float
    if "?" in body and "/" in letters:  # a fixed denominator, as in `# ?/16`, is not a unit
        after = [token for token in after if token not in "/123456789"]
    unit = Unit(*_without_sign(_words(before), _words(after)), "%" in letters, 1000**commas)
    return float if unit == Unit() else partial(Amount, unit=unit)


def _words(tokens: list[str]) -> str:
    """The text that these tokens put in the cell."""
    words = ""
    for token in tokens:
        if token[0] == '"':
            words += token.strip('"')
        elif token.startswith("[$"):  # a currency and a locale, as in [$€-407]
            words += token[2:-1].split("-")[0]
        elif len(token) == 2 and token[0] in "\\!":
            words += token[1]
        elif len(token) == 1 and token not in ",.":
            words += token
    return words


def _without_sign(before: str, after: str) -> tuple[str, str]:
    """Every negative number is given a plain minus, however its format marks it."""
    if "(" in before and ")" in after:
        before, after = before.replace("(", ""), after.replace(")", "")
    before = before if re.search(r"\w-$", before) else re.sub(r"[-−–+]", "", before)
    return before.lstrip(), after.rstrip(" -\xa0")


def _masked(value: float, tokens: list[str]) -> Cell:
    """An id or a telephone number, such as 007 or 555-0100."""
    if value < 0 or not value.is_integer():
        return value
    digits, pieces = list(shown(value)), []
    first = next(index for index, token in enumerate(tokens) if _DIGITS.fullmatch(token))
    for index, token in reversed(list(enumerate(tokens))):
        if not _DIGITS.fullmatch(token):
            pieces.append(_words([token]))
        elif digits:
            pieces.append("".join(digits) if index == first else digits.pop())
        else:
            pieces.append("0" * (token == "0"))
    return "".join(reversed(pieces)).strip()


def _duration(value: float) -> Cell:
    return shown(datetime.timedelta(days=value)) if abs(value) < 10**8 else value


def _date(value: float, is_1904: bool, is_time: bool) -> Cell:
    if not 0 <= value < 2_957_000:  # past the year 9999
        return value
    # Excel counts a 29 February 1900, which never was.
    start = (1904, 1, 1) if is_1904 else (1899, 12, 31 if value < 60 else 30)
    moment = datetime.datetime(*start) + datetime.timedelta(milliseconds=round(value * 86_400_000))
    if value < 1 and (is_time or not is_1904):
        return shown(moment.time())
    return shown(moment.date() if moment.time() == datetime.time() else moment)
