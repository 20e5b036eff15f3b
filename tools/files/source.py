"""A file that read_file has loaded, and what workers have already made of it."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from ...core.concurrency import in_daemon_thread
from ..apart import run_apart
from .documents import parts
from .documents.kinds import is_document
from .documents.pictures import is_picture
from .documents.reading import Reading

T = TypeVar("T")

_MOST_REMEMBERED = 200
_MOST_CHARACTERS = 30_000_000
# A long document is read a page at a time, and not always by the same worker. Oldest first.
_remembered: dict[tuple[Any, ...], tuple[Any, int]] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Source:
    data: bytes
    name: str

    async def reading(self, part: str, encoding: str | None) -> Reading:
        is_known = await self._key(parts.read, part, encoding) in _remembered
        if part or is_known or await in_daemon_thread(self._needs_a_parser):
            return await self._once(parts.read, part, encoding)
        # Plain text does not wait for a worker to start.
        return await in_daemon_thread(partial(parts.plain_reading, self.data, self.name, encoding))

    async def picture(self, part: str) -> bytes:
        return await run_apart(parts.shown, self.data, self.name, part)

    async def ocr_text(self, part: str) -> str:
        return await self._once(parts.ocr_text, part)

    def _needs_a_parser(self) -> bool:
        return is_picture(self.data) or is_document(self.data)

    @cached_property
    def _digest(self) -> bytes:
        return hashlib.sha256(self.data).digest()

    async def _key(self, *call: Any) -> tuple[Any, ...]:
        return (await in_daemon_thread(lambda: self._digest), self.name, *call)

    async def _once(self, function: Callable[..., T], *args: Any) -> T:
        key = await self._key(function, *args)
        known = _remembered.get(key)
        value = known[0] if known else await run_apart(function, self.data, self.name, *args)
        _remember(key, value)
        return value


def _remember(key: tuple[Any, ...], value: Any) -> None:
    with _lock:
        _remembered.pop(key, None)
        room = _MOST_CHARACTERS - (length := len(getattr(value, "text", value)))
        while _remembered and (
            len(_remembered) >= _MOST_REMEMBERED or sum(n for _, n in _remembered.values()) > room
        ):
            del _remembered[next(iter(_remembered))]
        _remembered[key] = (value, length)
