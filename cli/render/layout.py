"""Fitting styled text to a width, counted in terminal cells. Only `clipped` drops any of it."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.cells import cell_len, chop_cells
from rich.text import Text

from ...core.text import printable

_CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_OPENING, _CLOSING = "（「『《【“‘", "，。、；：！？）」』》】”’…"
# Chinese and Japanese have no spaces. A line may end at any character, but not part it from its
# punctuation.
_WORD = re.compile(f"[{_OPENING}]*(?:[^ {_CJK}]+|[^ ])[{_CLOSING}]*")
_NARROWEST_COLUMN = 8


def styled(text: str, style: str = "") -> Text:
    """Anybody's text as rich text. It is never read as markup."""
    return Text().append(printable(text).expandtabs(4), style)


def clipped(line: Text, width: int) -> Text:
    line = line.copy()
    line.truncate(max(width, 1), overflow="ellipsis")
    return line


def fold(line: Text, width: int) -> list[Text]:
    """Break a line wherever it is full, and keep every space."""
    *full, _ = chop_cells(line.plain, max(width, 2)) or [""]
    return list(line.divide(accumulate(map(len, full))))


def wrap(text: Text, width: int) -> list[Text]:
    """Break between words. One that is too long stays whole, so that a URL can be copied."""
    lines = []
    for line in text.split("\n", allow_blank=True):
        lines += line.divide(_word_breaks(line.plain, width))
    for line in lines:
        line.rstrip()
    return lines


def _word_breaks(text: str, width: int) -> Iterator[int]:
    used = end = 0
    for word in _WORD.finditer(text):
        space, cells = word.start() - end, cell_len(word[0])
        if used and used + space + cells > width:
            yield word.start()
            used = space = 0
        used, end = used + space + cells, word.end()


def indented(lines: Iterable[Text], first: Text, rest: Text | None = None) -> list[Text]:
    rest = Text(" " * first.cell_len) if rest is None else rest
    return [Text.assemble(rest if index else first, line) for index, line in enumerate(lines)]


def hanging(mark: Text, text: Text, width: int) -> list[Text]:
    return indented(wrap(text, width - mark.cell_len), mark)


def listed(line: str, width: int) -> list[str]:
    """A line of a listing, with its last column wrapped under itself."""
    start, gap, end = line.rpartition("  ")
    if not start.strip() or cell_len(line) <= width:
        return [line]
    mark = Text(start + gap)
    if mark.cell_len > width * 0.6:
        return [start.rstrip(), *map(str, hanging(Text("    "), Text(end), width))]
    return list(map(str, hanging(mark, Text(end), width)))


def table(rows: list[list[Text]], right: list[bool], width: int) -> list[Text]:
    """Columns under a header, or one record after another where columns cannot fit."""
    natural = [
        max(cell_len(line) for cell in column for line in cell.plain.split("\n"))
        for column in zip(*rows, strict=True)
    ]
    room = width - 2 * (len(natural) - 1)
    fitting = (
        limit
        for limit in range(width, _NARROWEST_COLUMN - 1, -1)
        if sum(min(each, limit) for each in natural) <= room
    )
    if (limit := next(fitting, None)) is None:
        return _records(rows, width)
    widths = [min(each, limit) for each in natural]
    lines = _row(rows[0], widths, right)
    lines.append(styled("  ".join("─" * each for each in widths), "dim"))
    return lines + [line for row in rows[1:] for line in _row(row, widths, right)]


def _row(row: list[Text], widths: list[int], right: list[bool]) -> list[Text]:
    cells = [
        [part for line in wrap(cell, width) for part in fold(line, width)]
        for cell, width in zip(row, widths, strict=True)
    ]
    lines = []
    for index in range(max(map(len, cells))):
        line = Text()
        for cell, width, to_right in zip(cells, widths, right, strict=True):
            part = cell[index] if index < len(cell) else Text()
            space = " " * (width - part.cell_len)
            line.append_text(Text.assemble(*((space, part) if to_right else (part, space)), "  "))
        line.rstrip()
        lines.append(line)
    return lines


def _records(rows: list[list[Text]], width: int) -> list[Text]:
    header, *body = rows
    lines = []
    for row in body or [[Text()] * len(header)]:
        for name, cell in zip(header, row, strict=True):
            lines += wrap(Text.assemble(name, ": ", cell), width)
        lines.append(Text())
    return lines[:-1]
