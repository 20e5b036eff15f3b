"""Blocks of text on a slide: their sizes and spacing, and their lines, ready to be dealt out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from ..markdown.nodes import Branch
from ..paragraphs import Paragraph, Run
from .measure import Line, height, joined, line_height, widest, wrap

INDENT = 28
PADDING = {"quote": (20, 12), "code": (16, 12)}  # across and down, inside a tinted box
_DEEPEST = 6  # levels of indentation
_KEPT_WHOLE = 5  # a paragraph of this many lines moves to the next slide rather than split
_TOKENS = ("Keyword", "String", "Number", "Comment")


@dataclass(frozen=True)
class Strip:
    """The least that can go on a slide: a line of text, a row of a table, or a row of pictures."""

    content: Any
    height: float
    space: float = 0  # above it, unless it is the first of its block on the slide
    is_glued: bool = False  # a slide should not begin with it


@dataclass(frozen=True)
class Text:
    style: str  # "body", "quote", "code" or "footnote"
    paragraphs: list[Paragraph]
    size: float = 0  # that of the slide's ordinary text

    @property
    def overhead(self) -> float:
        return 2 * PADDING.get(self.style, (0, 0))[1]

    def strips(self, width: float) -> Iterator[Strip]:
        width -= 2 * PADDING.get(self.style, (0, 0))[0]
        before = None
        for number, paragraph in enumerate(self.paragraphs):
            size, room = size_of(paragraph, self.size), width - margin(paragraph, self.size)[0]
            lines = wrap(paragraph.runs, size, room, bold=paragraph.role == "lead")
            belongs = paragraph.role == "caption" or (
                before is not None and (before.role == "lead" or 0 < before.depth < paragraph.depth)
            )
            for at, line in enumerate(lines):
                is_held = len(lines) <= _KEPT_WHOLE or at in (1, len(lines) - 1)
                space = 0 if at else space_above(paragraph, self.size)
                yield Strip(
                    (number, at, line), line_height(line, size), space, is_held if at else belongs
                )
            before = paragraph

    def part(self, strips: list[Strip]) -> "Text":
        """The text that is made of only these of its lines."""
        paragraphs: list[Paragraph] = []
        for number, group in groupby((strip.content for strip in strips), lambda each: each[0]):
            lines, whole = list(group), self.paragraphs[number]
            marker = whole.marker if lines[0][1] == 0 else ""
            paragraphs.append(
                replace(whole, runs=joined(line for *_, line in lines), marker=marker)
            )
        return replace(self, paragraphs=paragraphs)


def size_of(paragraph: Paragraph, size: float) -> float:
    if paragraph.role == "footnote":
        return 12
    smaller = {"code": 5, "caption": 6}.get(paragraph.role, 2 * min(max(paragraph.depth - 1, 0), 2))
    return max(size - smaller, 12)


def space_above(paragraph: Paragraph, size: float) -> float:
    share = {"code": 0, "footnote": 0.1, "lead": 0.85}.get(paragraph.role, 0.6)
    return round(size * (0.25 if paragraph.depth > 1 else share))


def margin(paragraph: Paragraph, size: float) -> tuple[float, float]:
    """Where its text begins, and how far before that its bullet or number hangs."""
    if not paragraph.depth:
        return 0, 0
    hang = INDENT
    if paragraph.marker[:1].isdigit():
        # The numbers 1 to 9 leave room for 10 to 99, so that a list's text lines up.
        digits = (Run(paragraph.marker.rjust(3, "0")),)
        hang = max(INDENT, round((widest(digits, bold=True)[1] + 0.25) * size_of(paragraph, size)))
    return (min(paragraph.depth, _DEEPEST) - 1) * INDENT + hang, hang


def fitting_size(runs: Line, sizes: tuple[int, ...], width: float, room: float) -> int | None:
    """The first of the sizes at which a title fits its box."""
    fits = (size for size in sizes if height(wrap(runs, size, width, bold=True), size) <= room)
    return next(fits, None)


def code(listing: Branch) -> Text:
    """A paragraph for each line, with the kind of each token among the styles of its run."""
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    source = listing["body"][0].expandtabs(4)
    try:
        tokens = get_lexer_by_name(listing["language"]).get_tokens_unprocessed(source + "\n")
        pieces = [
            (text, {each for each in _TOKENS if each in tuple(kind)}) for _, kind, text in tokens
        ]
    except ClassNotFound:
        pieces = []
    if "".join(text for text, _ in pieces) != source + "\n":  # some lexers drop what they dislike
        pieces = [(source + "\n", set[str]())]
    lines: list[list[Run]] = [[]]
    for text, kinds in pieces:
        for at, piece in enumerate(text.split("\n")):
            lines += [[]] if at else []
            lines[-1] += [Run(piece, frozenset({"code", *kinds}))] if piece else []
    return Text("code", [Paragraph(joined([tuple(line)]), role="code") for line in lines[:-1]])
