"""Summarising a thread between its tasks, because the person has asked for room."""

import asyncio
from collections.abc import Callable

from ..core.errors import ModelError, UsageError
from ..core.events import EVENTS, Done
from ..core.history import earlier_usage
from ..core.scope import Scope
from ..core.state import State
from ..core.usage import added
from ..models.pool import check_model
from ..nodes.request import Exchange
from ..storage.index import write_record
from ..storage.vault import Vault
from .runs import Run
from .threads import ThreadStore


async def compact(opened: Callable[[], ThreadStore], run: Run) -> None:
    """Summarise the thread's history, as a run with no step. `done` repeats the last result."""
    await asyncio.wrap_future(run.turn)
    threads, thread = await asyncio.to_thread(opened), run.thread
    await threads.record(thread)
    async with threads.database.hold(thread):
        record, stored = await threads.record(thread), await threads.stored(thread)
        # Writing to the state would take the place of the node that is due.
        if stored.unfinished or not stored.state.get("outcome"):
            raise UsageError(
                "This thread is in the middle of a task. Compact it once that has ended."
            )
        settings = threads.settings(record, thread)
        check_model(settings)
        typed = Vault(settings.home, thread).variables()
        parts = settings, threads.store, stored.state, typed
        context = await threads.services.context(thread, Scope(thread), *parts)
        context.write = lambda event: run.publish(EVENTS.validate_python(event))
        context.inbox = []  # what waits there is for the next task
        run.accepted.set_result(None)

        # What this costs is the thread's, and not the ended task's.
        exchange = Exchange(context, {**stored.state, "usage": {}})
        try:
            if not await exchange.compact():
                context.notify("The history is too short to gain from a summary.")
        except ModelError as error:
            context.notify(f"Nothing was compacted: {error}")
        update: State = exchange.update()
        update["earlier_usage"] = added(earlier_usage(stored.state), update.pop("usage", {}))
        await threads.graph.aupdate_state({"configurable": {"thread_id": thread}}, update, "finish")
        result = (await threads.stored(thread)).result()
        await write_record(threads.store, record.model_copy(update={"usage": result.thread_usage}))
    if typed := threads.typed_for(stored, None):
        result = await asyncio.to_thread(typed.read, result)
    run.publish(Done(**dict(result), step=result.steps))
