"""The one path of every call: run under a timeout, observe, redact, shorten, report."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage
from pydantic_core import to_jsonable_python

from ..core.errors import ToolError
from ..core.events import ToolCall, ToolFailure, ToolResult
from ..core.history import facts, tool_message
from ..core.results import Call
from ..core.text import encodable, to_json
from ..safety.changes import scan, stamp
from ..tools.functions import NO_TIMEOUT
from .gate import Verdict, describe_failure
from .run import Run

_MAX_FILES_A_CALL = 1000


async def execute(verdict: Verdict, run: Run, step: int) -> ToolMessage:
    call = verdict.call
    announce(call, run, step)
    before = await asyncio.to_thread(_stamps, verdict, run) if verdict.has_effects else None
    started = time.perf_counter()
    try:
        text, error = _as_text(await _invoke(verdict, run)), False
    except (Exception, SystemExit) as failure:  # noqa: BLE001
        text, error = describe_failure(failure), True
    duration_ms = round((time.perf_counter() - started) * 1000, 3)
    if verdict.edited:
        text = f"[The user changed the arguments to {to_json(call.args)}]\n{text}"

    def observe() -> ToolMessage:
        clean = run.context.secrets.redact(encodable(text))
        after = (_stamps(verdict, run) if before is not None else None) or {}
        files = sorted(path for path, now in after.items() if now != (before or {}).get(path))
        return tool_message(
            call,
            run.context.outputs.shorten(call.call_id, clean, run.settings.max_output_chars),
            error=error,
            duration_ms=duration_ms,
            args=call.args if verdict.edited else None,
            files=[path for path in files if path == encodable(path)][:_MAX_FILES_A_CALL],
            owns=[files[0], after[files[0]]] if verdict.owned and files else None,
        )

    message = await asyncio.to_thread(observe)
    report(call, message, run, step)
    return message


async def _invoke(verdict: Verdict, run: Run) -> Any:
    if verdict.tool is None:
        raise ToolError(verdict.refusal)
    seconds = verdict.tool.timeout or run.settings.tool_timeout
    limit = asyncio.timeout(None if seconds == NO_TIMEOUT else seconds)
    try:
        async with limit:
            return await verdict.tool.run(replace(run.context, reply=verdict.reply), verdict.args)
    except TimeoutError:
        if not limit.expired():
            raise
        effects = " It may still take effect." if verdict.has_effects else ""
        raise ToolError(f"Timed out after {seconds:g} s.{effects}") from None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise ToolError("The tool cancelled itself.") from None


def _as_text(value: Any) -> str:
    if value is None or (isinstance(value, str) and not value):
        return "(no output)"
    if isinstance(value, str):
        return value
    try:
        plain = to_jsonable_python(value, fallback=str)
    except ValueError:
        return repr(value)
    return plain if isinstance(plain, str) else to_json(plain)


def _stamps(verdict: Verdict, run: Run) -> dict[str, str] | None:
    if verdict.writes is None:
        return scan(run.context.workspace)
    now = stamp(verdict.writes)
    return {str(verdict.writes): now} if now else {}


def announce(call: Call, run: Run, step: int) -> None:
    run.emit(ToolCall, step, **dict(call))
    run.log(f"call {call.call_id} {call.name}", lambda: to_json(call.args))


def report(call: Call, message: ToolMessage, run: Run, step: int) -> None:
    text, duration_ms = str(message.text), facts(message)["duration_ms"]
    if message.status == "error":
        run.emit(ToolFailure, step, **dict(call), error=text, duration_ms=duration_ms)
    else:
        run.emit(ToolResult, step, **dict(call), output=text, duration_ms=duration_ms)
    run.log(f"call {call.call_id} {call.name}, {message.status} in {duration_ms} ms", lambda: text)
