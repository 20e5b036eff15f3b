"""run_shell: one command, with a time limit and nothing left running."""

import asyncio
import shutil
import sys
import threading
import time
from typing import Annotated

from pydantic import Field

from ..core.concurrency import in_daemon_thread
from ..core.errors import ToolError
from ..core.text import size
from .base import Args, Preview, ToolContext
from .functions import NO_TIMEOUT, builtin
from .process import MAX_OUTPUT_BYTES, Process, decode_output

MAX_SECONDS = 3600
# Nobody is there to page, to type a password or to see colours.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONUNBUFFERED": "1",
}


def _preview(_: ToolContext, args: Args) -> Preview:
    if not args["command"].strip():
        raise ToolError("The command is blank, so nothing ran.")
    if "\0" in args["command"]:
        raise ToolError("A command cannot hold a NUL character.")
    return Preview(f"Run this command?\n{args['command']}")


@builtin("ask", preview=_preview, timeout=NO_TIMEOUT)
async def run_shell(
    context: ToolContext,
    command: str,
    timeout: Annotated[float, Field(gt=0, le=MAX_SECONDS), "seconds"] = 30,
) -> str:
    """Run a shell command in the workspace. Each call starts a new shell."""
    cancelled = threading.Event()
    running = asyncio.ensure_future(
        in_daemon_thread(lambda: _run(context, command, timeout, cancelled))
    )
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        # The command must be dead before the run counts as stopped.
        cancelled.set()
        await asyncio.gather(running, return_exceptions=True)
        raise


def _run(context: ToolContext, command: str, timeout: float, cancelled: threading.Event) -> str:
    process = _start(context, command)
    deadline = time.monotonic() + timeout
    code = None
    while code is None and time.monotonic() < deadline and not cancelled.is_set():
        code = process.wait(0.05)
    process.end()
    output = decode_output(bytes(process.output)).rstrip("\n") or "(no output)"
    if process.overflowed:
        raise ToolError(f"Stopped after {size(MAX_OUTPUT_BYTES)} of output:\n{output}")
    if code is None:
        raise ToolError(f"Timed out after {timeout:g} s and was killed. Output so far:\n{output}")
    return f"{output}\n[exit code {code}]"


def _start(context: ToolContext, command: str) -> Process:
    # A string goes to cmd on Windows.
    argv = command if sys.platform == "win32" else [shutil.which("bash") or "sh", "-c", command]
    environment = context.secrets.child_environment() | _UNATTENDED
    try:
        return Process(argv, context.workspace.root, environment)
    except OSError:
        time.sleep(0.2)  # nothing ran, so a second try repeats nothing
    try:
        return Process(argv, context.workspace.root, environment)
    except OSError as error:
        raise ToolError(f"The shell could not start: {error}") from None


TOOLS = [run_shell]
