"""A run as plain text: the answer on standard output, everything else on standard error."""

import sys
from contextlib import AbstractContextManager, nullcontext

from ...core import events, plans
from ...core.results import Question, Result
from ...core.text import call_line, count, one_line, printable
from ...display import wording

FILES_LISTED = 10


class PlainView:
    def __init__(self, *, as_json: bool) -> None:
        self.thread: str | None = None
        self._as_json = as_json
        # Text is only known to be the answer once it has ended, so a pipe gets it then.
        self._live = sys.stdout.isatty()
        self._text = ""
        self._streamed = ""

    def running(self) -> AbstractContextManager[None]:
        self._text = ""
        return nullcontext()

    def show(self, event: events.AnyEvent) -> None:
        self.thread = event.thread
        if self._as_json:
            print(event.model_dump_json(), flush=True)
        elif isinstance(event, events.Message):
            self._text += event.text
            if self._live:
                print(printable(event.text), end="", flush=True)
        elif not isinstance(event, events.Reasoning):
            self._end_text(event)
            if line := _line(event):
                self.note(line)

    def _end_text(self, event: events.AnyEvent) -> None:
        text, self._text = self._text, ""
        if self._live and text and not text.endswith("\n"):
            print(flush=True)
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
        if not (self._live and streamed == result.answer):
            print(printable(result.answer), flush=True)
        lines = [f"File: {path}" for path in result.files[:FILES_LISTED]]
        lines.append(wording.more(len(result.files), FILES_LISTED, "file"))
        lines.append((tokens := wording.tokens(result.usage)) and f"Used {tokens}.")
        lines.append((cost := wording.cost(result)) and f"Cost: {cost}.")
        ending = f"Finished in {count(result.steps, 'step')}. Thread: {result.thread}"
        if result.status == "stopped":
            ending = f"{wording.stopped(result)} To go on: {onward}"
        self.note("\n".join(filter(None, [*lines, ending])))

    def welcome(self, name: str, facts: str) -> None:
        self.note(f"{name}: {facts}")

    def status(self, text: str) -> None:
        self.note(text)

    def note(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def problem(self, text: str) -> None:
        self.note(f"amanu: {text}")

    def before_prompt(self) -> None:
        self.note("")


def _line(event: events.AnyEvent) -> str | None:
    match event:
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
