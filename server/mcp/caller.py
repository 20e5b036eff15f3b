"""The client during one call: telling it of progress, and putting questions to its person.

A client shows an elicitation to its person and not to its model. That makes it the only way in
which an approval can come over MCP.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

import anyio
from mcp import McpError, types
from mcp.server.session import ServerSession
from mcp.shared.context import RequestContext
from pydantic import ValidationError

from ...agent.inputs import MAX_MESSAGE_CHARS
from ...core import events
from ...core.results import Question
from ...core.text import one_line, printable
from ...display import wording
from ...display.progress import MAX_NOTICES
from ..callers import is_an_inner_approval, progress_line

_QUIET_SECONDS = 15  # a client may give up on a call that is silent for a minute
_GONE = (anyio.ClosedResourceError, anyio.BrokenResourceError)
_REFUSALS = {"approval": "no", "uncertain": "skip", "stuck": "stop"}


class Caller:
    def __init__(self, request: RequestContext[ServerSession, Any, Any]) -> None:
        self._session, self._id = request.session, request.request_id
        self._token = request.meta and request.meta.progressToken
        self._counter = count(1)
        self.notices: deque[str] = deque(maxlen=MAX_NOTICES)

    async def tell(self, text: str) -> None:
        if self._token is not None:
            with suppress(*_GONE):
                await self._session.send_progress_notification(
                    self._token, next(self._counter), None, printable(one_line(text)), str(self._id)
                )

    async def show(self, event: events.AnyEvent) -> None:
        if not (line := progress_line(event)):
            return
        if isinstance(event.event if isinstance(event, events.Subtask) else event, events.Notice):
            self.notices.append(line)  # the result repeats these, as few clients show progress
        await self.tell(line)

    @asynccontextmanager
    async def keeping_alive(self) -> AsyncIterator[None]:
        """Send progress now and then, so that the client does not give up on a long step."""

        async def keep_telling() -> None:
            while True:
                await asyncio.sleep(_QUIET_SECONDS)
                await self.tell("The task has not ended yet.")

        telling = asyncio.create_task(keep_telling())
        try:
            yield
        finally:
            telling.cancel()

    def can_ask(self, question: Question) -> bool:
        """The protocol forbids asking for a secret in a form, and nothing is approved unseen."""
        client = self._session.client_params
        modes = client and client.capabilities.elicitation
        has_forms = modes is not None and (modes.form is not None or modes.url is None)
        return has_forms and not question.secret and len(question.text) <= MAX_MESSAGE_CHARS

    async def ask(self, question: Question) -> str | None:
        """The person's answer, or None if they gave none and the question is still to wait."""
        # The SDK does not tell a request's id, so its private counter is read.
        request_id = self._session._request_id
        try:
            reply = await self._session.elicit_form(_message(question), _form(question), self._id)
        except (McpError, ValidationError, *_GONE):
            return None
        except asyncio.CancelledError:
            await self._withdraw(request_id)
            raise
        if (answer := _answer_in(reply, question)) is None and reply.action == "accept":
            self.notices.append("The form came back with no answer that fits, so it still waits.")
        return answer

    async def _withdraw(self, request_id: int) -> None:
        """Have the client close a form whose answer would no longer count."""
        params = types.CancelledNotificationParams(requestId=request_id)
        notice = types.ServerNotification(types.CancelledNotification(params=params))
        with anyio.move_on_after(1, shield=True), suppress(*_GONE):
            await self._session.send_notification(notice, self._id)


def _answer_in(reply: types.ElicitResult, question: Question) -> str | None:
    if reply.action == "decline":
        # A tool's own question has no refusal, since the tool could take any words for a yes.
        return "decline" if question.open_call else _REFUSALS.get(question.kind)
    answer = (reply.content or {}).get("answer")
    if reply.action != "accept" or not isinstance(answer, str) or len(answer) > MAX_MESSAGE_CHARS:
        return None
    return answer if not (choices := _choices(question)) or answer in choices else None


def _choices(question: Question) -> list[str]:
    """Empty if it takes any words."""
    if not (wording.is_about_a_call(question) or is_an_inner_approval(question)):
        return []
    return [*question.options, *(each.answer for each in question.wider)]


def _message(question: Question) -> str:
    lines = [wording.question_text(question)]
    if wording.is_about_a_call(question):
        wider = [f"  {word}  {allows}" for _, word, allows in wording.wider_rows(question)]
        lines += [wording.WIDER, *wider] if wider else []
    elif question.options:
        lines.append(f"Options: {' / '.join(question.options)}")
    return printable("\n".join(lines))


def _form(question: Question) -> dict[str, Any]:
    """It has no default, so that a client which fills those in approves nothing."""
    field: dict[str, Any] = {"type": "string", "title": "Answer"}
    if choices := _choices(question):
        field["enum"] = choices
    return {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
