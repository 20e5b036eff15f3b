"""Reading a run to its result, in a notebook or not."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Any

from ..core.errors import UsageError
from ..core.events import AnyEvent, Done
from ..core.results import Result
from .notebook import LiveView

_WAKE_SECONDS = 0.2


def kernel() -> Any:
    """The shell of the Jupyter kernel that this runs in, or None. It never imports IPython."""
    ipython = sys.modules.get("IPython")
    shell = ipython and getattr(ipython, "get_ipython", lambda: None)()
    return shell if getattr(shell, "kernel", None) else None


@contextmanager
def _interruptible() -> Iterator[None]:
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


@contextmanager
def live_view(thread: str | None, *, show: bool, resumes: bool) -> Iterator[LiveView | None]:
    """In a kernel, the view to give a run's events to."""
    if not (show and (shell := kernel())):
        yield None
        return
    view = LiveView(shell, thread, resumes=resumes)
    try:
        yield view
    except Exception:
        view.withdraw()
        raise
    except BaseException:
        view.interrupt()
        raise


def read(events: Generator[AnyEvent, None, None], view: LiveView | None) -> Result:
    event = None
    with closing(events):
        for event in events:
            if view:
                view.add(event)
    return _result(event)


async def aread(events: AsyncGenerator[AnyEvent, None], view: LiveView | None) -> Result:
    event = None
    with _interruptible():
        async with aclosing(events):
            async for event in events:
                if view:
                    view.add(event)
    return _result(event)


def _result(last: AnyEvent | None) -> Result:
    if not isinstance(last, Done):
        raise UsageError("The agent was closed during the run. The thread can be resumed.")
    return last.result
