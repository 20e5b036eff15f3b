"""File locks, which the system lets go when their process dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout, lock_descriptor, unlock_descriptor

_POLL_SECONDS = 0.005
_open: set[int] = set()  # the descriptors of the files that `locked` has open


@contextmanager
def locked(path: Path | str) -> Iterator[None]:
    """The lock that `FileLock(path)` takes, at a tenth of the cost. Undo takes three a call.

    The folder must exist, and be one that only this user can write.
    """
    _open.add(descriptor := os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    try:
        lock_descriptor(descriptor, poll_interval=_POLL_SECONDS)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        _close(descriptor)


def is_locked(path: Path) -> bool:
    with suppress(Timeout), FileLock(path, blocking=False):
        return False
    return True


def _close(descriptor: int) -> None:
    _open.discard(descriptor)
    os.close(descriptor)


def _close_all() -> None:
    """A child that a tool has forked would otherwise keep the locks of a parent that has died."""
    for descriptor in list(_open):
        _close(descriptor)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_all)
