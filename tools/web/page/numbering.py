"""The numbers of an <ol>, as a browser counts them."""

import re
from collections.abc import Iterator
from itertools import count

from ...files.documents.ooxml.numerals import numeral
from .tree import Node


def markers(ordered: Node) -> Iterator[str]:
    """One for each of its items, such as `5. ` or `iv. `."""
    items, step = ordered.elements("li"), -1 if "reversed" in ordered.attrs else 1
    numbers = count(_integer(ordered.attrs.get("start"), len(items) if step < 0 else 1), step)
    for item in items:
        numbers = count(_integer(item.attrs.get("value"), next(numbers)), step)
        style = _numbering(item) or _numbering(ordered)
        yield f"{_numeral(next(numbers), style)}. "


def _numbering(node: Node) -> str:
    """As the `type` attribute spells it: a, A, i or I."""
    case, _, kind = node.style.get("mark", "").partition("-")
    if case not in ("lower", "upper"):
        return node.attrs.get("type", "")
    letter = "i" if kind == "roman" else "a"
    return letter.upper() if case == "upper" else letter


def _integer(text: str | None, default: int) -> int:
    found = re.match(r"\s*([-+]?\d{1,9})", text or "")
    return int(found[1]) if found else default


def _numeral(number: int, style: str) -> str:
    text = ""
    if style in ("a", "A") and number > 0:
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    elif style in ("i", "I") and 0 < number < 4000:
        text = numeral(number, "lowerRoman")
    return (text.upper() if style.isupper() else text) or str(number)
