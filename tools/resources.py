"""Live things that belong to a thread, such as its Python worker or its browser."""

import logging
import threading
import weakref
from collections.abc import Callable
from typing import Any, Protocol, TypeVar


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)
_Held = dict[tuple[str, type], Any]


class Resources:
    """They outlast a run and may be used from any event loop, so none may be tied to one."""

    def __init__(self) -> None:
        self._held: _Held = {}
        self._lock = threading.Lock()
        # A bare graph has no `close`, so its resources go with it, or at exit.
        weakref.finalize(self, _close_all, self._held)

    def get(self, thread: str, kind: type[T], make: Callable[[], T]) -> T:
        """The thread's one `kind`. `make` must be quick: slow starts belong in the first use."""
        with self._lock:
            if (thread, kind) not in self._held:
                self._held[thread, kind] = make()
            return self._held[thread, kind]

    def has_any(self, thread: str) -> bool:
        with self._lock:
            return any(key[0] == thread for key in self._held)

    def close(self, thread: str | None = None) -> None:
        """Close those of one thread, or all."""
        _close_all(self._remove(thread))

    def discard(self, thread: str) -> None:
        """`close` without the wait. The thread's next `get` makes a new one."""
        threading.Thread(target=_close_all, args=(self._remove(thread),)).start()

    def _remove(self, thread: str | None) -> _Held:
        with self._lock:
            keys = [key for key in self._held if thread in (None, key[0])]
            return {key: self._held.pop(key) for key in keys}


def _close_all(held: _Held) -> None:
    while held:
        try:
            held.popitem()[1].close()
        except Exception:  # one failure must not leave the rest open
            logging.getLogger("amanu").debug("A resource did not close", exc_info=True)
