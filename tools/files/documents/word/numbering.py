"""The numbers of lists and headings. Word saves only the rules, and counts as it draws."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ..ooxml.numerals import numeral
from ..ooxml.package import child, first, integer, is_on, value
from ..ooxml.symbols import as_drawn, bullet
from .styles import Properties, Styles

_LEVELS = 9
_LONGEST_PATTERN = 100


@dataclass(frozen=True)
class _Level:
    start: int
    form: str
    pattern: str  # such as "%1.%2", for the counts of the first two levels
    style: str
    is_legal: bool  # whether every count is shown in digits, so that "II.a" becomes "2.1"
    restarts_after: int  # an item above this level starts the count again


def _level(element: Element) -> _Level:
    form = first(element, "numFmt")
    font = child(element, "rPr", "rFonts").get("ascii", "")
    pattern = value(element, "lvlText")[:_LONGEST_PATTERN]
    return _Level(
        start=min(integer(value(element, "start")), 10**9),
        form=form.get("format") or form.get("val", "decimal"),
        pattern=as_drawn(pattern, font) if form.get("val") == "bullet" else pattern,
        style=value(element, "pStyle"),
        is_legal=is_on(element, "isLgl"),
        restarts_after=integer(value(element, "lvlRestart"), _LEVELS),
    )


def _levels(elements: list[Element]) -> dict[int, _Level]:
    found = {integer(each.get("ilvl")): each for each in elements}
    return {depth: _level(found[depth]) for depth in range(_LEVELS) if depth in found}


@dataclass
class _List:
    levels: dict[int, _Level]
    counts: dict[int, int]  # shared by all the lists that have one definition
    restarts: dict[int, int]  # each applies once, at this list's first item on that level


class Numbering:
    def __init__(self, root: Element, styles: Styles) -> None:
        abstracts = {each.get("abstractNumId", ""): each for each in root.findall("abstractNum")}
        lists = {each.get("numId", ""): each for each in root.findall("num")}
        defined = {key: _levels(each.findall("lvl")) for key, each in abstracts.items()}
        links = {key: value(each, "numStyleLink") for key, each in abstracts.items()}
        counts: dict[str, dict[int, int]] = {}
        self._lists: dict[str, _List] = {}
        for key, element in lists.items():
            abstract = value(element, "abstractNumId")
            if style := links.get(abstract):  # the definition is that of a list style
                linked = lists.get(styles.of(style).get("numId", ""), element)
                abstract = value(linked, "abstractNumId")
            overrides = element.findall("lvlOverride")
            own = _levels([level for each in overrides for level in each.findall("lvl")])
            restarts = {
                integer(each.get("ilvl")): min(integer(start), 10**9)
                for each in overrides
                if (start := value(each, "startOverride"))
            }
            levels = defined.get(abstract, {}) | own
            self._lists[key] = _List(levels, counts.setdefault(abstract, {}), restarts)

    def next_label(self, paragraph: Properties) -> tuple[int, str] | None:
        """Counts this paragraph if it is in a list, and gives its depth and its label."""
        key = paragraph.get("numId", "")
        if key == "0" or (found := self._lists.get(key)) is None:
            return (0, "-") if "bullet" in paragraph and key != "0" else None
        levels, counts = found.levels, found.counts
        styled = (d for d, each in levels.items() if each.style == paragraph.get("numbered by"))
        depth = integer(paragraph.get("ilvl"), next(styled, 0))
        if (level := levels.get(depth)) is None:
            return None
        for above in levels:
            if above < depth and above not in counts:  # a list that opens with 1.1 has used up 1
                counts[above] = found.restarts.pop(above, levels[above].start)
            elif depth < above and depth < levels[above].restarts_after:
                counts.pop(above, None)
        counts[depth] = found.restarts.pop(depth, counts.get(depth, level.start - 1) + 1)
        if level.form == "bullet":
            return depth, bullet(level.pattern)

        def count(place: re.Match[str]) -> str:
            if (other := levels.get(index := int(place[1]) - 1)) is None:
                return ""
            is_digits = level.is_legal and other.form != "decimalZero"
            return numeral(counts.get(index, other.start), "" if is_digits else other.form)

        return depth, re.sub(r"%([1-9])", count, level.pattern).strip()
