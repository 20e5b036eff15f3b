"""When a worker closes what a thread has open: its Python, its browser and its jobs."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from ...tools.resources import Resources


class Idle:
    """Keeps them between a thread's runs for a while. `Resources` limits their number."""

    def __init__(self, resources: Resources, seconds: float) -> None:
        self._resources, self._seconds = resources, seconds
        self._waiting: dict[str, tuple[str, asyncio.TimerHandle]] = {}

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
            timer = asyncio.get_running_loop().call_later(self._seconds, self._close, thread)
            self._waiting[thread] = run, timer

    def _close(self, thread: str) -> None:
        self._waiting.pop(thread)[1].cancel()
        self._resources.discard(thread)
