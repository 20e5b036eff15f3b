"""A page as lines of text, and the choice of which lines to show. Nothing here needs a browser."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.text import count, one_line

_GONE_SHOWN = 8
_ITEMS = ("- row ", "- listitem ")


class Line(NamedTuple):
    text: str  # as the model reads it, with its indent
    parent: int | None = None  # the index of the line that it is nested in
    ref: str = ""
    words: str = ""  # what a person would read there


Lines = Sequence[Line]


def whole(lines: Lines) -> list[str]:
    return [line.text for line in lines] or ["(an empty page)"]


def changes(before: Lines, after: Lines) -> list[str] | None:
    """What is new and what is gone. None if the whole page would say it better."""
    old, new = _keys(before), _keys(after)
    added, removed = _missing_from(old, new), _missing_from(new, old)
    kept_before = [key for index, key in enumerate(old) if index not in removed]
    if kept_before != [key for index, key in enumerate(new) if index not in added]:
        return None  # things have changed places, as when a table is sorted
    if len(added) > 0.6 * len(after) or len(removed) > 2 * len(after):
        return None
    # An element that is still there with other content is listed as changed, and not as gone.
    refs = {line.ref for line in after} - {""}
    gone = [before[index] for index in sorted(removed) if before[index].ref not in refs]
    shown = _in_place(after, added)
    if shown:
        shown.insert(0, "[Only what changed. Other refs still hold, and snapshot shows all.]")
    if told := [line for line in gone if line.words] or ([] if shown else gone):
        named = [one_line(line.text.strip(" -:"), 80) for line in told[:_GONE_SHOWN]]
        more = f"; and {len(told) - len(named)} more" * (len(told) > len(named))
        shown.append(f"[Gone: {'; '.join(named)}{more}]")
    return shown


def _keys(lines: Lines) -> list[tuple[str, str]]:
    """Bare text is known by what holds it. Indents are left out, since wrappers come and go."""
    holders = ("" if line.ref or line.parent is None else lines[line.parent].ref for line in lines)
    return [
        (holder, line.text.strip().removesuffix(":"))
        for holder, line in zip(holders, lines, strict=True)
    ]


def _missing_from(these: list[tuple[str, str]], keys: list[tuple[str, str]]) -> set[int]:
    spare, missing = Counter(these), set()
    for index, key in enumerate(keys):
        spare[key] -= 1
        if spare[key] < 0:
            missing.add(index)
    return missing


def _in_place(lines: Lines, chosen: Iterable[int]) -> list[str]:
    """The chosen lines, each under those around it that say where it is."""
    shown, around = set(chosen), set()
    for index in shown:
        while (index := lines[index].parent) is not None and index not in around:
            around.add(index)
    shown |= {index for index in around if not _is_wrapper(lines[index])}
    depths: dict[int | None, int] = {None: 0}  # of each line's children, once others are left out
    for index in sorted(shown | around):
        depths[index] = depths[lines[index].parent] + (index in shown)
    return ["  " * depths[lines[i].parent] + lines[i].text.lstrip() for i in sorted(shown)]


def _is_wrapper(line: Line) -> bool:
    return not line.words and line.text.lstrip().startswith("- generic")


def _with_contents(lines: Lines, chosen: Iterable[int | None]) -> set[int]:
    found = {index for index in chosen if index is not None}
    for index, line in enumerate(lines):  # a parent comes before its children
        if line.parent in found:
            found.add(index)
    return found


def inside(lines: Lines, ref: str) -> list[str]:
    chosen = [index for index, line in enumerate(lines) if line.ref == ref]
    return _in_place(lines, _with_contents(lines, chosen))


def matching(lines: Lines, text: str) -> list[str]:
    """The lines that hold the text, with the rest of the row or list item that each is in."""
    hits = [index for index, line in enumerate(lines) if has_text([line], text)]

    def item(index: int | None) -> int | None:
        while index is not None and not lines[index].text.lstrip().startswith(_ITEMS):
            index = lines[index].parent
        return index

    shown = _in_place(lines, _with_contents(lines, [*hits, *map(item, hits)]))
    return [f"[{count(len(hits), 'line')} with {text!r}.]", *shown] if hits else []


def has_text(lines: Lines, text: str) -> bool:
    """Case and spaces do not count, since markup splits a sentence where no person sees a gap."""
    page = "".join(line.words for line in lines)
    return "".join(text.casefold().split()) in "".join(page.casefold().split())


def parts(lines: Iterable[str], room: int) -> list[str]:
    """All of the lines, in pieces of at most `room` characters."""
    pieces: list[list[str]] = [[]]
    used = 0
    for line in lines:
        for start in range(0, len(line), room):
            piece = line[start : start + room]
            if used + len(piece) > room:
                pieces.append([])
                used = 0
            pieces[-1].append(piece)
            used += len(piece) + 1
    return ["\n".join(piece) for piece in pieces]
