"""Reading a run to its result, in a notebook or not."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from ..core.errors import UsageError
from ..core.events import AnyEvent, Done
from ..core.results import Result

_WAKE_SECONDS = 0.2


def kernel() -> Any:
    """The shell of the Jupyter kernel that this runs in, or None. It never imports IPython."""
    ipython = sys.modules.get("IPython")
    shell = ipython and getattr(ipython, "get_ipython", lambda: None)()
    return shell if getattr(shell, "kernel", None) else None


@contextmanager
def interruptible() -> Iterator[None]:
    """ipykernel acts on the interrupt of a cell that awaits only when its loop next wakes."""

    async def keep_awake() -> None:
        while True:  # noqa: ASYNC110
            await asyncio.sleep(_WAKE_SECONDS)

    task = asyncio.create_task(keep_awake()) if kernel() else None
    try:
        yield
    finally:
        if task:
            task.cancel()


class Reading:
    """Reads a run's events to its result, and in a kernel shows them on the way."""

    def __init__(self, thread: str | None, *, show: bool, resumes: bool) -> None:
        self._view = None
        if show and (shell := kernel()):
            from .notebook import LiveView

            self._view = LiveView(shell, thread)
        self._resumes = resumes
        self._result: Result | None = None

    def add(self, event: AnyEvent) -> None:
        if isinstance(event, Done):
            self._result = event.result
        if self._view:
            # Not before its first event: a resume that is refused must leave the question in view.
            if self._resumes:
                self._view.take_over(event.thread)
                self._resumes = False
            self._view.add(event)

    @property
    def result(self) -> Result:
        if self._result is None:
            raise UsageError("The agent was closed during the run. The thread can be resumed.")
        return self._result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._view is None:
            return
        if self._result:
            self._view.finish(self._result)
        elif isinstance(error, Exception):
            self._view.withdraw()
        else:
            self._view.interrupt()
