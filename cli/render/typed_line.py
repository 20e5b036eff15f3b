"""Plain output on a terminal, with what is being typed on the last row. It uses no escapes."""

import sys
import threading

from ...core.text import printable
from ..terminal import in_foreground, size


class TypedLine:
    """All of the plain view's output passes here, so that none lands in the middle of that row."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._row, self._cells = "", 0
        self._is_open = False  # streamed text has left the cursor in the middle of a line
        self._held = ""  # the start of a streamed line, which waits while the row is in use

    def stream(self, text: str) -> None:
        """Write a piece of a reply to standard output."""
        with self._lock:
            text, self._held = self._held + text, ""
            if self._row:
                whole = text.rfind("\n") + 1
                text, self._held = text[:whole], text[whole:]
            if text:
                self._erase()
                print(text, end="", flush=True)
                self._is_open = not text.endswith("\n")
                self._draw()

    def note(self, text: str) -> None:
        """Write whole lines to standard error."""
        with self._lock:
            self._erase()
            print(text, file=sys.stderr, flush=True)
            self._draw()

    def break_line(self) -> None:
        with self._lock:
            if self._is_open:
                self._is_open = False
                print(file=sys.stderr, flush=True)

    def show(self, before: str, after: str) -> None:
        """The text on either side of the cursor. The part next to the cursor is what fits."""
        with self._lock:
            row, cells = _fitted(before, after) if before or after else ("", 0)
            if row != self._row:
                self.break_line()
                self._erase()
                self._row, self._cells = row, cells
                self._draw()
                self.stream("")

    def _erase(self) -> None:
        if self._row and in_foreground():
            print(f"\r{' ' * self._cells}\r", end="", file=sys.stderr, flush=True)

    def _draw(self) -> None:
        if self._row and in_foreground():
            print(self._row, end="", file=sys.stderr, flush=True)


def _fitted(before: str, after: str) -> tuple[str, int]:
    from rich.cells import cell_len, chop_cells

    room = max((size().columns or 80) - 5, 4)
    before, after = (
        printable(text).replace("\n", "↵").replace("\t", " ") for text in (before, after)
    )
    if cell_len(before) > room:
        before = "…" + chop_cells(before[: -room - 1 : -1], room - 1)[0][::-1]
    after = "".join(chop_cells(after[:room], room - cell_len(before) + 2)[:1])
    return f"> {before}{after}" + "\b" * cell_len(after), 2 + cell_len(before + after)
