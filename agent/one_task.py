"""Following one task of a thread by its id, for a server whose callers come back to it later.

Meanwhile the person may have answered it from another process, or set the thread another task.
"""

from functools import partial
from typing import Any

from langchain_core.messages import AIMessage

from ..core.history import open_calls, tool_message
from ..core.results import Result
from ..core.state import State, failed
from ..storage.index import ThreadRecord, read_record, write_record
from ..storage.ledger import Ledger
from .agent import Agent
from .attachments import Files, checked_files
from .inputs import NewMessage, Stored, checked_id
from .runner import drive
from .threads import ThreadStore

CUT_OFF = (
    "The task was cut off before it ended, and some of its calls may have taken effect. "
    "A new task on the same thread can carry on from there."
)
_NOT_RUN = "The task was cancelled while this call waited. It did not run."
_CHECKPOINTS_AT_ONCE = 100


def start_task(agent: Agent, thread: str, id: str, text: str, files: Files) -> None:
    """`Agent.start`, under an id that the caller has chosen."""
    message = NewMessage(text, id, checked_files(files))
    agent._start(checked_id(thread), partial(drive, agent._store, message, None))


def task_result(agent: Agent, thread: str, id: str) -> Result | None:
    """How the task ended, or what it waits for. None while some process runs it."""
    return agent._do(partial(_result, thread, id))


def withdraw_question(agent: Agent, thread: str, question: str) -> None:
    """End a waiting task as cancelled, without the model, if that question is still pending."""
    if agent._do(partial(_withdraw, thread, question)):
        agent.cancel(thread)  # an MCP call may be open, waiting for the answer


async def _result(thread: str, id: str, threads: ThreadStore) -> Result | None:
    record = await threads.record(thread)
    is_running = record.status == "idle" and bool(await threads.database.held([thread]))
    latest = await threads.database.saver.aget_tuple({"configurable": {"thread_id": thread}})
    is_current = bool(latest) and _is_task(latest.checkpoint["channel_values"], id)
    if not is_current and (record.unsaved or {}).get("id") != id:
        return await _earlier_result(thread, id, threads)
    if is_running:
        return None
    # Before its first checkpoint, the state is still that of the task before it.
    stored = await threads.stored(thread) if is_current else Stored(thread, {}, None, True)
    # A run writes the record before it touches the state, so this tells if one has begun since.
    return _ended(stored, record) if record == await read_record(threads.store, thread) else None


def _is_task(state: Any, id: str) -> bool:
    return state.get("task", "").removesuffix("+") == id  # the node `prepare` may add the +


def _ended(stored: Stored, record: ThreadRecord | None = None) -> Result:
    cancelled = bool(record and record.cancelled)
    if stored.question or cancelled or (stored.state.get("outcome") and not stored.unchecked):
        return stored.result(cancelled)
    return Stored(stored.thread, {**stored.state, "outcome": failed(CUT_OFF)}, None, False).result()


async def _earlier_result(thread: str, id: str, threads: ThreadStore) -> Result:
    """The thread has gone on to other tasks, so this reads the last checkpoint of that one."""
    config: Any = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
    older = partial(threads.database.saver.alist, config, limit=_CHECKPOINTS_AT_ONCE)
    before = None
    while page := [each async for each in older(before=before)]:
        for each in page:
            if _is_task(each.checkpoint["channel_values"], id):
                state: Any = (await threads.graph.aget_state(each.config)).values
                return _ended(Stored(thread, state, None, False))
        before = page[-1].config
    return _ended(Stored(thread, {}, None, False))


async def _withdraw(thread: str, question: str, threads: ThreadStore) -> bool:
    async with threads.database.hold(thread):
        record, stored = await threads.record(thread), await threads.stored(thread)
        if not (stored.question and stored.question.id == question):
            return False
        outcome = stored.as_cancelled()
        update: State = {"question": None, "decision": None, "outcome": outcome}
        calls = open_calls(stored.state.get("messages", []))
        # If a call had begun, the next task's `prepare` tells the model what is known of it.
        if not await Ledger(threads.store, thread).read(call.call_id for call in calls):
            closing = [tool_message(call, _NOT_RUN, error=True) for call in calls]
            update["messages"] = [*closing, AIMessage(outcome["answer"])]
        await threads.graph.aupdate_state({"configurable": {"thread_id": thread}}, update, "finish")
        news = {"status": "stopped", "question": None}
        await write_record(threads.store, record.model_copy(update=news))
        return True
