"""One request to the model, made to fit its window. `think` and `finish` both make them."""

import asyncio
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage

from ..core.errors import ModelError, NoToolsError, TooLongError
from ..core.history import MARK, position
from ..core.state import State, View
from ..core.text import to_json
from ..models.pool import Model
from ..models.vision import with_images
from ..tools.base import Tool
from .context import window as windows
from .context.briefing import instructions_of
from .context.compaction import compact, with_fewer_images
from .context.summary import notes_of, notes_request, write_summary
from .context.tokens import tokens_in, tokens_of, total
from .context.view import opening, shown
from .context.window import Measure
from .prompts import system_prompt
from .run import Run
from .stream import stream_reply

_MAX_OVERFLOWS = 10
_LEAST_ROOM = 300


@dataclass(frozen=True)
class _Frame:
    """What a request holds besides the history."""

    model: Model
    prompt: str
    tools: dict[str, Tool]
    remark: str  # ends this request, and is not stored

    @property
    def tokens(self) -> int:
        return tokens_in(self.prompt + self.remark) + sum(t.size for t in self.tools.values()) // 4


@dataclass(frozen=True)
class _Draft:
    history: list[AnyMessage]  # as the model is shown it
    tokens: int  # of the whole request

    @classmethod
    def of(cls, frame: _Frame, stored: list[AnyMessage], view: View) -> "_Draft":
        history = shown(stored, view)
        return cls(history, frame.tokens + total(history))


@dataclass
class Exchange:
    """Call `ask`, and then store `update`, also after a failure: compacting has its cost."""

    run: Run
    state: State
    step: int
    added: list[AnyMessage] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._view: View = self.state.get("view", {})
        self._usage = dict(self.state.get("usage", {}))
        self._last = Measure.latest(self.state.get("messages", []))
        self._task = self.state.get("task", "")

    @property
    def _history(self) -> list[AnyMessage]:
        return [*self.state.get("messages", []), *self.added]

    def update(self, *messages: AnyMessage) -> State:
        update: State = {"usage": self._usage, "messages": [*self.added, *messages]}
        if self._view != self.state.get("view", {}):
            update["view"] = self._view
        return update

    async def ask(self, tool_choice: str, remark: str = "") -> AIMessage:
        """The model's reply, or `ModelError`."""
        try:
            return await self._ask(await self._frame(remark), tool_choice)
        except NoToolsError:
            return await self._ask(await self._frame(remark), tool_choice)

    async def _frame(self, remark: str) -> _Frame:
        run, briefing = self.run, self.state.get("briefing", {})
        model = await run.models.get(run.settings, lambda text: run.notify(self.step, text))
        await run.refresh_tools(self.step)

        def compose() -> _Frame:
            tools = run.registry.offered(run.settings, small=model.small)
            prompt = system_prompt(
                run.settings,
                small=model.small,
                can_ask="ask_human" in tools,
                today=briefing.get("today") or str(date.today()),
                instructions=instructions_of(briefing, run, self._window(model)),
            )
            # A client's own. Many chat templates take only one, and only at the start.
            history = self.state.get("messages", [])
            found = (position(history, each) for each in briefing.get("given", []))
            given = [history[count - 1].text for count in found if count]
            return _Frame(
                model, "\n\n".join(dict.fromkeys(filter(None, [prompt, *given]))), tools, remark
            )

        return await asyncio.to_thread(compose)

    def _window(self, model: Model) -> int:
        return windows.window_of(self.run.settings, model, self._view)

    def _allowance(self, model: Model) -> int:
        return windows.allowance(self.run.settings, self._window(model), self._last)

    async def _ask(self, frame: _Frame, tool_choice: str) -> AIMessage:
        draft, refusals = await self._fit(frame, self._allowance(frame.model)), 0
        while True:
            try:
                return await self._send(frame, draft, tool_choice)
            except TooLongError as error:
                refusals += 1
                window = error.window or windows.guess_window(draft.tokens, self._last)
                self._view = windows.learn(self.run.settings, frame.model, self._view, window)
                smaller = await self._shrink(frame, draft)
                # One that cannot shrink is sent once more: a router may pick a larger host.
                if refusals > (_MAX_OVERFLOWS if smaller else 1):
                    raise ModelError(
                        f"{error} No more can be left out: the task takes about "
                        f"{self._task_tokens(draft):,} tokens, and the prompt and tools "
                        f"{frame.tokens:,}. Put a long text in a file and name that, offer fewer "
                        "tools, or use a model with a larger window."
                    ) from error
                draft = smaller or draft

    def _task_tokens(self, draft: _Draft) -> int:
        return total(message for message in draft.history if message.id == self._task)

    async def _fit(self, frame: _Frame, allowance: int) -> _Draft:
        """The request to send, compacted if it would be over `allowance`."""
        draft = _Draft.of(frame, self._history, self._view)
        if draft.tokens > allowance:
            room = max(allowance - frame.tokens - self._task_tokens(draft), _LEAST_ROOM)
            draft = await self._compact(frame, draft, room) or draft
        if self.run.context.sees_images:
            view = with_fewer_images(draft.history, self._view)
            if view is not self._view:
                draft = self._adopt(frame, draft, view, None, "leaving out older images") or draft
        return draft

    async def _shrink(self, frame: _Frame, refused: _Draft) -> _Draft | None:
        """A smaller request, whatever the estimates say of the one that was refused."""
        fixed = frame.tokens + self._task_tokens(refused)
        room = min((refused.tokens - fixed) * 2 // 3, self._allowance(frame.model) - fixed)
        room = max(room, min(_LEAST_ROOM, (refused.tokens - fixed) // 2))
        return await self._compact(frame, refused, room) or await self._compact(frame, refused, 0)

    async def _compact(self, frame: _Frame, draft: _Draft, room: int) -> _Draft | None:
        outputs, summarise = self.run.context.outputs, partial(self._summarise, frame.model)
        view, summary = await compact(
            self._history, self._view, self._task, room, outputs, summarise
        )
        how = "summarising earlier steps" if summary else "moving tool output to files"
        return self._adopt(frame, draft, view, summary, how)

    def _adopt(
        self, frame: _Frame, old: _Draft, view: View, summary: AnyMessage | None, how: str
    ) -> _Draft | None:
        """Take on the view, if it makes the request smaller."""
        added = [summary] if summary else []
        new = _Draft.of(frame, [*self._history, *added], view)
        if new.tokens >= old.tokens:
            return None
        self._view, self.added = view, [*self.added, *added]
        sizes = f"from about {old.tokens:,} tokens to {new.tokens:,}"
        self.run.notify(self.step, f"Compacted the context by {how}, {sizes}.")
        return new

    async def _summarise(self, model: Model, old: list[AnyMessage], size: int) -> AnyMessage:
        history = self._history
        earlier = opening(history, self._view)[-1:]
        notes = notes_of(earlier[0] if earlier else None)
        task = "".join(message.text for message in history if message.id == self._task)
        request = notes_request(
            task, notes, old, min(self._allowance(model) * 4 // 5, size * 6), size
        )
        try:
            if old and size >= _LEAST_ROOM // 2:
                reply = await stream_reply(self.run, model, request, [], step=self.step, quiet=True)
                self._count(reply, total(request))
                notes = reply.text.strip() or notes
        except ModelError as error:
            self.run.notify(self.step, f"The summary has no new notes: {error}")
        covered = history[: position(history, old[-1].id if old else self._view.get("summarised"))]
        outputs = self.run.context.outputs
        return await asyncio.to_thread(
            write_summary, covered, old, self._task, notes, size, outputs
        )

    async def _send(self, frame: _Frame, draft: _Draft, tool_choice: str) -> AIMessage:
        run, step, history, size = self.run, self.step, draft.history, draft.tokens
        if run.context.sees_images:
            history = await asyncio.to_thread(with_images, history, run.context.outputs.folder)
        messages = [
            *([SystemMessage(frame.prompt)] if frame.prompt else []),
            *history,
            *([HumanMessage(frame.remark)] if frame.remark else []),
        ]
        label = f"request {step}, {len(messages)} messages, {len(frame.tools)} tools, ending in"
        run.log(label, lambda: _describe(messages[-1]))
        schemas = [tool.schema for tool in frame.tools.values()]
        reply = await stream_reply(
            run, frame.model, messages, schemas, step=step, tool_choice=tool_choice
        )
        run.log(f"reply {step}", lambda: _describe(reply))
        self._count(reply, size)
        if reply.usage_metadata:
            reply.response_metadata.setdefault(MARK, {})["estimate"] = size
            self._check_whole(frame.model, Measure(size, reply.usage_metadata["input_tokens"]))
        return reply

    def _check_whole(self, model: Model, now: Measure) -> None:
        window = windows.truncated_at(now, self._last, model, self.run.settings)
        if window and window < self._window(model):
            text = f"The endpoint read only {now.counted:,} of about {now.estimate:,} tokens."
            advice = (
                "Its reply is discarded. A larger window there, and context_window, would help."
            )
            self.run.notify(self.step, f"{text} {advice}", discarded=True)
            raise TooLongError(text, window)

    def _count(self, reply: AIMessage, sent: int) -> None:
        if reported := reply.usage_metadata:
            cost = {key: reported[key] for key in ("input_tokens", "output_tokens")}
        else:
            cost = {"estimated": sent + tokens_of(reply)}  # so that a budget still holds
        for key, tokens in cost.items():
            self._usage[key] = self._usage.get(key, 0) + tokens


def _describe(message: AnyMessage) -> str:
    calls = [f"{c['name']}({to_json(c['args'])})" for c in getattr(message, "tool_calls", [])]
    return " ".join([f"({message.type})", message.text, *calls])
