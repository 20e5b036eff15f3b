"""What the terminal can do, and reading from it."""

import os
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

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
    """Whether to style the output. Never with a pipe: `less` may draw on the same screen."""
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


def can_steer() -> bool:
    """Whether to read keys during a task. Never with a pipe: they may be meant for `less`."""
    if not has_keyboard() or is_dumb() or not in_foreground():
        return False
    return sys.stdout.isatty() or not stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)


def size() -> os.terminal_size:
    try:
        return os.get_terminal_size(sys.stderr.fileno())
    except OSError:
        return os.terminal_size((0, 0))


@contextmanager
def muted_keyboard() -> Iterator[Callable[[], None]]:
    """Keys can be read one by one, and the terminal does not echo them.

    It gives a function that mutes the keyboard again, for when a shell has had it in between.
    """
    if sys.platform == "win32" or not has_keyboard() or not in_foreground():
        yield lambda: None
        return
    before = termios.tcgetattr(sys.stdin)
    muted = list(before)
    muted[0] &= ~termios.ICRNL  # or a pasted CR LF would be two line breaks
    muted[3] &= ~(termios.ECHO | termios.ICANON)
    is_lent = False

    def put(modes: list[Any]) -> None:
        with suppress(termios.error):
            if in_foreground() and termios.tcgetattr(sys.stdin)[:4] != modes[:4]:
                termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)

    def lend(to_the_shell: bool) -> None:
        nonlocal is_lent
        is_lent = to_the_shell
        put(before if is_lent else muted)

    try:
        put(muted)
        with around_suspension(lambda: lend(True), lambda: lend(False)):
            yield lambda: None if is_lent else put(muted)
    finally:
        lend(True)


@contextmanager
def around_suspension(leave: Callable[[], None], enter: Callable[[], None]) -> Iterator[None]:
    """Call `leave` before Ctrl-Z or Ctrl-\\ takes effect, and `enter` if the process goes on."""
    if sys.platform == "win32":
        yield
        return

    def handle(number: int, frame: Any) -> None:
        leave()
        try:
            if callable(outer := before[number]):
                outer(number, frame)
            else:
                inner = signal.signal(number, outer)
                signal.raise_signal(number)
                signal.signal(number, inner)
        finally:  # `kill` may be what wakes it
            enter()

    before: dict[int, Any] = {n: signal.getsignal(n) for n in (signal.SIGTSTP, signal.SIGQUIT)}
    try:
        for number in before:
            signal.signal(number, handle)
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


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
