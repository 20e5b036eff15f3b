"""One run of one thread: hold it, stream its events, and note how it ended."""

import asyncio
import logging
import secrets
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..core.errors import StoreError, UnknownThreadError, UsageError
from ..core.events import AnyEvent, Done, Notice, ToolCall, ToolFailure, ToolResult, parse_event
from ..core.history import result_of
from ..core.results import Result, ThreadInfo
from ..core.state import Outcome, State
from ..core.text import one_line, suggest
from ..graph.build import Held, Services
from ..safety.secrets import Secrets
from ..safety.undo.snapshots import Undone
from ..storage.database import open_database
from ..storage.index import ThreadIndex, ThreadRecord
from ..storage.ledger import Ledger
from ..storage.remembering import Remembering
from ..storage.vault import Vault
from . import upkeep
from .inputs import NewMessage, Resume, Stored
from .planning import Launch, plan

logger = logging.getLogger("amanu")
MAX_THREAD_ID = 200
_UNRECORDED = "The run failed before this call's result was stored. It may have taken effect."


@dataclass(frozen=True)
class Transcript:
    info: ThreadInfo
    result: Result
    messages: list[Any]


class Runner:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._database = open_database(services.settings)
        self._index = ThreadIndex(self._database.store)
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
        async with self._database.hold(thread):
            stored, old = await self._stored(thread), await self._index.get(thread)
            if request == Resume() and old and old.unsaved and not stored.has(old.unsaved["id"]):
                request = NewMessage(**old.unsaved)
            if old and isinstance(request, Resume) and request.has_nothing_to_do(stored):
                result = await self._settle(old)
            else:
                launch, result = plan(request, stored, old, self._services), None
                await self._index.put(launch.record)
                async with aclosing(self._run(launch, stored.state)) as events:
                    async for event in events:
                        if isinstance(event, Done):
                            result = event.result
                        else:
                            yield event
                result = await self._settle(launch.record, result)
        # Only now: whoever sees `done` may resume at once, or kill the process.
        yield Done.of(result)

    async def _run(self, launch: Launch, state: State) -> AsyncGenerator[AnyEvent, None]:
        """The run's events. Its last `Done` is the one that counts."""
        thread, last = launch.record.thread, None
        for text in launch.notices:
            yield Notice(thread=thread, step=0, text=text)
        # The state is followed here because after a failure the database may not tell it.
        options: Any = {"stream_mode": ["custom", "values"], "durability": "sync"}
        ledger = Ledger(Remembering(self._database.store), thread)
        typed = Vault(launch.settings.home, thread).variables()
        held = Held(self._services, launch.settings, ledger, typed)
        stream: Any = self.graph.astream(
            launch.graph_input, _config(thread), context=held, **options
        )
        running: dict[str, ToolCall] = {}
        try:
            async with aclosing(stream):
                async for mode, item in stream:
                    if mode == "values":
                        state = item if "messages" in item else state
                    # A user's tool may write to the same stream.
                    elif isinstance(item, dict) and item.get("thread") == thread:
                        yield (last := _follow(parse_event(item), running))
            if not isinstance(last, Done):
                yield Done.of((await self._stored(thread)).result())
        except Exception as error:
            # A full disk, or no database. The last checkpoint stands, so the thread can resume.
            logger.debug("The run failed", exc_info=True)
            cause = Secrets.of(launch.settings).redact(_describe(error, thread))
            for call in running.values():
                fields = call.model_dump(exclude={"type"})
                yield ToolFailure(**fields, error=_UNRECORDED, duration_ms=0)
            outcome: Outcome = {"status": "error", "reason": cause, "answer": cause}
            yield Done.of(result_of(thread, {**state, "outcome": outcome}))

    async def _settle(self, record: ThreadRecord, result: Result | None = None) -> Result:
        """Note how the run ended. With no `result`, the last checkpoint already has it."""
        result = result or (await self._stored(record.thread)).result()
        news = {"status": result.status, "question": result.question, "updated": datetime.now(UTC)}
        if result.status != "error":
            news["unsaved"] = None
        with suppress(StoreError, OSError):  # it is only the listing that would be out of date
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

    async def _infos(self, records: list[ThreadRecord]) -> list[ThreadInfo]:
        held = await self._database.held(r.thread for r in records if r.status == "idle")
        infos = [ThreadInfo(**r.model_dump(include=set(ThreadInfo.model_fields))) for r in records]
        running = {"status": "running"}
        return [info.model_copy(update=running) if info.thread in held else info for info in infos]

    async def threads(self) -> list[ThreadInfo]:
        return await self._infos(await self._index.all())

    async def undo(self, thread: str, step: int | None, earlier: bool, redo: bool) -> Undone:
        record = await self._record(thread)
        async with self._database.hold(thread):
            settings = self._services.settings.model_copy(
                update={"workspace": Path(record.workspace)}
            )
            ledger = Ledger(self._database.store, thread)
            return await upkeep.undo(
                await self._stored(thread), settings, ledger, step, earlier, redo
            )

    async def delete(self, thread: str) -> None:
        await self._record(thread)
        async with self._database.hold(thread):
            await asyncio.to_thread(self._services.resources.close, thread)
            await upkeep.delete(thread, self._services.settings.home, self._database)

    async def transcript(self, thread: str) -> Transcript:
        record, stored = await self._record(thread), await self._stored(thread)
        (info,) = await self._infos([record])
        return Transcript(info, stored.result(), stored.state.get("messages", []))


def _follow(event: AnyEvent, running: dict[str, ToolCall]) -> AnyEvent:
    if isinstance(event, ToolCall):
        running[event.call_id] = event
    elif isinstance(event, ToolResult | ToolFailure):
        running.pop(event.call_id, None)
    return event


def _describe(error: Exception, thread: str) -> str:
    if isinstance(error, StoreError):
        return f"{error} Resume thread {thread} once that is put right."
    return f"The run failed: {type(error).__name__}: {one_line(str(error))}"


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}}


def _checked_id(thread: Any) -> str:
    fits = isinstance(thread, str) and len(thread) <= MAX_THREAD_ID
    if fits and thread.strip() and thread.isprintable():
        return thread
    raise UsageError(f"A thread's id is a string of 1 to {MAX_THREAD_ID} printable characters.")
