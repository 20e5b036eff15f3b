"""run_shell: one command, with a time limit or in the background, and nothing left running."""

import asyncio
import re
import shutil
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field, WithJsonSchema

from ...core.errors import ToolError, UncertainError
from ...core.text import size
from ...safety.policy import may_be_granted
from ...safety.sandbox import is_sandboxed, missing_sandbox, why_no_sandbox
from ...safety.shell.looks import look_needs
from ...safety.shell.reads import only_reads
from ..base import Args, Output, Preview, ToolContext
from ..functions import NO_TIMEOUT, builtin
from ..python.environment import Environment
from .capture import Capture
from .jobs import Jobs
from .process import MAX_SECONDS, Process, Sink, launch, until_stopped
from .remarks import sandbox_remark

MAX_OUTPUT_BYTES = 20_000_000
_SECONDS_BEFORE_A_REPORT = 0.3  # on a new job: long enough for a mistyped command to fail

# The bounds are enforced and left out of the schema, which every request carries.
Seconds = Annotated[
    float,
    Field(gt=0, le=MAX_SECONDS),
    WithJsonSchema({"type": "number", "description": "seconds"}),
]
_Wait = Annotated[float, Field(ge=0, le=MAX_SECONDS), WithJsonSchema({"type": "number"})]


def _sandboxed(context: ToolContext, unconfined: bool) -> bool:
    return not unconfined and is_sandboxed(context.settings, context.workspace)


def _needs_as_a_look(context: ToolContext, command: str) -> list[Path] | None:
    """The outside folders that the command needs to run as a look, or None if it is not one.

    A look, such as `git status`, runs unasked in a read-only sandbox. See safety/shell/looks.py.
    """
    settings, workspace = context.settings, context.workspace
    if settings.mode == "trust" or only_reads(command, workspace):
        return None
    needs = look_needs(command, workspace)
    if needs is None or why_no_sandbox(workspace):
        return None
    return [] if settings.require_sandbox else needs


def _preview(context: ToolContext, args: Args) -> Preview:
    command, background = args["command"], args["background"]
    if not command.strip():
        raise ToolError("The command is blank, so nothing ran.")
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character.")
    if args["unconfined"] and context.settings.require_sandbox:
        raise ToolError("Commands run only inside the sandbox here, so nothing ran.")
    sandboxed = _sandboxed(context, args["unconfined"])
    how = " in the background" if background else ""
    if context.settings.mode == "auto" and not sandboxed:
        how += " outside the sandbox"
    risk = "ask"
    # What a background job changes later cannot be undone.
    if not background and not args["unconfined"]:
        risk = "confined" if sandboxed else risk
        risk = "read" if only_reads(command, context.workspace) else risk
        if risk != "read" and _needs_as_a_look(context, command) is not None:
            risk, sandboxed = "read", True
    grant = "call" if may_be_granted(command) else None
    text = f"Run this command{how}?\n{command}"
    return Preview(text, risk=risk, grant=grant, sandboxed=sandboxed)


@builtin(
    "ask",
    preview=_preview,
    timeout=NO_TIMEOUT,
    unavailable=missing_sandbox,
    incidental=["timeout"],
    shows=("private",),
)
async def run_shell(
    context: ToolContext,
    command: str,
    timeout: Seconds = 30,
    background: bool = False,
    unconfined: bool = False,
) -> str | Output:
    """Run a shell command in the workspace. Each call starts a new shell."""
    sandboxed = await asyncio.to_thread(_sandboxed, context, unconfined)
    shell = await asyncio.to_thread(shutil.which, "bash")
    # A string goes to cmd on Windows.
    argv = command if sys.platform == "win32" else [shell or "sh", "-c", command]
    start = partial(launch, context, argv, sandbox=() if sandboxed else None)
    if background:
        return await until_stopped(partial(_start_job, context, command, start))
    needs = None if unconfined else await asyncio.to_thread(_needs_as_a_look, context, command)
    # What was let through as a look stays one, even if the disk has changed since it was judged.
    if needs is not None or (context.preview and context.preview.sandboxed and not sandboxed):
        start = partial(start, sandbox=needs, look=True)
    return await until_stopped(partial(_run, context, command, start, timeout))


def _job_preview(_: ToolContext, args: Args) -> Preview:
    verb, risk = ("Stop", "write") if args["stop"] else ("Read", None)
    return Preview(f"{verb} job {args['job']}?", risk=risk)


@builtin(
    "read",
    preview=_job_preview,
    changes_files=False,
    shows=("private",),
    timeout=NO_TIMEOUT,
    unavailable=missing_sandbox,
)
async def shell_job(context: ToolContext, job: int, wait: _Wait = 1, stop: bool = False) -> str:
    """Read or stop a background job."""
    return await until_stopped(partial(_visit_job, context, job, wait, stop))


def _run(
    context: ToolContext,
    command: str,
    start: Callable[[Sink], Process],
    timeout: float,
    cancelled: threading.Event,
) -> Output:
    captured = Capture(MAX_OUTPUT_BYTES)
    if live := context.live:
        live.follow(command, captured)
    process = start(captured.add)
    deadline = time.monotonic() + timeout
    code = None
    while code is None and time.monotonic() < deadline:
        if cancelled.is_set() or captured.dropped:
            break
        code = process.wait(0.05)
    process.end()
    overflowed = captured.dropped
    output = (printed := captured.take().rstrip("\n")) or "(no output)"
    # In `pip install x | tail`, the exit code is not that of the part that failed.
    failed = code != 0 or bool(printed and _may_hide_a_failure(context, command, process))
    remarks = [sandbox_remark(process.view, command, printed, failed=failed)]
    remarks += [_other_python(context, printed)] if code else []
    output = "\n".join(filter(None, [output, *remarks]))
    if code is not None:
        return Output(f"{output}\n[exit code {code}]", fixable=code != 0, silent=not printed)
    text = (
        f"Stopped after {size(MAX_OUTPUT_BYTES)} of output:\n{output}"
        if overflowed
        else f"Timed out after {timeout:g} s and was killed. Give a longer timeout, or "
        f"background=true for a server. Output so far:\n{output}"
    )
    # Outside the sandbox, it may have paid or sent something by then.
    raise ToolError(text) if process.view else UncertainError(text, exact=True)


def _may_hide_a_failure(context: ToolContext, command: str, process: Process) -> bool:
    """Whether a part may have failed unseen. One that only reads may just be showing an old log."""
    if not process.view or process.view.read_only or not re.search(r"[|;\n]", command):
        return False
    return not only_reads(command, context.workspace)


def _other_python(context: ToolContext, printed: str) -> str:
    """The model was told of run_python's libraries, and a project's own Python may lack them."""
    missing = re.search(r"No module named '?(\w+)", printed)
    if not missing or not Environment.for_shell(context).is_projects:
        return ""
    if missing[1] not in Environment.of(context).notable_libraries():
        return ""
    return f"[The shell's python is the project's own. run_python has {missing[1]}.]"


def _start_job(
    context: ToolContext, command: str, start: Callable[[Sink], Process], cancelled: threading.Event
) -> str:
    job = context.resources.get(context.thread, Jobs).start(command, start)
    job.done.wait(_SECONDS_BEFORE_A_REPORT)
    if cancelled.is_set():
        job.stop()  # the model will never learn its number
    return job.report()


def _visit_job(
    context: ToolContext, number: int, wait: float, stop: bool, cancelled: threading.Event
) -> str:
    job = context.resources.get(context.thread, Jobs).get(number)
    if stop:
        job.stop()
    deadline = time.monotonic() + wait
    while time.monotonic() < deadline and not cancelled.is_set() and not job.done.wait(0.05):
        pass
    # A cancelled read leaves the output for the next one.
    return "" if cancelled.is_set() else job.report()
