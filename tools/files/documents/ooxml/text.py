"""The text of a slide's shape, a chart's title or a diagram's box (DrawingML)."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from .equations import equation
from .marks import (
    BOLD,
    HIGHLIGHTED,
    ITALIC,
    LOWERED,
    RAISED,
    STRUCK,
    UNDERLINED,
    Marks,
    Span,
    link,
    marked,
)
from .numerals import numeral
from .package import Part, child, integer, is_true
from .symbols import as_drawn, bullet

# A numbering scheme's name is one of these, followed by its punctuation.
_SCHEMES = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
    "circleNum": "decimalEnclosedCircle",
    "ea1Ch": "chineseCounting",
    "ea1Jpn": "japaneseCounting",
    "thaiNum": "thaiNumbers",
    "hindiNum": "hindiNumbers",
    "hebrew2": "hebrew2",
}
_PUNCTUATION = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}.", "Minus": "{}-"}


def body_text(body: Element, part: Part | None = None, styles: Sequence[Element] = ()) -> str:
    """A line for each paragraph. `styles` are the list styles that it inherits, nearest first."""
    lines: list[tuple[int, str, str]] = []
    counts: dict[int, tuple[dict[str, str], int]] = {}
    for paragraph in body.findall("p"):
        if not (text := marked(_spans(paragraph, part)).rstrip().lstrip("\n")):
            continue
        own = child(paragraph, "pPr")
        level = min(max(integer(own.get("lvl")), 0), 8)
        inherited = (child(s, f"lvl{level + 1}pPr") for s in (child(body, "lstStyle"), *styles))
        sign, font = _bullet([own, *inherited])
        # A list runs on past deeper items, and ends at any other kind of item on its own level.
        scheme, count = counts.get(level, ({}, 0))
        counts = {depth: each for depth, each in counts.items() if depth < level}
        label = ""
        if sign.tag == "buAutoNum":
            current = {"startAt": "1", **sign.attrib}
            counts[level] = current, count + 1 if scheme == current else 1
            label = _number(
                sign.get("type", ""), integer(current["startAt"]) + counts[level][1] - 1
            )
        elif sign.tag == "buChar":
            label = bullet(as_drawn(sign.get("char", "")[:2], font))
        elif sign.tag == "buBlip":
            label = "-"
        lines.append((level, label, text))
    if len(lines) == 1 and lines[0][1] == "-":  # one point is not a list
        return lines[0][2]
    return "\n".join(
        "  " * level + f"{label} " * bool(label) + text for level, label, text in lines
    )


def plain_line(body: Element) -> str:
    """A title or a label, which is often bold as a whole."""
    lines = (
        marked((tuple(m for m in marks if m not in (BOLD, ITALIC)), text) for marks, text in spans)
        for spans in (_spans(paragraph, None) for paragraph in body.findall("p"))
    )
    return " ".join(" ".join(lines).split())


def target(click: Element, part: Part | None) -> Marks:
    """Where a click leads: to an address, or to another slide."""
    if part is None or not click.tag:
        return ()
    slide = part.part(click.get("r:id")) if "sldjump" in click.get("action", "") else None
    return link(
        part.package.anchors.get(slide.path, "") if slide else part.address(click.get("r:id"))
    )


def _spans(paragraph: Element, part: Part | None) -> Iterator[Span]:
    for each in paragraph:
        if each.tag in ("r", "fld"):
            style = child(each, "rPr")
            fonts = (child(style, tag).get("typeface", "") for tag in ("latin", "sym"))
            yield _marks(style, part), as_drawn(each.findtext("t") or "", *fonts)
        elif each.tag == "br":
            yield (), "\n"
        elif each.tag in ("oMath", "oMathPara"):
            yield (), equation(each)
        elif not each.tag.endswith("Pr"):
            yield from _spans(each, part)


def _marks(style: Element, part: Part | None) -> Marks:
    shift = style.get("baseline", "0")
    is_shifted = bool(re.search("[1-9]", shift))
    address = target(child(style, "hlinkClick"), part)
    marks = {
        STRUCK: style.get("strike", "noStrike") != "noStrike",
        HIGHLIGHTED: style.find("highlight") is not None,
        UNDERLINED: style.get("u", "none") != "none" and not address,
        BOLD: is_true(style.get("b")),
        ITALIC: is_true(style.get("i")),
        LOWERED if shift.startswith("-") else RAISED: is_shifted,
    }
    return (*address, *(mark for mark, is_set in marks.items() if is_set))


def _bullet(levels: Sequence[Element]) -> tuple[Element, str]:
    options = [each for level in levels for each in level]
    signs = (each for each in options if each.tag in ("buNone", "buAutoNum", "buChar", "buBlip"))
    fonts = (each.get("typeface", "") for each in options if each.tag == "buFont")
    return next(signs, Element("")), next(fonts, "")


def _number(scheme: str, number: int) -> str:
    form = next((form for start, form in _SCHEMES.items() if scheme.startswith(start)), "")
    pattern = next((each for end, each in _PUNCTUATION.items() if scheme.endswith(end)), "{}")
    return pattern.format(numeral(number, form))
