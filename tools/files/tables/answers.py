"""Running a query, and wording its result or its error so that the next try works."""

import re
import sqlite3
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import PurePath
from typing import Any

from ....core.errors import FixableError, ToolError
from ....core.text import count, cut, one_line, size, suggest
from ..documents.sheets.cells import shown
from ..documents.tables import table as markdown
from .database import MAX_MEMORY_BYTES, MAX_VALUE_BYTES, Database, Table
from .functions import OFFERED
from .sql import Query, as_written, loose, quoted, strict, unquoted

MAX_SECONDS = 15
MAX_SQL_CHARS = 20_000
_USUAL_ROWS = 200  # shown of a query that sets no LIMIT
_FEW_ROWS = 5
_MAX_COUNTED = 1_000_000
_ASKS_FOR_COLUMNS = re.compile(
    r"(?i)\s*($|desc(ribe)?\b|show\b|\.?(schema|tables)\b|pragma\s+table_)"
)
_READ_ONLY = "Only one SELECT can run, and it reads only this file"

_database = lru_cache(maxsize=1)(Database)  # a question usually takes several queries


def answer(
    data: bytes, name: str, sql: str, room: int, seconds: float = MAX_SECONDS, brief: bool = False
) -> str:
    """The result of `sql` on a CSV file or a workbook, in about `room` characters at most.

    If its rows do not all fit, a `brief` result has only the first few.
    """
    if len(sql) > MAX_SQL_CHARS:
        raise FixableError(f"The query is over the limit of {MAX_SQL_CHARS:,} characters.")
    query = Query(sql)
    try:
        database = _database(data, name)
        database.load_raw(query.names())
    except (MemoryError, sqlite3.DataError):
        limit = f"{size(MAX_MEMORY_BYTES)} of memory"
        raise ToolError(f"{name} needs over {limit}, the limit. Work on it with code.") from None
    if _ASKS_FOR_COLUMNS.match(query.text()):
        return _description(database, query, room)
    database.functions.failure = ""
    deadline = time.monotonic() + seconds
    database.connection.set_progress_handler(lambda: time.monotonic() > deadline, 2000)
    try:
        cursor = _execute(database, query)
        notes = cut(" ".join(_notes(database, query)), room // 3)
        result = _result(cursor, room - len(notes) - 200, "limit" in query.names(), brief)
        return f"{result}\n[{notes}]" if notes else result
    except (sqlite3.Error, MemoryError, OverflowError, ValueError) as error:
        reason = _reason(database, query, error, seconds)
    finally:
        database.connection.set_progress_handler(None, 0)
    raise FixableError(f"{reason}\n{_description(database, query, min(room, 6000) - len(reason))}")


def _execute(database: Database, query: Query) -> sqlite3.Cursor:
    """A name that was guessed is replaced by the real one, where only one can be meant."""
    path, tables = PurePath(database.name), database.tables
    of_file = [database.name, path.name, path.stem]
    query.quote_tables({"table", *of_file, *(table.name for table in tables)} - {""})
    columns = {column.name for table in tables for column in table.columns}
    query.unstring_columns(columns)
    # Bare, `Unit Price` would be the column Unit under another name, and `2023-24` a subtraction.
    odd = [
        name
        for name in columns
        if quoted(name) != name and re.search(r"[^\W\d].*\W|\W.*[^\W\d]", name)
    ]
    odd = [name for name in odd if re.match(r"\w", name) and not re.search(r"['\"`]", name)]
    joined = {column.name for table in tables if table.has_groups for column in table.columns}
    guessed = ""
    while True:
        try:
            return database.connection.execute(query.text())
        except sqlite3.OperationalError as error:
            kind, _, missing = str(error).partition(": ")
            if kind == "no such table":
                real = _table_meant(database, query, missing, of_file, bool(guessed))
                guessed = missing
                if real and query.rename_table(missing, real):
                    continue
            elif query.quote_columns(odd):
                continue
            elif kind == "no such column":
                written = missing if missing.lower() in query.names() else missing.partition(".")[2]
                alike = [name for name in columns if loose(name) == loose(written)]
                # Under a header of two rows, the lower name is often enough.
                alike = alike or [n for n in joined if n.lower().endswith(f" {written.lower()}")]
                is_new = len(alike) == 1 and alike[0] != written
                if is_new and query.rename_column(written, alike[0]):
                    continue
            raise


def _table_meant(
    database: Database, query: Query, guess: str, of_file: list[str], has_guessed: bool
) -> str | None:
    tables = database.tables
    alike = [table.name for table in tables if loose(table.name) == loose(guess)]
    if len(alike) == 1:
        return alike[0]
    if len({table.sheet for table in tables}) > 1:
        return None
    if guess.lower() in map(str.lower, of_file):
        return tables[0].name
    # A second name, or another file's, means a second table, for which this one must not stand in.
    words = [unquoted(word).lower() for word in query.words(False)]
    named = {b for a, b in pairwise(words) if a in ("from", "join")}
    is_second = has_guessed or tables[0].name.lower() in named
    return None if is_second or re.search(r"(?i)\.(csv|tsv|xls.?|ods)$", guess) else tables[0].name


def _result(cursor: sqlite3.Cursor, room: int, has_limit: bool, brief: bool) -> str:
    head = [one_line(as_written(each[0]), 100) for each in cursor.description or ()]
    if not head:
        raise sqlite3.DatabaseError("not authorized")
    rows, left, more = [head], room - len(markdown([head])), 0
    for values in cursor:
        row = [cut(_value(each), max(room // (2 * len(head)), 40)) for each in values]
        left -= len(markdown([row]).partition("\n")[0]) + 1
        if (left < 0 and len(rows) > 1) or (len(rows) > _USUAL_ROWS and not has_limit):
            more = 1 + sum(1 for _ in islice(cursor, _MAX_COUNTED))
            break
        rows.append(row)
    cursor.close()
    total = f"over {_MAX_COUNTED:,}" if more > _MAX_COUNTED else f"{len(rows) - 1 + more:,}"
    rows = rows[: 1 + _FEW_ROWS] if more and brief else rows
    text, some = cut(markdown(rows), room), len(rows) - 1
    if more:
        return f"{text}\n[The first {some:,} of {total} rows. Aggregate, or add LIMIT and OFFSET.]"
    return text if 0 < some <= _FEW_ROWS else f"{text}\n[{count(some, 'row')}]"


def _value(value: Any) -> str:
    if isinstance(value, bytes):
        return f"({size(len(value))} of binary data)"
    if isinstance(value, int):
        return str(value)
    return "NULL" if value is None else shown(value)


def _notes(database: Database, query: Query) -> Iterator[str]:
    """How the file was read, as far as it bears on this query, and where the query may mislead."""
    names, everything = query.names(), query.selects_all()
    used = [table for table in database.tables if table.name.lower() in names]
    if not used and not names & {
        "sqlite_master",
        "sqlite_schema",
        *map(str.lower, database.raw.values()),
    }:
        yield f"The query read no table. There is {_listed(database.tables)}."
    for table in used:
        yield from _unmatched(database, table, query)
        for column in table.columns:
            if column.name.isdigit() and column.name in query.words():
                yield f'A bare {column.name} is a number; the column is "{column.name}".'
            if f"'{column.name}'" in query.words() and column.name.lower() not in names:
                yield f"'{column.name}' is text. The column is {quoted(column.name)}."
            if everything or column.name.lower() in names:
                yield from column.notes
        yield from _table_notes(database, table, with_name=len(used) > 1)
    yield from database.notes
    if "/" in query.words():
        yield "Here / is exact: 7/2 is 3.5. CAST(7/2 AS INT) is 3."
    if re.search(
        r"(?i)(strftime|substr)\s*\([^()]*\)\s*(=|<|>|between|in\s*\()[=\s]*\d", query.text()
    ):
        yield "strftime and substr give text, which equals no number: quote it, as in '2024'."
    if re.search(r"(?<![\w'`-])\d{4}-\d\d-\d\d(?![^']*'(?:[^']*'[^']*')*[^']*$)", query.text()):
        yield "A date without quotes is a subtraction: write it as '2024-01-31'."


def _table_notes(database: Database, table: Table, with_name: bool = False) -> Iterator[str]:
    if with_name and table.notes:
        yield f"{quoted(table.name)}:"
    yield from table.notes
    if others := [each for each in database.tables if each.sheet == table.sheet and each != table]:
        yield f"Apart from this table, the sheet holds {_listed(others)}."
    if others or any(
        note.startswith(("Left out", "There is no", "The header")) for note in table.notes
    ):
        yield f"{quoted(database.raw[table.sheet])} has all rows as text, in columns row, A, B…"


def _unmatched(database: Database, table: Table, query: Query) -> Iterator[str]:
    """A count of 0 looks like an answer, even if the value is only spelled another way."""
    columns = {column.name.lower(): column for column in table.columns}
    for name, constant in list(dict.fromkeys(query.comparisons()))[:20]:
        column = columns.get(name.lower())
        if column is None or (column.type in ("INTEGER", "REAL") and constant[0] != "'"):
            continue
        own, source = strict(column.name), f"FROM {strict(table.name)}"
        run = database.connection.execute
        if not run(f"SELECT 1 {source} WHERE {own} = {constant} LIMIT 1").fetchall():
            found = run(f"SELECT DISTINCT {own} {source} WHERE {own} NOTNULL LIMIT 2000")
            values = [one_line(_value(value), 60) for (value,) in found]
            same = [
                each for each in values if loose(each).lstrip("0") == loose(constant).lstrip("0")
            ]
            near = f" Did you mean {same[0]!r}?" if same else suggest(unquoted(constant), values)
            examples = f" It has {', '.join(map(repr, values[:5]))}{', …' * (len(values) > 5)}."
            yield f"No {quoted(column.name)} is {constant}.{near or examples * bool(values)}"


def _listed(tables: list[Table]) -> str:
    some = ", ".join(f"{quoted(each.name)} ({count(each.rows, 'row')})" for each in tables[:30])
    return some + f" and {len(tables) - 30} more" * (len(tables) > 30)


def _reason(database: Database, query: Query, error: Exception, seconds: float) -> str:
    text = as_written(str(error))
    kind, _, missing = text.partition(": ")
    if database.functions.failure:
        return f"{database.functions.failure}."
    if text == "interrupted":
        return f"The query was stopped at the time limit of {seconds:g} seconds. Make it simpler."
    if isinstance(error, MemoryError) or "too big" in text:
        limits = f"{size(MAX_MEMORY_BYTES)} in all, or {size(MAX_VALUE_BYTES)} for a value"
        return f"The query needs too much memory: the limit is {limits}."
    if re.search("authoriz|one statement|may not be modified", text):
        return f"{_READ_ONLY}. Nothing was changed."
    if kind == "no such column":
        names = [column.name for table in database.tables for column in table.columns]
        hint = " Text goes in single quotes." * (f'"{missing}"' in query.tokens)
        return f"There is no column {missing}.{suggest(missing, names)}{hint}"
    if kind == "no such table":
        return f"There is no table {missing}. A query reads only the one file in `path`."
    if kind == "no such function":
        return f"There is no function {missing}. Besides SQLite's own, there are {OFFERED}."
    return f"SQLite says: {one_line(text)}."


def _description(database: Database, query: Query, room: int) -> str:
    """The tables with their columns, and as many of their first rows as there is room for."""
    named = [table for table in database.tables if table.name.lower() in query.names()]
    # A missing column may be in another table, so all are shown while there is room.
    text, tables = "", [*named, *(table for table in database.tables if table not in named)]
    for samples in (3, 1, 0):
        parts = [f"{database.name} has {_listed(database.tables)}."] * (len(database.tables) > 1)
        for table in tables[:30]:
            columns = ", ".join(f"{quoted(column.name)} {column.type}" for column in table.columns)
            parts.append(f"Table {quoted(table.name)} ({count(table.rows, 'row')}): {columns}")
            if samples:
                found = database.connection.execute(
                    f"SELECT * FROM {strict(table.name)} LIMIT {samples}"
                )
                rows = [[one_line(_value(each), 40) for each in row] for row in found]
                parts += [f"| {' | '.join(row)} |" for row in rows]
            notes = [note for column in table.columns for note in column.notes] * (samples > 0)
            if notes := [*notes, *_table_notes(database, table)]:
                parts.append(f"[{' '.join(notes)}]")
        text = "\n".join([*parts, *(f"[{note}]" for note in database.notes)])
        if len(text) <= room:
            break
    hint = "\n[`DESCRIBE name` puts that table first.]" * (len(text) > room and len(tables) > 1)
    return cut(text, max(room - 90, 200)) + hint if len(text) > room else text
