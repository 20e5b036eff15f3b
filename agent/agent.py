"""`Agent`: the graph with its storage, behind a small sync and async API."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import aclosing, closing
from typing import Any, Self

from langchain_core.callbacks import Callbacks
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from ..core.events import AnyEvent
from ..core.results import Result, ThreadInfo, Threads
from ..core.settings import Settings
from ..graph.build import Graph, Services
from ..models.pool import expects_small
from ..safety.undo.snapshots import Undone
from ..tools.mcp.servers import ServerInfo
from ..tools.registry import ToolInfo
from .asking import read_answer
from .doctor import Check, examine
from .inputs import NewMessage, Resume
from .live import Live
from .reading import Reading, interruptible
from .runner import Transcript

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
        self._services = Services.create(
            {"model": model, **settings}, tools, callbacks, defer_mcp=True
        )
        self._live = Live(self._services)

    @property
    def settings(self) -> Settings:
        """The settings that a new thread gets."""
        return self._services.settings

    @property
    def graph(self) -> Graph:
        """The compiled graph, on this agent's store."""
        return self._live.runner().graph

    def build_graph(
        self, *, checkpointer: Checkpointer = None, store: BaseStore | None = None
    ) -> Graph:
        """Like `amanu.build_graph`, but its workers and MCP servers close with this agent."""
        return self._services.compile(checkpointer, store)

    @property
    def tools(self) -> list[ToolInfo]:
        """The tools that the model is offered."""
        return [tool for tool in self.all_tools() if not tool.off]

    def all_tools(self) -> list[ToolInfo]:
        """Every tool, with the reason for each one that is off."""
        return self._services.registry.describe(self.settings, small=expects_small(self.settings))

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
        return self._live.loop().submit(examine(self._services)).result()

    def astream(self, task: str, *, thread: str | None = None) -> AsyncGenerator[AnyEvent, None]:
        """Start a task, on a new thread or on `thread`, and yield its events. `done` is last."""
        return self._live.events(thread, NewMessage(task))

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
        return self._live.events(thread, Resume(answer, question, edit))

    async def arun(self, task: str, *, thread: str | None = None) -> Result:
        """`astream`, read to its result."""
        return await self._aread(self.astream(task, thread=thread), thread)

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
        return await self._aread(events, thread, resumes=True)

    def stream(self, task: str, *, thread: str | None = None) -> Generator[AnyEvent, None, None]:
        """`astream` for sync code. Leaving the loop early stops the task and keeps the thread."""
        return self._live.loop().iterate(self.astream(task, thread=thread))

    def stream_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
    ) -> Generator[AnyEvent, None, None]:
        """`astream_resume` for sync code."""
        events = self.astream_resume(thread, answer, question=question, edit=edit)
        return self._live.loop().iterate(events)

    def run(self, task: str, *, thread: str | None = None) -> Result:
        """Run a task until it ends or has a question. In a notebook, the steps show live."""
        return self._read(self.stream(task, thread=thread), thread)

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
        return self._read(events, thread, resumes=True)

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
        return Threads(self._live.ask(lambda runner: runner.threads()))

    def transcript(self, thread: str) -> Transcript:
        """A stored thread: its `info`, its `messages` and the `result` of its last task so far."""
        return self._live.ask(lambda runner: runner.transcript(thread))

    def undo(
        self, thread: str, *, step: int | None = None, earlier: bool = False, redo: bool = False
    ) -> Undone:
        """Put back what the thread's last task changed in the workspace, or from `step` on.

        A file that has changed since is left alone. `earlier` skips tasks that made no call with
        side effects. `redo` takes the last undo back.
        """
        return self._live.ask(lambda runner: runner.undo(thread, step, earlier, redo))

    def delete(self, thread: str) -> None:
        """Delete a thread with its snapshots, secrets and outputs. The workspace is untouched."""
        self._live.ask(lambda runner: runner.delete(thread))

    def close(self) -> None:
        """Stop what runs and release everything. Using the agent again reopens it."""
        self._live.close()

    async def aclose(self) -> None:
        """`close` for async code."""
        await self._live.leave_loop()
        await asyncio.to_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _read(
        self, events: Generator[AnyEvent, None, None], thread: str | None, *, resumes: bool = False
    ) -> Result:
        show = self.settings.show_steps
        with Reading(thread, show=show, resumes=resumes) as reading, closing(events):
            for event in events:
                reading.add(event)
        return reading.result

    async def _aread(
        self, events: AsyncGenerator[AnyEvent, None], thread: str | None, *, resumes: bool = False
    ) -> Result:
        show = self.settings.show_steps
        with Reading(thread, show=show, resumes=resumes) as reading, interruptible():
            async with aclosing(events):
                async for event in events:
                    reading.add(event)
        return reading.result
