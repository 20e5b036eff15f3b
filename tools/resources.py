"""What a thread keeps open between calls, such as its Python worker or its browser."""

import atexit
import logging
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Protocol, TypeVar

# Of each kind, for threads that are not running. A class may set its own `max_idle`.
MAX_IDLE = 16


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)
_Open = dict[tuple[str, type], Any]


class Resources:
    """They outlast a run and may be used from any event loop, so none may be tied to one."""

    def __init__(self) -> None:
        self._open: _Open = {}
        # Whether the thread waits for an answer, in the order in which they fell idle.
        self._idle: dict[tuple[str, type], bool] = {}
        self._closing: set[Future[None]] = set()
        self._closer = ThreadPoolExecutor(4, "amanu-close")
        self._lock = threading.Lock()
        # A bare graph has no `close`, so its resources go with it, or at exit. They must go
        # before the loops that some of them live on, which `weakref` closes at the very end.
        atexit.register(weakref.finalize(self, _close_all, self._open))

    def get(self, thread: str, kind: type[T], make: Callable[[], T]) -> T:
        """The thread's one `kind`. `make` must be quick: slow starts belong in the first use."""
        with self._lock:
            self._idle.pop((thread, kind), None)
            if (thread, kind) not in self._open:
                self._open[thread, kind] = make()
            return self._open[thread, kind]

    def rest(self, thread: str, *, waiting: bool = False) -> None:
        """The thread's run has ended. Past the limit, what has been idle for longest is closed.

        Threads that wait for an answer lose theirs last, and what `is_busy` is never closed.
        """
        with self._lock:
            for key in [key for key in self._open if key[0] == thread]:
                self._idle.setdefault(key, waiting)
            surplus = []
            for kind in {kind for _, kind in self._idle}:
                idle = [key for key in self._idle if key[1] is kind]
                idle = [key for key in idle if not getattr(self._open[key], "is_busy", False)]
                idle.sort(key=self._idle.__getitem__)
                surplus += idle[: -getattr(kind, "max_idle", MAX_IDLE)]
            self._discard(surplus)

    def has_any(self, thread: str) -> bool:
        with self._lock:
            return any(key[0] == thread for key in self._open)

    def discard(self, thread: str) -> None:
        """`close` without the wait. The thread's next `get` makes a new one."""
        with self._lock:
            self._discard([key for key in self._open if key[0] == thread])

    def close(self, thread: str | None = None) -> None:
        """Close those of one thread, or all."""
        with self._lock:
            taken = self._take([key for key in self._open if thread in (None, key[0])])
        _close_all(taken)
        wait(list(self._closing))

    def _discard(self, keys: list[tuple[str, type]]) -> None:
        if keys:
            self._closing.add(closing := self._closer.submit(_close_all, self._take(keys)))
            closing.add_done_callback(self._closing.discard)

    def _take(self, keys: list[tuple[str, type]]) -> _Open:
        for key in keys:
            self._idle.pop(key, None)
        return {key: self._open.pop(key) for key in keys}


def _close_all(things: _Open) -> None:
    while things:
        try:
            things.popitem()[1].close()
        except Exception:  # one failure must not leave the rest open
            logging.getLogger("amanu").debug("A resource did not close", exc_info=True)
