"""When to compact a request, and how far. `compaction.py` chooses what is left out."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from langchain_core.messages import AIMessage, AnyMessage

from ...core.errors import ModelError
from ...core.history import marks, position
from ...core.state import View
from ...models.attempts import ModelRequest
from ..run_context import RunContext
from ..small import guiding
from ..stream import stream_reply
from .compaction import compact, summarised, with_fewer_images
from .prompt import Prompt
from .skills import with_loaded
from .summary import notes_request, write_summary
from .tokens import tokens_in, total
from .view import opening, shown, unsummarised
from .window import Window

# In tokens. History keeps this much until a refusal proves that even that is too much.
_LEAST_ROOM = 300
# A smaller summary has no place for notes, so none are asked for.
_LEAST_FOR_NOTES = 150
_MOST_ASKED_FOR = 8000


@dataclass(frozen=True)
class Draft:
    """A request that is not sent yet. Compacting makes a new one, and stores nothing."""

    prompt: Prompt
    remark: str  # ends this request, and is not stored
    messages: list[AnyMessage]  # the whole thread, and any new summaries at its end
    view: View
    task: str  # the id of the message that is never cut
    plain: bool = False  # its history is as a small model is sent it, which may be much shorter

    @cached_property
    def history(self) -> list[AnyMessage]:
        """As the model is shown it."""
        history = with_loaded(shown(self.messages, self.view), self.prompt.skills)
        return guiding.plain(history) if self.plain else history

    @cached_property
    def frame_tokens(self) -> int:
        """Of all that is not history."""
        return self.prompt.tokens + tokens_in(self.remark)

    @cached_property
    def tokens(self) -> int:
        return self.frame_tokens + total(self.history)

    @property
    def task_tokens(self) -> int:
        return total(message for message in self.history if message.id == self.task)

    @property
    def fixed_tokens(self) -> int:
        """What no compaction can take away."""
        return self.frame_tokens + self.task_tokens + total(self.prompt.skills)


@dataclass(frozen=True)
class Fitter:
    """Makes drafts smaller. A draft that cannot be made smaller comes back as it is."""

    run: RunContext
    window: Window
    count: Callable[[AIMessage, int], None]  # told of each reply with notes, and its request's size

    async def fit(self, draft: Draft) -> Draft:
        if draft.tokens > self.window.allowance:
            room = max(self.window.allowance - draft.fixed_tokens, _LEAST_ROOM)
            draft = await self._compact(draft, room)
        if self.run.sees_images:
            view = with_fewer_images(draft.history, draft.view)
            if view is not draft.view:
                draft = self._smaller(draft, replace(draft, view=view), "leaving out older images")
        return draft

    async def shrink(self, refused: Draft) -> Draft:
        """Take off a third of the history or more, even if the estimates say that it fits."""
        history = refused.tokens - refused.fixed_tokens
        room = min(history * 2 // 3, self.window.allowance - refused.fixed_tokens)
        draft = await self._compact(refused, max(room, min(_LEAST_ROOM, history // 2)))
        return await self._compact(refused, 0) if draft is refused else draft

    async def summarise_all(self, draft: Draft) -> Draft:
        """For a person who asks for room. A short last answer stays, since they may refer to it."""
        old = unsummarised(draft.messages, draft.view)
        history = draft.tokens - draft.fixed_tokens
        size = max(min(history // 4, self.window.allowance // 5, _MOST_ASKED_FOR), _LEAST_ROOM)
        if old and old[-1].type == "ai" and total(old[-1:]) <= size:
            old = old[:-1]
        if total(message for message in old if message.id != draft.task) <= size:
            return draft
        summary = await self._summarise(draft, old, size)
        view = summarised(draft.messages, draft.view, draft.task, old[-1].id, summary)
        smaller = replace(draft, view=view, messages=[*draft.messages, summary])
        return self._smaller(draft, smaller, "summarising earlier steps")

    async def _compact(self, draft: Draft, room: int) -> Draft:
        summarise, files = partial(self._summarise, draft), self.run.outputs
        skills = {message.id for message in draft.prompt.skills}
        view, summary = await compact(
            draft.messages, draft.view, draft.task, room, files, summarise, skills
        )
        if summary is None:
            return self._smaller(draft, replace(draft, view=view), "moving tool output to files")
        smaller = replace(draft, view=view, messages=[*draft.messages, summary])
        return self._smaller(draft, smaller, "summarising earlier steps")

    def _smaller(self, old: Draft, new: Draft, how: str) -> Draft:
        if new.tokens >= old.tokens:
            return old
        sizes = f"from about {old.tokens:,} tokens to {new.tokens:,}"
        self.run.notify(f"Compacted the context by {how}, {sizes}.")
        return new

    async def _summarise(self, draft: Draft, old: list[AnyMessage], size: int) -> AnyMessage:
        """A message of about `size` tokens that stands for `old` and all that came before."""
        notes = await self._notes(draft, old, size)
        last = old[-1].id if old else draft.view.get("summarised")
        covered = draft.messages[: position(draft.messages, last)]
        parts = (covered, old, draft.task, notes, size, self.run.outputs)
        return await asyncio.to_thread(write_summary, *parts)

    async def _notes(self, draft: Draft, old: list[AnyMessage], size: int) -> str:
        """The model's notes, brought up to date with `old` if it can do that."""
        first = opening(draft.messages, draft.view)
        earlier = marks(first[-1]).get("notes", "") if first else ""
        if not old or size < _LEAST_FOR_NOTES:
            return earlier
        task = "".join(message.text for message in draft.history if message.id == draft.task)
        room = min(self.window.allowance * 4 // 5, size * 6)
        messages = notes_request(task, earlier, old, room, size)
        request = ModelRequest(messages, [], optional=True)
        try:
            reply = await stream_reply(self.run, self.window.model, request, quiet=True)
        except ModelError as error:
            self.run.notify(f"The summary has no new notes: {error}")
            return earlier
        self.count(reply, total(messages))
        return reply.text.strip() or earlier
