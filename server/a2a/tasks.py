"""The callers' tasks. Each is a task of a thread, and the thread has the last word on its state.

The SDK's executor would keep that state in this process. But the person may answer a question from
another one, so a task that has not ended is compared with its thread whenever a caller looks.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, aclosing, suppress
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakSet, WeakValueDictionary

from a2a.types import (
    Message,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)
from a2a.utils.constants import TERMINAL_TASK_STATES
from a2a.utils.errors import (
    InternalError,
    TaskNotCancelableError,
    TaskNotFoundError,
    UnsupportedOperationError,
)
from google.protobuf.json_format import MessageToDict, ParseDict

from ...agent.agent import Agent
from ...agent.inputs import checked_id
from ...agent.one_task import start_task, task_result, withdraw_question
from ...core.errors import AmanuError, BusyThreadError, UnknownThreadError, UsageError
from ...core.events import Done
from ...core.results import Question, Result
from ...safety.secrets import Secrets
from ...safety.workspace import Workspace
from ...storage.a2a_tasks import (
    TaskRecord,
    delete_tasks,
    new_task_id,
    read_task,
    read_tasks,
    write_task,
)
from ...storage.index import read_record
from ..callers import lets_an_action_run, progress_line
from ..uploads import placed
from . import outgoing
from .incoming import Said, check_answer, for_history, is_repeat, read_message

Update = TaskStatusUpdateEvent | TaskArtifactUpdateEvent
WORKING = TaskState.TASK_STATE_WORKING
_LOOK_SECONDS = 0.5  # between looks at a watched task that this process does not run
logger = logging.getLogger("amanu")


def task_of(record: TaskRecord) -> Task:
    return ParseDict(record.task, Task())


def has_ended(record: TaskRecord) -> bool:
    return TaskState.Value(record.task["status"]["state"]) in TERMINAL_TASK_STATES


class Watcher:
    """A task as it was at one moment, and the updates since."""

    def __init__(self, record: TaskRecord) -> None:
        self.first = task_of(record)
        self.record = record  # as of the latest update that has been queued
        self.updates: asyncio.Queue[Update] = asyncio.Queue()


class Tasks:
    def __init__(self, agent: Agent, caller_approves: bool) -> None:
        self.agent, self.caller_approves = agent, caller_approves
        assert agent.graph.store
        self._store = agent.graph.store
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._followed: dict[str, asyncio.Task[None]] = {}  # by id, those that run in this process
        self._watchers: WeakSet[Watcher] = WeakSet()  # each goes with the request that holds it
        self._closing = False

    def close(self) -> None:
        """Let the requests that wait for a task end."""
        self._closing = True

    async def get(self, id: str) -> TaskRecord:
        return (await self.watch(id)).record

    async def watch(self, id: str) -> Watcher:
        async with self._lock((await self._stored(id)).thread):
            return self._watcher(await self._refreshed(await self._stored(id)))

    async def all(self, thread: str | None) -> list[TaskRecord]:
        records = []
        for record in await self._known(thread):
            with suppress(TaskNotFoundError):
                records.append(record if has_ended(record) else await self.get(record.id))
        return records

    async def whole(self, record: TaskRecord) -> Task:
        """The task with the content of its files."""
        task = task_of(record)
        await asyncio.to_thread(outgoing.fill_files, task, record.copies, self.agent.settings.home)
        return task

    async def updates(self, watcher: Watcher) -> AsyncGenerator[Update, None]:
        """The watcher's updates, until the task has ended."""
        while not self._closing:
            try:
                update = await asyncio.wait_for(watcher.updates.get(), _LOOK_SECONDS)
            except TimeoutError:
                if watcher.record.id not in self._followed:
                    record = await self.get(watcher.record.id)
                    # Another server on the same store has noted the change, and told nobody here.
                    if watcher.updates.empty() and record.task != watcher.record.task:
                        await self._tell(record, [watcher])
                continue
            yield update
            if has_ended(watcher.record) and watcher.updates.empty():
                return
        raise InternalError(
            f"The server is stopping. Get task {watcher.record.id} once it is back."
        )

    def is_for_caller(self, question: Question) -> bool:
        return self.caller_approves or not lets_an_action_run(question)

    async def send(self, message: Message) -> Watcher:
        """Start a task, or say something to the one that is open in the message's context."""
        said = read_message(message)
        named = await self._stored(message.task_id) if message.task_id else None
        thread = named.thread if named else checked_id(message.context_id or secrets.token_hex(8))
        if message.context_id not in ("", thread):
            raise UsageError(f"Task {message.task_id} belongs to another context.")
        async with self._lock(thread):
            known = await self._known(thread)
            for seen in (each for each in known if message.task_id in ("", each.id)):
                if not has_ended(record := await self._refreshed(seen)):
                    return await self._say(record, seen.question, message, said)
            if named:
                raise UnsupportedOperationError(
                    f"Task {named.id} has ended. To go on, send its contextId and no taskId."
                )
            return await self._start(thread, bool(known), message, said)

    async def cancel(self, id: str) -> TaskRecord:
        async with self._lock((await self._stored(id)).thread):
            record = await self._refreshed(await self._stored(id))
            if has_ended(record):
                raise TaskNotCancelableError(f"Task {id} has ended.")
            followed = self._followed.get(id)
        if followed:
            await asyncio.to_thread(self.agent.cancel, record.thread)
            await asyncio.wait([followed])
        async with self._lock(record.thread):
            # A task that was running may have asked just as it was cancelled.
            record = await self._refreshed(await self._stored(id))
            if asked := record.question:
                with suppress(BusyThreadError):
                    await asyncio.to_thread(withdraw_question, self.agent, record.thread, asked.id)
                record = await self._refreshed(record)
        if task_of(record).status.state != TaskState.TASK_STATE_CANCELED:
            why = "has ended" if has_ended(record) else "is being run by another process"
            raise TaskNotCancelableError(f"Task {id} {why}.")
        return record

    async def _start(self, thread: str, is_callers: bool, message: Message, said: Said) -> Watcher:
        stored = await read_record(self._store, thread)
        config: Any = {"configurable": {"thread_id": thread}}
        # A program that uses `agent.graph` itself leaves a thread with no record.
        if not is_callers and (stored or (await self.agent.graph.aget_state(config)).values):
            raise UsageError("That contextId cannot be used. Leave it out to get a new one.")
        # The person has set the thread a task of their own, whose question this would answer.
        if stored and (await asyncio.to_thread(self.agent.transcript, thread)).result.question:
            raise BusyThreadError("The person who runs this agent is using that context.")
        task = Task(id=new_task_id(thread), context_id=thread)
        await asyncio.to_thread(self._begin, thread, task.id, said)
        try:
            return await self._working(task, self._kept(message, None))
        except AmanuError:
            await asyncio.to_thread(self.agent.cancel, thread)  # no caller could ever ask after it
            raise

    async def _say(
        self, record: TaskRecord, seen: Question | None, message: Message, said: Said
    ) -> Watcher:
        task, question, thread = task_of(record), record.question, record.thread
        kept = self._kept(message, question)
        if is_repeat(kept, task.history) or (question and not self.is_for_caller(question)):
            return self._watcher(record)
        if question != seen:
            raise UsageError("The task has moved on, so the message was not used. Get it again.")
        if question:
            check_answer(question, said)
            await asyncio.to_thread(self._answer, thread, question, said)
            return await self._working(task, kept)
        if not said.files and record.id in self._followed:
            with suppress(UsageError):  # it has just ended, or has just asked something
                await asyncio.to_thread(self.agent.steer, thread, said.text)
                return await self._working(task, kept)
        raise BusyThreadError("The task is working, and cannot take this message now.")

    def _begin(self, thread: str, id: str, said: Said) -> None:
        with self._placed(said, thread) as files:
            start_task(self.agent, thread, id, said.text, files)

    def _answer(self, thread: str, question: Question, said: Said) -> None:
        if said.files:  # only a new message can bring files, and it answers the question too
            with self._placed(said, thread) as files:
                self.agent.start(said.text, thread=thread, files=files)
        else:
            self.agent.start_resume(thread, said.text, question=question.id)

    def _placed(self, said: Said, thread: str) -> AbstractContextManager[list[Path | BinaryIO]]:
        """A caller is not the person, so its files go nowhere that the model's could not."""
        settings = self.agent.settings_of(thread)
        return placed(said.files, Workspace.of(settings), settings.deny)

    def _kept(self, message: Message, question: Question | None) -> Message:
        is_secret = bool(question and question.secret)
        return for_history(message, Secrets.of(self.agent.settings), is_secret=is_secret)

    async def _working(self, task: Task, message: Message) -> Watcher:
        message.task_id, message.context_id = task.id, task.context_id
        _set_status(task, outgoing.status(task, WORKING))
        task.history.append(message)
        record = await self._save(task)
        if task.id not in self._followed:
            self._followed[task.id] = asyncio.create_task(self._follow(task))
        return self._watcher(record)

    async def _follow(self, task: Task) -> None:
        """Pass on the progress of a run, and note how it ends. Failing that, the next look will."""
        try:
            async with aclosing(self.agent.awatch(task.context_id)) as events:
                async for event in events:
                    if isinstance(event, Done):
                        async with self._lock(task.context_id):
                            await self._note(await self._stored(task.id), event.result)
                            del self._followed[task.id]
                    elif line := progress_line(event):
                        update = _status_update(task, outgoing.status(task, WORKING, line))
                        for watcher in self._watching(task.id):
                            watcher.updates.put_nowait(update)
        except (AmanuError, TaskNotFoundError) as error:
            logger.warning("Lost sight of the task on thread %s: %s", task.context_id, error)
        finally:
            if self._followed.get(task.id) is asyncio.current_task():
                del self._followed[task.id]

    async def _refreshed(self, record: TaskRecord) -> TaskRecord:
        """The task as its thread now has it. Call it with the thread's lock held."""
        if has_ended(record) or record.id in self._followed:
            return record
        stored = await read_record(self._store, record.thread)
        if stored and stored.status == "waiting" and stored.question == record.question:
            result = Result(thread=record.thread, status="waiting", question=record.question)
            return await self._note(record, result)
        try:
            result = await asyncio.to_thread(task_result, self.agent, record.thread, record.id)
        except UnknownThreadError:
            await delete_tasks(self._store, record.thread)
            raise TaskNotFoundError from None
        return await self._note(record, result)

    async def _note(self, record: TaskRecord, result: Result | None) -> TaskRecord:
        """Store what is new about the task. With no result, it is working."""
        task, question = task_of(record), result and result.question
        if question:
            report = outgoing.asking(task, question, for_caller=self.is_for_caller(question))
        elif result:
            report = await asyncio.to_thread(outgoing.ending, task, result, self.agent)
        else:
            report = outgoing.Report(outgoing.status(task, WORKING))
        now, was = report.status, task.status
        if (now.state, now.message.parts) == (was.state, was.message.parts):
            return record
        _set_status(task, now)
        task.artifacts.extend(report.artifacts)
        return await self._save(task, question, report.copies)

    async def _save(
        self, task: Task, question: Question | None = None, copies: dict[str, str] | None = None
    ) -> TaskRecord:
        fields = {"task": MessageToDict(task), "question": question, "copies": copies or {}}
        record = TaskRecord(id=task.id, thread=task.context_id, **fields)
        await write_task(self._store, record)
        if not await read_record(self._store, record.thread):  # it has just been deleted
            await delete_tasks(self._store, record.thread)
            raise TaskNotFoundError
        if watchers := self._watching(record.id):
            await self._tell(record, watchers)
        return record

    async def _tell(self, record: TaskRecord, watchers: list[Watcher]) -> None:
        task = await self.whole(record)
        ids: Any = {"task_id": task.id, "context_id": task.context_id}
        updates = [
            TaskArtifactUpdateEvent(artifact=each, last_chunk=True, **ids)
            for each in task.artifacts
        ]
        for watcher in watchers:
            watcher.record = record
            for update in (*updates, _status_update(task, task.status)):
                watcher.updates.put_nowait(update)

    async def _stored(self, id: str) -> TaskRecord:
        if (record := await read_task(self._store, id)) and await self._is_here(record.thread):
            return record
        raise TaskNotFoundError

    async def _known(self, thread: str | None) -> list[TaskRecord]:
        records = await read_tasks(self._store, thread)
        here = {name for name in {each.thread for each in records} if await self._is_here(name)}
        return [each for each in records if each.thread in here]

    async def _is_here(self, thread: str) -> bool:
        """A server for another folder shares the store, and may have other callers and rules."""
        stored = await read_record(self._store, thread)
        return bool(stored and stored.workspace == str(self.agent.settings.workspace))

    def _lock(self, thread: str) -> asyncio.Lock:
        return self._locks.setdefault(thread, asyncio.Lock())

    def _watcher(self, record: TaskRecord) -> Watcher:
        self._watchers.add(watcher := Watcher(record))
        return watcher

    def _watching(self, id: str) -> list[Watcher]:
        return [each for each in self._watchers if each.record.id == id]


def _set_status(task: Task, status: TaskStatus) -> None:
    if task.status.HasField("message"):
        task.history.append(task.status.message)
    task.status.CopyFrom(status)


def _status_update(task: Task, status: TaskStatus) -> TaskStatusUpdateEvent:
    return TaskStatusUpdateEvent(task_id=task.id, context_id=task.context_id, status=status)
