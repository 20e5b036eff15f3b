"""Carrying a call out: record it, run it under a time limit, and observe what it did."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from langchain_core.messages import ToolMessage
from langchain_core.runnables.config import ensure_config, get_async_callback_manager_for_config
from pydantic_core import to_jsonable_python

from ...core.concurrency import in_daemon_thread
from ...core.errors import FixableError, ToolError, UncertainError
from ...core.events import ToolCall, ToolFailure, ToolResult
from ...core.facts import Facts
from ...core.history import facts, tool_message
from ...core.images import for_model
from ...core.results import Question
from ...core.state import State
from ...core.text import encodable, to_json
from ...storage.ledger import Record
from ...tools.base import Output
from ...tools.functions import NO_TIMEOUT
from ...tools.mcp.waiting import take
from ..output import direct_ending
from ..run_context import RunContext
from .hooks import after_call, before_call
from .judge import Verdict, stamp
from .recover import new_record, open_call_of, so_far
from .tracing import traced

T = TypeVar("T")
_UNSEEN = "[You cannot see the image. If this model does see, the user can set vision = true.]"


async def run_call(verdict: Verdict, state: State, run: RunContext) -> ToolMessage | Question:
    """The call's result, or the question that its tool stopped to ask."""
    run.untried.discard(verdict.call.call_id)
    verdict = await before_call(verdict, run)
    call, earlier = verdict.call, verdict.earlier
    record, outdated = new_record(call, earlier, state, run)
    if open_call := open_call_of(earlier):
        verdict = _given_up(verdict, open_call, run) if verdict.refusal else verdict
    elif verdict.answer:
        record["answers"] = [*record.get("answers", []), verdict.answer]
    # A record with no result means that the call may have begun, which a refused one never does.
    if verdict.risk != "read":
        await run.ledger.write([] if verdict.refusal else [record], outdated)
    if not (earlier and "question" in earlier):  # that one was announced before it asked
        run.emit(ToolCall, **dict(call))
        run.log(f"call {call.call_id} {call.name}", lambda: to_json(call.args))

    if earlier and "result" in earlier:  # it finished just before a crash
        end = ToolMessage(**earlier["result"])
    else:
        callbacks = get_async_callback_manager_for_config(ensure_config())
        work = partial(_run, verdict, record, run)
        end = await (traced(work, verdict, callbacks) if callbacks.handlers else work())
    if isinstance(end, ToolMessage):
        text, took = str(end.text), facts(end).get("duration_ms", 0)
        kind, field = (ToolFailure, "error") if end.status == "error" else (ToolResult, "output")
        run.emit(kind, **dict(call), **{field: text}, duration_ms=took)
        run.log(f"call {call.call_id} {call.name}, {end.status} in {took} ms", lambda: text)
    return end


def _given_up(verdict: Verdict, open_call: str, run: RunContext) -> Verdict:
    """The refusal has come while the call waits for an answer, so a part of it may have run."""
    if call := take(open_call, run.resources, run.thread):
        call.end()
    if verdict.skipped:
        return verdict
    refusal = ToolError(f"{verdict.refusal}\nThe call had begun, so its outcome is unknown.")
    return replace(verdict, refusal=refusal, skipped=True)


async def run_side_by_side(batch: list[Verdict], state: State, run: RunContext) -> list[Any]:
    """For calls that only read. They need no record, unless the run is cancelled among them."""
    tasks = [asyncio.create_task(run_call(verdict, state, run)) for verdict in batch]
    try:
        return await asyncio.gather(*tasks)
    except asyncio.CancelledError:
        ends = [task.result() for task in tasks if task.done() and not task.cancelled()]
        here = {"checkpoint": run.checkpoint, "tries": 1}
        finished = [
            {**here, "call_id": end.tool_call_id, "result": end.model_dump(mode="json")}
            for end in ends
            if isinstance(end, ToolMessage)
        ]
        await _shielded(run.ledger.write(finished))
        raise


async def _run(verdict: Verdict, record: Record, run: RunContext) -> ToolMessage | Question:
    """The workspace is compared before and after, for undo and for `Result.files`."""
    call_id, task = verdict.call.call_id, asyncio.current_task()
    assert task
    answers = record.get("answers")
    if verdict.answer and open_call_of(verdict.earlier):
        answers = [verdict.answer]  # it is for the open call alone, and never for a later try
    outer, step = run.scope, run.scope.step or run.step
    run = replace(
        run,
        scope=replace(outer, step=step, path=(*outer.path, call_id), doubtful=[]),
        call_key=f"{record.get('first_checkpoint', run.checkpoint)}-{call_id}",
        answers=answers,
        preview=verdict.preview,
        versions={},
        recorded=[],
    )
    has_effects = verdict.risk != "read" and not verdict.refusal
    watched = has_effects and verdict.tool and verdict.tool.changes_files
    started, files, remark = time.perf_counter(), [], ""
    seen: Facts = {}
    try:
        if watched:
            await _shielded(asyncio.to_thread(_take_snapshot, verdict, run, task.cancelling))
            started = time.perf_counter()
        output = await _invoke(verdict, run)
    except (Exception, SystemExit) as error:  # noqa: BLE001 (whatever a tool raises is its result)
        output = _failure(error, verdict, seen)
    finally:
        seen["duration_ms"] = round((time.perf_counter() - started) * 1000, 3)
        if watched:
            ending = asyncio.to_thread(run.journal.end, run.scope, task.cancelling)
            files, remark = await _shielded(ending)
    if record.get("resumes") and not verdict.refusal:  # its tool has added to the record
        record = (await run.ledger.read([call_id])).get(call_id, record)
    if output.failed and "so_far" in record:
        output = so_far(record, output.text)
    files += [*run.recorded, *(output.facts or {}).get("files", [])]
    seen["files"] = list(dict.fromkeys([*(verdict.earlier or {}).get("files", []), *files]))
    if files:
        seen["ended"] = time.time()
    # The tool ran a graph, and to call it again could repeat that graph's call.
    if run.scope.doubtful:
        seen["uncertain"] = "tool"
    if seen.get("uncertain") and outer.path:
        outer.doubtful.append(call_id)
    if remark:
        run.notify(remark)
        output = replace(output, text=f"{output.text}\n[{remark}]")
    return await _shielded(_conclude(output, seen, verdict, record, run))


def _take_snapshot(verdict: Verdict, run: RunContext, cancelled: Callable[[], int]) -> None:
    writes, confined = verdict.preview.writes, verdict.preview.sandboxed
    args = "\n".join(map(str, verdict.call.args.values()))
    obstacle = run.journal.begin(
        run.scope, writes, args=args, confined=confined, cancelled=cancelled, tell=run.notify
    )
    relies_on_undo = (run.settings.mode, verdict.risk) == ("auto", "confined")
    if obstacle and relies_on_undo and not verdict.approved:
        raise ToolError(f"It did not run, because it could not be undone: {obstacle}.")
    if obstacle and not cancelled():
        run.notify(f"What this call changes cannot be undone: {obstacle}.")


async def _invoke(verdict: Verdict, run: RunContext) -> Output:
    if verdict.refusal or not verdict.tool:
        raise verdict.refusal or AssertionError
    seconds = verdict.tool.timeout or run.settings.tool_timeout
    limit = asyncio.timeout(None if seconds == NO_TIMEOUT else seconds)
    try:
        async with limit:
            value = await verdict.tool.run(run, verdict.args)
            if not (value and isinstance(value, str | Output)):
                value = await in_daemon_thread(partial(_as_text, value))  # a generator runs now
            return value if isinstance(value, Output) else Output(value)
    except TimeoutError:
        if not limit.expired():
            raise
        if verdict.risk == "read":
            raise ToolError(f"Timed out after {seconds:g} s.") from None
        raise UncertainError(f"Timed out after {seconds:g} s. It may still take effect.") from None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise ToolError("The tool cancelled itself.") from None


def _as_text(value: Any) -> str:
    if value is None or (isinstance(value, str) and not value):
        return "(no output)"
    try:
        plain = to_jsonable_python(value, fallback=str)
    except ValueError:
        if isinstance(value, Iterator):
            raise
        return repr(value)
    return plain if isinstance(plain, str) else to_json(plain)


def _failure(error: BaseException, verdict: Verdict, seen: Facts) -> Output:
    """It also notes what must not be repeated unasked: this very `call`, or the whole `tool`."""
    # A tool's own request may time out, and each library has its own class for that.
    kinds = (*type(error).__mro__, *type(error.__cause__).__mro__)
    timed_out = not verdict.refusal and any("Timeout" in kind.__name__ for kind in kinds)
    if verdict.skipped or (isinstance(error, UncertainError) and error.exact):
        seen["uncertain"] = "call"
    elif isinstance(error, UncertainError) or (timed_out and verdict.risk != "read"):
        seen["uncertain"] = "tool"
    text = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
    return Output(text, failed=True, fixable=isinstance(error, FixableError))


async def _conclude(
    output: Output, seen: Facts, verdict: Verdict, record: Record, run: RunContext
) -> ToolMessage | Question:
    """The end is recorded before anyone is told of it, so that no crash can take it back."""
    if output.question:
        call, fingerprint = verdict.call, f"{verdict.call.call_id} asks in try {record['tries']}"
        more = {"call": output.question.call or call, "asked_by": call, "fingerprint": fingerprint}
        end = output.question.model_copy(update=more)
        await run.ledger.write(
            [{**record, "question": end.model_dump(), "files": seen.get("files")}]
        )
        return end
    if not verdict.refusal or "so_far" in record:
        output = await after_call(output, verdict.call, run)
    result = await asyncio.to_thread(_observe, output, seen, verdict, run)
    if verdict.risk != "read":
        await run.ledger.write([{**record, "result": result.model_dump(mode="json")}])
    return result


def _observe(output: Output, seen: Facts, verdict: Verdict, run: RunContext) -> ToolMessage:
    """The result as the model gets it, with keys hidden and cut to size, and the facts about it."""
    call, lines = verdict.call, [output.text]
    if verdict.edited:
        lines.insert(0, f"[The user changed the arguments to {to_json(call.args)}]")
        seen["args"] = call.args
    if output.images and not run.sees_images:
        lines.append(_UNSEEN)
    for data in output.images if run.sees_images else ():
        try:
            seen.setdefault("images", []).append(run.outputs.keep(*for_model(data)))
        except (ToolError, OSError) as error:
            lines.append(f"[An image cannot be shown. {error}]")
    text = run.secrets.redact(encodable("\n".join(lines)))
    if verdict.tool and verdict.tool.returns_direct and not output.failed:
        answer = run.secrets.redact(encodable(output.text))
        output = replace(output, update=direct_ending(call, answer, run))
    if len(text) > (limit := run.output_chars) and "skill" not in (output.facts or {}):
        text = run.outputs.shorten(call.call_id, text, limit)
    if verdict.owned and verdict.preview.writes:
        seen["owns"] = stamp(verdict.preview.writes)
    if run.versions and not output.failed:
        seen["versions"] = run.versions
    if verdict.preview.url and not verdict.refusal:
        seen["requested"] = run.secrets.redact(verdict.preview.url)
    seen["heard"] = verdict.heard if run.settings.interactive else None
    seen |= {"fixable": output.fixable, "update": output.update, "usage": output.usage}
    seen |= {"silent": output.silent, "recorded": verdict.risk != "read"}
    seen |= {"refused": verdict.refused, **(output.facts or {}), "files": seen.get("files", [])}
    return tool_message(call, text, error=output.failed, **seen)


async def _shielded(work: Awaitable[T]) -> T:
    """Await `work`. A cancellation takes effect only once it has ended."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
