"""A run as it happens on a terminal: streamed Markdown, a line a call, and a spinner."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.text import Text

from ...core import events, plans
from ...core.results import FinishedCall, PlanStep, Question, Result
from ...core.text import one_line
from ...display import children, wording
from . import cards, markdown
from .layout import styled, wrap
from .screen import Screen

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
# What these do is on the screen already: the answer, and the question.
_QUIET_TOOLS = ("terminate", "ask_human")
_RUNNING_LISTED = 6
_PREVIEW_CHARS = 4000


class StyledView:
    """The styled twin of `PlainView`."""

    def __init__(self) -> None:
        self.thread: str | None = None
        self._screen = Screen()
        self._reply = ""  # the text of the reply that is arriving
        self._unprinted = ""  # its end, which more text may still change
        self._said = ""  # the last whole reply
        self._thought = ""
        self._running: dict[str, tuple[events.ToolCall, float]] = {}
        self._plan: list[PlanStep] = []
        self._children = children.Children()
        self._step = 0
        self._typed = "", ""  # on either side of the cursor
        self._hint = ""
        self._in_list = False  # the last thing printed was a call or a notice
        self._since = time.monotonic()

    @contextmanager
    def running(self, *, steered: bool = False) -> Iterator[None]:
        self._since, self._in_list, self._typed = time.monotonic(), False, ("", "")
        self._hint = "type to steer · Esc stops" if steered else "Ctrl-C stops"
        try:
            with self._screen.live(self._frame):
                yield
        finally:
            # After Ctrl-C there may be half a reply, and calls with no result.
            self._end_reply()
            for call, _ in self._running.values():
                mark = styled("✗", "yellow")
                self._list([cards.call_line(mark, call, "cut off", self._screen.width)])
                self._list(self._family(call.call_id))
            self._running.clear()

    def show(self, event: events.AnyEvent) -> None:
        self.thread = event.thread
        with self._screen.lock:
            self._children.add(event)
            # Nothing comes between an answer and the next if the person spoke meanwhile.
            if isinstance(event, events.Message | events.Reasoning):
                if event.step != self._step:
                    self._end_reply()
                self._step = event.step
            match event:
                case events.Message():
                    self._reply += event.text
                    self._unprinted += event.text
                case events.Reasoning():
                    self._thought = (self._thought + event.text)[-500:]
                case events.Notice(discarded=True):
                    self._discard_reply(event.text)
                case _:
                    self._end_reply()
                    self._list(self._lines(event))

    def _lines(self, event: events.AnyEvent) -> list[Text]:
        width = self._screen.width
        match event:
            case events.ToolCall():
                self._running[event.call_id] = event, time.monotonic()
            case events.ToolResult() | events.ToolFailure():
                self._running.pop(event.call_id, None)
                self._since = time.monotonic()
                call = FinishedCall(**dict(event))
                return self._finished(call, width) + self._family(call.call_id)
            case events.Subtask() if event.call_id not in self._running:  # it has been resumed
                ids = {"thread": event.thread, "step": event.step, "call_id": event.call_id}
                call = events.ToolCall(**ids, name=children.TOOL, args={})
                self._running[event.call_id] = call, time.monotonic()
            case events.Done():
                self._running.clear()  # a call that has no result yet waits for an answer
            case events.Stuck():
                return cards.note(f"Stuck: {event.pattern}", width, "!", "yellow")
            case events.Notice():
                return cards.note(event.text, width)
        return []

    def _finished(self, call: FinishedCall, width: int) -> list[Text]:
        if call.error is None and call.name == plans.TOOL:
            before, self._plan = self._plan, plans.plan_of(call.args)
            return cards.plan(self._plan, before, width)
        if call.error is None and call.name in _QUIET_TOOLS:
            return []
        return cards.finished_call(call, width)

    def _family(self, call_id: str) -> list[Text]:
        """The closing lines of the sub-agents that a call started."""
        lines = cards.children(self._children.of(call_id), self._screen.width)
        self._children.forget(call_id)
        return lines

    def _list(self, lines: list[Text]) -> None:
        if lines:
            self._screen.print(lines, gap=not self._in_list)
            self._in_list = True

    def _print_markdown(self, source: str) -> None:
        if source.strip():
            self._screen.print(markdown.render(source, self._screen.width), gap=True, stdout=True)
            self._in_list = False

    def _end_reply(self) -> None:
        rest, self._said = self._unprinted, self._reply.strip() or self._said
        self._reply = self._unprinted = self._thought = ""
        self._print_markdown(rest)

    def _discard_reply(self, why: str) -> None:
        if self._reply.strip() != self._unprinted.strip():
            why = f"Disregard the unfinished reply above. {why}"
        self._reply = self._unprinted = self._thought = ""
        self._list(cards.note(why, self._screen.width, "!", "yellow"))

    def typing(self, before: str, after: str) -> None:
        if (before, after) != self._typed:
            self._typed = before, after
            self._screen.refresh()

    def steered(self, text: str) -> None:
        with self._screen.lock:
            self._screen.print(cards.said(text, self._screen.width), gap=True)
            self._in_list = False

    def aside(self, text: str) -> None:
        """A word about what was typed. It may come in the middle of a reply."""
        with self._screen.lock:
            self._list(cards.note(text, self._screen.width))

    def _frame(self) -> list[Text]:
        typed = cards.typed(*self._typed, self._screen.width) if any(self._typed) else []
        return self._progress() + typed

    def _progress(self) -> list[Text]:
        """Print the blocks of the reply that are finished, and return what is still changing."""
        finished, self._unprinted = markdown.split_finished(self._unprinted)
        self._print_markdown(finished)
        now, width = time.monotonic(), self._screen.width
        spinner = styled(_SPINNER[int(now * 10) % len(_SPINNER)], "cyan")
        if self._running:
            lines = []
            for call, started in list(self._running.values())[:_RUNNING_LISTED]:
                lines.append(cards.call_line(spinner, call, f"{now - started:.0f} s", width))
                family = self._children.of(call.call_id)
                lines += cards.children_at_work(family, spinner, width)
            if (more := len(self._running) - _RUNNING_LISTED) > 0:
                lines.append(styled(f"  and {more} more", "dim"))
            return lines if self._in_list else [Text(), *lines]
        current = (each.step for each in self._plan if each.status == "in_progress")
        doing = "Writing" if self._reply else one_line(next(current, "Thinking"), 40)
        status = styled(f" {doing} · {now - self._since:.0f} s · {self._hint}", "dim")
        lines = [Text(), Text.assemble(spinner, status)]
        if self._unprinted.strip():
            return [Text(), *markdown.render(_preview(self._unprinted), width), *lines]
        if self._thought:
            lines.append(wrap(styled(one_line(self._thought, 500), "dim italic"), width)[-1])
        return lines

    def question(self, question: Question) -> None:
        lines = cards.question(question, self._screen.width, self._screen.height)
        self._screen.print(lines, gap=True)

    def conclude(self, result: Result, onward: str) -> None:
        if result.status == "error":
            self.problem(f"{result.reason}\nTo go on: {onward}")
        else:
            answer = result.answer.strip()
            if answer != self._said and not wording.is_only_output(answer, result):
                self._print_markdown(result.answer)
            if result.output is not None:
                self._print_markdown(f"```json\n{wording.output_json(result.output, 2)}\n```")
            self._screen.print(cards.summary(result, self._screen.width), gap=True)
        if result.status == "stopped":
            text = f"{wording.stopped(result)} To go on: {onward}"
            self._screen.print(cards.note(text, self._screen.width, "!", "yellow"))
        self._said, self._plan, self._children = "", [], children.Children()

    def transcript(self, title: str, messages: Sequence[Any], result: Result) -> None:
        from . import transcript

        width = self._screen.width
        parts = [transcript.render(messages, width), cards.checks(result, width)]
        question = result.question
        parts += [cards.question(question, width, self._screen.height)] if question else []
        self._screen.print(wrap(styled(title, "dim"), width), stdout=True)
        for part in parts:
            self._screen.print(part, gap=True, stdout=True)

    def welcome(self, name: str, facts: str) -> None:
        title = Text.assemble(styled(name, "bold cyan"), styled(f"  {facts}", "dim"))
        self._screen.print(wrap(title, self._screen.width))

    def status(self, text: str) -> None:
        """A line that belongs to what is above it."""
        self._screen.print(wrap(styled(text, "dim"), self._screen.width))

    def note(self, text: str) -> None:
        self._screen.print(wrap(styled(text, "dim"), self._screen.width), gap=True)

    def problem(self, text: str) -> None:
        self._screen.print(cards.note(text, self._screen.width, "✗", "red"), gap=True)

    def before_prompt(self) -> None:
        self._screen.gap()


def _preview(block: str) -> str:
    """Enough of a long block to draw its end: the lines that say what it is, and the last ones."""
    if len(block) <= _PREVIEW_CHARS:
        return block
    start = block[: -_PREVIEW_CHARS // 2].lstrip("\n").split("\n", 2)[:2]
    return "\n".join([*(line[:500] for line in start), block[-_PREVIEW_CHARS // 2 :]])
