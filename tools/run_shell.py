"""run_shell: one command, with a time limit or in the background, and nothing left running."""

import shutil
import sys
import threading
import time
from functools import partial
from typing import Annotated

from pydantic import Field, WithJsonSchema

from ..core.errors import ToolError
from ..core.text import size
from .base import Args, Preview, ToolContext
from .capture import Capture
from .functions import NO_TIMEOUT, builtin
from .jobs import Jobs
from .process import MAX_SECONDS, Process, Sink, launch, until_stopped

MAX_OUTPUT_BYTES = 20_000_000
_FIRST_LOOK = 0.3  # seconds: long enough for a mistyped command to fail

# The bounds are enforced and left out of the schema, which every request carries.
Seconds = Annotated[
    float,
    Field(gt=0, le=MAX_SECONDS),
    WithJsonSchema({"type": "number", "description": "seconds"}),
]
_Wait = Annotated[float, Field(ge=0, le=MAX_SECONDS), WithJsonSchema({"type": "number"})]


def _preview(_: ToolContext, args: Args) -> Preview:
    if not args["command"].strip():
        raise ToolError("The command is blank, so nothing ran.")
    if "\0" in args["command"]:
        raise ToolError("A command cannot hold a NUL character.")
    how = " in the background" if args["background"] else ""
    return Preview(f"Run this command{how}?\n{args['command']}")


@builtin("ask", preview=_preview, timeout=NO_TIMEOUT)
async def run_shell(
    context: ToolContext, command: str, timeout: Seconds = 30, background: bool = False
) -> str:
    """Run a shell command in the workspace. Each call starts a new shell."""
    if background:
        return await until_stopped(partial(_start_job, context, command))
    return await until_stopped(partial(_run, context, command, timeout))


def _job_preview(_: ToolContext, args: Args) -> Preview:
    verb, risk = ("Stop", "write") if args["stop"] else ("Read", None)
    return Preview(f"{verb} job {args['job']}?", risk=risk)


@builtin("read", preview=_job_preview, timeout=NO_TIMEOUT)
async def shell_job(context: ToolContext, job: int, wait: _Wait = 1, stop: bool = False) -> str:
    """Read or stop a background job."""
    return await until_stopped(partial(_visit_job, context, job, wait, stop))


def _run(context: ToolContext, command: str, timeout: float, cancelled: threading.Event) -> str:
    captured = Capture(MAX_OUTPUT_BYTES)
    process = _start(context, command, captured.add)
    deadline = time.monotonic() + timeout
    code = None
    while code is None and time.monotonic() < deadline:
        if cancelled.is_set() or captured.dropped:
            break
        code = process.wait(0.05)
    process.end()
    overflowed = captured.dropped
    output = captured.take().rstrip("\n") or "(no output)"
    if code is None and overflowed:
        raise ToolError(f"Stopped after {size(MAX_OUTPUT_BYTES)} of output:\n{output}")
    if code is None:
        raise ToolError(
            f"Timed out after {timeout:g} s and was killed. Give a longer timeout, or "
            f"background=true for a server. Output so far:\n{output}"
        )
    return f"{output}\n[exit code {code}]"


def _start(context: ToolContext, command: str, sink: Sink) -> Process:
    # A string goes to cmd on Windows.
    argv = command if sys.platform == "win32" else [shutil.which("bash") or "sh", "-c", command]
    return launch(context, argv, sink)


def _jobs(context: ToolContext) -> Jobs:
    return context.resources.get(context.thread, Jobs, Jobs)


def _start_job(context: ToolContext, command: str, cancelled: threading.Event) -> str:
    job = _jobs(context).start(command, partial(_start, context, command))
    job.done.wait(_FIRST_LOOK)
    if cancelled.is_set():
        job.stop()  # the model will never learn its number
    return job.report()


def _visit_job(
    context: ToolContext, number: int, wait: float, stop: bool, cancelled: threading.Event
) -> str:
    job = _jobs(context).get(number)
    if stop:
        job.stop()
    deadline = time.monotonic() + wait
    while time.monotonic() < deadline and not cancelled.is_set() and not job.done.wait(0.05):
        pass
    # A cancelled read leaves the output for the next one.
    return "" if cancelled.is_set() else job.report()


TOOLS = [run_shell, shell_job]
