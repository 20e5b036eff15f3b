"""LangGraph's SQLite saver and store, in one file under the home folder."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import Op, PutOp, Result

from ..core.errors import StoreError
from ..core.imports import deferred
from .formats import FORMAT, check_format
from .holds import held, hold
from .saver import OffloadedSaver
from .sqlite_thread import SqliteThread

with deferred("sqlite_vec"):  # it brings NumPy, for a search by vectors that Amanu does not use
    from langgraph.store.sqlite import SqliteStore


class _Serializer(JsonPlusSerializer):
    """Compresses checkpoints, which mostly repeat the fields' names, and now and then hold all
    of the messages again. The writes, where the messages are, stay as LangGraph stores them."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        if isinstance(obj, dict) and "versions_seen" in obj:
            return f"zlib+{kind}", zlib.compress(data, 1)
        return kind, data

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, blob = data
        if kind.startswith("zlib+"):
            kind, blob = kind.removeprefix("zlib+"), zlib.decompress(blob)
        return super().loads_typed((kind, blob))


class Saver(OffloadedSaver, SqliteSaver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lock: Any = threading.RLock()  # `commit_together` holds it around each write's own
        self._together = False

    def cursor(self, transaction: bool = True) -> Any:
        """LangGraph's commits after each write."""
        with self.lock:  # so `_together` can only be this thread's
            return super().cursor(transaction and not self._together)

    def commit_together(self, writes: list[Callable[[], Any]]) -> list[Any]:
        with self.lock, self.conn:
            self._together = True
            try:
                return [write() for write in writes]
            finally:
                self._together = False

    def get_next_version(self, current: str | None, channel: None) -> str:
        """Each checkpoint holds some 30 of them, so LangGraph's 50 characters double the store.

        They are only compared, and these sort after any of the longer ones.
        """
        return f"{int(str(current or 0).partition('.')[0]) + 1:09}"


class Sqlite:
    def __init__(self, home: Path) -> None:
        self.path = home / "threads.sqlite"
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Processes that start together would race to create the tables.
            with ExitStack() as opened, FileLock(home / "setup.lock"):
                if not self.path.exists():
                    self.path.touch(mode=0o600)
                self.saver = Saver(self._connect(opened), serde=_Serializer())
                self.store = SqliteStore(self._connect(opened, isolation_level=None))
                self._set_up()
                self._opened = opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot open the threads in {self.path}: {error}. "
                "Set AMANU_HOME to use another folder."
            ) from error
        self._thread = SqliteThread(self.path)
        self.saver.offload = self._thread.run
        self.saver.offload_write = partial(self._thread.write, self.saver.commit_together)
        self.store.abatch = self._abatch
        self.hold, self.held = partial(hold, home), partial(held, home)

    def _connect(self, opened: ExitStack, **options: Any) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=60, check_same_thread=False, **options)
        opened.callback(connection.close)
        connection.execute("PRAGMA secure_delete = ON")  # a deleted thread leaves no text behind
        return connection

    def _set_up(self) -> None:
        (found,) = self.saver.conn.execute("PRAGMA user_version").fetchone()
        check_format(found, self.path, "set AMANU_HOME to use another folder")
        self.saver.setup()
        self.store.setup()
        # Both write to one log. The store's commits reach the disk, with all that came before
        # them, and one of those precedes and follows every side effect and every run.
        self.saver.conn.execute("PRAGMA synchronous = NORMAL")
        self.store.conn.execute("PRAGMA synchronous = FULL")  # the default depends on the build
        if found < FORMAT:
            self.saver.conn.execute(f"PRAGMA user_version = {FORMAT}")

    async def _abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if all(isinstance(op, PutOp) for op in ops):
            return await self._thread.write(self._put_together, ops)
        return await self._thread.run(partial(self.store.batch, ops))

    def _put_together(self, batches: list[list[Op]]) -> list[list[Result]]:
        """They wait for the disk only once."""
        self.store.batch([op for ops in batches for op in ops])
        return [[None] * len(ops) for ops in batches]

    def close(self) -> None:
        self._thread.close()
        # A cancelled run may have left a write going on in a thread.
        with self.saver.lock, self.store.lock:
            self._opened.close()
