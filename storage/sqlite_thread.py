"""The one thread that works on SQLite for async code. Writes that wait for it share a commit."""

import asyncio
import sqlite3
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import StoreError

# Makes some writes in one transaction, and returns the result of each.
Commit = Callable[[list[Any]], Sequence[Any]]


class SqliteThread:
    """There is only one, since a second writer would sleep until the first had finished."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._thread = ThreadPoolExecutor(1, "amanu-sqlite")
        self._waiting: dict[Commit, deque[tuple[Any, Future[Any]]]] = {}

    async def run(self, work: Callable[[], Any]) -> Any:
        return await self._result(self._submit(work))

    async def write(self, commit: Commit, write: Any) -> Any:
        """The result of `commit([write])`. It may be made twice, so it must be safe to repeat."""
        done, waiting = Future(), self._waiting.setdefault(commit, deque())
        waiting.append((write, done))
        self._submit(lambda: _commit_all(commit, waiting))
        return await self._result(done)

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def _submit(self, work: Callable[[], Any]) -> Future[Any]:
        try:
            return self._thread.submit(work)
        except RuntimeError:
            raise StoreError(f"The threads in {self._path} have been closed.") from None

    async def _result(self, pending: Future[Any]) -> Any:
        try:
            return await asyncio.wrap_future(pending)
        except (sqlite3.Error, zlib.error) as error:
            raise StoreError(f"Cannot use the threads in {self._path}: {error}.") from error


def _commit_all(commit: Commit, waiting: deque[tuple[Any, Future[Any]]]) -> None:
    """Nobody hears of a write before it is committed, and one that fails takes no other along."""
    taken = [waiting.popleft() for _ in range(len(waiting))]
    taken = [(write, done) for write, done in taken if done.set_running_or_notify_cancel()]
    results = None
    if len(taken) > 1:
        with suppress(Exception):  # each is then tried alone, which shows whose error it was
            results = commit([write for write, _ in taken])
    for index, (write, done) in enumerate(taken):
        try:
            done.set_result(results[index] if results else commit([write])[0])
        except Exception as error:  # noqa: BLE001 (its caller gets it)
            done.set_exception(error)
