"""An agent's stored threads: the database, the graph on top of it, and looking threads up."""

import asyncio
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import UnknownThreadError
from ..core.history import thread_usage, title_of
from ..core.results import Result, ThreadInfo
from ..core.settings import Settings
from ..core.text import suggest
from ..core.usage import usage_of
from ..graph.build import Services
from ..models.pool import check_model
from ..models.prices import check_budget
from ..nodes.questions.modes import with_saved_mode
from ..safety.undo.undoing import Undone, journal_for
from ..safety.workspace import Workspace
from ..storage.database import open_database
from ..storage.index import THREADS, ThreadRecord, all_records, read_record, write_record
from ..storage.ledger import Ledger
from . import upkeep
from .attachments import own_words
from .inputs import Stored, checked_id
from .planning import OWN_FOLDER
from .typed import Typed, schema_in


@dataclass(frozen=True)
class Transcript:
    info: ThreadInfo
    result: Result
    messages: list[Any]


def _info(record: ThreadRecord, *, is_running: bool) -> ThreadInfo:
    fields = record.model_dump(include=set(ThreadInfo.model_fields))
    # The record keeps the names of attachments, so that a search finds a thread by them.
    fields |= {"title": own_words(record.title or record.task), "task": own_words(record.task)}
    if is_running:
        fields["status"] = "running"
    return ThreadInfo(**fields)


class ThreadStore:
    def __init__(self, services: Services, typed: dict[str, Typed]) -> None:
        self.services, self.typed = services, typed
        self.database = open_database(services.settings)
        self.store = self.database.store
        self.graph = services.compile(self.database.saver, self.store)

    async def stored(self, thread: str) -> Stored:
        snapshot = await self.graph.aget_state({"configurable": {"thread_id": thread}})
        return Stored.of(thread, snapshot)

    async def record(self, thread: str) -> ThreadRecord:
        if record := await read_record(self.store, checked_id(thread)):
            return record
        hint = suggest(thread, (record.thread for record in await all_records(self.store)), 0.75)
        raise UnknownThreadError(
            f"There is no thread {thread!r}.{hint} `amanu threads` lists them."
        )

    async def listed(
        self, records: list[ThreadRecord] | None = None, *, complete: bool = True
    ) -> list[ThreadInfo]:
        """Those records, or all of them, as a caller sees them.

        Without `complete` no state is loaded, so the usage of a thread under way may lag.
        """
        records = records or await all_records(self.store)
        if complete:
            records = [await self._completed(record) for record in records]
        held = await self.database.held(r.thread for r in records if r.status == "idle")
        return [_info(record, is_running=record.thread in held) for record in records]

    async def _completed(self, record: ThreadRecord) -> ThreadRecord:
        if record.is_complete:
            return record
        state = (await self.stored(record.thread)).state
        title = record.title or title_of(state.get("messages", [])) or record.task
        return record.model_copy(update={"title": title, "usage": usage_of(thread_usage(state))})

    async def latest(self) -> str | None:
        here = str(self.services.settings.workspace)
        return next((r.thread for r in await all_records(self.store) if r.workspace == here), None)

    def settings(self, record: ThreadRecord | None, thread: str) -> Settings:
        """The settings that the thread's next run would have, in the workspace of its last."""
        switched = self.services.switched.get(thread)
        settings = self.services.sources.under(
            record.options if record else {}, switched
        ).settings()
        return settings.model_copy(update=record.places if record else {})

    async def settings_of(self, thread: str) -> Settings:
        record = await read_record(self.store, checked_id(thread))
        return with_saved_mode(self.settings(record, thread))

    async def switch(self, thread: str, changes: dict[str, Any]) -> Settings:
        """Change the thread's own settings, unless no task could start with the new ones."""
        async with self.database.hold(checked_id(thread)):
            record = await read_record(self.store, thread)
            switched = self.services.switched.get(thread, {}) | changes
            sources = self.services.sources.under(record.options if record else {}, switched)
            if changes.keys() & {"model", "profile"}:
                check_model(sources.settings())
                check_budget(sources.settings())
            if record:
                options = record.options | {
                    "switched": record.options.get("switched", {}) | changes
                }
                await write_record(self.store, record.model_copy(update={"options": options}))
            self.services.switched[thread] = switched
            return await self.settings_of(thread)

    def typed_for(self, stored: Stored, given: Typed | None) -> Typed | None:
        """The `output` of a task that has begun: as given now, or as this agent was given it."""
        if given:
            return given.for_task(stored.state)
        known = self.typed.get(stored.thread)
        # Another process may have set the thread another task since.
        return known if known and known.schema == schema_in(stored.state) else None

    def note_typed(self, thread: str, typed: Typed | None) -> None:
        if typed and typed.kind:
            self.typed[thread] = typed
        else:
            self.typed.pop(thread, None)

    async def transcript(self, thread: str, given: Typed | None = None) -> Transcript:
        record, stored = await self.record(thread), await self.stored(thread)
        (info,) = await self.listed([record])
        result, typed = stored.result(record.cancelled), self.typed_for(stored, given)
        result = typed.read(result) if typed else result
        return Transcript(info, result, stored.state.get("messages", []))

    async def undo(self, thread: str, step: int | None, earlier: bool, redo: bool) -> Undone:
        record = await self.record(thread)
        async with self.database.hold(thread):
            settings, resources = self.services.settings, self.services.resources
            was = replace(Workspace.of(settings), root=Path(record.workspace))
            given = self.services.sources.keywords.get("workspace")
            if record.options.get(OWN_FOLDER) == {"instead_of": str(given)}:
                given = None  # the agent's folder is not where this thread's has moved to
            journal = await asyncio.to_thread(journal_for, thread, was, given)
            journal.release = partial(resources.close, thread)
            parts = await self.stored(thread), journal, Ledger(self.store, thread)
            return await asyncio.to_thread(upkeep.undo, *parts, step, earlier, redo)

    async def delete(self, thread: str) -> None:
        await self.record(thread)
        async with self.database.hold(thread):
            await self.erase(thread)

    async def erase(self, thread: str) -> None:
        """`delete`, for a caller that has the thread's hold."""
        await asyncio.to_thread(self.services.resources.close, thread)
        # First: without its record of started calls, a thread could be resumed into a repeat.
        await self.database.saver.adelete_thread(thread)
        await upkeep.delete_records(thread, self.services.settings.home, self.store)
        # Last, so that a delete that was cut off can be run again.
        await self.store.adelete(THREADS, thread)
        self.services.switched.pop(thread, None)
        self.typed.pop(thread, None)
