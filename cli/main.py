"""The `amanu` command: from a command line to an exit status."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from ..core.errors import AmanuError
from .parser import build_parser

USAGE_ERROR = 2


def main(argv: Sequence[str] | None = None) -> int:
    _set_up_streams()
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return 0
    status = 128 + signal.SIGINT

    def interrupt(number: int, _: Any) -> None:
        nonlocal status
        status = 128 + number
        raise KeyboardInterrupt

    # Like Ctrl-C, so that a running command is killed rather than left behind.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, interrupt)
    try:
        # Imported late, so that --help and usage errors do not wait for LangGraph.
        from .commands import COMMANDS

        code = COMMANDS[args.command](args)
        sys.stdout.flush()
        return code
    except AmanuError as error:
        print(f"amanu: {error}", file=sys.stderr)
        return USAGE_ERROR
    except KeyboardInterrupt:
        return status
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Python would flush once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"amanu: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _set_up_streams() -> None:
    """Pipes carry UTF-8 whatever the locale, and no character can crash the output."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
