"""Crossing between threads and event loops."""

import asyncio
import contextvars
import queue
import threading
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from concurrent.futures import CancelledError, Future
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from .errors import UsageError

T = TypeVar("T")
_STOP_SECONDS = 30


async def in_daemon_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, for work that may hang: it cannot block exit or drain a pool."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:  # noqa: BLE001
                # An asyncio future refuses StopIteration, which would leave the caller waiting.
                stop = isinstance(error, StopIteration)
                future.set_exception(RuntimeError("StopIteration") if stop else error)
            except BaseException as error:  # noqa: BLE001
                future.set_exception(RuntimeError(repr(error)))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return await asyncio.wrap_future(future)


async def to_the_end(work: Awaitable[T]) -> T:
    """Await `work`. A cancellation takes effect only once it has ended."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


class Producers:
    """Runs each stream as a task, so that it can be stopped even if nobody reads it any more."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    async def stream(self, source: AsyncGenerator[T, None]) -> AsyncGenerator[T, None]:
        items: asyncio.Queue[tuple[T] | None] = asyncio.Queue()
        task = _pump(source, items.put_nowait)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            while item := await items.get():
                yield item[0]
            if not task.cancelled():
                task.result()
        finally:
            await _cancel({task})

    def stop_elsewhere(self) -> None:
        """From sync code, stop them all. Those of a loop on this very thread cannot be awaited."""
        for task in list(self._tasks):
            loop = task.get_loop()
            if loop is asyncio._get_running_loop():
                task.cancel()
            elif loop.is_running():
                with suppress(TimeoutError, CancelledError, RuntimeError):
                    asyncio.run_coroutine_threadsafe(_cancel({task}), loop).result(_STOP_SECONDS)

    async def stop(self) -> None:
        """Stop those of the running loop."""
        loop = asyncio.get_running_loop()
        await _cancel({task for task in list(self._tasks) if task.get_loop() is loop})


class BackgroundLoop:
    """An event loop on its own thread, so that sync calls work where a loop already runs."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=_serve, args=(self.loop,), name="amanu", daemon=True)
        self._thread.start()
        self._stop = weakref.finalize(self, self.loop.call_soon_threadsafe, self.loop.stop)
        self._stop.atexit = False

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def check_caller(self) -> None:
        if threading.current_thread() is self._thread:
            raise UsageError("An async tool cannot wait for its own agent. Make it a plain `def`.")

    def iterate(self, source: AsyncGenerator[T, None]) -> Generator[T, None, None]:
        """Read `source` from sync code. Leaving early cancels it and waits for its clean-up."""
        items: queue.SimpleQueue[tuple[T] | None] = queue.SimpleQueue()

        async def start() -> asyncio.Task[None]:
            return _pump(source, items.put)

        started = self.submit(start())
        try:
            while True:
                try:
                    # On Windows, a wait without a timeout is deaf to Ctrl-C.
                    item = items.get(timeout=0.5)
                except queue.Empty:
                    if self._thread.is_alive():
                        continue
                    return
                if item is None:
                    task = started.result()
                    return None if task.cancelled() else task.result()
                yield item[0]
        finally:
            if self._thread.is_alive() and not started.result().done():
                self.submit(_cancel({started.result()})).result()

    def close(self) -> None:
        """Cancel what still runs, then stop."""

        async def drain() -> None:
            await _cancel(asyncio.all_tasks() - {asyncio.current_task()})
            await self.loop.shutdown_asyncgens()

        self.submit(drain()).result()
        self._stop()
        self._thread.join()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        # A task that calls `sys.exit` stops the loop too. The task has the error; go on.
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
            break
    loop.close()


def _pump(
    source: AsyncGenerator[T, None], put: Callable[[tuple[T] | None], None]
) -> asyncio.Task[None]:
    """A task that puts each item, boxed, and then None however it ends."""

    async def pump() -> None:
        async with aclosing(source):
            async for item in source:
                put((item,))

    task = asyncio.create_task(pump())
    task.add_done_callback(lambda _: put(None))
    return task


async def _cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        # A second cancellation would break into the clean-up of the first.
        if not task.cancelling():
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
