"""One request to the model. `think` and `finish` both make them.

Draft it, make it fit the window, and send it. If the endpoint says that it is too long after all,
learn the window from that, make it smaller, and send it again.
"""

import asyncio
from dataclasses import replace

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from ..core.errors import ModelError, NoToolsError, TooLongError
from ..core.history import mark
from ..core.state import Loaded, State, View
from ..core.text import to_json
from ..core.usage import added
from ..models.attempts import ModelRequest
from ..models.pool import Model
from ..models.prices import spent_on
from ..models.vision import with_images
from .context import cuts
from .context.fitting import Draft, Fitter
from .context.prompt import Prompt, build_prompt, load_saved
from .context.tokens import tokens_of
from .context.window import Measure, Window
from .output import owes_output, schema_remark
from .run_context import RunContext
from .small import guiding, slips
from .stream import stream_reply

_MAX_OVERFLOWS = 10


class Exchange:
    """Call `ask`, and then store `update`, also after a failure.

    A failure keeps its cost and what it showed of the window, but not its compaction: that may
    lack its notes for the same cause, or have given up all history for a task that cannot fit.
    """

    def __init__(self, run: RunContext, state: State, *, optional: bool = False) -> None:
        self._run, self._state, self._optional = run, state, optional
        # These go into the thread before the reply. More may arrive while they are taken.
        self._added: list[AnyMessage] = [run.inbox.pop(0) for _ in range(len(run.inbox))]
        self._view: View = state.get("view", {})
        self._usage = state.get("usage", {})
        self._gauge = state.get("gauge")
        self.loaded: list[Loaded] = state.get("loaded", [])  # in the latest draft
        self._false_doubts = self._view.get("false_doubts", 0)

    async def ask(self, tool_choice: str, remark: str = "") -> AIMessage:
        """The model's reply, or `ModelError`."""
        try:
            return await self._ask(tool_choice, remark)
        except NoToolsError:  # the pool now gives the same model with prompted calls
            return await self._ask(tool_choice, remark)

    async def compact(self) -> bool:
        """Summarise the history though it fits, and say whether that made it smaller."""
        window, draft = await self._draft("")
        smaller = await Fitter(self._run, window, self._count).summarise_all(draft)
        if smaller is not draft:
            self._keep(smaller, window, int(smaller.tokens * window.last.scale))
        return smaller is not draft

    def update(self, *messages: AnyMessage) -> State:
        update: State = {"usage": self._usage, "messages": [*self._added, *messages]}
        if self._gauge:
            update["gauge"] = self._gauge
        if self._view != self._state.get("view", {}):
            update["view"] = self._view
        if self.loaded != self._state.get("loaded", []):
            update["loaded"] = self.loaded
        return update

    async def _draft(self, remark: str) -> tuple[Window, Draft]:
        run, stored = self._run, self._state.get("messages", [])
        model = await run.models.get(run.settings, run.notify)
        window = await Window.of(run.settings, model, self._view, stored)
        prompt = await self._prompt(window)
        if window.warning and window.size != (self._gauge or {}).get("size"):
            run.notify(window.warning)
        await load_saved(prompt, model, run)
        if model.small:
            self._added[:0] = await asyncio.to_thread(guiding.first_note, self._state, run)
        if not self._optional and (wanted := schema_remark(self._state, run)):
            remark = f"{remark}\n\n{wanted}".strip()
        task = self._state.get("task", "")
        return window, Draft(prompt, remark, [*stored, *self._added], self._view, task)

    async def _prompt(self, window: Window) -> Prompt:
        def from_the_disk() -> Prompt:
            self._run.read_tools(small=window.model.small, window=window.size)
            return build_prompt(self._state, self._run, window)

        await self._run.start_servers()
        prompt = await asyncio.to_thread(from_the_disk)
        self.loaded = list(prompt.loaded)
        return prompt

    async def _ask(self, tool_choice: str, remark: str) -> AIMessage:
        window, draft = await self._draft(remark)
        draft, overflows = await Fitter(self._run, window, self._count).fit(draft), 0
        while True:
            try:
                sent = replace(draft, plain=True) if window.model.small else draft
                reply = await self._send(window.model, sent, tool_choice)
                measure = Measure.record(reply, sent.tokens)
                if size := await self._cut_at(window, sent, measure, tool_choice):
                    window = replace(window, drops=True)
                    raise self._discard(window, sent, measure, size)
            except TooLongError as error:
                window, overflows = window.after_overflow(error.window, draft.tokens), overflows + 1
                self._view = window.noted_in(self._view)
                refused, draft = draft, await self._redraft(draft, window)
                # One that cannot shrink is sent once more: a router may pick a larger host.
                if overflows > (_MAX_OVERFLOWS if draft.tokens < refused.tokens else 1):
                    raise ModelError(f"{error} {_cannot_fit(refused, window)}") from error
            else:
                self._keep(draft, window, (measure.counted or draft.tokens) + tokens_of(reply))
                return reply

    def _keep(self, draft: Draft, window: Window, used: int) -> None:
        self._view, self._added = draft.view, draft.messages[len(self._state.get("messages", [])) :]
        if self._false_doubts:
            self._view = {**self._view, "false_doubts": self._false_doubts}
        self._gauge = {"used": used, "size": window.size_in(self._view)}

    def _count(self, reply: AIMessage, sent: int) -> None:
        guess = sent, tokens_of(reply)
        self._usage = added(self._usage, spent_on(reply, self._run.settings, guess))

    async def _redraft(self, refused: Draft, window: Window) -> Draft:
        # A smaller window takes less of AGENTS.md and fewer tools, and that alone may be enough.
        prompt = await self._prompt(window)
        draft = replace(refused, prompt=prompt, view=window.noted_in(refused.view))
        fitter = Fitter(self._run, window, self._count)
        return await (fitter.fit(draft) if draft.tokens < refused.tokens else fitter.shrink(draft))

    async def _send(
        self, model: Model, draft: Draft, tool_choice: str, *, padded: bool = False
    ) -> AIMessage:
        run, history = self._run, cuts.padded(draft.history) if padded else draft.history
        if run.sees_images:
            history = await asyncio.to_thread(with_images, history, run.outputs.folder)
        messages = [
            *draft.prompt.messages,
            *history,
            *([HumanMessage(draft.remark)] if draft.remark else []),
        ]
        schemas = draft.prompt.schemas
        label = f"request {run.step}, {len(messages)} messages, {len(schemas)} tools, ending in"
        run.log(label, lambda: _describe(messages[-1]))
        if model.prompted and tool_choice == "auto" and owes_output(self._state, run):
            tool_choice = "required"  # the endpoint then holds its reply to the schema
        request = ModelRequest(messages, schemas, tool_choice, optional=self._optional)
        reply = await stream_reply(run, model, request, quiet=padded)
        if model.small:
            mark(reply, small=True)
            await asyncio.to_thread(slips.mend, reply, draft.messages, run)
        run.log(f"reply {run.step}", lambda: _describe(reply))
        self._count(reply, draft.tokens)
        return reply

    async def _cut_at(
        self, window: Window, draft: Draft, measure: Measure, tool_choice: str
    ) -> int | None:
        """The endpoint's window, if it has cut this request in silence."""
        if size := cuts.stops_at(window, measure):
            return size
        if not cuts.is_in_doubt(window, draft, measure):
            return None
        if measure.counted:
            again = await self._send(window.model, draft, tool_choice, padded=True)
            if cuts.was_read(measure, again):
                self._false_doubts += 1
                return None
        return cuts.window_after_cut(window, draft, measure)

    def _discard(self, window: Window, draft: Draft, measure: Measure, size: int) -> TooLongError:
        text = f"The endpoint cannot have read all of about {draft.tokens:,} tokens."
        if measure.counted:
            text = f"The endpoint cut the request, and read only {measure.counted:,} tokens of it."
        advice = window.server.advice if window.server else "A larger window there would help."
        self._run.notify(f"{text} Its reply is discarded. {advice}", discarded=True)
        return TooLongError(text, size)


def _cannot_fit(draft: Draft, window: Window) -> str:
    return (
        f"No more can be left out: the task takes about {draft.task_tokens:,} tokens, and the "
        f"prompt and tools {draft.frame_tokens:,}. Put a long text in a file and name that, offer "
        f"fewer tools, or use a larger window. {window.server.advice if window.server else ''}"
    ).strip()


def _describe(message: AnyMessage) -> str:
    calls = [f"{c['name']}({to_json(c['args'])})" for c in getattr(message, "tool_calls", [])]
    return " ".join([f"({message.type})", message.text, *calls])
