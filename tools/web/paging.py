"""Long text a page at a time, and the passages of it that hold some words."""

import re
from bisect import bisect_right
from itertools import accumulate

from ...core.text import count, one_line

_CONTEXT = 300  # characters on each side of a match
_MAX_MATCHES = 10_000
_MARKUP = re.compile(r"\]\((?:https?|mailto|tel|ftp):(?:[^\s()]|\([^\s()]*\))*+\)|\*\*|~~|[`\[\]]")
_PLAIN = str.maketrans("‘’“”–—‑\xa0", "''\"\"--- ")
_HEADING = re.compile(r"^```.*?^```|^(#{1,6} [^\n]*|\[Page \d+\]$)", re.M | re.S)
_TABLE_HEAD = re.compile(r"^(.*\|)\n[ >]*\| --- ", re.M)

Span = tuple[int, int]


def split_pages(text: str, room: int) -> list[str]:
    """Pieces that add up to `text`, cut between paragraphs, lines or words where possible."""
    pages, start = [], 0
    while len(text) - start > room:
        breaks = (text.rfind(gap, start + room // 2, start + room) for gap in ("\n\n", "\n", " "))
        end = next((at + 1 for at in breaks if at >= 0), start + room)
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def matches(text: str, wanted: str) -> list[Span]:
    """Where the words stand in a row, whatever their case, or else on one line in any order."""
    # The markup is blanked and not removed, so that places in the copy are places in the text.
    plain = _MARKUP.sub(lambda found: "\0" * len(found[0]), text).translate(_PLAIN)
    words = _MARKUP.sub("", wanted).translate(_PLAIN).split()
    patterns = ["\0*+".join(map(re.escape, word)) for word in words]
    # The second try finds what the first has blanked, such as a part of a link's URL.
    for pattern, where in ((r"[\s\0]++".join(patterns), plain), (re.escape(wanted), text)):
        if pattern and (spans := _spans(pattern, where)):
            return spans
    if len(words) < 2:
        return []
    first, *others = (re.compile(each, re.I) for each in patterns)
    lines = (line.span() for line in re.finditer(".+", plain))
    return [
        found.span()
        for line in lines
        if (found := first.search(plain, *line)) and all(o.search(plain, *line) for o in others)
    ][:_MAX_MATCHES]


def _spans(pattern: str, text: str) -> list[Span]:
    every = re.finditer(pattern, text, re.I)
    return [found.span() for found, _ in zip(every, range(_MAX_MATCHES), strict=False)]


def passages(pages: list[str], wanted: str, first_page: int, room: int) -> str:
    """The matches from a page on, each with its context, page and heading. "" if there are none."""
    text, starts = "".join(pages), [0, *accumulate(map(len, pages[:-1]))]
    offset = starts[first_page - 1]
    spans = [(start + offset, end + offset) for start, end in matches(text[offset:], wanted)]
    if not spans:
        return ""
    headings = [found for found in _HEADING.finditer(text) if found[1]]
    table_heads = list(_TABLE_HEAD.finditer(text))
    total = f"{len(spans):,}{' or more' * (len(spans) == _MAX_MATCHES)}"
    shown, end = [f"{total} {'match' if len(spans) == 1 else 'matches'}."], 0
    left, context = room - len(shown[0]), min(_CONTEXT, room // 8)
    for number, span in enumerate(spans):
        if span[1] <= end:
            continue  # the last passage shows it
        start, end = _passage(text, span, end, context)
        label = f"[Page {bisect_right(starts, span[0])}{_under(_last(headings, span[0]))}]"
        head = _last(table_heads, start)
        if head and head.end(1) < start and text[start : start + 40].lstrip().startswith("|"):
            label += f"\n{one_line(head[1], context)}"  # a row means little without its columns
        passage = f"{label}\n{_excerpt(text, start, end)}"
        left -= len(passage) + 2
        if left < min(200, room // 3) and number:
            return "\n\n".join(
                [*shown, _rest([bisect_right(starts, s) for s, _ in spans[number:]])]
            )
        shown.append(passage)
    return "\n\n".join(shown)


def _last(found: list[re.Match[str]], place: int) -> re.Match[str] | None:
    before = bisect_right(found, place, key=re.Match.start)
    return found[before - 1] if before else None


def _under(heading: re.Match[str] | None) -> str:
    if heading is None:
        return ""
    if heading[1].startswith("["):  # a PDF's pages are not those that scrape counts
        return f", from the PDF's p. {heading[1].removeprefix('[Page ').rstrip(']')}"
    return f", under {one_line(_MARKUP.sub('', heading[1]).lstrip('# '), 60)}"


def _passage(text: str, span: Span, earliest: int, context: int) -> Span:
    """Whole lines where they fit. What explains a term mostly follows it, so more comes after."""
    start, end = max(span[0] - context, min(earliest, span[0])), span[1] + 2 * context
    if start and (line := text.find("\n", start - 1, span[0])) >= 0:
        start = line + 1
    if end < len(text) and (line := text.rfind("\n", span[1] + context, end)) >= 0:
        end = line
    return start, end


def _excerpt(text: str, start: int, end: int) -> str:
    before = "…" * (start > 0 and "\n" not in text[start - 1 : start + 1])
    after = "…" * (end < len(text) and text[end] != "\n")
    return before + text[start:end].strip("\n") + after


def _rest(pages: list[int]) -> str:
    numbers = list(dict.fromkeys(pages))
    listed = ", ".join(map(str, numbers[:12])) + " and later" * (len(numbers) > 12)
    return (
        f"[{len(pages):,} more, on {count(len(numbers), 'page')}: {listed}. "
        "With find, page=N starts at that page.]"
    )
