"""LangGraph's SQLite saver and store, in one file under the home folder."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from ..core.errors import StoreError

FORMAT = 1


class Saver(SqliteSaver):
    """The sync saver run in threads. The async one would tie an `Agent` to one event loop."""

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await asyncio.to_thread(lambda: list(self.list(*args, **kwargs))):
            yield found

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, config: Any, writes: Any, *args: Any, **kwargs: Any) -> None:
        # A node cancelled between its update and its edge would count as done, with no successor.
        writes = [write for write in writes if write[0] == "__error__"] or writes
        await asyncio.to_thread(self.put_writes, config, writes, *args, **kwargs)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aget_delta_channel_history(self, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_delta_channel_history, **kwargs)


class Store(SqliteStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)


@contextmanager
def store_errors(home: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(
            f"Cannot use the threads in {home / 'threads.sqlite'}: {error}."
        ) from error


class Database:
    """An open store of threads."""

    def __init__(self, home: Path) -> None:
        self.path = home / "threads.sqlite"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Processes that start together would race to create the tables.
            with ExitStack() as opened, FileLock(home / "setup.lock"):
                if not self.path.exists():
                    self.path.touch(mode=0o600)
                self.saver = Saver(self._connect(opened))
                self.store = Store(self._connect(opened, isolation_level=None))
                self._set_up()
                self._opened = opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot open the threads in {self.path}: {error}. "
                "Set AMANU_HOME to use another folder."
            ) from error

    def _connect(self, opened: ExitStack, **options: Any) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=60, check_same_thread=False, **options)
        opened.callback(connection.close)
        connection.execute("PRAGMA secure_delete = ON")  # a deleted thread leaves no text behind
        return connection

    def _set_up(self) -> None:
        (found,) = self.saver.conn.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise StoreError(
                f"{self.path} has format {found}, and this Amanu reads up to format {FORMAT}. "
                "Upgrade Amanu, or set AMANU_HOME to use another folder."
            )
        self.saver.setup()
        self.store.setup()
        if found < FORMAT:
            self.saver.conn.execute(f"PRAGMA user_version = {FORMAT}")

    def close(self) -> None:
        # A cancelled run may have left a write going on in a thread.
        with self.saver.lock, self.store.lock:
            self._opened.close()
