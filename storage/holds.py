"""One runner a thread. The system drops a file lock when its process dies."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import BusyThreadError
from .locks import is_locked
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


@asynccontextmanager
async def hold(home: Path, thread: str) -> AsyncIterator[None]:
    lock = FileLock(home / "holds" / file_name(thread), thread_local=False)

    async def take() -> bool:
        with suppress(Timeout):
            lock.acquire(blocking=False)
        return lock.is_locked

    await take_or_refuse(thread, take)
    try:
        yield
    finally:
        lock.release()


async def held(home: Path, threads: Iterable[str]) -> set[str]:
    return {thread for thread in threads if is_locked(home / "holds" / file_name(thread))}
