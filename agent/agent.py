"""`Agent`: the graph with its storage, behind a small sync and async API."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import aclosing
from functools import partial
from typing import Any

from ..core.errors import BusyThreadError, UsageError
from ..core.events import AnyEvent, Done
from ..core.results import Result, ThreadInfo
from ..tools.mcp.waiting import end_waiting_calls
from .asking import read_answer
from .attachments import Files, checked_files
from .base import AgentBase
from .ids import new_thread_id
from .inputs import Folder, NewMessage, Resume, checked_folder, checked_id
from .reading import aread, read
from .runner import drive
from .runs import Work
from .typed import Output, Typed

Edit = dict[str, Any] | None


class Agent(AgentBase):
    """Runs tasks, each on a thread that outlives the process. One agent serves many at once.

    Every setting is a keyword. `model` is a name or any LangChain chat model. `tools` adds typed
    functions or LangChain tools. LangChain `callbacks` see every model and tool call. A caller's
    mistake raises `AmanuError`; the failure of a model or a tool does not raise, and is in the
    result.

    It runs one task at once for every 8 files that the process may open, so 128 under
    `ulimit -n 1024`, and the others wait their turn. Between runs it keeps the 16 most recently
    used Python workers and 8 browsers. `close`, or the end of a `with` block, stops them all.

    The hooks `before_call(call)` and `after_call(call, text)` may be sync or async, and may be
    called for several calls at once. `call` is a copy, with `call_id`, `name` and `args`.

    - `before_call` fires after any approval, with the arguments as the person edited them. Raise
      `ToolError` to refuse the call in your own words.
    - `after_call` gets the whole result or error, with keys hidden, and returns other text or None.
      The model, the events and the stored thread all get that text. Images and a tool's questions
      do not pass through it. A `ToolError` replaces the result with an error.
    - If a hook raises anything else or outlasts `tool_timeout`, the call does not run or its result
      is withheld. The model is told only the error's type, and you get a notice.
    - Each fires once a call, unless a crash has a read-only call run again. A call that is refused
      for bad arguments or by a `deny` rule reaches neither.
    """

    def run(
        self,
        task: str,
        *,
        thread: str | None = None,
        files: Files = None,
        output: Output = None,
        context: Any = None,
        workspace: Folder = None,
    ) -> Result:
        """Run a task until it ends or has a question. In a notebook, the steps show live.

        `thread` is the thread to go on with, or the id for a new one.
        `files` are paths, or open files, from anywhere. The thread may read them from now on.
        `context` is for your tools, as `ToolRuntime.context`. It is never stored or shown.
        `workspace` takes the place of the agent's own, and the thread remembers it.

        `output` is a type that pydantic can check, or a JSON schema, which `Result.output` will
        fit. It holds for this task only. The model gives the result through `terminate`, or as a
        reply that is JSON. Your validators may run several times, so keep side effects out of them.
        A schema is read as draft 2020-12 unless its `$schema` names another, and formats such as
        `date` are checked. It raises `UsageError` if it is invalid, checks nothing, is over 100,000
        characters, or has a `$ref` to anything outside it.
        """
        events = self.stream(
            task, thread=thread, files=files, output=output, context=context, workspace=workspace
        )
        return read(events, thread, self.settings.show_steps)

    def resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
        output: Output = None,
        context: Any = None,
    ) -> Result:
        """Answer the pending question, or carry on after a crash, an error or a limit.

        With `question`, the answer is used only if that is the pending question's id, so a retry
        is safe. `edit` approves a call with some of its arguments changed. Neither the class that
        the task was given as `output` nor its `context` is stored, so they can be given again.
        On a finished thread it returns the stored result.
        """
        events = self.stream_resume(
            thread, answer, question=question, edit=edit, output=output, context=context
        )
        return read(events, thread, self.settings.show_steps, resumes=True)

    def stream(
        self,
        task: str,
        *,
        thread: str | None = None,
        files: Files = None,
        output: Output = None,
        context: Any = None,
        workspace: Folder = None,
    ) -> Generator[AnyEvent, None, None]:
        """`run` as events, with `done` last. Leaving early stops the task and keeps the thread."""
        return self._runs.stream(*self._task(task, thread, files, output, context, workspace))

    def stream_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
        output: Output = None,
        context: Any = None,
    ) -> Generator[AnyEvent, None, None]:
        """`resume` as events."""
        return self._runs.stream(*self._resume(thread, answer, question, edit, output, context))

    async def arun(
        self,
        task: str,
        *,
        thread: str | None = None,
        files: Files = None,
        output: Output = None,
        context: Any = None,
        workspace: Folder = None,
    ) -> Result:
        """`run` for async code."""
        events = self.astream(
            task, thread=thread, files=files, output=output, context=context, workspace=workspace
        )
        return await aread(events, thread, self.settings.show_steps)

    async def aresume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
        output: Output = None,
        context: Any = None,
    ) -> Result:
        """`resume` for async code."""
        events = self.astream_resume(
            thread, answer, question=question, edit=edit, output=output, context=context
        )
        return await aread(events, thread, self.settings.show_steps, resumes=True)

    def astream(
        self,
        task: str,
        *,
        thread: str | None = None,
        files: Files = None,
        output: Output = None,
        context: Any = None,
        workspace: Folder = None,
    ) -> AsyncGenerator[AnyEvent, None]:
        """`stream` for async code."""
        return self._runs.astream(*self._task(task, thread, files, output, context, workspace))

    def astream_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
        output: Output = None,
        context: Any = None,
    ) -> AsyncGenerator[AnyEvent, None]:
        """`stream_resume` for async code."""
        return self._runs.astream(*self._resume(thread, answer, question, edit, output, context))

    def start(
        self,
        task: str,
        *,
        thread: str | None = None,
        files: Files = None,
        output: Output = None,
        context: Any = None,
        workspace: Folder = None,
    ) -> str:
        """Start a task in the background, and return its thread. It runs with no reader."""
        return self._start(*self._task(task, thread, files, output, context, workspace))

    def start_resume(
        self,
        thread: str,
        answer: str | None = None,
        *,
        question: str | None = None,
        edit: Edit = None,
        output: Output = None,
        context: Any = None,
    ) -> str:
        """`resume` in the background."""
        return self._start(*self._resume(thread, answer, question, edit, output, context))

    def watch(self, thread: str) -> Generator[AnyEvent, None, None]:
        """The events of the thread's run from its start, or only `done` if it has ended.

        Any number may watch at once, and leaving does not stop the run. One who joins late gets
        the last 10,000 events.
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
        """Tell a running task something. Its calls that have not started are held back.

        The model reads the text before its next request, and so does every sub-agent at work.
        """
        said, run = NewMessage(text).text, self._runs.find(thread)
        if not (run and run.steer(said)):
            raise UsageError(
                f"This agent is not running thread {thread!r}, so nothing was said. "
                "`run(text, thread=...)` sends a new message."
            )

    def cancel(self, thread: str) -> bool:
        """Stop the thread's run, and say whether there was one. The thread can be resumed.

        The run's result is `stopped`, with the reason `cancelled`, and the thread is then listed as
        `idle`. It also ends an MCP call that waits for an answer.
        """
        if run := self._runs.find(thread):
            run.stop(with_result=True)
            run.wait()
        return end_waiting_calls(self._services.resources, thread) or run is not None

    def interact(
        self, thread: str | Result | ThreadInfo, *, output: Output = None, context: Any = None
    ) -> Result:
        """Ask you each of a thread's questions with `input`, until its task ends.

        A secret is read with `getpass`. Where nobody can type, the question is left waiting.
        """
        if isinstance(thread, Result) and not thread.question:
            return thread
        name = thread.thread if isinstance(thread, Result | ThreadInfo) else thread
        result = self.transcript(name, output=output).result
        while (asked := result.question) and (answer := read_answer(asked)) is not None:
            result = self.resume(name, answer, question=asked.id, output=output, context=context)
        return result

    def _task(
        self,
        task: str,
        thread: str | None,
        files: Files,
        output: Output,
        context: Any,
        workspace: Folder,
    ) -> tuple[str, Work]:
        message = NewMessage(
            task,
            files=checked_files(files),
            typed=Typed.of(output),
            workspace=checked_folder(workspace),
        )
        thread = new_thread_id() if thread is None else thread
        return checked_id(thread), partial(drive, self._store, message, context)

    def _resume(
        self,
        thread: str,
        answer: str | None,
        question: str | None,
        edit: Edit,
        output: Output,
        context: Any,
    ) -> tuple[str, Work]:
        request = Resume(answer, question, edit, Typed.of(output))
        return checked_id(thread), partial(drive, self._store, request, context)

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
