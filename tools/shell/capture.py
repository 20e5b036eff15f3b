"""What a child process prints, held in bounded memory and decoded."""

import codecs
import threading
from collections.abc import Callable
from contextlib import suppress

from ...core.encoding import NotTextError, decode, is_utf8
from ...core.text import size
from .screen import as_on_screen

_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Capture:
    """A process's output. Past `limit` bytes the middle is dropped, since the ends tell most."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._head, self._tail = bytearray(), bytearray()
        self._lock = threading.Lock()
        self.dropped = 0
        self.copy_to: Callable[[bytes], None] | None = None  # for someone who watches

    def add(self, chunk: bytes) -> None:
        if self.copy_to:
            self.copy_to(chunk)
        with self._lock:
            room = self._half - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            if (excess := len(self._tail) - self._half) > 0:
                del self._tail[:excess]
                self.dropped += excess

    def take(self, *, more_follows: bool = False) -> str:
        """The text that came since the last take."""
        with self._lock:
            data = bytes(self._head + self._tail)
            if self.dropped:
                head = _split_character(bytes(self._head))[0]
                gap = f"\n[{size(self.dropped)} of output left out]\n".encode()
                data = head + gap + self._tail.lstrip(_CONTINUATION_BYTES)
            data, held = _split_character(data) if more_follows else (data, b"")
            self._head, self._tail, self.dropped = bytearray(held), bytearray(), 0
        return as_on_screen(decode_output(data))


def _split_character(data: bytes) -> tuple[bytes, bytes]:
    """The data, and apart from it the start of a UTF-8 character that is cut off at its end."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    decoder.decode(data[-3:])
    unfinished = decoder.getstate()[0]
    return data[: len(data) - len(unfinished)], unfinished


def decode_output(data: bytes) -> str:
    """A command such as `grep` mixes UTF-8 with files' own encodings, so those lines go apart."""
    lines = data.replace(b"\r\n", b"\n").split(b"\n")
    others, encoding = dict.fromkeys(line for line in lines if not is_utf8(line)), "utf-8"
    with suppress(NotTextError):
        encoding = decode(b"\n".join(others)).encoding
    return "\n".join(ln.decode(encoding if ln in others else "utf-8", "replace") for ln in lines)
