"""MathML as terms, which are closer to what Typst and Word draw.

A term is `{"kind": ..., "parts": [...]}`, and each part is a list of terms:

    variable, symbol, number, name, function, text   no parts; `text`. A variable is in italics.
    space       no parts; `ems`
    fraction    above, below; `line`
    root        base, index
    scripts     base, below, above; `limits` puts them under and over the base, and `stacked`
                does so even within a line of text, where a sum's would stand beside it
    accent      base; `mark`, a combining character
    bar, brace  base; `under`. A brace has a `mark`.
    fenced      inside; `open` and `close`, either of which may be ""
    grid        the cells, row by row; `aligns`, one for each column; `lines` if the rows are the
                lines of an equation, and not of a matrix
    box, strike, phantom   inside
"""

import re
import unicodedata
from typing import Any, TypeAlias

import lxml.etree as etree

Term = dict[str, Any]
Element: TypeAlias = etree._Element

LARGE_OPERATORS = set("∑∏∐⋃⋂⋁⋀⨁⨂∫∬∭∮")
_APPLY = "\u2061"  # MathML's unseen sign between a function and its argument
_UNSEEN = re.compile("[\u2061-\u2064\ufe00\ufe01]")
# Typst and Word want an accent in its combining form.
_COMBINING = (
    "\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0301\u0300\u20d7\u20d6\u20e1"
)
_ACCENTS = dict(zip("ˆ^˜~¯˘˙¨˚ˇ´`→←↔", _COMBINING, strict=True))
_BARS = ("\u0332", "\u0305", "‾", "_")
_BRACES = ("⏞", "⏟", "⎴", "⎵", "⏜", "⏝")
_SCRIPTS = {
    **dict.fromkeys(("msub", "munder"), ("below",)),
    **dict.fromkeys(("msup", "mover"), ("above",)),
    **dict.fromkeys(("msubsup", "munderover"), ("below", "above")),
}


def terms(mathml: str) -> list[Term]:
    return _row(etree.fromstring(mathml))


def _term(kind: str, *parts: list[Term], **options: Any) -> list[Term]:
    return [{"kind": kind, "parts": list(parts), **options}]


def _row(parent: Element) -> list[Term]:
    row: list[Term] = []
    for child in parent:
        if child.text == _APPLY and row:
            named = row[-1]["parts"][0] if row[-1]["kind"] == "scripts" else row
            if named and named[-1]["kind"] == "name":
                named[-1]["kind"] = "function"
        else:
            row += _read(child)
    return row


def _read(element: Element) -> list[Term]:
    tag = str(element.tag)
    if tag in ("mi", "mn", "mo", "mtext", "ms"):
        return _atom(element)
    if tag == "mspace":
        width = re.fullmatch(r"(-?[\d.]+)em", element.get("width", ""))
        return _term("space", ems=float(width[1])) if width else []
    if tag == "mfrac":
        return _term("fraction", *map(_read, element), line=element.get("linethickness") != "0")
    if tag in ("msqrt", "mroot"):
        return _term("root", *(map(_read, element) if tag == "mroot" else (_row(element), [])))
    if tag in _SCRIPTS:
        return _scripts(element)
    if tag == "mmultiscripts":
        return _on_both_sides(element)
    if tag == "mtable":
        return _grid(element)
    if tag == "mphantom":
        return _term("phantom", _row(element))
    if tag == "menclose":
        return _term("strike" if "strike" in element.get("notation", "") else "box", _row(element))
    if len(element) > 1 and _is_fence(element[0]) and _is_fence(element[-1]):
        inside, ends = _row(element), [_text(element[0]), _text(element[-1])]
        inside = inside[bool(ends[0]) : len(inside) - bool(ends[1])]
        return _term("fenced", inside, open=ends[0], close=ends[1])
    return _row(element)


def _text(element: Element) -> str:
    return _UNSEEN.sub("", "".join(map(str, element.itertext())))


def _atom(element: Element) -> list[Term]:
    if not (text := _text(element)):
        return []
    if element.tag in ("mtext", "ms") or unicodedata.east_asian_width(text[0]) in "WF":
        return _term("text", text=text.replace("\xa0", " "))
    if element.tag == "mn" or (text == "," and element.get("rspace") == "0"):
        return _term("number", text=text)
    if len(text) > 1 or (element.get("mathvariant") == "normal" and text.isalpha()):
        return _term("name", text=text)
    return _term("variable" if element.tag == "mi" else "symbol", text=text)


def _is_fence(element: Element) -> bool:
    """Whether it is a bracket that grows with what it holds, or the unseen one of `\\right.`."""
    grows = (
        element.tag == "mo" and element.get("stretchy") != "false" and not element.get("minsize")
    )
    return grows and element.text in set("()[]{}|‖⟨⟩⌊⌋⌈⌉\u2063")


def _scripts(element: Element) -> list[Term]:
    base, mark, under = _read(element[0]), _text(element[1]), element.tag == "munder"
    if element.get("accent") == "true" or element.get("accentunder") == "true":
        if mark in _BARS:
            return _term("bar", base, under=under)
        if mark in _BRACES:
            return _term("brace", base, under=under, mark=mark)
        mark = _ACCENTS.get(mark, mark)
        if not under and len(mark) == 1 and unicodedata.combining(mark):
            return _term("accent", base, mark=mark)
    scripts = dict(zip(_SCRIPTS[str(element.tag)], map(_read, element[1:]), strict=True))
    limits = element.tag in ("munder", "mover", "munderover")
    is_operator = any(t["kind"] == "name" or t.get("text") in LARGE_OPERATORS for t in base)
    options = {"limits": limits, "stacked": limits and not is_operator}
    return _term("scripts", base, scripts.get("below", []), scripts.get("above", []), **options)


def _on_both_sides(element: Element) -> list[Term]:
    """Scripts before a base hang on an empty one, as in `{}^{14}_6 C`."""
    children = list(element)
    split = next((n for n, each in enumerate(children) if each.tag == "mprescripts"), len(children))

    def hung(base: list[Term], pairs: list[Element]) -> list[Term]:
        for below, above in zip(pairs[::2], pairs[1::2], strict=False):
            base = _term("scripts", base, _read(below), _read(above), limits=False, stacked=False)
        return base

    return hung([], children[split + 1 :]) + hung(_read(children[0]), children[1:split])


def _grid(table: Element) -> list[Term]:
    rows = [[_row(cell) for cell in row] for row in table]
    if not any(rows):
        return []
    longest = max(table, key=len)
    sides = (re.search(r"text-align: (left|right)", cell.get("style", "")) for cell in longest)
    aligns = [side[1] if side else "center" for side in sides]
    if "100%" in table.get("style", ""):  # numbered lines: an empty first cell, and the number last
        gap, width = _term("space", ems=2), len(aligns)
        rows = [[*row[1:-1], *[[]] * (width - len(row)), gap + row[-1]] for row in rows if row]
        aligns = aligns[1:]
    cells = [cell for row in rows for cell in row + [[]] * (len(aligns) - len(row))]
    return _term("grid", *cells, aligns=aligns, lines=table.get("displaystyle") == "true")
