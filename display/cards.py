"""A result as a card, and threads as a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..core.results import RENDERERS, Call, FinishedCall, PlanStep, Question, Result, ThreadInfo
from ..core.text import count, cut, encodable, one_line, to_json, without_gaps
from . import plain, wording
from .children import Child, Children
from .markup import escape, frame, markdown, tag
from .pictures import MAX_PICTURES, SUFFIXES, data_url
from .plain import MAX_CALLS, MAX_LISTED, MAX_TEXT_CHARS

Bundle = dict[str, str]  # by MIME type

MAX_DETAIL_CHARS = 2000
_UNFOLDED_CALLS = 6
_PLAN_MARKS = {"pending": "○", "in_progress": "◐", "done": "●"}


def bundle(text: str, html: str) -> Bundle:
    return {"text/plain": text, "text/html": html}


def result_card(result: Result, children: Children | None = None) -> Bundle:
    """A result as text and HTML. Only a caller that watched the run can give `children`."""
    answer, children = plain.answer_of(result), children or Children()
    html = frame(
        heading(result.status, wording.totals(result)),
        plan_list(result.plan),
        _folded_calls(result.calls, children),
        answer and markdown(answer),
        (output := plain.output_of(result)) and tag("pre", output),
        _checks(result),
        _pictures(result.files),
        _files(result.files),
        _what_next(result),
    )
    return bundle(plain.result_text(result, children), html)


def heading(status: str, detail: str) -> str:
    return f"{_badge(status)} {quiet(detail)}"


def _badge(status: str) -> str:
    return tag("span", wording.status(status), f"status amanu-{escape(status)}")


def quiet(text: str) -> str:
    return text and tag("span", text, "quiet")


def plan_list(plan: Sequence[PlanStep]) -> str:
    rows = [f"{_PLAN_MARKS[each.status]} {one_line(each.step)}" for each in plan[:MAX_LISTED]]
    return "".join(tag("div", row) for row in rows) + quiet(plain.more(len(plan), "step"))


def call_rows(calls: Sequence[Call], limit: int, children: Children) -> str:
    rows = (
        _call(call) + "".join(map(_child, children.of(call.call_id))) for call in calls[-limit:]
    )
    return quiet(plain.earlier_calls(len(calls), limit)) + "".join(rows)


def _child(child: Child) -> str:
    news = child.ending or (plain.call_title(child.latest) if child.latest else "")
    title = f"{child.mark} {escape(one_line(child.title, 80))} {quiet(news)}"
    title += "".join(tag("div", trouble, "failed") for trouble in child.troubles)
    answer = child.result and plain.answer_of(child.result)
    body = tag("pre", cut(child.task, MAX_DETAIL_CHARS)) if child.task else ""
    body += "".join(map(_call, child.calls.values()))
    body += tag("pre", cut(answer, MAX_DETAIL_CHARS)) if answer else ""
    return f'<details class="amanu-child"><summary>{title}</summary>{body}</details>'


def _checks(result: Result) -> str:
    parts = []
    for failed in wording.failed_checks(result):
        title, _, output = failed.replace(f"\n{wording.BAR}", "\n").partition("\n")
        parts.append(
            f'<div class="amanu-failed">{escape(title)}{output and tag("pre", output)}</div>'
        )
    return "".join(parts) + quiet(wording.passed_checks(result))


def _call(call: Call) -> str:
    title, details = tag("code", plain.call_title(call)), [_arguments(call.args)]
    if isinstance(call, FinishedCall):
        title += " " + quiet(wording.duration(call.duration_ms))
        details.append(call.error or call.output or "")
    body = "".join(tag("pre", cut(text, MAX_DETAIL_CHARS)) for text in details if text)
    return f"<details><summary>{title}</summary>{body}</details>"


def _arguments(args: dict[str, Any]) -> str:
    """Code and file contents keep their lines, which JSON would fold into one."""
    shown = {key: v if isinstance(v, str) else to_json(v) for key, v in args.items()}
    return "\n".join(key + (":\n" if "\n" in v else ": ") + v for key, v in shown.items())


def _folded_calls(calls: Sequence[FinishedCall], children: Children) -> str:
    rows = call_rows(calls, MAX_CALLS, children)
    if len(calls) <= _UNFOLDED_CALLS:
        return rows
    failed = sum(call.error is not None for call in calls)
    title = count(len(calls), "call") + (f", {failed} failed" if failed else "")
    return f"<details>{tag('summary', title)}{rows}</details>"


def _pictures(files: Sequence[str]) -> str:
    paths = [path for path in map(Path, files) if path.suffix.lower() in SUFFIXES]
    images = [
        f'<img src="{url}" alt="{escape(path.name)}">'
        for path in paths[:MAX_PICTURES]
        if (url := data_url(path))
    ]
    missing = len(paths) - len(images)
    note = f"<div>{quiet(count(missing, 'image') + ' not shown')}</div>" if missing else ""
    return "".join(images) + note


def _files(files: Sequence[str]) -> str:
    # With `./` in front, no file's name can be read as a scheme.
    names = [
        f'<a href="./{quote(encodable(name))}" target="_blank">{escape(name)}</a>'
        if is_near
        else tag("code", name)
        for name, is_near in plain.file_names(files[:MAX_LISTED])
    ]
    rest = quiet(plain.more(len(files), "file"))
    return f"{quiet('Files:')} {', '.join(names)} {rest}" if names else ""


def _what_next(result: Result) -> str:
    if result.status == "finished":
        return ""
    code = tag("pre", plain.next_code(result))
    if result.question:
        return f'<div class="amanu-question">{_question(result.question)}{code}</div>'
    return tag("div", plain.why_it_ended(result), "lines") + code


def _question(question: Question) -> str:
    text, choices = cut(question.text, MAX_TEXT_CHARS), quiet(plain.choices(question))
    if question.kind == "ask":
        return markdown(text) + choices
    # Not as Markdown: what is approved must be seen character for character.
    title, _, body = without_gaps(text).partition("\n")
    wider = "".join(
        f"<div>{tag('code', word.strip())} {quiet(f'· {allows}')}</div>"
        for _, word, allows in wording.wider_rows(question)
    )
    wider = wider and f"<div>{quiet(wording.WIDER)}</div>{wider}"
    return f"<div>{tag('b', title)}</div>{body and tag('pre', body)}{choices}{wider}"


def threads_table(threads: Sequence[ThreadInfo]) -> Bundle:
    """Threads as a table, with the waiting ones first, since people come looking for those."""
    if not threads:
        return bundle(wording.NO_THREADS, frame(quiet(wording.NO_THREADS)))
    shown = sorted(threads, key=lambda info: info.status != "waiting")[:MAX_LISTED]
    rest = plain.more(len(threads), "thread")
    head = "".join(tag("th", title) for title in ("thread", "status", "updated", "title"))
    table = f"<table><tr>{head}</tr>{''.join(map(_thread_row, shown))}</table>"
    return bundle(plain.lines(*map(_thread_text, shown), rest), frame(table, quiet(rest)))


def _thread_row(info: ThreadInfo) -> str:
    task = tag("div", info.title or info.task) + quiet(_about(info))
    if asked := info.question and plain.shortened(info.question, MAX_DETAIL_CHARS):
        task += f'<div class="amanu-question">{_question(asked)}</div>'
    if code := _thread_code(info):
        task += tag("pre", code)
    cells = (
        tag("code", info.thread),
        _badge(info.status),
        quiet(wording.moment(info.updated)),
        task,
    )
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _thread_text(info: ThreadInfo) -> str:
    question = (
        plain.asked(plain.shortened(info.question, MAX_DETAIL_CHARS)) if info.question else ""
    )
    below = plain.lines(question, _thread_code(info)).splitlines()
    status, updated = wording.status(info.status), wording.moment(info.updated)
    first = f"{info.thread}  {status:8}  {updated}  {info.title or info.task}"
    return "\n    ".join([f"{first} · {_about(info)}", *below])


def _about(info: ThreadInfo) -> str:
    cost = f" · {wording.dollars(info.usage.cost)}" if info.usage.cost else ""
    return plain.folder_name(info.workspace) + cost


def _thread_code(info: ThreadInfo) -> str:
    """A question that the table had to cut is to be read in full before it is answered."""
    if info.question and len(info.question.text) > MAX_DETAIL_CHARS:
        return f"agent.interact({to_json(info.thread)})"
    return plain.next_code(info)


RENDERERS.update(result=result_card, threads=threads_table)
