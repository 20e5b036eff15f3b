"""The end of a thread, and the latest threads, in a time that does not depend on their size."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AnyMessage, BaseMessage, RemoveMessage

from ..core.history import kind, position
from ..core.results import Result, ThreadInfo
from ..core.state import State
from ..storage.index import THREADS, ThreadRecord, all_records
from .inputs import Stored
from .runs import Run

if TYPE_CHECKING:
    from .threads import ThreadStore

_CHECKPOINTS = 120  # a step takes about three


@dataclass(frozen=True)
class Glance:
    info: ThreadInfo
    messages: list[AnyMessage]  # the latest
    has_earlier: bool
    # Its files, calls and plan come from those messages. With `whole_task`, that is all of them.
    result: Result
    whole_task: bool
    unheard: list[str]  # what the person has said, and the model is yet to be told


async def glance(threads: "ThreadStore", thread: str, run: Run | None) -> Glance:
    record = await threads.record(thread)
    (info,) = await threads.listed([record], complete=False)
    state, has_earlier = await _latest_state(threads, thread)
    messages = state["messages"]
    unheard = _unheard(record, state, run)
    stored = Stored(thread, state, info.question if info.status == "waiting" else None, False)
    result = await asyncio.to_thread(stored.result, record.cancelled)
    whole_task = not has_earlier or bool(position(messages, state.get("task")))
    return Glance(info, messages, has_earlier, result, whole_task, unheard)


def _unheard(record: ThreadRecord, state: State, run: Run | None) -> list[str]:
    task, known = (
        record.unsaved,
        [state.get("task", ""), *(m.id or "" for m in state.get("messages", []))],
    )
    said = [task["text"]] if task and not any(id_.startswith(task["id"]) for id_ in known) else []
    inbox = run.context.inbox if run and run.context else []
    return said + [each.text for each in inbox if kind(each) == "guidance"]


async def _latest_state(threads: "ThreadStore", thread: str) -> tuple[Any, bool]:
    """The last checkpoint, with only the latest messages, and whether there are earlier ones.

    LangGraph stores each message once, as a write on the checkpoint before it, and builds the
    history by replaying all of those. This walks back from the end instead, and stops.
    """
    config: Any = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
    saved = [each async for each in threads.database.saver.alist(config, limit=_CHECKPOINTS)]
    by_id = {each.checkpoint["id"]: each for each in saved}
    at, parts, has_earlier = saved[0] if saved else None, [], False
    while at:
        if whole := at.checkpoint["channel_values"].get("messages"):  # now and then it has them all
            whole = getattr(whole, "value", whole)
            parts.append(whole[-_CHECKPOINTS:])
            has_earlier = len(whole) > _CHECKPOINTS
            break
        parent = (at.parent_config or {}).get("configurable", {}).get("checkpoint_id", "")
        at = by_id.get(parent)
        has_earlier = bool(parent) and not at
        writes = [] if not at else at.pending_writes or []
        parts.append([m for _, channel, new in writes if channel == "messages" for m in new])
    messages: dict[str | None, BaseMessage] = {}
    for message in (each for part in reversed(parts) for each in part):
        if isinstance(message, RemoveMessage):
            messages.pop(message.id, None)
        elif isinstance(message, BaseMessage):
            messages[message.id or str(len(messages))] = message
    values = saved[0].checkpoint["channel_values"] if saved else {}
    return {**values, "messages": list(messages.values())}, has_earlier


async def latest_threads(
    threads: "ThreadStore", limit: int | None, search: str
) -> list[ThreadInfo]:
    """Threads, newest first, whose first task, last task or id has each word of `search`."""
    if words := search.casefold().split():
        records = [
            record
            for record in await all_records(threads.store)
            for text in [f"{record.title} {record.task} {record.thread}".casefold()]
            if all(word in text for word in words)
        ]
    elif limit:
        # A store gives the latest first, but SQLite's only to the second. Hence the margin.
        found = await threads.store.asearch(THREADS, limit=limit + 100)
        records = [ThreadRecord(**item.value) for item in found]
        records.sort(key=lambda record: record.updated, reverse=True)
    else:
        records = await all_records(threads.store)
    return await threads.listed(records[:limit], complete=not limit) if records else []
