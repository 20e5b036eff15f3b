"""The runs that an agent has under way. Each is a task of its own, which readers only watch."""

import asyncio
import os
import queue
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import aclosing, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

from ..core.concurrency import BackgroundLoop
from ..core.errors import UsageError
from ..core.events import AnyEvent
from ..core.history import note
from ..core.scope import ENCLOSING
from ..core.text import encodable
from ..nodes.run_context import RunContext

EVENTS_KEPT = 10_000  # for a reader who joins late
_FILES_A_RUN = 8  # its hold, its connection, and the pipes of a command or a Python worker
_STOP_SECONDS = 30

Work = Callable[["Run"], Coroutine[Any, Any, None]]


class Run:
    """One run of one thread. Its methods may be called from any thread or event loop."""

    def __init__(self, thread: str, work: Work, loop: asyncio.AbstractEventLoop) -> None:
        self.thread, self.loop = thread, loop
        self.turn: Future[None] = Future()  # done when it may start
        self.accepted: Future[None] = Future()  # done when the request has been found sound
        self.ended: Future[None] = Future()
        self.error: BaseException | None = None  # a caller's mistake, which readers raise
        self.context: RunContext | None = None  # set while it can be steered or cancelled
        self.steering = threading.Lock()  # held to steer it, and to decide that it is over
        self.cancelled = False  # by `Agent.cancel`, so it still ends with a result
        self._events: deque[AnyEvent | None] = deque(maxlen=EVENTS_KEPT)
        self._readers: list[Callable[[AnyEvent | None], object]] = []
        self._lock = threading.RLock()
        loop.call_soon_threadsafe(self._start, work)

    def _start(self, work: Work) -> None:
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(self._end)

    def _end(self, task: asyncio.Task[None]) -> None:
        self.error = None if task.cancelled() else task.exception()
        self.ended.set_result(None)
        self.publish(None)

    def publish(self, event: AnyEvent | None) -> None:
        """None says that no more will come."""
        with self._lock:
            self._events.append(event)
            for put in self._readers:
                with suppress(RuntimeError):  # that reader's loop has closed
                    put(event)

    @contextmanager
    def _reading(self, put: Callable[[AnyEvent | None], object]) -> Iterator[None]:
        with self._lock:
            for event in self._events:
                put(event)
            self._readers = [*self._readers, put]
        try:
            yield
        finally:
            with self._lock:
                self._readers = [each for each in self._readers if each is not put]
        if self.error:
            raise self.error

    def read(self) -> Generator[AnyEvent, None, None]:
        events: queue.SimpleQueue[AnyEvent | None] = queue.SimpleQueue()
        with self._reading(events.put):
            while True:
                try:
                    # On Windows, a wait without a timeout is deaf to Ctrl-C.
                    event = events.get(timeout=0.5)
                except queue.Empty:
                    continue
                if event is None:
                    break
                yield event

    async def aread(self) -> AsyncGenerator[AnyEvent, None]:
        events: asyncio.Queue[AnyEvent | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()
        with self._reading(partial(loop.call_soon_threadsafe, events.put_nowait)):
            while event := await events.get():
                yield event

    def steer(self, text: str) -> bool:
        """Whether the model will be told. The text is stored first, so no crash can lose it."""
        with self.steering:
            if context := self.context:
                message = note(context.secrets.redact(encodable(text)), "guidance")
                context.ledger.tell(message)
                context.inbox.append(message)
            return context is not None

    def stop(self, *, with_result: bool = False) -> None:
        """Cancel its task, and do not wait."""

        def cancel() -> None:
            # A second cancellation would break into the clean-up of the first.
            if not self._task.cancelling() and (self.context or not with_result):
                self.cancelled = with_result
                self._task.cancel()

        with suppress(RuntimeError):  # its loop has closed, which cancelled it
            self.loop.call_soon_threadsafe(cancel)

    def wait(self, timeout: float | None = None) -> None:
        """Until it has ended, unless that needs the very thread that would be waiting."""
        if self.loop.is_running() and self.loop is not asyncio._get_running_loop():
            wait([self.ended], timeout)


class Runs:
    """So many run at once as the limit on open files allows. The others wait for their turn."""

    def __init__(self) -> None:
        self._runs: dict[Run, None] = {}  # the oldest comes first
        self._background: BackgroundLoop | None = None
        self._lock = threading.RLock()

    def background(self) -> BackgroundLoop:
        """The loop on which sync callers' work is done."""
        with self._lock:
            self._background = self._background or BackgroundLoop()
            if self._background.loop is asyncio._get_running_loop():
                raise UsageError("An async tool cannot wait for its own agent. Use a plain `def`.")
            return self._background

    def start(self, thread: str, work: Work, loop: asyncio.AbstractEventLoop) -> Run:
        with self._lock:
            self._runs[run := Run(thread, work, loop)] = None
            if ENCLOSING.get():  # the tool that waits for it may have the last turn
                run.turn.set_result(None)
            self._give_turns()
        run.ended.add_done_callback(lambda _: self._give_turns(ended=run))
        return run

    def _give_turns(self, ended: Run | None = None) -> None:
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 8192
        with self._lock:
            if ended:
                del self._runs[ended]
            for run in islice(self._runs, max(open_files // _FILES_A_RUN, 16)):
                with suppress(InvalidStateError):  # it has its turn already, or was stopped
                    run.turn.set_result(None)

    def find(self, thread: str) -> Run | None:
        with self._lock:
            return next((r for r in self._runs if r.thread == thread and r.accepted.done()), None)

    def stream(self, thread: str, work: Work) -> Generator[AnyEvent, None, None]:
        """Start a run and read it. Leaving early stops it, and waits for its clean-up."""
        run = self.start(thread, work, self.background().loop)
        try:
            yield from run.read()
        finally:
            run.stop()
            run.wait()

    async def astream(self, thread: str, work: Work) -> AsyncGenerator[AnyEvent, None]:
        run = self.start(thread, work, asyncio.get_running_loop())
        try:
            async with aclosing(run.aread()) as events:
                async for event in events:
                    yield event
        finally:
            run.stop()
            await asyncio.wait([asyncio.wrap_future(run.ended)])

    async def stop_here(self) -> None:
        """Stop those that are on the running loop."""
        here = [run for run in list(self._runs) if run.loop is asyncio.get_running_loop()]
        for run in here:
            run.stop()
        for run in here:
            await asyncio.wait([asyncio.wrap_future(run.ended)])

    def close(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Stop them all, and then the background loop, once it has done `last`."""
        background, runs = self._background and self.background(), list(self._runs)
        for run in runs:
            run.stop()
        for run in runs:
            run.wait(_STOP_SECONDS)
        self._background = None
        if background:
            background.submit(last()).result()
            background.close()
