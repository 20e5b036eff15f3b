"""A CSV file or a workbook as sheets of cells."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath

from ....core.errors import ToolError
from ....core.text import size
from ..documents.kinds import damage_named, reader
from ..documents.sheets.cells import Cell, Sheet
from ..documents.sheets.text import workbook_text
from ..documents.sheets.workbook import QUERY_LIMITS, read_workbook
from ..text import decode_text
from .numbers import is_number

MAX_CSV_CELLS = 10_000_000
WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITERS = "\t;|,"  # of two that fit equally well, the first is less likely to be part of a cell
_NO_DELIMITER = "\x1f"
_DECLARED = re.compile(r'(?i)"?sep=(.)"?[^\w\r\n]*(?=[\r\n])')
_MARKUP = re.compile(r'(?i)\s*(<(!doctype|html|table|\?xml)|%PDF-|\[\s*\{|\{\s*")')
_SAMPLE_CHARS, _SAMPLE_ROWS = 200_000, 200


@dataclass
class Source:
    sheets: list[Sheet]
    decimal_mark: str = "."  # the likelier one, where the numbers themselves do not tell
    notes: list[str] = field(default_factory=list)


def read_source(data: bytes, name: str, is_whole: bool = True) -> Source:
    return _workbook(data, name) if data.startswith(WORKBOOK) else _csv(data, name, is_whole)


def _workbook(data: bytes, name: str) -> Source:
    with damage_named(name):
        if reader(data, name) is not workbook_text:
            raise _not_a_table(name)
        book = read_workbook(data, name, QUERY_LIMITS)
    limit = f"the limit of {QUERY_LIMITS.cells:,} cells or {size(QUERY_LIMITS.xml_bytes)} of XML"
    large = [sheet.name for sheet in book.sheets if sheet.too_large]
    if large and not any(sheet.rows for sheet in book.sheets):
        raise ToolError(f"{name} is over {limit}. Work on it with code.")
    for sheet in book.sheets:
        stripped = ((y, _trimmed(row)) for y, row in sorted(sheet.rows.items()))
        sheet.rows = {y: row for y, row in stripped if row}
    notes = [f'Sheet "{each}" is left out: it is over {limit}.' for each in large]
    if book.format != "xlsx":
        notes.append(f"In an .{book.format} file, units, errors and hidden rows are not told.")
    return Source(book.sheets, notes=notes)


def _not_a_table(name: str) -> ToolError:
    return ToolError(f"{name} is not a CSV file or a workbook. Use read_file, or code.")


def _trimmed(row: list[Cell]) -> list[Cell]:
    row = [cell.strip() if isinstance(cell, str) else cell for cell in row]
    while row and row[-1] == "":
        row.pop()
    return row


def _csv(data: bytes, name: str, is_whole: bool) -> Source:
    decoded = decode_text(data, name)
    text = decoded.text.replace("\0", "").rstrip("\x1a")  # old programs end a file with Ctrl-Z
    if _MARKUP.match(text):
        raise _not_a_table(name)
    csv.field_size_limit(2**31 - 1)
    declared = _DECLARED.match(text)
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else _delimiter(text[:_SAMPLE_CHARS])
    notes = [f"Read as {decoded.encoding}, a guess."] * decoded.guessed
    sheet = Sheet(PurePath(name).stem)
    try:
        _read_rows(sheet, text, delimiter, name, strict=is_whole)
    except csv.Error as error:
        row = max(sheet.rows, default=-1) + 2
        if "end of data" in str(error):
            raise ToolError(
                f"In {name}, row {row} opens a quotation mark that is never closed, so the rows "
                "after it cannot be told apart. Mend that in a copy of the file."
            ) from None
        _read_rows(sheet, text, delimiter, name, strict=False)
        notes.append(
            f"Row {row} has a stray quotation mark, so cells or rows may have run together."
        )
    return Source([sheet], "," if delimiter == ";" else ".", notes)


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict)


def _read_rows(sheet: Sheet, text: str, delimiter: str, name: str, strict: bool) -> None:
    sheet.rows, cells = {}, 0
    # This count is quick, and too high only where quoted cells hold delimiters.
    if '"' not in text and text.count(delimiter) > MAX_CSV_CELLS:
        raise too_many_cells(name)
    for y, found in enumerate(_reader(text, delimiter, strict)):
        if (cells := cells + len(found)) > MAX_CSV_CELLS:
            raise too_many_cells(name)
        # Interned, since most cells of a large table repeat.
        row: list[Cell] = list(map(sys.intern, map(str.strip, found)))
        while row and not row[-1]:
            row.pop()
        if row:
            sheet.rows[y] = row


def too_many_cells(name: str) -> ToolError:
    return ToolError(f"{name} has over {MAX_CSV_CELLS:,} cells, the limit. Work on it with code.")


def _delimiter(sample: str) -> str:
    """The one that gives the most rows the same number of cells.

    `csv.Sniffer` is not used, since a title above the table or a decimal comma misleads it.
    """
    best, most = _NO_DELIMITER, 0
    for delimiter in _DELIMITERS:
        rows = list(islice(filter(None, _reader(sample, delimiter)), _SAMPLE_ROWS))
        widths = Counter(map(len, rows))
        whole = widths.pop(1, 0)
        if not widths or 3 * widths.total() < whole:
            continue
        if delimiter == "," and len(rows[0]) == 1 and all(is_number(",".join(r)) for r in rows[1:]):
            continue  # one column of numbers with commas in them
        if (alike := max(widths.values())) > most:
            best, most = delimiter, alike
    return best
