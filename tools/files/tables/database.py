"""A file's tables in an SQLite database in memory, which a query can only read."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from ....core.errors import ToolError
from ....core.text import count
from ..documents.sheets.cells import Sheet, column_name, shown
from .columns import Column, Draft, habits_of
from .functions import Functions
from .layout import MAX_COLUMNS, Layout, layouts, quoted_rows
from .sources import MAX_CSV_CELLS, WORKBOOK, Source, read_source, too_many_cells
from .sql import quoted, strict
from .totals import total_rows

MAX_MEMORY_BYTES = 1_000_000_000
MAX_VALUE_BYTES = 50_000_000
_HEAD_BYTES = 64_000
_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE)
# These take the address of code, or load some.
_BARRED_FUNCTIONS = ("load_extension", "fts3_tokenizer")


@dataclass
class Table:
    name: str
    sheet: str
    rows: int
    columns: list[Column]  # without their values
    notes: list[str]
    has_groups: bool  # its columns' names are joined from several rows


def table_columns(data: bytes, name: str) -> dict[str, list[str]]:
    """The names of a file's tables and of their columns, as a query would find them.

    Of a CSV file only the start is looked at, and `data` need hold no more. Raises `ToolError`.
    """
    if not data.startswith(WORKBOOK):
        data = data[:_HEAD_BYTES]
        # Half a character at the end would spoil the guess at the encoding.
        if (end := data.rfind(b"\n")) > 1000 and b"\0" not in data:
            data = data[:end]
    source = read_source(data, name, is_whole=False)
    return {table: list(layout.columns.values()) for table, _, layout in _named(source)}


def _named(source: Source) -> Iterator[tuple[str, Sheet, Layout]]:
    taken = {sheet.name.lower() for sheet in source.sheets}
    for sheet in source.sheets:
        for index, layout in enumerate(layouts(sheet)):
            is_free = not index and not sheet.name.lower().startswith("sqlite_")
            yield sheet.name if is_free else _unused(sheet.name, taken), sheet, layout


def _unused(name: str, taken: set[str]) -> str:
    """The name, with a number if need be. It is then taken."""
    name = f"_{name}" if name.lower().startswith("sqlite_") else name  # SQLite keeps these
    found, copy = name, 1
    while found.lower() in taken:
        found = f"{name}_{(copy := copy + 1)}"
    taken.add(found.lower())
    return found


class Database:
    def __init__(self, data: bytes, name: str) -> None:
        self._data, self.name = data, name
        self.connection = connection = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, connection.close)
        connection.execute("PRAGMA temp_store = MEMORY")  # so a large sort makes no file
        connection.execute(f"PRAGMA hard_heap_limit = {MAX_MEMORY_BYTES}")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        # Its first use looks like a write to the authorizer. An old SQLite may not have it.
        with suppress(sqlite3.OperationalError):
            connection.execute("SELECT * FROM json_each('[]')")
        self.functions = Functions(connection)
        source = read_source(data, name)
        self.notes = source.notes
        self.tables = [self._load(*each, source.decimal_mark) for each in _named(source)]
        if not self.tables:
            raise ToolError(f"{name} is empty: it has no rows.")
        taken = {table.name.lower() for table in self.tables}
        # Every judgement can be got round through these. They are loaded when a query names them.
        self.raw = {
            sheet: _unused(f"{sheet}_raw", taken) for sheet in {t.sheet for t in self.tables}
        }
        self._unloaded = dict(self.raw)
        connection.set_authorizer(_only_reading)

    def load_raw(self, names: set[str]) -> None:
        wanted = {sheet: raw for sheet, raw in self._unloaded.items() if raw.lower() in names}
        for sheet in read_source(self._data, self.name).sheets if wanted else ():
            if sheet.name in wanted:
                width = min(max(map(len, sheet.rows.values())), MAX_COLUMNS)
                if width * len(sheet.rows) > 2 * MAX_CSV_CELLS:
                    raise too_many_cells(self.name)
                columns = [("row", "INTEGER"), *((column_name(x), "TEXT") for x in range(width))]
                rows = (
                    (y + 1, y + 1, *(shown(sheet.cell(y, x)) or None for x in range(width)))
                    for y in sheet.rows
                )
                self.connection.set_authorizer(None)
                try:
                    self._create(self._unloaded.pop(sheet.name), columns, rows)
                finally:
                    self.connection.set_authorizer(_only_reading)

    def _load(self, name: str, sheet: Sheet, layout: Layout, mark: str) -> Table:
        rows, notes = layout.rows, layout.notes
        if len(rows) * len(layout.columns) > 2 * MAX_CSV_CELLS:
            raise too_many_cells(self.name)
        cells = [[row[x] if x < len(row) else "" for _, row in rows] for x in layout.columns]
        habits = habits_of(cells, mark)
        drafts = list(map(Draft, layout.columns.values(), cells, repeat(habits)))
        numbers = [draft.numbers for draft in drafts if any(draft.numbers)]
        totals, doubtful = total_rows(rows, numbers)
        if doubtful:
            maybe = quoted_rows([rows[index] for index in doubtful])
            notes.append(
                f"Counted, but maybe a total: {maybe}. To leave a row out: rowid <> its number."
            )
        if dropped := set(totals):
            notes.append(f"Left out, as totals: {quoted_rows([rows[index] for index in totals])}.")
            rows = [row for index, row in enumerate(rows) if index not in dropped]
            for draft in drafts:
                draft.drop(dropped)
        made = [draft.columns() for draft in drafts]
        # Added columns come last, so that the file's own keep their places.
        columns = [each[0] for each in made] + [more for each in made for more in each[1:]]
        ys = [row.number - 1 for row in rows]
        struck = {y for y, _ in sheet.struck}
        for flag, which in (("hidden", sheet.hidden_rows), ("struck_out", struck)):
            if marked := sum(y in which for y in ys):
                columns.append(Column(f"row_{flag}", "INTEGER", [int(y in which) for y in ys]))
                notes.append(f"Included: {count(marked, 'row')} with row_{flag} = 1.")
        taken = {"_rowid_"}
        for column in columns:
            column.name = _unused(column.name, taken)
        values = zip((y + 1 for y in ys), *(column.values for column in columns), strict=True)
        self._create(name, [(column.name, column.type) for column in columns], values)
        for column in columns:
            column.values = []
        if sheet.hidden:
            notes.append(f"{quoted(name)} is a hidden sheet.")
        return Table(name, sheet.name, len(rows), columns, notes, layout.has_groups)

    def _create(self, name: str, columns: list[tuple[str, str]], rows: Iterable[Any]) -> None:
        """Each of `rows` starts with its number in the file, which becomes its rowid."""
        # With the type DATE, SQLite would turn the '2024' of `day >= '2024'` into a number.
        typed = ", ".join(
            f"{strict(each)} {kind.replace('DATE', 'TEXT')}" for each, kind in columns
        )
        names = ", ".join(strict(each) for each, _ in columns)
        with self.connection as connection:
            connection.execute(f"CREATE TABLE {strict(name)} ({typed})")
            marks = ", ?" * len(columns)
            connection.executemany(
                f"INSERT INTO {strict(name)} (_rowid_, {names}) VALUES (?{marks})", rows
            )


def _only_reading(action: int, _: str | None, function: str | None, *__: str | None) -> int:
    is_function = action == sqlite3.SQLITE_FUNCTION and function not in _BARRED_FUNCTIONS
    return sqlite3.SQLITE_OK if is_function or action in _READING else sqlite3.SQLITE_DENY
