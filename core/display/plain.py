"""The words of a card, and the card as plain text."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..plans import checklist
from ..results import Call, FinishedCall, Question, Result, ThreadInfo
from ..text import call_line, count, cut, one_line, printable, to_json, without_gaps

MAX_TEXT_CHARS = 50_000
MAX_CALLS = 50
MAX_LISTED = 50  # files, steps of a plan, threads

_STOPPED = {
    "max_steps": "It reached the step limit.",
    "budget": "It used up the token budget.",
    "stuck": "It was going in circles.",
    "gave_up": "The model gave up.",
}


def totals(result: Result) -> str:
    parts, usage = [count(result.steps, "step")], result.usage
    if usage.input_tokens or usage.output_tokens:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out")
    return " · ".join([*parts, f"thread {result.thread}"])


def call_title(call: Call) -> str:
    mark = "…" if not isinstance(call, FinishedCall) else "✓" if call.error is None else "✗"
    return f"{mark} {one_line(call_line(call.name, call.args, 40), 90)}"


def why_it_ended(result: Result) -> str:
    reason = cut(result.reason or "", MAX_TEXT_CHARS)
    return _STOPPED.get(reason, reason)


def answer_of(result: Result) -> str:
    """After an error, the answer only repeats the cause and the calls."""
    return "" if result.status == "error" else cut(result.answer, MAX_TEXT_CHARS)


def choices(question: Question) -> str:
    if question.secret:
        return "The answer is kept private. The model gets only a variable's name."
    options = one_line(" / ".join(question.options), MAX_TEXT_CHARS)
    if question.kind == "approval" and options:
        return f"Answer {options}, or say what to do instead."
    # Amanu's other questions name their options themselves.
    return f"Options: {options}" if question.kind == "ask" and options else ""


def asked(question: Question, limit: int | None = MAX_TEXT_CHARS) -> str:
    """A question with its choices. A call's text is marked off, so it cannot pose as Amanu's."""
    text = cut(question.text, limit) if limit else question.text
    if question.kind != "ask":
        text = without_gaps(text).replace("\n", "\n  │ ")
    return "\n".join(filter(None, [text, choices(question)]))


def resume_code(thread: str, question: Question | None = None) -> str:
    """The line that takes a thread further."""
    if question is None:
        return f"agent.resume({to_json(thread)})"
    if question.secret:
        return f"agent.interact({to_json(thread)})"  # a cell's source is saved with the notebook
    answer = {"approval": "yes", "uncertain": "skip"}.get(question.kind, "your answer")
    # With the id, running the cell twice cannot answer the next question unseen.
    return f"agent.resume({to_json(thread)}, {to_json(answer)}, question={to_json(question.id)})"


def next_code(item: Result | ThreadInfo) -> str:
    return "" if item.status in ("finished", "running") else resume_code(item.thread, item.question)


def file_names(files: Sequence[str]) -> list[tuple[str, bool]]:
    """Each file's short name, and whether that is a path from the current folder.

    A notebook gets shared, so it shows no absolute path.
    """
    paths = [Path(file) for file in files]
    try:
        here = Path.cwd()
        if all(path.is_relative_to(here) for path in paths):
            return [(path.relative_to(here).as_posix(), True) for path in paths]
        common = os.path.commonpath([path.parent for path in paths])
    except (OSError, ValueError):  # the current folder is gone, or they are on two drives
        return [(path.name, False) for path in paths]
    return [(path.relative_to(common).as_posix(), False) for path in paths]


def more(total: int, noun: str) -> str:
    return f"… and {count(total - MAX_LISTED, 'more ' + noun)}" if total > MAX_LISTED else ""


def earlier_calls(total: int, shown: int) -> str:
    return f"… {count(total - shown, 'earlier call')}" if total > shown else ""


def plan_text(result: Result) -> str:
    steps = [s.model_copy(update={"step": one_line(s.step)}) for s in result.plan[:MAX_LISTED]]
    return lines(checklist(steps), more(len(result.plan), "step"))


def lines(*parts: str) -> str:
    return printable("\n".join(filter(None, parts)))


def result_text(result: Result) -> str:
    names = [name for name, _ in file_names(result.files[:MAX_LISTED])]
    return lines(
        f"{result.status} · {totals(result)}",
        plan_text(result),
        earlier_calls(len(result.calls), MAX_CALLS),
        *map(call_title, result.calls[-MAX_CALLS:]),
        answer_of(result),
        *(f"File: {name}" for name in names),
        more(len(result.files), "file"),
        why_it_ended(result),
        asked(result.question) if result.question else "",
        next_code(result),
    )
