"""Word's own numbering for lists, so that it follows when a person adds an item."""

from .xml import Element, tag, twips

STEP = 21  # points of indent for each level
LARGEST_START = 32_767
BULLETS, _NUMBERS = 1, 2  # the lists that the styles List Bullet and List Number name
_LEVELS = 9


class Numbering:
    def __init__(self) -> None:
        self._lists = [_definition(BULLETS, False, 0, 1), _definition(_NUMBERS, True, 0, 1)]

    def new_list(self, level: int, start: int) -> int:
        """Each numbered list has a definition of its own: lists that share one share a count."""
        self._lists.append(_definition(len(self._lists) + 1, True, _within(level), start))
        return len(self._lists)

    def part(self) -> Element:
        numbers = range(1, len(self._lists) + 1)
        uses = (tag("num", tag("abstractNumId", val=n), numId=n) for n in numbers)
        return tag("numbering", *self._lists, *uses)


def numbered(number: int, level: int) -> Element:
    """The property that makes a paragraph an item of a list."""
    return tag("numPr", tag("ilvl", val=_within(level)), tag("numId", val=number))


def _within(level: int) -> int:
    return min(level, _LEVELS - 1)


def _definition(number: int, ordered: bool, used: int, start: int) -> Element:
    levels = (
        tag(
            "lvl",
            tag("start", val=start if level == used else 1),
            tag("numFmt", val="decimal" if ordered else "bullet"),
            tag("lvlText", val=f"%{level + 1}." if ordered else "•◦"[level % 2]),
            tag("lvlJc", val="left"),
            tag("pPr", tag("ind", left=twips(STEP * (level + 1)), hanging=twips(STEP))),
            tag("rPr", tag("rFonts", hint="default"), tag("color", val="1D4E89")),
            ilvl=level,
        )
        for level in range(_LEVELS)
    )
    name = tag("nsid", val=f"{0x1A000000 + number:08X}")
    return tag(
        "abstractNum", name, tag("multiLevelType", val="multilevel"), *levels, abstractNumId=number
    )
