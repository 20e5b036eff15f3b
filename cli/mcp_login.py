"""`amanu mcp login` and `amanu mcp logout`."""

import os
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from ..agent.agent import Agent
from ..agent.sign_in import show
from ..core.errors import SignInError, UsageError
from .output import remark, report
from .statuses import EXIT_STATUS

if TYPE_CHECKING:
    from ..tools.mcp.sign_in.login import Login

_PASTE = (
    "A browser on another machine will end at a page that does not load. "
    "Paste that page's address here."
)


def login(agent: Agent, args: Namespace) -> int | None:
    try:
        begun = agent.start_mcp_login(name := _name(args))
        show(begun, open_browser=not args.no_open, as_json=args.json)
        if begun.url:
            remark(_PASTE)
            threading.Thread(target=_take_pastes, args=(begun,), daemon=True).start()
        begun.wait()
    except SignInError as error:
        remark(f"amanu: {error}")
        return EXIT_STATUS["error"]
    report(args, [{"signed_in": name}], [f"Signed in to {name!r}."])


def logout(agent: Agent, args: Namespace) -> int | None:
    had_tokens = agent.logout_mcp(name := _name(args))
    told = f"Signed out of {name!r}." if had_tokens else f"Not signed in to {name!r}."
    report(args, [{"signed_out": name, "had_tokens": had_tokens}], [told])


def _name(args: Namespace) -> str:
    if not args.name:
        raise UsageError(f"Name the server: amanu mcp {args.action} NAME")
    return args.name


def _take_pastes(begun: "Login") -> None:
    for line in _lines():
        try:
            if line.strip():
                begun.paste(line)
                return
        except UsageError as error:
            remark(str(error))
        except SignInError:
            return  # `wait` reports it


def _lines() -> Iterator[str]:
    """Read lines of input, but not through `sys.stdin`, whose lock would block Python's exit."""
    pending = b""
    with suppress(OSError):
        # A job in the background would be stopped by reading its terminal.
        if sys.platform != "win32" and os.isatty(0) and os.tcgetpgrp(0) != os.getpgrp():
            return
        while data := os.read(0, 65536):
            *lines, pending = (pending[-65536:] + data).split(b"\n")
            yield from (line.decode(errors="replace") for line in lines)
    yield pending.decode(errors="replace")
