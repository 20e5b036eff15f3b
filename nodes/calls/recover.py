"""Did this already happen? No other module answers that.

A checkpoint is written after a node, so it cannot tell whether a call had begun. Each call with
side effects therefore has a record in the ledger, written before it starts and again when it ends.

Some runners, such as `langgraph dev`, checkpoint late, so a crash can take their state back by
several steps. There a record also keeps the reply that asked for the call. A fork leaves calls
behind too, but after a fork the checkpoint that a call started from is still there.
"""

from collections.abc import Sequence
from itertools import islice, takewhile

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from ...core.facts import Doubt
from ...core.history import facts, finished_calls, kind, last_reply, marks, open_calls, tool_message
from ...core.results import Call, Question
from ...core.scope import stored_under
from ...core.state import State
from ...core.text import call_line
from ...safety.policy import Risk
from ...storage.ledger import Record
from ...tools.base import Output, Tool
from ...tools.mcp.waiting import end_waiting_calls, has_lost_its_call
from ..run_context import RunContext
from .hooks import after_call

CALLS_KEPT_WHEN_LATE = 50
_UNKNOWN = (
    "The run was interrupted here, so the outcome of this call is unknown. "
    "Check before you repeat it."
)
_NOT_STARTED = "The run was interrupted before this call started. It did not run."


async def earlier_tries(calls: Sequence[Call], run: RunContext) -> dict[str, Record]:
    """The records of those calls that have run before. A fork runs its finished calls afresh."""
    tried = [call.call_id for call in calls if call.call_id not in run.untried]
    records = await run.ledger.read(tried) if tried else {}
    for call_id, record in list(records.items()):
        moved = "result" in record and record["checkpoint"] != run.checkpoint
        if moved and await _is_saved(record, run):
            del records[call_id]
    return records


def new_record(
    call: Call, earlier: Record | None, state: State, run: RunContext
) -> tuple[Record, list[str]]:
    """The record of a try that is about to start, and the ids of the records that it outdates."""
    history, late = state.get("messages", []), run.saver and run.durability != "sync"
    record: Record = {"call_id": call.call_id, "checkpoint": run.checkpoint, "tries": 1}
    if earlier:
        record["tries"] += earlier["tries"]
        record["first_checkpoint"] = earlier.get("first_checkpoint", earlier["checkpoint"])
        record["answers"] = earlier.get("answers", [])
        if "so_far" in earlier:
            record["so_far"] = earlier["so_far"]
    if (tool := run.tools.get(call.name)) and tool.resumes:
        record["resumes"] = True
    if run.graph:
        record["graph"], record["nested"] = run.graph, bool(run.scope.path)
    if late and (reply := last_reply(history)):
        record["reply"], record["task"] = reply.model_dump(mode="json"), state.get("task", "")
    # A record has done its job once its result is in a checkpoint that was surely saved.
    recorded = (m for m in reversed(history) if m.type == "tool" and facts(m).get("recorded"))
    kept = CALLS_KEPT_WHEN_LATE - 1 if late else 0
    return record, [message.tool_call_id for message in islice(recorded, kept, kept + 1)]


def open_call_of(earlier: Record | None) -> str:
    """The name of the MCP call that was left open at a question, unless it is a child's."""
    is_own = earlier and not earlier.get("resumes")
    return earlier.get("question", {}).get("open_call", "") if earlier and is_own else ""


def question_before_going_on(call: Call, earlier: Record, run: RunContext) -> Question | None:
    """The question that the call's tool asked, or else whether to run it again.

    The latter names the try, so that a `retry` given for one does not cover the next.
    """
    tries, asked = earlier["tries"], "question" in earlier and Question(**earlier["question"])
    if earlier.get("resumes"):
        return asked or None
    if asked and not has_lost_its_call(asked, run.resources, run.thread):
        return asked
    what = f"Try {tries} of this call was cut off" if tries > 1 else "This call was cut off"
    if asked:
        what = "This call was cut off before its server had your answer"
    text = f"{what}, and may or may not have taken effect. Retry it or skip it?\n"
    text += call_line(call.name, call.args, 2000)
    options, mark = ["retry", "skip"], f"{call.call_id} try {tries}"
    return Question(kind="uncertain", text=text, options=options, call=call, fingerprint=mark)


def repeats_a_doubt(call: Call, tool: Tool, risk: Risk, state: State) -> bool:
    """Whether the call may do again what an earlier one did that never reported its outcome."""
    history = state.get("messages", []) if risk != "read" else []
    noted = {name for m in history if m.type != "ai" for name in facts(m) or marks(m)}
    if "doubts" in noted and _repeats_a_relatives_doubt(call, tool, risk, history):
        return True
    if "uncertain" not in noted:
        return False
    results = [m for m in history if m.type == "tool" and m.name == call.name]
    doubts = {m.tool_call_id: doubt for m in results if (doubt := facts(m).get("uncertain"))}
    # A doubt about the tool, as after a message that may have gone out, covers a reworded call
    # too. It lasts beyond the task, until the tool works again.
    for result in reversed(results) if risk == tool.risk else ():
        if doubts.get(result.tool_call_id) == "tool":
            return True
        if result.status == "success":
            break
    # A doubt about one call lasts until that very call works, or the model has given an answer.
    ignored = dict.fromkeys(tool.incidental)
    since = takewhile(lambda m: m.type != "ai" or m.tool_calls or kind(m), reversed(history))
    for each in reversed(list(finished_calls([*since][::-1]))):
        is_same = (each.name, each.args | ignored) == (call.name, call.args | ignored)
        if is_same and (each.call_id in doubts or not each.error):
            return each.call_id in doubts
    return False


def _repeats_a_relatives_doubt(
    call: Call, tool: Tool, risk: Risk, history: list[AnyMessage]
) -> bool:
    ignored = dict.fromkeys(tool.incidental)
    return any(
        risk == tool.risk
        if doubt["args"] is None
        else doubt["args"] | ignored == call.args | ignored
        for doubt in open_doubts(history)
        if doubt["name"] == call.name
    )


def open_doubts(history: Sequence[AnyMessage], *, until_answered: bool = True) -> list[Doubt]:
    """What a parent hands to its children, and they hand back, so that neither repeats it."""
    calls = {each.call_id: each for each in finished_calls(history)}
    doubts: list[Doubt] = []
    for message in history:
        seen, call = facts(message), calls.get(getattr(message, "tool_call_id", ""))
        if call and (doubt := seen.get("uncertain")):
            doubts.append({"name": call.name, "args": call.args if doubt == "call" else None})
        elif call and not call.error:
            settled = [{"name": call.name, "args": args} for args in (None, call.args)]
            doubts = [each for each in doubts if each not in settled]
        elif until_answered and message.type == "ai" and not (message.tool_calls or kind(message)):
            doubts = [each for each in doubts if each["args"] is None]
        doubts += seen.get("doubts") or marks(message).get("doubts", [])
    return doubts


async def keep_so_far(output: Output, run: RunContext) -> None:
    """Add to the record of the call that is running what it has to show by now."""
    kept = {"text": run.secrets.redact(output.text), "facts": output.facts}
    kept |= {"usage": output.usage, "update": output.update}
    records = await run.ledger.read(run.scope.path[-1:])
    await run.ledger.write({**record, "so_far": kept} for record in records.values())


def so_far(record: Record, cause: str) -> Output:
    """The failure of a call that did not get to its end, with whatever it had to show by then."""
    kept = record.get("so_far", {})
    return Output(**{**kept, "text": f"{cause}\n{kept.get('text', '')}".strip()}, failed=True)


async def missing_results(
    history: list[AnyMessage], run: RunContext, *, carrying_on: bool
) -> list[AnyMessage]:
    """Results for the calls that an interrupted run left without one.

    If the task goes on, a call that had started stays open, so that `act` asks the person.
    """
    if not (carrying_on or run.scope.path):
        end_waiting_calls(run.resources, run.thread)
    calls, results, is_first = open_calls(history), [], True
    records = await run.ledger.read(call.call_id for call in calls)
    for call in calls:
        record = records.get(call.call_id)
        if record and "result" in record:
            results.append(ToolMessage(**record["result"]))
        elif record and carrying_on:
            break
        elif record and "so_far" in record:
            output = await after_call(so_far(record, "The run was interrupted here."), call, run)
            seen = {**(output.facts or {}), "usage": output.usage, "update": output.update}
            results.append(tool_message(call, output.text, error=True, **seen))
            is_first = False
        else:
            text = _UNKNOWN if record or is_first else _NOT_STARTED
            is_first = False
            results.append(
                tool_message(call, text, error=True, uncertain="call" if record else None)
            )
    return results


async def lost_reply(state: State, run: RunContext) -> AIMessage | None:
    """The earliest reply whose calls were started, and that the state no longer has."""
    records = [each for each in await _own_records(run) if "reply" in each] if run.saver else []
    replies = (m for m in state.get("messages", []) if records and isinstance(m, AIMessage))
    known, lost = {call["id"] for reply in replies for call in reply.tool_calls}, []
    for record in reversed(records):
        # Another task that ended is no loss: a thread's id may be used again.
        is_over = record.get("task_ended") and record.get("task") != state.get("task")
        if record["call_id"] in known or is_over or await _is_saved(record, run):
            break
        lost.append(record)
    if not lost:
        return None
    # Only the calls that started. Whether to make the others is for the model to say again.
    reply, started = lost[-1]["reply"], {record["call_id"] for record in lost}
    calls = [call for call in reply["tool_calls"] if call["id"] in started]
    return AIMessage(**{**reply, "tool_calls": calls})


async def end_task(run: RunContext) -> None:
    """Note that no call of the task is under way any more."""
    if not run.scope.path:
        end_waiting_calls(run.resources, run.thread)
    records = await _own_records(run)
    # Under `async` the task's checkpoints may still be lost. Under `exit` none are saved along
    # the way, so a later fork would pass for a crash if the records stayed.
    keeps = run.saver and run.durability == "async"
    kept = [each for each in records if keeps and "reply" in each][-CALLS_KEPT_WHEN_LATE:]
    ended = [{**each, "task_ended": True} for each in kept if not each.get("task_ended")]
    if ended or len(kept) < len(records):
        await run.ledger.write(ended, [each["call_id"] for each in records if each not in kept])


async def _own_records(run: RunContext) -> list[Record]:
    """A graph that runs inside a tool shares the thread, and keeps to its own records."""
    own = run.graph if run.scope.path else ""
    records = await run.ledger.read_all()
    return [each for each in records if own == (each.get("graph") if each.get("nested") else "")]


async def _is_saved(record: Record, run: RunContext) -> bool:
    """Whether the checkpoint that the call started from was saved."""
    where = {"thread_id": stored_under(run.thread), "checkpoint_ns": record.get("graph", "")}
    where["checkpoint_id"] = record["checkpoint"]
    return not run.saver or await run.saver.aget_tuple({"configurable": where}) is not None
