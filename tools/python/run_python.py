"""run_python: code in a worker that keeps its variables."""

import asyncio
import re
from contextlib import suppress
from functools import partial

from ...core.errors import FixableError, ToolError, UncertainError
from ...core.settings import Settings
from ...safety.sandbox import is_sandboxed, missing_sandbox
from ..base import Args, Output, Preview, ToolContext
from ..files.text import read_bytes
from ..functions import NO_TIMEOUT, builtin
from ..shell.process import until_stopped
from ..shell.remarks import sandbox_remark
from ..shell.run_shell import Seconds
from .environment import find_interpreter
from .plots import MAX_PLOTS
from .session import Execution, PythonSession

MAX_CODE_CHARS = 1_000_000
MAX_IMAGES = 4
NAMESPACE = ("amanu", "python")
_RESTARTED = "[Python was restarted, so the variables and imports of earlier calls are lost.]"
_LOST = "All variables and imports are lost."


def _unavailable(settings: Settings) -> str | None:
    if settings.python.interpreter and not find_interpreter(settings):
        return f"python.interpreter names {settings.python.interpreter!r}, which is not a program"
    return missing_sandbox(settings)


def _preview(context: ToolContext, args: Args) -> Preview:
    if not args["code"].strip():
        raise ToolError("The code is blank, so nothing ran.")
    if len(args["code"]) > MAX_CODE_CHARS:
        raise ToolError(f"The code is over {MAX_CODE_CHARS:,} characters. Put the data in a file.")
    sandboxed = is_sandboxed(context.settings, context.workspace)
    text = f"Run this Python code?\n{args['code']}"
    return Preview(text, risk="confined" if sandboxed else "ask", sandboxed=sandboxed)


@builtin(
    "ask",
    preview=_preview,
    timeout=NO_TIMEOUT,
    unavailable=_unavailable,
    incidental=["timeout"],
    shows=("private",),
)
async def run_python(context: ToolContext, code: str, timeout: Seconds = 60) -> Output:
    """Run Python in the workspace. Variables persist; plots are saved as files."""
    # In the store, because only that can tell a later process that there were variables.
    had_variables = await context.store.aget(NAMESPACE, context.thread) is not None
    if not had_variables:
        await context.store.aput(NAMESPACE, context.thread, {"started": True}, index=False)
    session = context.resources.get(context.thread, PythonSession)
    ran, is_new = await until_stopped(partial(session.run, context, code, timeout))
    if ran.exit_code is not None:
        await context.store.adelete(NAMESPACE, context.thread)  # this result tells of the loss

    notes, images = await asyncio.to_thread(_plots, context, ran)
    problem = _problem(ran, timeout, context.settings)
    restarted = _RESTARTED if is_new and had_variables else ""
    # Code often prints an error that it has caught, or that a program of its own has met.
    failed = bool(ran.failure or (ran.output and re.search(r"except|subprocess|os\.system", code)))
    remark = await asyncio.to_thread(sandbox_remark, session.view, code, ran.output, failed=failed)
    is_puzzling = ran.failure or re.search(r"\bnan\b", ran.output)
    notes += [ran.hint] if is_puzzling else []
    text = "\n".join(filter(None, [restarted, ran.output.rstrip("\n"), *notes, remark, problem]))
    if ran.timed_out and not await asyncio.to_thread(
        is_sandboxed, context.settings, context.workspace
    ):
        raise UncertainError(text, exact=True)  # it may have paid or sent something by then
    if problem or ran.failure:
        raise ToolError(text) if problem else FixableError(text)
    return Output(text or "(no output)", images)


def _problem(ran: Execution, timeout: float, settings: Settings) -> str:
    if ran.timed_out and ran.exit_code is None:
        return f"Timed out after {timeout:g} s and was interrupted. The variables are kept."
    if ran.timed_out:
        return f"Timed out after {timeout:g} s and had to be killed. {_LOST}"
    if ran.exit_code is not None:
        return f"Python ended with exit code {ran.exit_code}. {_LOST}"
    if ran.failure and ran.failure.endswith("MemoryError"):
        return (
            f"Python may use {settings.python.memory_mb} MB (the setting python.memory_mb). "
            "Delete large variables, or work on the data in parts."
        )
    return ""


def _plots(context: ToolContext, ran: Execution) -> tuple[list[str], list[bytes]]:
    notes, images = [], []
    for given in ran.plots:
        # The code may have saved it outside the workspace, or removed it again.
        with suppress(ToolError, OSError):
            path = context.workspace.resolve(given)
            name = context.workspace.name(path)
            if path.is_file():
                notes.append(f"[Plot saved as {name}]")
            if path.suffix.lower() in (".png", ".jpg", ".jpeg") and len(images) < MAX_IMAGES:
                images.append(read_bytes(path, name))
    if ran.unsaved:
        notes.append(f"[{ran.unsaved} more were not saved: the limit is {MAX_PLOTS} a call.]")
    return notes, images
