"""One runner a thread. The system drops a file lock when its process dies."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..core.errors import BusyThreadError
from .paths import file_name

# Outlasts a look by `held`, and the clean-up of a run that was just abandoned.
_PATIENCE_SECONDS = 0.3


async def take_or_refuse(thread: str, take: Callable[[], Awaitable[bool]]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not await take():
        if time.monotonic() > deadline:
            raise BusyThreadError(
                f"Thread {thread!r} is busy: another run holds it. Try again when that ends."
            )
        await asyncio.sleep(0.03)


class Holds:
    def __init__(self, home: Path) -> None:
        self._folder = home / "holds"

    def _lock(self, thread: str) -> BaseFileLock:
        return FileLock(self._folder / file_name(thread), thread_local=False)

    @asynccontextmanager
    async def hold(self, thread: str) -> AsyncIterator[None]:
        lock = self._lock(thread)

        async def take() -> bool:
            return _acquire(lock)

        await take_or_refuse(thread, take)
        try:
            yield
        finally:
            lock.release()

    async def held(self, threads: Iterable[str]) -> set[str]:
        return set(filter(self._is_held, threads))

    def _is_held(self, thread: str) -> bool:
        if free := _acquire(lock := self._lock(thread)):
            lock.release()
        return not free


def _acquire(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
