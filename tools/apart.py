"""Running a parser or a typesetter in a process of its own.

A thread cannot be stopped, so a call that timed out would go on burning a core. And a library
written in C takes its whole process down when it crashes on a damaged file.
"""

import asyncio
import atexit
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..core.concurrency import in_daemon_thread
from ..core.errors import ToolError

T = TypeVar("T")

MAX_IDLE = 2
IDLE_SECONDS = 120
_places = threading.BoundedSemaphore(max(os.cpu_count() or 1, 4))  # for workers that are busy
_idle: list["_Worker"] = []
_lock = threading.Lock()


async def run_apart(function: Callable[..., T], *args: Any) -> T:
    """Call a module's function in a worker, which is killed if this is cancelled.

    The arguments, and the result or the exception, are pickled. Workers are used again, so
    libraries are imported once.
    """
    while not _places.acquire(blocking=False):  # noqa: ASYNC110 (callers are on several loops)
        await asyncio.sleep(0.02)
    try:
        with _lock:
            worker = _idle.pop() if _idle else None
        if worker is None or not worker.wake():
            worker = _Worker()
        try:
            failed, value = await in_daemon_thread(lambda: worker.call(function, args))
        except BaseException:
            worker.close()
            raise
        worker.rest()
    finally:
        _places.release()
    if failed:
        raise value
    return value


@atexit.register
def close_idle_workers() -> None:
    for worker in list(_idle):
        worker.retire()


def _start() -> subprocess.Popen[bytes]:
    # The first entry is the user's own folder, where a `docx.py` would hide the library.
    # It stays only if Amanu itself was installed there.
    is_needed = Path(sys.path[0], "amanu").resolve() == Path(__file__).resolve().parents[1]
    libraries = [entry for entry in sys.path[1:] if Path(entry).is_absolute()]
    libraries += [str(Path(sys.path[0]).resolve())] * is_needed
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(libraries)},
        start_new_session=True,  # Ctrl-C is for Amanu, which then cancels the call
    )


class _Worker:
    """Its process starts with its first call, since starting one would hold up the event loop."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._starting, self._is_closed = threading.Lock(), False
        self._timer: threading.Timer | None = None

    def call(self, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[bool, Any]:
        with self._starting:
            if self._is_closed:
                raise ToolError("The call was cancelled.")
            process = self._process = self._process or _start()
        requests, replies = process.stdin, process.stdout
        assert requests and replies
        request = pickle.dumps(pickle.dumps((function, args)))
        try:
            requests.write(request)
            requests.flush()
            return pickle.load(replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise ToolError(
                f"The program that does this work crashed (exit code {process.wait()}). "
                "The input may be damaged, or too large for this machine's memory."
            ) from None

    def rest(self) -> None:
        self._timer = threading.Timer(IDLE_SECONDS, self.retire)
        self._timer.daemon = True
        self._timer.start()
        with _lock:
            _idle.append(self)
            surplus = _idle[:-MAX_IDLE]
        for each in surplus:
            each.retire()

    def wake(self) -> bool:
        """Whether it can take a call. The system may have killed it while it was idle."""
        if self._timer:
            self._timer.cancel()
        if has_died := not self._process or self._process.poll() is not None:
            self.close()
        return not has_died

    def retire(self) -> None:
        """Close it, unless a call has just taken it."""
        with _lock:
            if self not in _idle:
                return
            _idle.remove(self)
        self.close()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        with self._starting:
            self._is_closed = True
        if not self._process:
            return
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def _serve() -> None:
    """The worker's side. It ends when its input closes."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        replies.write(_answer(pickle.load(sys.stdin.buffer)))
        replies.flush()


def _answer(request: bytes) -> bytes:
    try:
        function, args = pickle.loads(request)
        return pickle.dumps((False, function(*args)))
    except Exception as error:  # noqa: BLE001 (it is raised again on the other side)
        with suppress(Exception):  # some libraries' errors do not survive the journey
            pickle.loads(reply := pickle.dumps((True, error)))
            return reply
        return pickle.dumps((True, ToolError(f"{type(error).__name__}: {error}")))


def _end_with(parent: int) -> None:
    """A busy worker does not look at its input, so it would outlive an Amanu that was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    _serve()
