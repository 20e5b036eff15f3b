"""How much room text takes. PowerPoint lets text run off a slide in silence, so we must know.

The deck is set in Arial, which every system has or replaces with a font of the same widths. Other
characters fall to fonts that we cannot know, and get a generous guess. All lengths are in points.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate, pairwise

from ..paragraphs import Run, text_of

# In thousandths of the type's size.
_REGULAR = {
    **{191: "'", 222: "ijl", 260: "|", 278: " \u00a0!,./:;I[\\]ft", 334: "()-`r{}", 355: '"'},
    **{389: "*", 469: "^", 500: "Jcksvxyz", 556: "#$0123456789?L_abdeghnopqu–€£¥", 584: "+<=>~"},
    **{611: "FTZ", 667: "&ABEKPSVXY", 722: "CDHNRUw", 778: "GOQ", 833: "Mm", 889: "%"},
    **{944: "W", 1015: "@"},
}
_BOLD = {
    **{238: "'", 280: " \u00a0,./I\\ijl|", 333: "!()-:;[]`ft", 389: "*r{}", 474: '"', 500: "z"},
    **{556: "#$0123456789J_aceksvxy–€£¥", 584: "+<=>^~", 611: "?FLTZbdghnopqu", 667: "EPSVXY"},
    **{722: "&ABCDHKNRU", 778: "GOQw", 833: "M", 889: "%m", 944: "W", 975: "@"},
}
_WIDTHS = [
    {each: width / 1000 for width, letters in table.items() for each in letters}
    for table in (_REGULAR, _BOLD)
]
_MONOSPACED = 0.605  # Consolas is narrower, but what replaces it is not
_SPARE = 0.985  # for programs that round widths to pixels
_BETWEEN_SCRIPTS = 0.25  # the gap that LibreOffice sets between Chinese and Latin letters
_LINE, _TALL_LINE = 1.2, 1.35

_ASIAN = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_OPENING, _CLOSING = "（《〈【「『“‘(\\[", "，。、；：！？）》〉】」』”’…％%,.;:!?)\\]"
# A line may end after a space, or beside a Chinese character unless that strands punctuation.
_LINE_MAY_END = re.compile(
    rf"(?<=\n)|(?<= )(?![ \n{_CLOSING}])"
    rf"|(?<![{_OPENING}])(?:(?<=[{_ASIAN}])|(?=[{_ASIAN}]))(?![ \n{_CLOSING}])"
)
_SCRIPT_CHANGES = re.compile(rf"(?<=[{_ASIAN}])[^{_ASIAN}]|(?<=[^{_ASIAN}])[{_ASIAN}]")
_TALL = re.compile("[^\x00-\u052f\u2010-\u2027€]")

Line = tuple[Run, ...]


def wrap(runs: tuple[Run, ...], size: float, width: float, *, bold: bool = False) -> list[Line]:
    """The lines that the runs make in that width. There is always at least one."""
    text, edges = text_of(runs), _edges(runs, bold)
    room = width * _SPARE / size
    ends: list[int] = []
    start = 0
    for first, last in _words(text):
        ink = first + len(text[first:last].rstrip(" \n"))  # a space may hang past the edge
        if first > start and edges[ink] - edges[start] > room:
            ends.append(start := first)
        if edges[ink] - edges[start] > room:  # a word that is longer than a line breaks anywhere
            for at in range(first + 1, ink):
                if edges[at + 1] - edges[start] > room:
                    ends.append(start := at)
        if text[last - 1] == "\n":
            ends.append(start := last)
    return list(_cut(runs, [*ends, len(text)]))


def widest(runs: tuple[Run, ...], *, bold: bool = False) -> tuple[float, float]:
    """The widths of the longest word and of the longest line, for type of one point."""
    text, edges = text_of(runs), _edges(runs, bold)
    words = [edges[a + len(text[a:b].rstrip(" \n"))] - edges[a] for a, b in _words(text)]
    lines = [edges[found.end()] - edges[found.start()] for found in re.finditer(".+", text)]
    return max(words, default=0) / _SPARE, max(lines, default=0) / _SPARE


def line_height(line: Line, size: float) -> float:
    """Fonts for Chinese, for emoji and for most other scripts need more room than Arial."""
    return size * (_TALL_LINE if _TALL.search(text_of(line)) else _LINE)


def height(lines: Iterable[Line], size: float) -> float:
    return sum(line_height(line, size) for line in lines)


def joined(lines: Iterable[Line]) -> tuple[Run, ...]:
    """The lines as one paragraph again, which the program that shows it will wrap by itself."""
    runs: list[Run] = []
    for run in (run for line in lines for run in line):
        if runs and runs[-1][1:] == run[1:] and "\n" not in (run.text, runs[-1].text):
            run = run._replace(text=runs.pop().text + run.text)
        runs.append(run)
    return tuple(runs[:-1] if runs and runs[-1].text == "\n" else runs)


def _words(text: str) -> Iterator[tuple[int, int]]:
    places = [0, *(found.start() for found in _LINE_MAY_END.finditer(text)), len(text)]
    return ((first, last) for first, last in pairwise(places) if first < last)


def _edges(runs: tuple[Run, ...], bold: bool) -> list[float]:
    """How far from the start of the text each character begins, and the last one ends."""
    widths: list[float] = []
    for run in runs:
        is_bold, is_code = bold or "strong" in run.styles, bool(run.styles & {"code", "formula"})
        widths += [_width(each, is_bold, is_code) for each in run.text]
    for found in _SCRIPT_CHANGES.finditer(text_of(runs)):
        widths[found.start()] += _BETWEEN_SCRIPTS
    return [0.0, *accumulate(widths)]


@cache
def _width(character: str, is_bold: bool, is_code: bool) -> float:
    category, base = unicodedata.category(character), unicodedata.normalize("NFD", character)[0]
    if character == "\n" or category in ("Mn", "Me", "Cf"):
        return 0
    if known := _WIDTHS[is_bold].get(base):
        return _MONOSPACED if is_code else known + 0.06 * (base != character)
    if category == "So" or "\U0001f000" <= character <= "\U0001faff":
        return 1.4
    if unicodedata.east_asian_width(character) in "WF":
        return 1
    if category == "Ll" and character < "\u0530":  # Latin, Greek and Cyrillic
        return 0.9 if character in "æœжмфшщыюљњωψφ" else 0.63
    return 0.75 if "\u0590" <= character < "\u0700" else 1.05  # Hebrew and Arabic are narrow


def _cut(runs: tuple[Run, ...], ends: list[int]) -> Iterator[Line]:
    index = used = at = 0  # the run, how much of it is taken, and how much of the whole text
    for end in ends:
        line: list[Run] = []
        while at < end:
            run = runs[index]
            piece = run.text[used : used + end - at]
            line += [run._replace(text=piece)] if piece else []
            at, used = at + len(piece), used + len(piece)
            if used == len(run.text):
                index, used = index + 1, 0
        yield tuple(line)
