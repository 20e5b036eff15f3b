"""When a worker closes a thread's live things: its Python, its browser and its jobs."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from ...tools.resources import Resources

MAX_IDLE_THREADS = 16


class Idle:
    """Keeps them between a thread's runs for a while, and for the latest few threads only."""

    def __init__(self, resources: Resources, seconds: float) -> None:
        self._resources, self._seconds = resources, seconds
        self._waiting: dict[str, tuple[str, asyncio.TimerHandle]] = {}  # the oldest comes first

    @contextmanager
    def running(self, thread: str, run: str, *, after: str | None) -> Iterator[None]:
        """`after` is the run that changed the thread last, on any worker."""
        if thread in self._waiting:
            last_here, timer = self._waiting.pop(thread)
            timer.cancel()
            if last_here != after:  # the variables here are older than the model thinks
                self._resources.discard(thread)
        try:
            yield
        finally:
            if self._resources.has_any(thread):
                timer = asyncio.get_running_loop().call_later(self._seconds, self._close, thread)
                self._waiting[thread] = run, timer
            if len(self._waiting) > MAX_IDLE_THREADS:
                self._close(next(iter(self._waiting)))

    def _close(self, thread: str) -> None:
        self._waiting.pop(thread)[1].cancel()
        self._resources.discard(thread)
