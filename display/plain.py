"""The words of a card, and the card as plain text."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core.plans import checklist
from ..core.results import Call, FinishedCall, Question, Result, ThreadInfo
from ..core.text import call_line, count, cut, one_line, printable, to_json
from . import wording
from .children import Child, Children, tasks_of

MAX_TEXT_CHARS = 50_000
MAX_CALLS = 50
MAX_LISTED = 50  # files, steps of a plan, threads


def call_title(call: Call) -> str:
    mark = "…" if not isinstance(call, FinishedCall) else "✓" if call.error is None else "✗"
    if tasks := tasks_of(call):
        return f"{mark} {call.name}({count(len(tasks), 'task')})"
    return f"{mark} {one_line(call_line(call.name, call.args, 40), 90)}"


def child_lines(child: Child) -> list[str]:
    news = child.ending or (call_title(child.latest) if child.latest else "")
    first = f"    {child.mark} {one_line(child.title, 60)}" + (f": {news}" if news else "")
    return [first, *(f"      {trouble}" for trouble in child.troubles)]


def call_lines(calls: Sequence[Call], children: Children) -> list[str]:
    lines = []
    for call in calls:
        lines.append(call_title(call))
        lines += [line for child in children.of(call.call_id) for line in child_lines(child)]
    return lines


def why_it_ended(result: Result) -> str:
    if result.status == "stopped":
        return wording.stopped(result)
    return cut(result.reason or "", MAX_TEXT_CHARS)


def answer_of(result: Result) -> str:
    """The answer to show. There is none after an error, where it only repeats the cause."""
    if result.status == "error" or wording.is_only_output(result.answer, result):
        return ""
    return cut(result.answer, MAX_TEXT_CHARS)


def output_of(result: Result) -> str:
    return (
        "" if result.output is None else cut(wording.output_json(result.output, 2), MAX_TEXT_CHARS)
    )


def choices(question: Question) -> str:
    """The possible answers. They are not numbered, since `resume` takes an answer as written."""
    if hint := wording.how_to_answer(question):
        return hint
    options = one_line(" / ".join(question.options), MAX_TEXT_CHARS)
    return f"Options: {options}" if question.kind == "ask" and options else ""


def shortened(question: Question, limit: int) -> Question:
    return question.model_copy(update={"text": cut(question.text, limit)})


def asked(question: Question) -> str:
    text = wording.question_text(shortened(question, MAX_TEXT_CHARS))
    wider = [f"  {word}  {allows}" for _, word, allows in wording.wider_rows(question)]
    return lines(text, choices(question), wording.WIDER if wider else "", *wider)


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


def folder_name(workspace: str) -> str:
    """A workspace's short name. A notebook gets shared, so it shows no absolute path."""
    with suppress(OSError, ValueError):
        if (near := Path(workspace).relative_to(Path.cwd())).name:
            return f"./{near.as_posix()}"
    return Path(workspace).name + "/"


def more(total: int, noun: str) -> str:
    return wording.more(total, MAX_LISTED, noun)


def earlier_calls(total: int, shown: int) -> str:
    return f"… {count(total - shown, 'earlier call')}" if total > shown else ""


def lines(*parts: str) -> str:
    return printable("\n".join(filter(None, parts)))


def result_text(result: Result, children: Children) -> str:
    names = [name for name, _ in file_names(result.files[:MAX_LISTED])]
    steps = [s.model_copy(update={"step": one_line(s.step)}) for s in result.plan[:MAX_LISTED]]
    return lines(
        f"{result.status} · {wording.totals(result)}",
        checklist(steps),
        more(len(result.plan), "step"),
        earlier_calls(len(result.calls), MAX_CALLS),
        *call_lines(result.calls[-MAX_CALLS:], children),
        *wording.failed_checks(result),
        wording.passed_checks(result),
        answer_of(result),
        output_of(result),
        *(f"File: {name}" for name in names),
        more(len(result.files), "file"),
        why_it_ended(result),
        asked(result.question) if result.question else "",
        next_code(result),
    )
