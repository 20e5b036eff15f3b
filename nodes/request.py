"""One request to the model. `think` and `finish` both make them.

Draft it, make it fit the window, and send it. If the endpoint says that it is too long after all,
learn the window from that, make it smaller, and send it again.
"""

import asyncio
from collections import Counter
from dataclasses import replace

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

from ..core.errors import ModelError, NoToolsError, TooLongError
from ..core.state import State, View
from ..core.text import to_json
from ..models.attempts import ModelRequest
from ..models.pool import Model
from ..models.vision import with_images
from .context.fitting import Draft, Fitter
from .context.prompt import build_prompt, load_saved
from .context.tokens import cost_of
from .context.window import Measure, Window
from .run_context import RunContext
from .small import guiding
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
        self._usage = Counter(state.get("usage", {}))

    async def ask(self, tool_choice: str, remark: str = "") -> AIMessage:
        """The model's reply, or `ModelError`."""
        try:
            return await self._ask(tool_choice, remark)
        except NoToolsError:  # the pool now gives the same model with prompted calls
            return await self._ask(tool_choice, remark)

    def update(self, *messages: AnyMessage) -> State:
        update: State = {"usage": dict(self._usage), "messages": [*self._added, *messages]}
        if self._view != self._state.get("view", {}):
            update["view"] = self._view
        return update

    async def _ask(self, tool_choice: str, remark: str) -> AIMessage:
        run, stored = self._run, self._state.get("messages", [])
        model = await run.models.get(run.settings, run.notify)
        await run.load_tools(small=model.small)
        window = Window.of(run.settings, model, self._view, stored)
        prompt = await asyncio.to_thread(build_prompt, self._state, run, window)
        await load_saved(prompt, model, run)
        if model.small:
            self._added[:0] = await asyncio.to_thread(guiding.first_note, self._state, run)
        task = self._state.get("task", "")
        draft = Draft(prompt, remark, [*stored, *self._added], self._view, task)
        draft, overflows = await Fitter(run, window, self._usage).fit(draft), 0
        while True:
            try:
                reply = await self._send(model, draft, tool_choice)
                self._check_whole(reply, draft, window)
            except TooLongError as error:
                window, overflows = window.after_overflow(error.window, draft.tokens), overflows + 1
                self._view = window.noted_in(self._view)
                refused, draft = draft, await self._redraft(draft, window)
                # One that cannot shrink is sent once more: a router may pick a larger host.
                if overflows > (_MAX_OVERFLOWS if draft.tokens < refused.tokens else 1):
                    raise ModelError(f"{error} {_cannot_fit(refused)}") from error
            else:
                self._view, self._added = draft.view, draft.messages[len(stored) :]
                return reply

    async def _redraft(self, refused: Draft, window: Window) -> Draft:
        # A smaller window takes less of AGENTS.md, and that alone may be enough.
        prompt = await asyncio.to_thread(build_prompt, self._state, self._run, window)
        draft = replace(refused, prompt=prompt, view=window.noted_in(refused.view))
        fitter = Fitter(self._run, window, self._usage)
        return await (fitter.fit(draft) if draft.tokens < refused.tokens else fitter.shrink(draft))

    async def _send(self, model: Model, draft: Draft, tool_choice: str) -> AIMessage:
        run, history = self._run, draft.history
        if run.sees_images:
            history = await asyncio.to_thread(with_images, history, run.outputs.folder)
        messages = [
            *draft.prompt.messages,
            *(guiding.plain(history) if model.small else history),
            *([HumanMessage(draft.remark)] if draft.remark else []),
        ]
        label = f"request {run.step}, {len(messages)} messages, {len(run.tools)} tools, ending in"
        run.log(label, lambda: _describe(messages[-1]))
        request = ModelRequest(messages, draft.prompt.schemas, tool_choice, optional=self._optional)
        reply = await stream_reply(run, model, request)
        if model.small:
            await asyncio.to_thread(guiding.refuse_blind_writes, reply, draft.messages, run)
        run.log(f"reply {run.step}", lambda: _describe(reply))
        self._usage.update(cost_of(reply, draft.tokens))
        return reply

    def _check_whole(self, reply: AIMessage, draft: Draft, window: Window) -> None:
        """Raise if the reply's usage shows that the endpoint cut the prompt."""
        measure = Measure.record(reply, draft.tokens)
        if size := window.truncated_at(measure):
            text = f"The endpoint read only {measure.counted:,} of about {draft.tokens:,} tokens."
            advice = "A larger window there, and context_window, would help."
            self._run.notify(f"{text} Its reply is discarded. {advice}", discarded=True)
            raise TooLongError(text, size)


def _cannot_fit(draft: Draft) -> str:
    return (
        f"No more can be left out: the task takes about {draft.task_tokens:,} tokens, and the "
        f"prompt and tools {draft.frame_tokens:,}. Put a long text in a file and name that, offer "
        "fewer tools, or use a model with a larger window."
    )


def _describe(message: AnyMessage) -> str:
    calls = [f"{c['name']}({to_json(c['args'])})" for c in getattr(message, "tool_calls", [])]
    return " ".join([f"({message.type})", message.text, *calls])
