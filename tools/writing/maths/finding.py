r"""Telling a formula from a price, a shell variable or an escaped bracket.

`$x$` and `\(x\)` stand in a line, and `$$x$$` and `\[x\]` on a line of their own. Each of these
marks has an everyday use too, so what stands between them has to look like mathematics.
"""

import re
from typing import NamedTuple

MAX_CHARACTERS = 5000  # of one formula; marks that are further apart are not a pair
ENVIRONMENT = r"\\begin\{((?:equation|align|alignat|gather|multline|eqnarray)\*?)\}"
OPENING = re.compile(r"\$\$?|\\[(\[]|" + ENVIRONMENT)
_CLOSING = {"$": "$", "$$": "$$", r"\(": r"\)", r"\[": r"\]"}
_ESCAPE = re.compile(r"\\[^A-Za-z]")
_MARKDOWN_ESCAPES = {f"\\{each}" for each in "-+*.()[]=~<>@'\"`/^"}
_MARKUP = re.compile(r"`|</[a-z]\w*>|<br ?/?>|\]\(http|\[\^\w+\]")
_SURELY_MATHS = re.compile(r"\\[A-Za-z]|\^|_\{")
_LIKELY_MATHS = re.compile(r"[\w)]\s*[=<>≤≥≈]\s*[-\w(]|[A-Za-z]_\w|[\w)]\s*[+×*/]\s*[\w(]")
_PROSE = re.compile(r"[A-Za-z]{2} [A-Za-z]{2}|\d,? [A-Za-z]{2,}\b(?!\()|[\u2e80-\uffef]")
_CUT_SHORT = re.compile(r"^[)\],.;:/]|[-+*/=<>(\[:;_–—~]$")


class Formula(NamedTuple):
    tex: str
    typed: str  # with its marks
    display: bool


def formula_at(text: str, start: int, end: int) -> Formula | None:
    """The formula whose opening mark is at `start`, if there is one that ends by `end`."""
    if not (opening := OPENING.match(text, start, end)):
        return None
    mark, inside = opening[0], opening.end()
    closing = closing_of(opening)
    if (stop := _unescaped(text, closing, inside, min(end, inside + MAX_CHARACTERS))) < 0:
        return None
    tex, typed = text[inside:stop], text[start : stop + len(closing)]
    if opening[1]:
        return Formula(typed, typed, True)
    before, after = text[start - 1 : start], text[start + len(typed) : start + len(typed) + 1]
    if mark[0] == "$" and _is_money_or_a_name(before, tex, after):
        return None
    return Formula(tex.strip(), typed, mark in ("$$", r"\[")) if _is_maths(mark, tex) else None


def closing_of(opening: re.Match[str]) -> str:
    return _CLOSING.get(opening[0]) or rf"\end{{{opening[1]}}}"


def _unescaped(text: str, mark: str, start: int, end: int) -> int:
    while (at := text.find(mark, start, end)) >= 0:
        between = text[start:at]
        if (len(between) - len(between.rstrip("\\"))) % 2 == 0:
            return at
        start = at + 1
    return -1


def _is_money_or_a_name(before: str, tex: str, after: str) -> bool:
    """As in `US$5`, `$5-$10`, `$$$` and `$HOME/$USER`, but not `$n$th` or `$\\mu$m`."""
    if re.match(r"[0-9$]", after) or before == "$" or tex.startswith("$"):
        return True
    touches_a_word = re.search("[A-Za-z0-9]", before + after)
    return bool(touches_a_word) and not re.search(r"^[A-Za-z]$|^_|[\\^]|_\{", tex)


def _is_maths(mark: str, tex: str) -> bool:
    core = tex.strip()
    if not core or _MARKUP.search(core) or not _MARKDOWN_ESCAPES.isdisjoint(_ESCAPE.findall(core)):
        return False
    if mark == "$" and tex[-1].isspace() and not tex[0].isspace():
        return False  # the second `$` opens something, as in "$5 and $x^2$"
    if mark in ("$$", r"\[") and tex[0] == tex[-1] == "\n":
        return True
    bare = _ESCAPE.sub(" ", core)
    if _SURELY_MATHS.search(bare):
        return True
    if _CUT_SHORT.search(bare.strip()):
        return False
    if _LIKELY_MATHS.search(bare) and (mark != "$" or "=" in bare or not _PROSE.search(bare)):
        return True
    # What is left is a bare name or number. `\[1\]` is a citation and `\(optional\)` an aside.
    if _PROSE.search(bare) or re.search("[a-z]{4}", bare):
        return False
    is_spaced = core != tex
    if mark == "$":
        return not is_spaced
    return is_spaced if mark == r"\[" else not (is_spaced and re.fullmatch("[a-z]{2,}|[-–]", core))
