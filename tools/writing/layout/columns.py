"""Column widths and a size of type at which a table fits, and no number is cut in two.

`fit` adds to a table `size` in points, and `widths` and `padding` in ems. It adds to each cell
`whole` (it must not wrap), `long` (its words that have to break) and `splits` (its row may run
over the end of a page).
"""

import re
import unicodedata

from ..markdown.nodes import Branch, find, plain

LARGEST_TYPE = 9.5
_UNSPLIT_LINES = 12
# The rest are in ems.
_PADDING, _TIGHT_PADDING = 1.4, 0.9  # both sides together
_LONGEST_WORD = 13
_LONGEST_LINE = 45
_IMAGE = 20
_SHORT_CELL = 5  # reads badly when wrapped

_WORD = re.compile(r"[!-\u2e7f]+")
_MONEY = r"(?:[A-Z]{0,3} ?[$€£¥￥₹₩]|[A-Z]{3})"
_NUMBER = re.compile(
    rf"[-+−±~≈<>(]? ?{_MONEY}? ?[-+−(]?\.?\d[\d.,'’ \xa0\u202f]*(?:[eE][-+]?\d+)?"
    rf" ?(?:{_MONEY}|[%‰kKMBx×]|bn|pp|[万亿]?元?)\)?"
)
_LONGEST_NUMBER = 40  # in characters
_NO_VALUE = {"", "-", "–", "—", "n/a", "N/A"}


def align_numbers(table: Branch) -> None:
    """Sets a column of numbers to the right, with its header, unless a side was asked for."""
    columns: dict[int, list[Branch]] = {}
    for cell in table["body"]:
        if cell["columns"] == 1:
            columns.setdefault(cell["x"], []).append(cell)
    for x, cells in columns.items():
        values = {_text(cell) for cell in cells if not cell["head"]} - _NO_VALUE
        # Years and ids in the first column are the rows' names.
        are_names = x == 0 and table["columns"] > 1 and all(map(str.isdigit, values))
        if values and all(map(_is_number, values)) and not are_names:
            for cell in cells:
                cell["align"] = cell["align"] or "right"


def narrowest(table: Branch) -> list[float]:
    """The least that each column can do with, in ems."""
    return [each + _TIGHT_PADDING for each in _needs(table)[0]]


def fit(table: Branch, points: float) -> None:
    """As browsers do it: each column gets its longest word, and the rest goes by need."""
    least, most = _needs(table)
    is_roomy = (sum(least) + _PADDING * len(least)) * LARGEST_TYPE <= points
    padding = _PADDING if is_roomy else _TIGHT_PADDING
    least, most = [each + padding for each in least], [each + padding for each in most]
    size = min(int(2 * points / sum(least)) / 2 or 0.5, LARGEST_TYPE)  # Word has half points
    room = points / size
    if sum(most) <= room:
        widths = [each * room / sum(most) for each in most]
    else:
        share = (room - sum(least)) / (sum(most) - sum(least) or 1)
        widths = [low + (high - low) * share for low, high in zip(least, most, strict=True)]
    table |= {"widths": widths, "size": size, "padding": padding}
    _allow_breaks(table)


def room_in(table: Branch, cell: Branch) -> float:
    """The width for a cell's text, in ems."""
    spanned = table["widths"][cell["x"] : cell["x"] + cell["columns"]]
    return max(sum(spanned) - table["padding"], 0.5)


def _needs(table: Branch) -> tuple[list[float], list[float]]:
    least, most = [1.0] * table["columns"], [1.0] * table["columns"]
    for cell in table["body"]:
        text = _text(cell)
        line = min(max(map(_width, text.split("\n"))), _LONGEST_LINE)
        words = max(map(_unbroken, _WORD.findall(text)), default=1)
        need = line if is_whole(text) else max(words, min(line, _SHORT_CELL))
        for inner in find(cell["body"], "table"):
            need = max(need, min(sum(narrowest(inner)), _LONGEST_LINE))
        line = max(line, need, _IMAGE * _has_image(cell))
        for x in range(cell["x"], cell["x"] + cell["columns"]):
            least[x] = max(least[x], need / cell["columns"])
            most[x] = max(most[x], line / cell["columns"])
    return least, most


def _allow_breaks(table: Branch) -> None:
    tall: set[int] = set()
    for cell in table["body"]:
        room, text = room_in(table, cell), _text(cell)
        cell["whole"] = is_whole(text)
        # A little may stand in the padding.
        cell["long"] = sorted({word for word in _WORD.findall(text) if _width(word) > room + 0.3})
        lines = len(text) / room + text.count("\n")
        if lines > _UNSPLIT_LINES or cell["rows"] > 1 or _has_image(cell):
            tall.update(range(cell["y"], cell["y"] + cell["rows"]))
    # One cell that may not split would hold its whole row together, past the page's end.
    for cell in table["body"]:
        cell["splits"] = cell["y"] in tall


def _text(cell: Branch) -> str:
    return plain(cell["body"]).strip()


def _is_number(text: str) -> bool:
    return len(text) <= _LONGEST_NUMBER and bool(_NUMBER.fullmatch(text))


def is_whole(text: str) -> bool:
    return _is_number(text) or bool(re.fullmatch(r"\d[-\d/.: ]{0,20}", text))


def _unbroken(word: str) -> float:
    """How much of a word must fit on one line: all of a number, and a good part of any other."""
    has_number = re.search(r"\d[\d.,]{3}", word) and len(word) <= _LONGEST_NUMBER
    return _width(word) if has_number else min(_width(word), _LONGEST_WORD)


def _has_image(cell: Branch) -> bool:
    return any(find(cell["body"], "image"))


def _width(text: str) -> float:
    """On the generous side, for Noto Sans in bold. Word's fonts are narrower."""
    return sum(map(_character_width, text[:100]))


def _character_width(character: str) -> float:
    if character in ".,:;'|!() ":
        return 0.32
    if character in "mwMW%@—‰" or unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.72 if character.isupper() else 0.58
