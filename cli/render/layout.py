"""Fitting styled text to a width, counted in terminal cells. Only `clipped` drops any of it."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.box import SIMPLE_HEAD
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.table import Table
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
    natural = (max(cell.cell_len for cell in column) for column in zip(*rows, strict=True))
    if sum(min(each, _NARROWEST_COLUMN) + 2 for each in natural) - 2 > width:
        return _records(rows, width)
    grid = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title, to_right in zip(rows[0], right, strict=True):
        grid.add_column(title, justify="right" if to_right else "left", overflow="fold")
    for row in rows[1:]:
        grid.add_row(*row)
    drawn = Console(width=width, height=1).render_lines(grid, pad=False)
    lines = [Text.assemble(*((text, style or "") for text, style, _ in line)) for line in drawn]
    return [line[: len(line.plain.rstrip())] for line in lines]


def _records(rows: list[list[Text]], width: int) -> list[Text]:
    header, *body = rows
    lines = []
    for row in body or [[Text()] * len(header)]:
        for name, cell in zip(header, row, strict=True):
            lines += wrap(Text.assemble(name, ": ", cell), width)
        lines.append(Text())
    return lines[:-1]
