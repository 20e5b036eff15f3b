"""What the terminal can do, and reading from it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

if sys.platform != "win32":
    import fcntl
    import termios


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP. It stops a task as Ctrl-C does, and ends a chat too."""

    def __init__(self, number: int) -> None:
        self.number = number


def has_keyboard() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def has_piped_input() -> bool:
    """Whether a pipe or a file has bytes waiting on standard input. None of them is taken."""
    if sys.platform != "win32" and sys.stdin:
        with suppress(OSError, ValueError):
            return not sys.stdin.isatty() and any(
                fcntl.ioctl(sys.stdin, termios.FIONREAD, bytes(4))
            )
    return False


def is_dumb() -> bool:
    return os.environ.get("TERM", "").lower() in ("dumb", "unknown")


def can_draw() -> bool:
    """Not into a pipe even on standard error: `less` may be drawing on the same screen."""
    if is_dumb() or os.environ.get("NO_COLOR"):
        return False
    if sys.platform == "win32" and "WT_SESSION" not in os.environ:
        return False  # the older console may print escape sequences as text
    return all(each and each.isatty() for each in (sys.stdout, sys.stderr)) and in_foreground()


def in_foreground() -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    return True


@contextmanager
def muted_keyboard() -> Iterator[None]:
    """What is typed waits unseen for the next prompt, and cannot move the cursor."""
    if sys.platform == "win32" or not has_keyboard() or not in_foreground():
        yield
        return
    before = termios.tcgetattr(sys.stdin)
    muted = [*before[:3], before[3] & ~(termios.ECHO | termios.ICANON), *before[4:]]
    try:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, muted)
        yield
    finally:
        with suppress(termios.error):
            if in_foreground():
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def drop_typeahead() -> None:
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def read_line() -> str:
    """A line from a terminal, with no editor. Raises EOFError on Ctrl-D."""
    print("> ", end="", file=sys.stderr, flush=True)
    if line := sys.stdin.buffer.readline():
        return line.decode(sys.stdin.encoding, "ignore")
    print(file=sys.stderr)
    raise EOFError
