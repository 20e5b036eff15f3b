"""One run of one thread: hold it, work out the graph's input, and stream the events."""

import asyncio
import logging
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..core.errors import SettingsError, UnknownThreadError, UsageError
from ..core.events import AnyEvent, Done, Notice, parse_event
from ..core.history import result_of
from ..core.results import Result, ThreadInfo
from ..core.settings import Settings
from ..core.text import encodable, one_line, suggest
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
            stored = await self._stored(thread)
            if isinstance(request, Resume) and request.has_nothing_to_do(stored):
                done = Done.of(await asyncio.to_thread(result_of, thread, stored.state))
                await self._save(await self._record(thread), done.result)
            else:
                async with aclosing(self._run(thread, request, stored)) as events:
                    async for event in events:
                        if not isinstance(event, Done):
                            yield event
                        else:
                            done = event
        # Only now: whoever sees `done` may resume at once, or kill the process.
        yield done  # pyright: ignore[reportPossiblyUnboundVariable]

    async def _run(
        self, thread: str, request: NewMessage | Resume, stored: Stored
    ) -> AsyncGenerator[AnyEvent, None]:
        request.graph_input(stored)  # raises on a mistake, before anything is kept
        task = request.text if isinstance(request, NewMessage) and not stored.question else None
        record, settings = await self._open(thread, task)
        graph_input = without_secrets(request, stored, settings).graph_input(stored)
        if settings.workspace != self._services.sources.keywords.get(
            "workspace", settings.workspace
        ):
            text = f"This task stays in the workspace where it began, {settings.workspace}."
            yield Notice(thread=thread, step=stored.state.get("step", 0), text=text)
        if isinstance(request, Resume):
            request.check_edit(stored, self._services.registry.offered(settings))
        done = None
        try:
            await self._save(record, None)
            stream: Any = self.graph.astream(
                graph_input,
                _config(thread),
                context=settings,
                stream_mode="custom",
                durability="sync",
            )
            async with aclosing(stream):
                async for item in stream:
                    # A user's tool may write to the same stream.
                    if isinstance(item, dict) and item.get("thread") == thread:
                        event = parse_event(item)
                        done = event if isinstance(event, Done) else done
                        yield event
            assert done, "the graph ended without a result"
            await self._save(record, done.result)
        except Exception as error:
            # A full disk, say. The last checkpoint stands, so the thread can be resumed.
            logger.debug("The run failed", exc_info=True)
            cause = f"The run failed: {type(error).__name__}: {one_line(str(error))}"
            yield Done.of(Result(thread=thread, status="error", reason=cause, answer=cause))

    async def _open(self, thread: str, new_task: str | None) -> tuple[ThreadRecord, Settings]:
        """The thread's record and settings: what it remembers, under what is given now."""
        old = await self._index.get(thread)
        sources = self._services.sources.under(old.options if old else {})
        settings = sources.settings()
        # What was asked or approved for one folder must not be carried out in another.
        if old and ("workspace" not in sources.keywords or (not new_task and _exists(old))):
            settings = settings.model_copy(update={"workspace": Path(old.workspace)})
        self._services.registry.check(settings)
        check_model(settings)
        _make_workspace(settings)
        record = ThreadRecord(
            thread=thread,
            status="idle",
            task=one_line(Secrets.of(settings).redact(encodable(new_task)))
            if new_task
            else old.task
            if old
            else "",
            workspace=str(settings.workspace),
            updated=datetime.now(UTC),
            options=sources.to_remember(),
        )
        return record, settings

    async def _save(self, record: ThreadRecord, result: Result | None) -> None:
        news = {"status": result.status, "question": result.question} if result else {}
        await self._index.put(record.model_copy(update={**news, "updated": datetime.now(UTC)}))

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
        fields = record.model_dump(exclude={"options"})
        if record.status == "idle" and self._holds.is_held(record.thread):
            fields["status"] = "running"
        return ThreadInfo(**fields)

    async def threads(self) -> list[ThreadInfo]:
        return [self._info(record) for record in await self._index.all()]

    async def undo(self, thread: str, step: int | None, redo: bool) -> Undone:
        record = await self._record(thread)
        async with self._holds.hold(thread):
            settings = self._services.settings.model_copy(
                update={"workspace": Path(record.workspace)}
            )
            ledger = Ledger(self._database.store, thread)
            return await upkeep.undo(await self._stored(thread), settings, ledger, step, redo)

    async def delete(self, thread: str) -> None:
        await self._record(thread)
        async with self._holds.hold(thread):
            await asyncio.to_thread(self._services.resources.close, thread)
            await upkeep.delete(thread, self._services.settings.home, self._database)

    async def transcript(self, thread: str) -> Transcript:
        record, stored = await self._record(thread), await self._stored(thread)
        result = result_of(thread, stored.state, stored.question)
        return Transcript(self._info(record), result, stored.state.get("messages", []))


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
