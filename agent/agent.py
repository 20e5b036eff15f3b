"""`Agent`: the graph with its storage, behind a small sync and async API."""

import asyncio
import secrets
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import aclosing
from functools import partial
from typing import Any, Self, TypeVar

from langchain_core.callbacks import Callbacks
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..core.errors import BusyThreadError, UsageError
from ..core.events import AnyEvent, Done
from ..core.results import Result, ThreadInfo, Threads
from ..core.settings import Mode, Settings
from ..graph.build import Graph, Services
from ..models.pool import expects_small
from ..safety.undo.undoing import Undone
from ..tools.apart import close_idle_workers
from ..tools.mcp.servers import ServerInfo
from ..tools.registry import ToolInfo
from .asking import read_answer
from .attachments import Files, checked_files
from .compacting import compact
from .doctor import Check, examine
from .inputs import NewMessage, Resume, checked_id
from .reading import aread, read
from .runner import drive
from .runs import Runs, Work
from .threads import ThreadStore, Transcript

T = TypeVar("T")
Edit = dict[str, Any] | None


class Agent:
    """Runs tasks, each on a thread that outlives the process. One agent serves many at once.

    Every setting is a keyword. `model` is a name or any LangChain chat model. `tools` adds typed
    functions or LangChain tools. LangChain `callbacks` see every model and tool call. A caller's
    mistake raises `AmanuError`; the failure of a model or a tool does not raise, and is in the
    result.
    """

    def __init__(
        self,
        model: Any = None,
        *,
        tools: Iterable[Any] | None = None,
        callbacks: Callbacks = None,
        **settings: Any,
    ) -> None:
        settings["model"] = model
        self._services = Services.create(settings, tools, callbacks, defer_mcp=True)
        self._runs = Runs()
        self._opened: ThreadStore | None = None
        self._opening = threading.Lock()

    @property
    def settings(self) -> Settings:
        """The settings that a new thread gets."""
        return self._services.settings

    @property
    def graph(self) -> Graph:
        """The compiled graph, on this agent's store."""
        return self._store().graph

    def build_graph(
        self, *, checkpointer: Checkpointer = None, store: BaseStore | None = None
    ) -> Graph:
        """Like `amanu.build_graph`, but its workers and MCP servers close with this agent."""
        return self._services.compile(checkpointer, store)

    @property
    def tools(self) -> list[ToolInfo]:
        """The tools that the model is offered."""
        return [tool for tool in self.all_tools() if not tool.off]

    def all_tools(self, thread: str | None = None) -> list[ToolInfo]:
        """Every tool, with the reason for each one that is off, on a new thread or on `thread`."""
        settings = self.settings_of(thread) if thread else self.settings
        return self._services.registry.describe(settings, small=expects_small(settings))

    def mcp_servers(self) -> list[ServerInfo]:
        """Each MCP server with its state and tools. Starts those that have not been started."""
        return self._services.registry.servers(self.settings)

    def connect_mcp(self, name: str, config: dict[str, Any]) -> ServerInfo:
        """Add or replace a server, from the next step on. `config` is an entry of an MCP file.

        It waits for the start. A server that fails does not raise: its `state` is `down`.
        """
        self._services.registry.mcp.connect(name, config)
        return next(server for server in self.mcp_servers() if server.name == name)

    def disconnect_mcp(self, name: str | None = None) -> None:
        """Stop one server, or all of them. Its tools are gone from the next step on."""
        self._services.registry.mcp.disconnect(name, self.settings)

    def doctor(self) -> list[Check]:
        """Try the model with one request, start the MCP servers, and say what is not set up."""
        return self._runs.background().submit(examine(self._services)).result()

    def astream(
        self, task: str, *, thread: str | None = None, files: Files = None
    ) -> AsyncGenerator[AnyEvent, None]:
        """Start a task, on a new thread or on `thread`, and yield its events. `done` is last."""
        return self._runs.astream(*self._work(thread, NewMessage(task, files=checked_files(files))))

    def astream_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
    ) -> AsyncGenerator[AnyEvent, None]:
        """Answer the pending question, or with none pending carry on, and yield the events.

        With `question`, the answer is used only if that is the pending question's id, so a retry
        is safe. `edit` approves a call with some of its arguments changed.
        """
        return self._runs.astream(*self._work(thread, Resume(answer, question, edit)))

    async def arun(self, task: str, *, thread: str | None = None, files: Files = None) -> Result:
        """`astream`, read to its result."""
        return await aread(
            self.astream(task, thread=thread, files=files), thread, self.settings.show_steps
        )

    async def aresume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
    ) -> Result:
        """`astream_resume`, read to its result."""
        events = self.astream_resume(thread, answer, question=question, edit=edit)
        return await aread(events, thread, self.settings.show_steps, resumes=True)

    def stream(
        self, task: str, *, thread: str | None = None, files: Files = None
    ) -> Generator[AnyEvent, None, None]:
        """`astream` for sync code. Leaving the loop early stops the task and keeps the thread."""
        return self._runs.stream(*self._work(thread, NewMessage(task, files=checked_files(files))))

    def stream_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
    ) -> Generator[AnyEvent, None, None]:
        """`astream_resume` for sync code."""
        return self._runs.stream(*self._work(thread, Resume(answer, question, edit)))

    def run(self, task: str, *, thread: str | None = None, files: Files = None) -> Result:
        """Run a task until it ends or has a question. In a notebook, the steps show live.

        `files` are paths, or open files, from anywhere. The thread may read them from now on.
        """
        return read(self.stream(task, thread=thread, files=files), thread, self.settings.show_steps)

    def resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
    ) -> Result:
        """Answer the pending question, or carry on after a crash, an error or a limit."""
        events = self.stream_resume(thread, answer, question=question, edit=edit)
        return read(events, thread, self.settings.show_steps, resumes=True)

    def start(self, task: str, *, thread: str | None = None, files: Files = None) -> str:
        """Start a task in the background, and return its thread. It runs with no reader."""
        return self._start(*self._work(thread, NewMessage(task, files=checked_files(files))))

    def start_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
    ) -> str:
        """`resume` in the background."""
        return self._start(*self._work(thread, Resume(answer, question, edit)))

    def watch(self, thread: str) -> Generator[AnyEvent, None, None]:
        """The events of the thread's run from its start, or only `done` if it has ended.

        Any number may watch at once, and leaving does not stop the run.
        """
        run = self._runs.find(thread)
        yield from run.read() if run else [self._stored_end(thread)]

    async def awatch(self, thread: str) -> AsyncGenerator[AnyEvent, None]:
        """`watch` for async code."""
        if not (run := self._runs.find(thread)):
            yield await asyncio.to_thread(self._stored_end, thread)
            return
        async with aclosing(run.aread()) as events:
            async for event in events:
                yield event

    def steer(self, thread: str, text: str) -> None:
        """Tell a running task something. Its calls that have not started are held back."""
        said, run = NewMessage(text).text, self._runs.find(thread)
        if not (run and run.steer(said)):
            raise UsageError(
                f"This agent is not running thread {thread!r}, so nothing was said. "
                "`run(text, thread=...)` sends a new message."
            )

    def cancel(self, thread: str) -> bool:
        """Stop the thread's run, and say whether there was one. The thread can be resumed."""
        if run := self._runs.find(thread):
            run.stop(with_result=True)
            run.wait()
        return run is not None

    def interact(self, thread: str | Result | ThreadInfo) -> Result:
        """Ask you each of a thread's questions with `input`, until its task ends.

        A secret is read with `getpass`. Where nobody can type, the question is left waiting.
        """
        if isinstance(thread, Result) and not thread.question:
            return thread
        name = thread.thread if isinstance(thread, Result | ThreadInfo) else thread
        result = self.transcript(name).result
        while result.question and (answer := read_answer(result.question)) is not None:
            result = self.resume(name, answer, question=result.question.id)
        return result

    def threads(self) -> list[ThreadInfo]:
        """The stored threads, newest first. A notebook shows the list as a table."""
        return Threads(self._do(ThreadStore.listed))

    def last_thread(self) -> str | None:
        """The id of the thread that last ran in this agent's workspace, if any has."""
        return self._do(ThreadStore.latest)

    def settings_of(self, thread: str) -> Settings:
        """The settings that a thread gets: this agent's, on top of those that it remembers."""
        return self._do(lambda store: store.settings_of(thread))

    def switch(
        self, thread: str, *, model: str | None = None, mode: Mode | None = None
    ) -> Settings:
        """Give one thread another model or mode, from its next run on. It remembers them.

        What was set for the old model, such as its price, stays behind. So do its URL and key if
        the provider changes. The thread need not have begun.
        """
        if not (model is None or (isinstance(model, str) and len(model.split()) == 1)):
            raise UsageError("Name the model in one word, such as PROVIDER:NAME.")
        changes = {name: value for name, value in (("model", model), ("mode", mode)) if value}
        return self._do(lambda store: store.switch(thread, changes))

    def stream_compact(self, thread: str) -> Generator[AnyEvent, None, None]:
        """Summarise a thread's history now, and yield the notices. `done` is last."""
        return self._runs.stream(checked_id(thread), partial(compact, self._store))

    def compact(self, thread: str) -> Result:
        """`stream_compact`, read to the last task's result, with its new `window`."""
        return read(self.stream_compact(thread), thread, show=False)

    def transcript(self, thread: str) -> Transcript:
        """A stored thread: its `info`, its `messages` and the `result` of its last task so far."""
        return self._do(lambda store: store.transcript(thread))

    def undo(
        self, thread: str, *, step: int | None = None, earlier: bool = False, redo: bool = False
    ) -> Undone:
        """Put back what the thread's last task changed in the workspace, or from `step` on.

        A file that has changed since is left alone. `earlier` skips tasks that made no call with
        side effects. `redo` takes the last undo back.
        """
        return self._do(lambda store: store.undo(thread, step, earlier, redo))

    def delete(self, thread: str) -> None:
        """Delete a thread with its snapshots, secrets and outputs. The workspace is untouched."""
        self._do(lambda store: store.delete(thread))

    def close(self) -> None:
        """Stop what runs and release everything. Using the agent again reopens it."""
        self._runs.close(self._services.models.disconnect)
        self._services.resources.close()
        close_idle_workers()
        self._services.registry.mcp.close()
        self._services.models.close()
        with self._opening:
            opened, self._opened = self._opened, None
        if opened:
            opened.database.close()

    async def aclose(self) -> None:
        """`close` for async code."""
        await self._runs.stop_here()
        await self._services.models.disconnect()
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _store(self) -> ThreadStore:
        """The stored threads. The database opens on first need."""
        with self._opening:
            self._opened = self._opened or ThreadStore(self._services)
            return self._opened

    def _do(self, work: Callable[[ThreadStore], Coroutine[Any, Any, T]]) -> T:
        return self._runs.background().submit(work(self._store())).result()

    def _work(self, thread: str | None, request: NewMessage | Resume) -> tuple[str, Work]:
        if thread is None and isinstance(request, NewMessage):
            thread = secrets.token_hex(5)
        return checked_id(thread), partial(drive, self._store, request)

    def _start(self, thread: str, work: Work) -> str:
        run = self._runs.start(thread, work, self._runs.background().loop)
        wait([run.accepted, run.ended], return_when=FIRST_COMPLETED)
        if run.error:
            raise run.error
        return thread

    def _stored_end(self, thread: str) -> Done:
        found = self.transcript(thread)
        if found.info.status == "running" and not self._runs.find(thread):
            raise BusyThreadError(f"Thread {thread!r} runs elsewhere, and cannot be watched here.")
        return Done(**dict(found.result), step=found.result.steps)
