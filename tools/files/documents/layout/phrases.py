"""Joining runs of text into phrases, and phrases into rows.

Distances are in ems, that is, in multiples of the size of the type.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

WIDE_GAP = 1.0  # more than this parts two cells or columns
_SPACE = 0.15
_SAME_ROW = 0.55
BULLETS = set("•●◦▪‣➢")
# Raised, but no exponent or footnote: a mark would only make "21st" harder to find.
_PLAIN_WHEN_RAISED = re.compile(r"st|nd|rd|th|[•●®™©°′'’*†‡⁰¹²³⁴-⁹]+")


@dataclass(slots=True)
class Run:
    """Text in one size on one baseline. `y` grows down the page."""

    text: str  # it starts with a space if the document has one there
    left: float
    right: float
    y: float
    size: float
    alone: bool = False  # it starts a phrase, however near it is to the run before
    after_seam: bool = False  # the gap before it is no typed space, so it may be a cell's border


class Phrase:
    """Runs with no wide gap between them: a line of one column, or of one cell."""

    def __init__(self, run: Run, order: int) -> None:
        self.runs, self.order = [run], order
        self.left, self.right, self.y, self.size = run.left, run.right, run.y, run.size

    def add(self, run: Run) -> None:
        self.runs.append(run)
        self.left, self.right = min(self.left, run.left), max(self.right, run.right)
        if run.size > 1.1 * self.size:  # what came before was a footnote's number
            self.y, self.size = run.y, run.size

    def goes_on_with(self, run: Run) -> bool:
        last, em = self.runs[-1], max(self.size, run.size)
        # Measured both ways, since Arabic and Hebrew go to the left.
        gap = max(run.left - last.right, last.left - run.right)
        # Justified text stretches most after a full stop.
        is_sentence = last.text[-1:] in ".?!" and run.text.lstrip()[:1].isalpha()
        widest = WIDE_GAP * em * (1.5 if is_sentence else 1)
        return not run.alone and gap < widest and abs(run.y - self.y) < _SAME_ROW * em

    @cached_property
    def text(self) -> str:
        if len(self.runs) == 1:
            return self.runs[0].text.strip()
        stretches = [
            (sign, "".join(text for _, text in group))
            for sign, group in groupby(self._signed(), key=lambda each: each[0])
        ]
        following = [text for _, text in stretches[1:]] + [""]
        return "".join(map(_marked, stretches, following)).strip()

    @cached_property
    def length(self) -> int:
        """In Latin letters, of which a Chinese character is worth two."""
        if self.text.isascii():
            return len(self.text)
        return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in self.text)

    def _signed(self) -> Iterable[tuple[str, str]]:
        for before, run in zip([self.runs[0], *self.runs], self.runs, strict=False):
            rise, is_small = (self.y - run.y) / self.size, run.size < 0.92 * self.size
            gap = (run.left - before.right) / self.size
            # Type of full size may be off the line by chance, unless it touches its neighbour.
            least = 0.1 if is_small else 0.25 if gap < _SPACE else 1
            sign = "^" if rise > 1.2 * least else "_" if -rise > 0.8 * least else ""
            is_spaced = run.text.startswith(" ") and not (sign and gap < _SPACE)
            yield sign, " " * (is_spaced or gap > 2 * _SPACE) + run.text.lstrip()


def _marked(stretch: tuple[str, str], following: str) -> str:
    """A superscript as ^6 and a subscript as _2, in brackets where its end would be unclear."""
    sign, text = stretch
    script = text.lstrip()
    if not sign or _PLAIN_WHEN_RAISED.fullmatch(script):
        return text
    if following.startswith("⁄"):  # the top of a fraction
        return f" {script}"
    runs_on = following[:1].isalnum() and following[0].isdigit() == script[-1:].isdigit()
    is_clear = re.fullmatch(r"[-−+]?[\w,.]+\)?|.", script) and not runs_on
    return text.removesuffix(script) + sign + (script if is_clear else f"({script})")


def phrases(runs: Iterable[Run]) -> list[Phrase]:
    found: list[Phrase] = []
    for run in runs:
        if found and found[-1].goes_on_with(run):
            found[-1].add(run)
        else:
            found.append(Phrase(run, len(found)))
    return found


Row = list[Phrase]


def rows(scattered: Iterable[Phrase]) -> list[Row]:
    """From top to bottom, and each from left to right."""
    found: list[Row] = []
    anchor = None
    for phrase in sorted(scattered, key=lambda each: each.y):
        if anchor and _share_a_row(anchor, phrase):
            found[-1].append(phrase)
            anchor = phrase if phrase.size > 1.1 * anchor.size else anchor
        else:
            found.append([anchor := phrase])
    return [sorted(row, key=lambda each: each.left) for row in found]


def _share_a_row(upper: Phrase, lower: Phrase) -> bool:
    small, large = sorted((upper.size, lower.size))
    # A huge initial or a watermark must not gather the lines beside it into one.
    return lower.y - upper.y < _SAME_ROW * min(large, 1.6 * small)


def closed_up(row: Row) -> Row:
    """The row, with phrases joined that touch but were not drawn in turn, and bullets."""
    joined = row[:1]
    for phrase in row[1:]:
        last = joined[-1]
        gap = abs(phrase.left - last.right) / last.size
        is_bullet = gap < 2 and len(last.runs) == 1 and last.runs[0].text.strip() in BULLETS
        if is_bullet or (gap < 2 * _SPACE and not phrase.runs[0].alone):
            vars(last).pop("text", None)
            for run in phrase.runs:
                last.add(run)
        else:
            joined.append(phrase)
    return joined
