"""Text with marks around it: emphasis, links, tracked changes."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple


class Mark(NamedTuple):
    opening: str
    closing: str


BOLD, ITALIC, UNDERLINED = Mark("**", "**"), Mark("*", "*"), Mark("<u>", "</u>")
STRUCK, HIGHLIGHTED = Mark("~~", "~~"), Mark("==", "==")
RAISED, LOWERED = Mark("^", "^"), Mark("~", "~")
HIDDEN = Mark("[Hidden: ", "]")
MERGED_LEFT, MERGED_UP = "[merged left]", "[merged up]"
CHANGES = {"ins": "Inserted", "del": "Deleted", "moveFrom": "Moved away", "moveTo": "Moved here"}

Marks = tuple[Mark, ...]  # from the outermost to the innermost
Span = tuple[Marks, str]


def link(address: str) -> Marks:
    return (Mark("[", f"]({address})"),) if address else ()


def change(kind: str, author: str | None) -> Mark:
    return Mark(f"[{CHANGES[kind]}{by(author)}: ", "]")


def by(author: str | None) -> str:
    return f" by {author[:100]}" if author else ""


def within(marks: Marks, *more: Mark) -> Marks:
    return (*marks, *(mark for mark in more if mark not in marks))


def marked(spans: Iterable[Span], depth: int = 0) -> str:
    """Office cuts text into runs at any point, so neighbours with the same mark share it."""
    pieces: list[str] = []
    filled = (span for span in spans if span[1])
    for outer, group in groupby(filled, lambda span: span[0][depth : depth + 1]):
        if outer:
            pieces.append(_wrapped(marked(group, depth + 1), outer[0]))
        else:
            pieces.extend(text for _, text in group)
    return "".join(pieces)


def _wrapped(text: str, mark: Mark) -> str:
    if mark.opening.endswith(": "):  # even a space that was deleted is a change
        return f"{mark.opening}{text}{mark.closing}"
    core = text.strip()
    if not core:
        return "____" if mark == UNDERLINED and text != " " else text  # a blank to fill in
    if mark.closing == f"]({core})":  # a link that shows its own address
        return text
    before, _, after = text.partition(core)
    return f"{before}{mark.opening}{core}{mark.closing}{after}"


def with_shading(texts: Sequence[str], fills: Sequence[str]) -> list[str]:
    """A row's cells. An empty one that stands out by its colour says something, as in a plan."""
    pairs = list(zip(texts, fills, strict=True))
    if len({fill for text, fill in pairs if text not in (MERGED_LEFT, MERGED_UP)}) < 2:
        return list(texts)
    return [text or f"[shaded {fill}]" * bool(fill) for text, fill in pairs]


def note(kind: str, text: str = "", details: Sequence[str] = ()) -> str:
    """Something that is not running text, as in `[Picture: A cat; part="media/cat.png"]`."""
    body = "; ".join(filter(None, [text.strip(), *details]))
    return f"[{kind}{': ' if text.strip() else '; '}{body}]" if body else f"[{kind}]"
