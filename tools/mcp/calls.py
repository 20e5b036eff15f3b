"""The calls that are out on one server, and the questions that it asks in the middle of them.

A call is a task on the servers' loop, so it stays open while its graph is paused at a question.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from ...core.errors import UncertainError
from ...core.results import Question
from ...core.text import one_line
from .forms import Form, UnusableFormError
from .schemas import Json

SORTING_SECONDS = 2  # how long a question waits for the calls that did not ask it to end
_GUESS = "Several calls to it are running, and it did not say which of them this is about."

CURRENT_CALL: ContextVar["Call | None"] = ContextVar("current_call", default=None)


class Call:
    """One call of a tool. Only `end` and `is_open` may be used from another loop."""

    task: asyncio.Task[Json]  # once it has started

    def __init__(self, label: str, args: Json, user: str | None, *, attended: bool) -> None:
        self.label, self.args, self.user, self._attended = label, args, user, attended
        self.remarks: list[str] = []  # for the model, beside the result
        self.request_id: int | None = None  # set once it is sent
        self.is_continued = False  # in protocol 2026-07-28, it has been sent with its answers
        self.listener: Callable[[str], None] | None = None  # None while its graph is paused
        self.is_open = True  # until somebody on our side gives it up
        self.forms: dict[Form, asyncio.Future[Json]] = {}  # those that wait for an answer
        self._shown: Form | None = None
        self._changed, self._one_at_a_time = asyncio.Event(), asyncio.Lock()
        self._limit: asyncio.Timeout | None = None

    async def start(
        self, work: Coroutine[Any, Any, Json], listener: Callable[[str], None]
    ) -> Json | Question:
        """Its result, or its first question."""
        CURRENT_CALL.set(self)
        self.task = asyncio.create_task(work)
        self.task.add_done_callback(self._ended)
        return await self._next(listener)

    async def answer(self, answer: Any, listener: Callable[[str], None]) -> Json | Question:
        """Its result, or its next question."""
        form = self._shown
        if form not in self.forms or self.task.done():
            late = "had stopped waiting for the answer, so it was not sent"
            listener(f"{self.label} {late}.")
            self.remarks.append(f"[The server asked the user a question, but {late}.]")
        elif form and (reply := form.answer(answer)):
            self.forms.pop(form).set_result(reply)
            done = "They answered" if reply["action"] == "accept" else "They declined"
            self.remarks.append(f"[The server asked the user: {form.summary} {done}.]")
        return await self._next(listener)

    async def _next(self, listener: Callable[[str], None]) -> Json | Question:
        self.listener = listener
        try:
            while not (self.task.done() or self.forms):
                self._changed.clear()
                await self._changed.wait()
        except asyncio.CancelledError:
            self.end()
            raise
        finally:
            self.listener = None
        if self.task.cancelled():
            raise UncertainError("The call was cancelled, so its outcome is unknown.", exact=True)
        if self.task.done():
            return self.task.result()
        self._shown = next(iter(self.forms))
        return self._shown.question(self.label)

    def end(self) -> None:
        """Give it up. The server is told to cancel it."""
        self.is_open = False
        # It may not have started, or its loop may have closed, which ended it.
        with suppress(AttributeError, RuntimeError):
            self.task.get_loop().call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        if not self.task.cancelling():  # a second one would break into telling the server
            self.task.cancel()

    def _ended(self, task: asyncio.Task[Json]) -> None:
        if not task.cancelled():
            task.exception()  # or asyncio would log it if nobody ever asks for the result
        self._changed.set()

    def say(self, text: str) -> None:
        if self.listener:
            self.listener(text)

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        done = "/".join(f"{each:.10g}" for each in ([progress, total] if total else [progress]))
        self.say(f"{self.label}: {done} {message or ''}".strip())

    @asynccontextmanager
    async def time_limit(self, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, but the time that a person takes does not count."""
        try:
            async with asyncio.timeout(seconds) as self._limit:
                yield
        finally:
            self._limit = None

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        limit, now = self._limit, asyncio.get_running_loop().time
        if not limit or limit.expired() or (deadline := limit.when()) is None:
            yield
            return
        left = deadline - now()
        limit.reschedule(None)
        try:
            yield
        finally:
            if limit is self._limit:
                limit.reschedule(now() + left)

    async def ask(self, params: Json, note: str = "") -> Json | None:
        """The reply for the server, or None if this call ends before the person has answered."""
        try:
            form = Form(params, note)
        except UnusableFormError as error:
            return self.decline(f"The server's question was declined, because {error}.")
        if not self._attended:
            nobody = "Nobody can answer in this run, so the server's question was declined"
            return self.decline(f"{nobody}: {form.summary}")
        async with self._one_at_a_time:
            reply = self.forms[form] = asyncio.get_running_loop().create_future()
            self._changed.set()
            try:
                with self._clock_stopped():
                    await asyncio.wait([reply, self.task], return_when=asyncio.FIRST_COMPLETED)
            finally:
                self.forms.pop(form, None)
        return reply.result() if reply.done() else None

    def decline(self, why: str) -> Json:
        self.remarks.append(f"[{why}]")
        self.say(f"{self.label}: {one_line(why)}")
        return {"action": "decline"}


class Calls(list[Call]):
    """A server's calls that have not ended, the oldest first.

    A question from a server seldom says which call it belongs to, so that is worked out here.
    """

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._unplaced = 0  # questions whose call is still being worked out

    async def ask_this_caller(self, params: Json) -> Json:
        """For a question that came as the reply to the running task's own request."""
        call = CURRENT_CALL.get()
        return (await call.ask(params) or {"action": "cancel"}) if call else self._unasked(params)

    async def ask_whoever_called(self, params: Json, origin: Any) -> Json:
        """`origin` is the id of the request that led to the question, if the transport tells."""
        sent = [call for call in self if call.request_id is not None]
        if origin is not None:
            possible = [call for call in sent if call.request_id == origin]
        else:
            possible = [call for call in sent if not call.forms] or sent
        if not possible:
            return self._unasked(params)
        while possible := await self._narrowed(possible):
            if len({call.user for call in possible}) > 1:  # one user must not see another's
                for call in possible:
                    call.remarks.append(
                        "[The server asked a question, which was declined because it may have "
                        "been meant for another user's call.]"
                    )
                return {"action": "decline"}
            call = self._likeliest(possible, str(params.get("message")))
            if reply := await call.ask(params, _GUESS if len(possible) > 1 else ""):
                return reply
            if not call.is_open:
                break
        return {"action": "cancel"}

    async def _narrowed(self, possible: list[Call]) -> list[Call]:
        """The call that asked cannot end before it has its answer, but the others can."""
        self._unplaced += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(SORTING_SECONDS):
                    while len(running := [c.task for c in possible if not c.task.done()]) > 1:
                        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._unplaced -= 1
        return [call for call in possible if not call.task.done()]

    def _likeliest(self, possible: list[Call], message: str) -> Call:
        """The one whose arguments it quotes. Else the latest calls get the questions, in order."""
        free = [call for call in possible if not call.forms] or possible
        latest = free[-self._unplaced - 1 :]

        def likelihood(call: Call) -> tuple[int, bool]:
            values = [str(value) for value in call.args.values()]
            return sum(len(value) for value in values if value in message), call in latest

        return max(free, key=likelihood)

    def _unasked(self, params: Json) -> Json:
        self._log(f"it asked this outside any tool call, and was declined: {params.get('message')}")
        return {"action": "decline"}
