"""The one path of every call: run under a timeout, observe, redact, shorten, report."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import ToolMessage
from pydantic_core import to_jsonable_python

from ...core.concurrency import in_daemon_thread, to_the_end
from ...core.errors import ToolError, UncertainError
from ...core.events import ToolCall, ToolFailure, ToolResult
from ...core.history import facts, tool_message
from ...core.results import Call
from ...core.state import State
from ...core.text import call_line, encodable, one_line, to_json
from ...tools.base import Output
from ...tools.functions import NO_TIMEOUT
from ...tools.images import for_model
from ..run import Run
from .judge import Verdict, describe_failure
from .tracing import traced
from .watch import Watch

_UNSEEN = "[You cannot see the image. If this model does see, the user can set vision = true.]"
Keep = Callable[[ToolMessage], Awaitable[None]]


async def execute(
    verdict: Verdict, state: State, run: Run, keep: Keep | None = None
) -> ToolMessage:
    """`keep` stores the result before anyone is told of it, so that no crash can take it back."""
    step = state.get("step", 0)
    announce(verdict.call, run, step)
    async with traced(verdict) as trace:
        trace(message := await _carry_out(verdict, state, run, keep))
        report(verdict.call, message, run, step)
    return message


async def _carry_out(verdict: Verdict, state: State, run: Run, keep: Keep | None) -> ToolMessage:
    step, watch = state.get("step", 0), Watch(verdict, state, run)
    started = time.perf_counter()
    try:
        if watch.needed:
            await to_the_end(asyncio.to_thread(watch.begin))
        started = time.perf_counter()
        value, failure = await _invoke(verdict, run, step), None
    except (Exception, SystemExit) as error:  # noqa: BLE001
        value, failure = describe_failure(error), error
    finally:
        duration_ms = round((time.perf_counter() - started) * 1000, 3)
        if watch.needed:
            await to_the_end(asyncio.to_thread(watch.end))

    def observe() -> ToolMessage:
        text, images = _for_model(value, watch.remarks, verdict, run)
        return tool_message(
            verdict.call,
            text,
            error=failure is not None,
            duration_ms=duration_ms,
            args=verdict.call.args if verdict.edited else None,
            images=images,
            heard=_heard(verdict) if run.settings.interactive else None,
            uncertain=_doubt(failure, verdict),
            **watch.facts,
        )

    async def conclude() -> ToolMessage:
        message = await asyncio.to_thread(observe)
        if keep:
            await keep(message)
        return message

    return await to_the_end(conclude())


def _for_model(value: Any, remarks: list[str], verdict: Verdict, run: Run) -> tuple[str, list[str]]:
    """The result's text, redacted and shortened, and the names of its stored images."""
    output = value if isinstance(value, Output) else Output(value)
    context, lines, images = run.context, [output.text, *remarks], []
    if verdict.edited:
        lines.insert(0, f"[The user changed the arguments to {to_json(verdict.call.args)}]")
    if output.images and not context.sees_images:
        lines.append(_UNSEEN)
    for data in output.images if context.sees_images else ():
        try:
            images.append(context.outputs.keep(*for_model(data)))
        except (ToolError, OSError) as error:
            lines.append(f"[An image cannot be shown. {error}]")
    text = context.secrets.redact(encodable("\n".join(lines)))
    return context.outputs.shorten(
        verdict.call.call_id, text, run.settings.max_output_chars
    ), images


def _heard(verdict: Verdict) -> str | None:
    """What the person was asked, if the result holds their words."""
    if not verdict.reply:
        return None
    asked = verdict.args.get("inquire") or call_line(verdict.call.name, verdict.call.args)
    return one_line(asked, 200)


def _doubt(failure: BaseException | None, verdict: Verdict) -> str | None:
    """What must not be repeated unasked: this very `call`, or any use of its `tool`."""
    if isinstance(failure, UncertainError):
        return "call" if failure.exact else "tool"
    return "call" if verdict.skipped else None


async def _invoke(verdict: Verdict, run: Run, step: int) -> Any:
    if verdict.tool is None:
        raise ToolError(verdict.refusal)
    seconds = verdict.tool.timeout or run.settings.tool_timeout
    context = replace(run.context, reply=verdict.reply, notify=partial(run.notify, step))
    limit = asyncio.timeout(None if seconds == NO_TIMEOUT else seconds)
    try:
        async with limit:
            value = await verdict.tool.run(context, verdict.args)
            if value and isinstance(value, str | Output):
                return value
            return await in_daemon_thread(partial(_as_text, value))  # a generator runs only now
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
        if isinstance(value, Iterator):
            raise
        return repr(value)
    return plain if isinstance(plain, str) else to_json(plain)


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
