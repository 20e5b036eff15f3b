"""The `amanu` command: from a command line to an exit status."""

import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from ..core.errors import AmanuError
from ..core.imports import uncollected
from .parser import parse, settings_of
from .statuses import status_after
from .terminal import Terminated


def main(argv: Sequence[str] | None = None) -> int:
    _set_up_streams()
    args = parse(sys.argv[1:] if argv is None else argv)
    try:
        with _signals_interrupt():
            code = _dispatch(args)
        sys.stdout.flush()
        return code
    except AmanuError as error:
        print(f"amanu: {error}", file=sys.stderr)
        return status_after(error)
    except KeyboardInterrupt as stop:
        return 128 + (stop.number if isinstance(stop, Terminated) else signal.SIGINT)
    except OSError as error:
        if not (has_gone := isinstance(error, BrokenPipeError)):  # the reader, as after `| head`
            print(f"amanu: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        return 141 if has_gone else 1


def _dispatch(args: Namespace) -> int:
    # Imported late: --help waits for no library, and the chat's first prompt not for LangGraph.
    from .render.views import verbose_log

    with verbose_log() if args.verbose else nullcontext():
        if args.command == "chat":
            from .chat.loop import chat

            return chat(args)
        if args.command == "mcp" and args.action == "add":
            from .mcp_add import add

            return add(args)
        with uncollected():
            from ..agent.agent import Agent
            from .commands import COMMANDS
        with Agent(**settings_of(args)) as agent:
            return COMMANDS[args.command](agent, args) or 0


@contextmanager
def _signals_interrupt() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP like Ctrl-C, so that no running command is left behind."""

    def interrupt(number: int, _: Any) -> None:
        raise Terminated(number)

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in known if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _set_up_streams() -> None:
    """Pipes carry UTF-8 whatever the locale, and no character can crash the output."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
