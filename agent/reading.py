"""Reading a run's events until its result, and drawing them if this is a notebook."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import ExitStack, aclosing, closing, contextmanager
from typing import Any

from ..core.errors import UsageError
from ..core.events import AnyEvent, Done
from ..core.results import Result
from ..display.notebook import LiveView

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
        while kernel():  # noqa: ASYNC110
            await asyncio.sleep(_WAKE_SECONDS)

    with ExitStack() as stack:
        stack.callback(asyncio.create_task(keep_awake()).cancel)
        yield


@contextmanager
def _live_view(thread: str | None, show: bool, resumes: bool) -> Iterator[Callable[[Any], None]]:
    """Give a function that draws each event in the notebook, and elsewhere does nothing."""
    if not (show and (shell := kernel())):
        yield lambda _: None
        return
    view = LiveView(shell, thread, resumes=resumes)
    try:
        yield view.add
    except BaseException as error:
        view.withdraw() if isinstance(error, Exception) else view.interrupt()
        raise


def read(
    events: Generator[AnyEvent, None, None], thread: str | None, show: bool, resumes: bool = False
) -> Result:
    event = None
    with _live_view(thread, show, resumes) as draw, closing(events):
        for event in events:
            draw(event)
        return _result(event)


async def aread(
    events: AsyncGenerator[AnyEvent, None], thread: str | None, show: bool, resumes: bool = False
) -> Result:
    event = None
    with _live_view(thread, show, resumes) as draw, _interruptible():
        async with aclosing(events):
            async for event in events:
                draw(event)
        return _result(event)


def _result(last: AnyEvent | None) -> Result:
    if not isinstance(last, Done):
        raise UsageError("The agent was closed during the run. The thread can be resumed.")
    return last.result
