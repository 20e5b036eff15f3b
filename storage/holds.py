"""One runner a thread. The system drops a file lock when its process dies."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..core.errors import BusyThreadError
from .paths import file_name

# Outlasts a look by `is_held`, and the clean-up of a run that was just abandoned.
_PATIENCE_SECONDS = 0.3


class Holds:
    def __init__(self, home: Path) -> None:
        self._folder = home / "holds"

    def _take(self, thread: str) -> BaseFileLock | None:
        lock = FileLock(self._folder / file_name(thread), thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        return lock

    @asynccontextmanager
    async def hold(self, thread: str) -> AsyncIterator[None]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (lock := self._take(thread)):
            if time.monotonic() > deadline:
                raise BusyThreadError(
                    f"Thread {thread!r} is busy: another run holds it. Try again when that ends."
                )
            await asyncio.sleep(0.03)
        try:
            yield
        finally:
            lock.release()

    def is_held(self, thread: str) -> bool:
        if lock := self._take(thread):
            lock.release()
        return lock is None
