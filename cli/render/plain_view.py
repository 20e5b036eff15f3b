"""A run as plain text: the answer on standard output, everything else on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...core import events, plans
from ...core.results import Question, Result
from ...core.text import call_line, count, one_line, printable
from ...display import wording
from ...display.children import Child, Children, tasks_of
from ...display.plain import child_lines
from .typed_line import TypedLine

FILES_LISTED = 10


class PlainView:
    def __init__(self, *, as_json: bool, has_schema: bool = False) -> None:
        self.thread: str | None = None
        self._as_json, self._has_schema = as_json, has_schema
        # Text is only known to be the answer once it has ended, so a pipe gets it then.
        self._live = sys.stdout.isatty() and not has_schema
        self._text = ""
        self._streamed = ""
        self._step = 0
        self._children = Children()
        self._endings: set[tuple[str, str]] = set()
        self._line = TypedLine()

    @contextmanager
    def running(self, *, steered: bool = False) -> Iterator[None]:
        self._text = ""
        try:
            yield
        finally:
            with suppress(OSError):  # the terminal has gone
                self._line.show("", "")

    def show(self, event: events.AnyEvent) -> None:
        self.thread = event.thread
        if self._as_json:
            print(event.model_dump_json(), flush=True)
        elif isinstance(event, events.Message):
            if event.step != self._step:  # the person spoke during an answer, and this is the next
                self._end_text(event)
            self._text, self._step = self._text + event.text, event.step
            if self._live:
                self._line.stream(printable(event.text))
        elif not isinstance(event, events.Reasoning):
            self._end_text(event)
            child = self._children.add(event)
            if line := self._ending_of(child) if child else _line(event):
                self.note(line)

    def _ending_of(self, child: Child) -> str | None:
        """How a sub-agent ended. Its calls are left out: mixed with others', they only confuse."""
        if not child.result:
            return None
        # After a question, the children that had ended say so again.
        ending = child.result.thread, child.result.status
        is_news = ending not in self._endings
        self._endings.add(ending)
        return "\n".join(child_lines(child)) if is_news else None

    def typing(self, before: str, after: str) -> None:
        self._line.show(before, after)

    def steered(self, text: str) -> None:
        self.aside(f"> {text}")

    def aside(self, text: str) -> None:
        """A word about what was typed. It may come in the middle of a reply."""
        self._line.break_line()
        self.note(text)

    def _end_text(self, event: events.AnyEvent) -> None:
        text, self._text = self._text, ""
        if self._live and text and not text.endswith("\n"):
            self._line.stream("\n")
        if not (text := text.strip()):
            return
        if isinstance(event, events.Notice) and event.discarded:
            if self._live:
                self.note("Disregard the unfinished reply above.")
            return
        self._streamed = text
        if not self._live and not (isinstance(event, events.Done) and event.answer == text):
            self.note(text)

    def question(self, question: Question) -> None:
        self.note(f"\n{wording.describe(question)}")

    def conclude(self, result: Result, onward: str) -> None:
        streamed, self._streamed = self._streamed, ""
        if result.status == "error":
            return self.problem(f"{result.reason} To go on: {onward}")
        if self._as_json:
            return
        if result.output is not None or (self._has_schema and result.status == "finished"):
            if result.answer != streamed and not wording.is_only_output(result.answer, result):
                self.note(result.answer)
            print(wording.output_json(result.output), flush=True)
        elif self._has_schema:  # whoever reads standard output expects JSON or nothing
            self.note(result.answer)
        elif not (self._live and streamed == result.answer):
            print(printable(result.answer), flush=True)
        lines = [*wording.failed_checks(result), wording.passed_checks(result)]
        lines += [f"File: {path}" for path in result.files[:FILES_LISTED]]
        lines.append(wording.more(len(result.files), FILES_LISTED, "file"))
        lines.append((tokens := wording.tokens(result.usage)) and f"Used {tokens}.")
        lines.append((cost := wording.cost(result)) and f"Cost: {cost}.")
        # Scripts may read these lines, so they keep their words, which the styled view shortens.
        ending = f"Finished in {count(result.steps, 'step')}. Thread: {result.thread}"
        if result.status == "stopped":
            ending = f"{wording.stopped(result)} To go on: {onward}"
        self.note("\n".join(filter(None, [*lines, ending])))

    def welcome(self, name: str, facts: str) -> None:
        self.note(f"{name}: {facts}")

    def status(self, text: str) -> None:
        self.note(text)

    def note(self, text: str) -> None:
        self._line.note(printable(text))

    def problem(self, text: str) -> None:
        self.note(f"amanu: {text}")

    def before_prompt(self) -> None:
        self.note("")


def _line(event: events.AnyEvent) -> str | None:
    match event:
        case events.ToolCall() if tasks := tasks_of(event):
            titles = (one_line(Child(n, *each).title, 100) for n, each in enumerate(tasks))
            return "\n    ".join([f"→ {event.name}({count(len(tasks), 'task')})", *titles])
        case events.ToolCall():
            return f"→ {call_line(event.name, event.args)}"
        case events.ToolResult(name=plans.TOOL) if steps := plans.plan_of(event.args):
            return "\n".join(f"  {line}" for line in plans.checklist(steps).split("\n"))
        case events.ToolResult():
            return f"  ✓ {one_line(event.output, 80)} ({wording.duration(event.duration_ms)})"
        case events.ToolFailure():
            return f"  ✗ {one_line(event.error, 200)} ({wording.duration(event.duration_ms)})"
        case events.Stuck():
            return f"! Stuck: {event.pattern}"
        case events.Notice():
            return event.text
    return None
