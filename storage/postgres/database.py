"""LangGraph's Postgres saver and store, in a schema of their own.

A run reads and writes on the very connection that has its hold. So a runner that has lost the
hold can store nothing more, and `act` starts no call with side effects that it could not record.
"""

import json
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import BaseStore, Op, Result
from langgraph.store.postgres import PostgresStore
from psycopg import Cursor
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import set_json_dumps, set_json_loads

from ...core.errors import StoreError
from ..formats import FORMAT, check_format
from ..saver import OffloadedSaver
from .holds import AdvisoryHolds, Hold, lock_key
from .session import Connection, SharedConnection

# Not `amanu`: a schema with a role's name comes first in that role's path, for any application.
_SCHEMA = "amanu_threads"
# Tasks inherit it, so it reaches every node and every write of the run.
_hold: ContextVar[Hold | None] = ContextVar("hold", default=None)
_NO_CONNECTION: Any = None


@contextmanager
def _cursor(session: SharedConnection, *, atomic: bool) -> Iterator[Cursor[DictRow]]:
    hold = _hold.get()
    # A tool may use another agent, or start a task that outlives its own run.
    only = hold.connection if hold and hold.session is session and not hold.released else None
    with (
        session.use(only) as connection,
        connection.pipeline() if atomic else nullcontext(),
        connection.cursor(binary=True, row_factory=dict_row) as cursor,
    ):
        yield cursor


class Saver(OffloadedSaver, PostgresSaver):
    def __init__(self, session: SharedConnection) -> None:
        super().__init__(_NO_CONNECTION)
        self._session, self.offload = session, session.run

    def _cursor(self, *, pipeline: bool = False) -> Any:
        return _cursor(self._session, atomic=pipeline)

    def list(self, *args: Any, **kwargs: Any) -> Any:
        # Read to the end: a paused generator would keep the connection from every other run.
        return iter([*super().list(*args, **kwargs)])


class Store(PostgresStore):
    def __init__(self, session: SharedConnection) -> None:
        super().__init__(_NO_CONNECTION)
        self._session = session

    def _cursor(self, *, pipeline: bool = False) -> Any:
        return _cursor(self._session, atomic=pipeline)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await self._session.run(lambda: self.batch(ops))


class Postgres:
    """Connects on first use."""

    def __init__(self, url: str) -> None:
        self._session = SharedConnection(url, self._set_up)
        self._holds = AdvisoryHolds(self._session)
        self.saver: BaseCheckpointSaver[Any] = Saver(self._session)
        self.store: BaseStore = Store(self._session)
        self.held, self.close = self._holds.held, self._session.close

    @asynccontextmanager
    async def hold(self, thread: str) -> AsyncIterator[None]:
        outer = _hold.get()
        async with self._holds.hold(thread) as hold:
            _hold.set(hold)
            try:
                yield
            finally:
                _hold.set(outer)

    def _set_up(self, connection: Connection) -> None:
        """For each new connection, since a newer Amanu may have been there in between."""
        place = self._session.place
        if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"{place} cannot hold all text. Create it with ENCODING 'UTF8'.")
        set_json_dumps(dump_json, connection)
        set_json_loads(load_json, connection)
        connection.execute(f"SET search_path TO {_SCHEMA}")
        connection.execute("SET default_transaction_isolation TO 'read committed'")
        with connection.transaction():
            # Processes that start together would race to create the tables.
            connection.execute("SELECT pg_advisory_xact_lock(%s)", [lock_key("setup")])
            found = _format(connection)
            check_format(found, place, "set AMANU_DATABASE_URL to use another database")
            _migrate(PostgresSaver(connection))
            _migrate(PostgresStore(connection))
            if found < FORMAT:
                connection.execute("INSERT INTO format VALUES (%s)", [FORMAT])


def _migrate(tables: Any) -> None:
    # CONCURRENTLY cannot be in a transaction, and would wait for other applications' queries.
    tables.MIGRATIONS = [sql.replace(" CONCURRENTLY", "") for sql in tables.MIGRATIONS]
    tables.setup()


def _format(connection: Connection) -> int:
    """The store's format. A new one gets its schema, and is at 0."""
    # Not IF NOT EXISTS, which needs the right to create schemas even where there is one.
    if not connection.execute("SELECT FROM pg_namespace WHERE nspname = %s", [_SCHEMA]).rowcount:
        connection.execute(f"CREATE SCHEMA {_SCHEMA}")
    connection.execute("CREATE TABLE IF NOT EXISTS format (version integer PRIMARY KEY)")
    return max((version for (version,) in connection.execute("TABLE format")), default=0)


# JSONB refuses NUL, which a task or a tool's output may hold. A noncharacter escapes it.
_ESCAPE = "\ufdd0"


def dump_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False).replace(_ESCAPE, _ESCAPE + "1")
    # Split at escaped backslashes, since what follows one is plain text.
    return "\\\\".join(part.replace("\\u0000", _ESCAPE + "0") for part in text.split("\\\\"))


def load_json(data: str | bytes) -> Any:
    text = data if isinstance(data, str) else data.decode()
    return json.loads(text.replace(_ESCAPE + "0", "\\u0000").replace(_ESCAPE + "1", _ESCAPE))
