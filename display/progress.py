"""A run so far, as its events tell it."""

from collections import deque
from dataclasses import dataclass, field

from ..core import events, plans
from ..core.results import Call, FinishedCall, PlanStep
from ..core.text import one_line
from . import cards, plain, wording
from .cards import Bundle, bundle
from .children import TOOL, Children
from .markup import frame, markdown, tag

MAX_NOTICES = 10
_CALLS_SHOWN = 10
_CHARS_SHOWN = 4000
_THOUGHT_CHARS = 200


@dataclass
class Progress:
    thread: str | None = None
    step: int = 0
    calls: dict[str, Call] = field(default_factory=dict)
    plan: list[PlanStep] = field(default_factory=list)
    notices: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_NOTICES))
    children: Children = field(default_factory=Children)
    text: str = ""
    thought: str = ""

    def add(self, event: events.AnyEvent) -> None:
        if event.step != self.step:
            self.text = self.thought = ""
        self.thread, self.step = event.thread, event.step
        self.children.add(event)
        match event:
            case events.Subtask() if event.call_id not in self.calls:  # it has been resumed
                self.calls[event.call_id] = Call(call_id=event.call_id, name=TOOL, args={})
            case events.Message():
                self.text, self.thought = self.text + event.text, ""
            case events.Reasoning():
                self.thought = (self.thought + event.text)[-_THOUGHT_CHARS:]
            case events.ToolCall():
                self.calls[event.call_id], self.thought = event, ""
            case events.ToolResult() | events.ToolFailure():
                self.calls[event.call_id] = FinishedCall(**dict(event))
                if event.name == plans.TOOL and isinstance(event, events.ToolResult):
                    self.plan = plans.plan_of(event.args)
            case events.Stuck():
                self.notices.append(one_line(f"Stuck: {event.pattern}"))
            case events.Notice():
                self.notices.append(one_line(event.text, 1000))
                if event.discarded:
                    self.text = self.thought = ""

    def running(self) -> Bundle:
        if len(self.text) > _CHARS_SHOWN:  # a tail may begin inside a code block
            reply = tag("div", "…" + self.text[-_CHARS_SHOWN:], "lines")
        else:
            reply = self.text and markdown(self.text)
        html = cards.quiet(" ".join(self.thought.split())) + reply
        return self._card("running", self.text[-_CHARS_SHOWN:], html)

    def interrupted(self) -> Bundle:
        code = plain.resume_code(self.thread) if self.thread else "agent.threads()"
        text = "Interrupted. The thread is kept:"
        return self._card("idle", f"{text}\n{code}", tag("div", text) + tag("pre", code))

    def with_notices(self, card: Bundle | None = None) -> Bundle:
        """A `Result` holds no notices, so they stay above its card, or alone in its place."""
        text, html = (card["text/plain"], card["text/html"]) if card else ("", "")
        if not self.notices:
            return bundle(text, html)
        notices = frame("<br>".join(map(cards.quiet, self.notices)))
        return bundle(plain.lines(*self.notices, text), notices + html)

    def _card(self, status: str, text: str, html: str) -> Bundle:
        calls = list(self.calls.values())
        where = f"step {self.step} · thread {self.thread}" if self.thread else ""
        titles = plain.call_lines(calls[-_CALLS_SHOWN:], self.children)
        rows = cards.call_rows(calls, _CALLS_SHOWN, self.children)
        text = plain.lines(" · ".join(filter(None, [wording.status(status), where])), *titles, text)
        html = frame(cards.heading(status, where), cards.plan_list(self.plan), rows, html)
        return self.with_notices(bundle(text, html))
