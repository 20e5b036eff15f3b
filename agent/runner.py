"""One run of one thread: hold it, work out the graph's input, and stream the events."""

import asyncio
import logging
import secrets
import sqlite3
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..core.errors import SettingsError, UnknownThreadError, UsageError
from ..core.events import AnyEvent, Done, Notice, parse_event
from ..core.history import result_of
from ..core.results import Result, ThreadInfo
from ..core.settings import Settings
from ..core.state import Outcome
from ..core.text import one_line, suggest
from ..graph.build import Services
from ..models.pool import check_model
from ..safety.secrets import Secrets
from ..safety.snapshots import Undone
from ..storage.holds import Holds
from ..storage.index import ThreadIndex, ThreadRecord
from ..storage.ledger import Ledger
from ..storage.sqlite import Database
from . import upkeep
from .inputs import NewMessage, Resume, Stored, without_secrets

logger = logging.getLogger("amanu")
MAX_THREAD_ID = 200


@dataclass(frozen=True)
class Transcript:
    info: ThreadInfo
    result: Result
    messages: list[Any]


class Runner:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._database = Database(services.settings.home)
        self._index = ThreadIndex(self._database.store)
        self._holds = Holds(services.settings.home)
        self.graph = services.compile(self._database.saver, self._database.store)

    def close(self) -> None:
        self._database.close()

    async def events(
        self, thread: str | None, request: NewMessage | Resume
    ) -> AsyncGenerator[AnyEvent, None]:
        if thread is None and isinstance(request, NewMessage):
            thread = secrets.token_hex(5)
        thread = _checked_id(thread)
        if isinstance(request, Resume):
            await self._record(thread)
        async with self._holds.hold(thread):
            stored, old = await self._stored(thread), await self._index.get(thread)
            if request == Resume() and old and old.unsaved and not stored.has(old.unsaved["id"]):
                request = NewMessage(**old.unsaved)
            if old and isinstance(request, Resume) and request.has_nothing_to_do(stored):
                result = await self._settle(old)
            else:
                record, settings, graph_input = self._plan(request, stored, old)
                result = None
                async with aclosing(self._run(record, settings, graph_input)) as events:
                    async for event in events:
                        if isinstance(event, Done):
                            result = event.result
                        else:
                            yield event
                result = await self._settle(record, result)
        # Only now: whoever sees `done` may resume at once, or kill the process.
        yield Done.of(result)

    def _plan(
        self, request: NewMessage | Resume, stored: Stored, old: ThreadRecord | None
    ) -> tuple[ThreadRecord, Settings, Any]:
        """The thread's new record, its settings and the graph's input. Raises on a mistake."""
        request.graph_input(stored)  # for its checks, before a secret is kept
        is_task = isinstance(request, NewMessage) and not stored.question
        sources = self._services.sources.under(old.options if old else {})
        settings = sources.settings()
        # What was asked or approved for one folder must not be carried out in another.
        if old and ("workspace" not in sources.keywords or (not is_task and _exists(old))):
            places = {"workspace": Path(old.workspace), "started_in": Path(old.started_in)}
            settings = settings.model_copy(update=places)
        self._services.registry.check(settings)
        check_model(settings)
        _make_workspace(settings)
        if isinstance(request, Resume):
            request.check_edit(stored, self._services.registry.offered(settings))
        request = without_secrets(request, stored, settings)
        task = request if is_task and isinstance(request, NewMessage) else None
        record = ThreadRecord(
            thread=stored.thread,
            status="idle",
            task=one_line(task.text) if task else old.task if old else "",
            unsaved=asdict(task) if task else None,
            workspace=str(settings.workspace),
            started_in=str(settings.started_in),
            updated=datetime.now(UTC),
            options=sources.to_remember(),
        )
        return record, settings, request.graph_input(stored)

    async def _run(
        self, record: ThreadRecord, settings: Settings, graph_input: Any
    ) -> AsyncGenerator[AnyEvent, None]:
        thread, asked_for = record.thread, self._services.sources.keywords.get("workspace")
        if asked_for not in (None, settings.workspace):
            text = f"This task stays in the workspace where it began, {settings.workspace}."
            yield Notice(thread=thread, step=0, text=text)
        await self._index.put(record)
        options: Any = {"context": settings, "stream_mode": "custom", "durability": "sync"}
        stream: Any = self.graph.astream(graph_input, _config(thread), **options)
        try:
            async with aclosing(stream):
                async for item in stream:
                    # A user's tool may write to the same stream.
                    if isinstance(item, dict) and item.get("thread") == thread:
                        yield parse_event(item)
        except Exception as error:
            # A full disk, say. The last checkpoint stands, so the thread can be resumed.
            logger.debug("The run failed", exc_info=True)
            cause = f"The run failed: {type(error).__name__}: {one_line(str(error))}"
            cause = Secrets.of(settings).redact(cause)
            state = (await self._stored(thread)).state
            outcome: Outcome = {"status": "error", "reason": cause, "answer": cause}
            yield Done.of(result_of(thread, {**state, "outcome": outcome}))

    async def _settle(self, record: ThreadRecord, result: Result | None = None) -> Result:
        """Note how the run ended. With no `result`, the last checkpoint already has it."""
        result = result or (await self._stored(record.thread)).result()
        news = {"status": result.status, "question": result.question, "updated": datetime.now(UTC)}
        if result.status != "error":
            news["unsaved"] = None
        with suppress(sqlite3.Error, OSError):  # it is only the listing that would be out of date
            await self._index.put(record.model_copy(update=news))
        return result

    async def _stored(self, thread: str) -> Stored:
        return Stored.of(thread, await self.graph.aget_state(_config(thread)))

    async def _record(self, thread: str) -> ThreadRecord:
        if record := await self._index.get(_checked_id(thread)):
            return record
        hint = suggest(thread, (record.thread for record in await self._index.all()), 0.75)
        raise UnknownThreadError(
            f"There is no thread {thread!r}.{hint} `amanu threads` lists them."
        )

    def _info(self, record: ThreadRecord) -> ThreadInfo:
        fields = record.model_dump(include=set(ThreadInfo.model_fields))
        if record.status == "idle" and self._holds.is_held(record.thread):
            fields["status"] = "running"
        return ThreadInfo(**fields)

    async def threads(self) -> list[ThreadInfo]:
        return [self._info(record) for record in await self._index.all()]

    async def undo(self, thread: str, step: int | None, earlier: bool, redo: bool) -> Undone:
        record = await self._record(thread)
        async with self._holds.hold(thread):
            settings = self._services.settings.model_copy(
                update={"workspace": Path(record.workspace)}
            )
            ledger = Ledger(self._database.store, thread)
            return await upkeep.undo(
                await self._stored(thread), settings, ledger, step, earlier, redo
            )

    async def delete(self, thread: str) -> None:
        await self._record(thread)
        async with self._holds.hold(thread):
            await asyncio.to_thread(self._services.resources.close, thread)
            await upkeep.delete(thread, self._services.settings.home, self._database)

    async def transcript(self, thread: str) -> Transcript:
        record, stored = await self._record(thread), await self._stored(thread)
        return Transcript(self._info(record), stored.result(), stored.state.get("messages", []))


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}}


def _checked_id(thread: Any) -> str:
    fits = isinstance(thread, str) and len(thread) <= MAX_THREAD_ID
    if fits and thread.strip() and thread.isprintable():
        return thread
    raise UsageError(f"A thread's id is a string of 1 to {MAX_THREAD_ID} printable characters.")


def _exists(record: ThreadRecord) -> bool:
    return Path(record.workspace).is_dir()


def _make_workspace(settings: Settings) -> None:
    if settings.workspace.is_relative_to(settings.home):
        raise SettingsError(f"The workspace cannot be inside AMANU_HOME ({settings.home}).")
    try:
        settings.workspace.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise SettingsError(f"Cannot use {settings.workspace} as the workspace: {cause}.") from None
