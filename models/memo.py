"""A step's request is mostly the last one, so the work on each of its messages is kept."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Remembers what `convert(message, *details)` gave for the messages of the last request."""

    def __init__(self, convert: Callable[..., T]) -> None:
        self._convert = convert
        # By identity, since a shortened copy of a message has the same id. Holding the message
        # keeps its address from being used again.
        self._known: dict[Any, tuple[Any, T]] = {}

    def map(self, jobs: Iterable[tuple[Any, tuple[Any, ...]]]) -> list[T]:
        """Each job is a message and its details."""
        before, known, results = self._known, {}, []
        for message, details in jobs:
            key = (id(message), details)
            known[key] = entry = before.get(key) or (message, self._convert(message, *details))
            results.append(entry[1])
        self._known = known
        return results
