"""A formula as one line of ordinary text with raised and lowered parts, for slides and cells.

PowerPoint has equations of its own, but many other programs leave out a shape that holds one.
So a fraction becomes (a+b)/2, and what cannot stand on a line stays LaTeX and is reported.
"""

import re
from xml.etree.ElementTree import Element, fromstring

from ...core.text import count, one_line
from .markdown.nodes import Node, find, plain

Pieces = list[tuple[str, str]]  # text, and "sub", "sup" or "" for where it stands

_SCRIPTS = {
    **dict.fromkeys(("msub", "munder"), ("sub",)),
    **dict.fromkeys(("msubsup", "munderover"), ("sub", "sup")),
    "msup": ("sup",),
}
_SPACED = "=<>≤≥≠≈≡∼∝∈∉⊂⊆→←⇒⇔+−±×÷·⋅∪∩"
_ACCENTS = {"¯": "\u0304", "‾": "\u0304", "^": "\u0302", "ˆ": "\u0302", "\u0302": "\u0302"}


class _TooTallError(Exception):
    pass


def on_one_line(mathml: str) -> Pieces | None:
    try:
        return _row(fromstring(mathml), "")
    except _TooTallError:
        return None


def left_as_source(body: list[Node]) -> list[str]:
    """A remark for the model, if some formulas cannot stand on a line."""
    left = [each for each in find(body, "formula", "equation") if not on_one_line(each["mathml"])]
    return [
        f"The LaTeX source is shown for {count(len(left), 'formula')} that cannot be set on one "
        f"line, such as {one_line(plain([first]), 60)}. Simplify it, or give a picture."
        for first in left[:1]
    ]


def _row(parent: Element, level: str) -> Pieces:
    pieces: Pieces = []
    for at, child in enumerate(parent):
        own = _pieces(child, level)
        follows_term = pieces and pieces[-1][0][-1:] not in " ([{,"
        if (
            child.tag == "mo"
            and child.text
            and child.text in _SPACED
            and follows_term
            and not level
        ):
            own = [(f" {child.text} ", level)]
        elif child.tag == "mfrac" and not _stands_apart(parent, at):
            own = [("(", level), *own, (")", level)]  # or 1/2 x would read as 1/(2x)
        pieces += [piece for piece in own if piece[0]]
    return pieces


def _stands_apart(parent: Element, at: int) -> bool:
    beside = [*parent[max(at - 1, 0) : at], *parent[at + 1 : at + 2]]
    return all(each.tag == "mo" and each.text not in ("÷", "/", "!") for each in beside)


def _pieces(element: Element, level: str) -> Pieces:
    tag = element.tag
    if tag in ("mi", "mn", "mo", "mtext"):
        # The first of these invisible marks follows a function's name, as in sin x.
        text = re.sub("[\u2062-\u2064]", "", element.text or "").replace("\u2061", " ")
        return [(text, level)]
    if tag == "mspace":
        return [(" " * ("width" in element.attrib), level)]
    if tag in ("mrow", "mstyle", "mpadded"):
        return _row(element, level)
    if tag == "msqrt":
        return [("√", level), *_grouped(_row(element, level), level)]
    if tag == "mfrac" and "linethickness" not in element.attrib:
        above, below = (_grouped(_pieces(each, level), level) for each in element)
        return [*above, ("/", level), *below]
    if tag == "mover" and element[0].tag == "mi" and element[1].text in _ACCENTS:
        return [(f"{element[0].text}{_ACCENTS[element[1].text or '']}", level)]
    if tag in _SCRIPTS and not level and element[0].tag not in ("mfrac", "msqrt"):
        base, *scripts = element
        places = zip(scripts, _SCRIPTS[tag], strict=True)
        raised = [piece for script, place in places for piece in _pieces(script, place)]
        return [*_pieces(base, level), *raised, (" " * tag.startswith("munder"), level)]
    raise _TooTallError


def _grouped(pieces: Pieces, level: str) -> Pieces:
    """In brackets, unless it is one number, one letter or one word of text."""
    terms = [text for text, place in pieces if place == level and text]
    is_single = len(terms) == 1 and not re.search(r"\s", terms[0])
    return pieces if is_single else [("(", level), *pieces, (")", level)]
