"""Keys from the terminal, one at a time. prompt_toolkit decodes them."""

import select
import sys
import time
from collections.abc import Iterator
from functools import cache

from prompt_toolkit.input import Input, create_input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyPress
from prompt_toolkit.keys import Keys

from ..terminal import in_foreground

# Arrows and Alt-keys begin with the byte of Esc. It is Esc itself if nothing follows this soon.
_ESCAPE_SECONDS = 0.15


@cache
def shared_input() -> Input:
    """The keyboard, shared with the editor so that a key typed as a task ends stays whole."""
    return create_input()


class KeyReader:
    """Gives `Keys.Escape` only for Esc itself, and Alt-Enter as a pasted line break."""

    def __init__(self) -> None:
        self._input = shared_input()
        self._sequence = ""  # what has come of an Alt-key, or of a key that the library lacks
        self._heard = time.monotonic()

    @property
    def closed(self) -> bool:
        return self._input.closed

    def wait(self, seconds: float) -> bool:
        """Whether there may be something to read."""
        if sys.platform == "win32":
            time.sleep(seconds)
            return bool(seconds)
        return bool(select.select([self._input.fileno()], [], [], seconds)[0])

    def read(self) -> Iterator[KeyPress]:
        """What has arrived. It does not wait."""
        # Keys that came in behind the editor's last Enter wait in the library.
        presses = get_typeahead(self._input)
        if not in_foreground():  # to read now would stop the process
            return
        has_bytes = self.wait(0)
        presses += self._input.read_keys()
        if presses or has_bytes:
            self._heard = time.monotonic()
        is_quiet = time.monotonic() - self._heard > _ESCAPE_SECONDS
        while is_quiet and (held := self._input.flush_keys()):
            presses += held
        for press in presses:
            yield from self._meaning(press)
        if is_quiet:
            ended, self._sequence = self._sequence, ""
            if ended == "\x1b":
                yield KeyPress(Keys.Escape)

    def forget(self) -> None:
        """Drop an Esc that came too late, which would make an Alt-key of the next letter."""
        self._sequence = ""
        while self._input.flush_keys():
            pass

    def _meaning(self, press: KeyPress) -> Iterator[KeyPress]:
        begun, self._sequence = self._sequence, ""
        if press.key == Keys.Escape:
            self._sequence = "\x1b"
            if begun == "\x1b":  # pressed twice, or held down
                yield press
        elif not begun or press.key == Keys.BracketedPaste:
            yield press
        elif begun == "\x1b" and press.key in (Keys.ControlM, Keys.ControlJ):
            yield KeyPress(Keys.BracketedPaste, "\n")
        elif press.key in (("[", "O") if begun == "\x1b" else tuple("0123456789;:<=>?")):
            self._sequence = begun + press.key
