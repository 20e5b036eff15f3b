"""Crossing between threads and event loops."""

import asyncio
import contextvars
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from anyio.from_thread import start_blocking_portal

T = TypeVar("T")


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, for work that may hang.

    The process waits for asyncio's and anyio's threads when it exits, and not for this one.
    """
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:  # noqa: BLE001
                # An asyncio future refuses StopIteration, and SystemExit would end its loop.
                is_usual = isinstance(error, Exception) and not isinstance(error, StopIteration)
                future.set_exception(error if is_usual else RuntimeError(repr(error)))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


class BackgroundLoop:
    """An event loop on its own thread, so that sync calls work where a loop already runs.

    `close` cancels what still runs. So does dropping the object, and the end of the process.
    """

    def __init__(self) -> None:
        opened = ExitStack()
        started = start_blocking_portal(backend_options={"loop_factory": _new_loop}, name="amanu")
        self.loop = opened.enter_context(started).call(asyncio.get_running_loop)
        self.close = weakref.finalize(self, opened.close)

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        # Not the portal's own tasks, whose cancellation would also break into their clean-up.
        return asyncio.run_coroutine_threadsafe(work, self.loop)


def _new_loop() -> asyncio.AbstractEventLoop:
    """A loop that goes on after a task has called `sys.exit`. The task still has the error."""
    loop = asyncio.new_event_loop()
    run = loop.run_forever

    def run_forever() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):
                return run()

    loop.run_forever = run_forever
    return loop
