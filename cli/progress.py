"""A run as it happens: the answer on standard output, everything else on standard error."""

import sys

from ..core import events
from ..core.results import Result
from ..core.text import call_line, one_line
from .questions import describe
from .terminal import printable, resume_command

_STOPPED = {"max_steps": "Stopped at the step limit.", "gave_up": "The model gave up."}
_FILES_LISTED = 10


class Progress:
    def __init__(self, *, as_json: bool) -> None:
        self.thread: str | None = None
        self._as_json = as_json
        # Text is only known to be the answer once it has ended, so a pipe gets it then.
        self._live = sys.stdout.isatty()
        self._text = ""
        self._streamed = ""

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
                _note(line)

    def _end_text(self, event: events.AnyEvent) -> None:
        text, self._text = self._text, ""
        if text.strip():
            self._streamed = text.strip()
        if self._live and text and not text.endswith("\n"):
            print(flush=True)
        is_answer = isinstance(event, events.Done) and event.answer == text.strip()
        if not self._live and text.strip() and not is_answer:
            _note(text.strip())

    def conclude(self, result: Result, *, asked: bool) -> None:
        onward = resume_command(result.thread)
        if result.status == "error":
            _note(f"amanu: {result.reason} To go on: {onward}")
        elif self._as_json:
            return
        elif result.question:
            if not asked:
                print(describe(result.question), flush=True)
            _note(f"Waiting for your answer: {onward} ANSWER")
        else:
            if not (self._live and self._streamed == result.answer):
                print(printable(result.answer), flush=True)
            _summarise(result, onward)


def _summarise(result: Result, onward: str) -> None:
    for path in result.files[:_FILES_LISTED]:
        _note(f"File: {path}")
    if len(result.files) > _FILES_LISTED:
        _note(f"… and {len(result.files) - _FILES_LISTED} more files")
    if result.status == "stopped":
        _note(f"{_STOPPED.get(result.reason or '', 'Stopped.')} To go on: {onward}")
    else:
        _note(
            f"Finished in {result.steps} step{'s' * (result.steps != 1)}. Thread: {result.thread}"
        )


def _line(event: events.AnyEvent) -> str | None:
    match event:
        case events.ToolCall():
            return f"→ {call_line(event.name, event.args)}"
        case events.ToolResult():
            return f"  ✓ {one_line(event.output, 80)} ({event.duration_ms:.0f} ms)"
        case events.ToolFailure():
            return f"  ✗ {one_line(event.error, 200)} ({event.duration_ms:.0f} ms)"
        case events.Stuck():
            return f"! Stuck: {event.pattern}"
        case events.Notice():
            return event.text
    return None


def _note(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
