"""Finding the tables on a sheet: their headers, and the titles and footers around them."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from ....core.errors import ToolError
from ....core.text import one_line
from ..documents.sheets.cells import Cell, Sheet, column_name, shown
from .dates import is_date
from .numbers import is_missing, is_number

MAX_COLUMNS = 1000
_NEAR = 30  # rows that are looked at to judge a header
_YEAR = re.compile(r"(19|20)\d\d")
_REMARK = re.compile(
    r"(?i)[#*(]|(source|note|quelle|generated|exported|printed|copyright|end of)s?\b|©|注|备注|说明"
    r"|.*(来源|[:：])|\d+ (rows|records)|(\S+ ){4}"
)


class Row(NamedTuple):
    number: int  # as a spreadsheet counts, from 1
    cells: list[Cell]

    def at(self, x: int) -> Cell:
        return self.cells[x] if x < len(self.cells) else ""

    def filled(self) -> list[int]:
        return [x for x, cell in enumerate(self.cells) if cell != ""]

    def width(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass
class Layout:
    columns: dict[int, str]  # names, by their place in a row
    rows: list[Row]
    notes: list[str]
    has_groups: bool


def layouts(sheet: Sheet) -> list[Layout]:
    """The sheet's tables, from the top. Most sheets have one."""
    rows = [Row(y + 1, cells) for y, cells in sheet.rows.items()]
    if any(row.width() > MAX_COLUMNS for row in rows if len(row.cells) > MAX_COLUMNS):
        raise ToolError(f"{sheet.name} has over {MAX_COLUMNS:,} columns, which is the limit.")
    found, above = [], []
    blocks = _blocks(rows)
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if following and _is_preamble(block, following):
            above += block
        else:
            for part in _side_by_side(block):
                found.append(_layout(sheet, above, part))
                above = []
    return found


def quoted_rows(rows: list[Row]) -> str:
    """A few rows for a note, as in `row 9 (Total | 120)`."""
    texts = (" | ".join(shown(cell) for cell in row.cells if cell != "") for row in rows)
    some = [
        f"{row.number} ({one_line(text, 70)})" for row, text in zip(rows[:3], texts, strict=False)
    ]
    more = f" and {len(rows) - 3:,} more" * (len(rows) > 3)
    return f"row{'s' * (len(rows) > 1)} {', '.join(some)}{more}"


def _kind(cell: Cell) -> str:
    if is_missing(cell):
        return ""
    return "number" if is_number(cell) else "date" if is_date(cell) else "text"


def _is_year(cell: Cell) -> bool:
    return bool(_YEAR.fullmatch(shown(cell)))


def _typed_columns(rows: list[Row]) -> dict[int, str]:
    """The columns in which most cells are numbers, or dates."""
    kinds: dict[int, Counter[str]] = {}
    for row in rows:
        for x in row.filled():
            if kind := _kind(row.cells[x]):
                kinds.setdefault(x, Counter())[kind] += 1
    usual = {x: counts.most_common(1)[0][0] for x, counts in kinds.items()}
    return {x: kind for x, kind in usual.items() if kind != "text"}


def _is_labels(row: Row) -> bool:
    return all(_kind(cell) in ("text", "") or _is_year(cell) for cell in row.cells)


def _labelled_columns(row: Row, below: list[Row]) -> int:
    """How many columns of numbers or dates this row names. None, if it holds data itself."""
    named = 0
    for x, kind in _typed_columns(below).items():
        if _kind(row.at(x)) != kind:
            named += _kind(row.at(x)) != ""
        elif _is_year(row.at(x)) and not all(_is_year(r.at(x)) for r in below if r.at(x) != ""):
            named += sum(map(_is_year, row.cells)) > 1 or _is_labels(row)
        else:
            return 0
    return named


def _blocks(rows: list[Row]) -> list[list[Row]]:
    """The rows, cut where an empty row is followed by a new header."""
    starts = [0]
    for index in range(1, len(rows)):
        if rows[index].number == rows[index - 1].number + 1:
            continue
        near = range(index, min(index + 3, len(rows) - 1))
        head = next((n for n in near if rows[n].width() > 1), None)
        if head is None or not _is_labels(row := rows[head]):
            continue
        above = rows[starts[-1] : min(index, starts[-1] + _NEAR)]
        widest = max(each.width() for each in above)
        if widest < 2 or any(each.cells == row.cells for each in above):
            continue
        named = _labelled_columns(row, rows[head + 1 : head + 4])
        is_wider = row.width() > widest and len(above) < _NEAR
        if is_wider or (named and any(_kind(cell) == "text" for cell in row.cells[1:])):
            starts.append(index)
    return [rows[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True) if rows]


def _side_by_side(rows: list[Row]) -> list[list[Row]]:
    """The rows, cut at each empty column that has a table of another height on either side."""
    used = {x for row in rows[:_NEAR] for x in row.filled()}
    for gap in sorted(x + 1 for x in used if x + 1 not in used)[:-1][:_NEAR]:
        if any(row.at(gap) != "" for row in rows):
            continue
        left = [
            Row(number, _ended(cells[:gap])) for number, cells in rows if set(cells[:gap]) != {""}
        ]
        right = [Row(n, [*[""] * gap, *cells[gap:]]) for n, cells in rows if len(cells) > gap]
        spans = [_numbered(left), _numbered(right)]
        if not all(len(ys) > 1 and len(ys) > 0.7 * (ys[-1] - ys[0] + 1) for ys in spans):
            continue
        is_offset = abs(spans[0][0] - spans[1][0]) > 1 and _is_labels(right[0])
        is_offset = is_offset and right[0].number >= spans[0][0]
        if is_offset or (spans[0] != spans[1] and _has_own_labels(right)):
            return [left, *_side_by_side(right)]
    return [rows]


def _numbered(rows: list[Row]) -> list[int]:
    """Which of the rows hold a number beside something else."""
    typed = [x for x, kind in _typed_columns(rows[:_NEAR]).items() if kind == "number"]
    return [r.number for r in rows if r.width() > 1 and any(is_number(r.at(x)) for x in typed)]


def _ended(cells: list[Cell]) -> list[Cell]:
    return cells[: max(x for x, cell in enumerate(cells) if cell != "") + 1]


def _has_own_labels(rows: list[Row]) -> bool:
    """Numbers alone belong to the labels on their left, as in a statement with a spacer column."""
    first = min(row.filled()[0] for row in rows[:_NEAR])
    return _typed_columns(rows[:_NEAR]).get(first) != "number"


def _is_preamble(block: list[Row], following: list[Row]) -> bool:
    """Whether it is a few facts about the next table, such as `Account, 1234`."""
    width, wider = (max(row.width() for row in each[:_NEAR]) for each in (block, following))
    pairs = [row for row in block[:_NEAR] if row.width() > 1]
    is_table = len(pairs) > 2 and any(
        all(_kind(row.at(x)) == kind for row in pairs[1:]) and _kind(pairs[0].at(x)) == "text"
        for x, kind in _typed_columns(pairs[1:]).items()
    )
    return (
        len(block) < _NEAR and not is_table and (width <= 2 or 2 * width <= wider or len(pairs) < 2)
    )


def _layout(sheet: Sheet, above: list[Row], rows: list[Row]) -> Layout:
    start = _first_row(sheet, rows)
    depth = _header_depth(sheet, rows[start : start + _NEAR])
    header, body = rows[start : start + depth], rows[start + depth :]
    notes = []
    if titles := above + rows[:start]:
        notes.append(f"Skipped above the table: {quoted_rows(titles)}.")
    heads = [row.cells for row in header]
    if depth == 2 and _names_all(header[0], rows[start : start + _NEAR]):
        notes.append(
            f"Skipped, as units or remarks under the header: {quoted_rows([header.pop()])}."
        )
    elif depth > 1:
        notes.append(f"The header is rows {header[0].number}-{header[-1].number}.")
    elif not depth:
        notes.append("There is no header, so columns are named by letter.")
    if repeats := [row for row in body if row.cells in heads]:
        body = [row for row in body if row.cells not in heads]
        notes.append(f"Skipped, as repeats of the header: {quoted_rows(repeats)}.")
    if footer := _footer(header, body):
        del body[-len(footer) :]
        notes.append(f"Skipped below the table: {quoted_rows(footer)}.")
    names = _names(header, body)
    if header:
        named = max(len(row.cells) for row in header)
        if longer := [row for row in body if len(row.cells) > named]:
            notes.append(
                f"More cells than the header has, so maybe shifted: {quoted_rows(longer)}."
            )
    if len(names) > 2 and (
        lone := [r for r in body if len(r.cells) == 1 and _kind(r.at(0)) == "text"]
    ):
        notes.append(f"Kept, though maybe headings or remarks: {quoted_rows(lone)}.")
    if body and (merged := _fill_merged(sheet, body)):
        notes.append(merged)
    return Layout(names, body, notes, len(header) > 1)


def _names_all(header: Row, rows: list[Row]) -> bool:
    """Whether it gives every column a name of its own."""
    return len(set(header.cells) - {""}) == len({x for row in rows for x in row.filled()})


def _first_row(sheet: Sheet, rows: list[Row]) -> int:
    """The index of the first row that is not a title or a remark."""
    near = rows[: 2 * _NEAR]
    widths = [row.width() for row in near]
    widest = max(widths)
    if widest == 1:
        gaps = [
            n for n in range(1, min(4, len(near) - 1)) if near[n].number > near[n - 1].number + 1
        ]
        is_title = (
            gaps and _kind(near[gaps[0]].cells[-1]) == "text" and _typed_columns(near[gaps[0] :])
        )
        return gaps[0] if is_title else 0
    for index, row in enumerate(near[:-1]):
        rest = near[index + 1 :]
        if widths[index] == widest or _is_group_row(sheet, row, rest):
            return index
        wider = next((n for n, each in enumerate(rest) if each.width() > widths[index]), None)
        if wider is None:
            return index
        head = rest[wider]
        is_header = _is_labels(head) and (
            _labelled_columns(head, rest[wider + 1 : wider + _NEAR])
            or shown(row.cells[0]).startswith("#")
            or shown(row.cells[0]).endswith((":", "："))
            or not _is_labels(row)
        )
        # One name may be missing from a header, above the labels of the rows.
        lacks_corner = wider == 0 and row.filled() == head.filled()[1:]
        if not is_header and (2 * widths[index] > head.width() or lacks_corner):
            return index
    return len(near) - 1


def _is_group_row(sheet: Sheet, top: Row, rest: list[Row]) -> bool:
    """Whether a row and the next are one header, as `Sales` above `2023` and `2024`."""
    if len(rest) < 2 or rest[0].number != top.number + 1 or not _is_labels(rest[0]):
        return False
    second, filled = rest[0], top.filled()
    left = min(row.filled()[0] for row in rest[:_NEAR])
    merges = [(a, b) for a, b in sheet.merged if a[0] == top.number - 1 and top.at(a[1]) != ""]
    if len(filled) == 1:  # a title, unless it spans only some of the columns
        return any(left < a[1] < b[1] for a, b in merges)
    if any(b[0] > a[0] for a, b in merges):
        return True
    if not _is_labels(top) or shown(top.cells[filled[0]]).endswith((":", "：")):
        return False
    named = _labelled_columns(second, rest[1:_NEAR])
    has_gaps = filled != list(range(left, left + len(filled)))
    repeats = len({top.cells[x] for x in filled}) < len(filled)
    if any(_is_year(cell) for cell in second.cells):
        years = sum(map(_is_year, second.cells))
        return bool(
            named and years > 1 and (merges or has_gaps or repeats or second.at(left) == "")
        )
    if len(filled) < second.width() and not (has_gaps or merges):
        # A fact such as `Report, Sales` leaves the row below it whole, with no name twice.
        return bool(named) and (second.at(left) == "" or len(set(second.cells)) < len(second.cells))
    has_units = any(re.fullmatch(r"[(\[].*[)\]]", shown(cell)) for cell in second.cells)
    is_likely = merges or has_gaps or repeats or has_units or second.at(left) == ""
    # One word in every column, such as `absent`, is a row of data.
    return bool(named and is_likely) or (named > 1 and len(set(second.cells[left + 1 :])) > 1)


def _header_depth(sheet: Sheet, rows: list[Row]) -> int:
    depth = 1
    while depth < 4 and _is_group_row(sheet, rows[depth - 1], rows[depth:]):
        depth += 1
    first, typed = rows[0], _typed_columns(rows[1:])
    if depth > 1 or not typed or _labelled_columns(first, rows[1:]):
        return depth
    # Numbers that count up, such as hours or weeks, are names too.
    texts = [shown(first.cells[x]) for x in first.filled() if _kind(first.cells[x]) == "number"]
    if len(texts) > 2 and texts[0].isdecimal():
        counting = [str(int(texts[0]) + n) for n in range(len(texts))]
        if texts == counting and (_kind(first.at(0)) != "number" or int(texts[0]) > 1900):
            return 1
    return int(any(_kind(first.at(x)) not in ("", kind) for x, kind in typed.items()))


def _footer(header: list[Row], body: list[Row]) -> list[Row]:
    """The last rows, where each holds only a remark."""
    wide = max((row.width() for row in header + body[:_NEAR]), default=0)
    start = len(body)
    while start > 1 and len(body) - start < _NEAR:
        row = body[start - 1]
        is_fact = row.width() == 2 < wide and shown(row.cells[row.filled()[0]]).endswith(
            (":", "：")
        )
        if not (is_fact or (row.width() == 1 and _kind(row.cells[-1]) == "text")):
            break
        start -= 1
    typed = _typed_columns(body[:_NEAR])
    for index in range(start, len(body)):
        row, x = body[index], body[index].filled()[0]
        if wide == 1:  # any text may be a value here, unless the others are numbers
            if x in typed and _REMARK.match(shown(row.cells[x])):
                return body[index:]
        elif (
            row.number > body[index - 1].number + 1
            or x in typed
            or _REMARK.match(shown(row.cells[x]))
        ):
            return body[index:]
    return []


def _fill_merged(sheet: Sheet, rows: list[Row]) -> str:
    """Give each row the text of a cell that is merged over it. Returns a note, if there is any."""
    if not sheet.merged:
        return ""
    by_y, kinds = {row.number - 1: row for row in rows}, set()
    for (top, left), (bottom, _) in sheet.merged:
        if top not in by_y or (value := by_y[top].at(left)) == "":
            continue
        if bottom > top:
            kinds.add(isinstance(value, str))
        if isinstance(value, str):
            for y in range(top + 1, min(bottom + 1, rows[-1].number)):
                if row := by_y.get(y):
                    row.cells.extend([""] * (left + 1 - len(row.cells)))
                    row.cells[left] = value
    texts = "Text that is merged over several rows is in each of them. " * (True in kinds)
    return (texts + "A merged number is only in its first row." * (False in kinds)).strip()


def _names(header: list[Row], body: list[Row]) -> dict[int, str]:
    """A name for each column that holds anything. No two are alike, even in case."""
    used = {x for row in header for x in row.filled()}
    for x in set(range(max((len(row.cells) for row in body), default=0))) - used:
        if any(row.at(x) != "" for row in body):
            used.add(x)
    names, taken, groups = {}, set(), [""] * len(header)
    for x in sorted(used):
        words = [" ".join(shown(row.at(x)).split()) for row in header]
        # A name above the last row also stands for the columns to its right, up to the next name.
        for level in range(len(header) - 1):
            if words[level]:
                groups[level:] = [words[level], *[""] * (len(header) - level - 1)]
            elif any(words[level + 1 :]):
                words[level] = groups[level]
        base = name = " ".join(dict.fromkeys(filter(None, words))) or column_name(x)
        copy = 1
        while name.lower() in taken:
            name = f"{base}_{(copy := copy + 1)}"
        names[x] = name
        taken.add(name.lower())
    return names
