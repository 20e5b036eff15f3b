"""The words that the terminal, the notebook and the web app share."""

import json
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from ..core.results import AnswerCheck, Gauge, Question, Result, Usage, WiderAnswer
from ..core.text import count, cut, one_line, printable, to_json, without_gaps

BAR = "  │ "
WIDER = "To be asked less, answer with one of these:"
NO_THREADS = "There are no threads yet."
ALREADY_FINISHED = "The thread's last task has already finished, with this answer."
NOT_A_YES = "To approve, answer yes or 是. To refuse, answer no or say what to do instead."
# People mean these as a yes, but only a clear word may approve.
_VAGUE_YES = re.compile(
    r"ok(ay)?|sure|fine|ye[aps]?h?|yse|yes,? please|go( ahead| on)?|do it|approved?|allow|1"
    r"|[好是对行嗯]+[的啊吧呀]?|可以|同意|批准|允许|确定|继续|执行|没问题"
)
_CHECK_LINES, _CHECK_LINE_CHARS = 12, 1000
# These pass when the answer tells of the trouble itself, and "Checks passed: failed" would puzzle.
_OWNED_UP = ("refused", "uncertain", "failed", "children", "shrunk")
_STOPPED = {
    "max_steps": "Stopped at the step limit.",
    "budget": "Stopped at the token budget.",
    "stuck": "Stopped, because it was going in circles.",
    "cancelled": "It was cancelled.",
    "gave_up": "The model gave up.",
    "check_failed": "Stopped, because your check still fails.",
    "invalid_output": "Stopped, because the result did not fit its schema.",
}


def status(name: str) -> str:
    """A thread's status for a person. `idle` means that its task was cut off before it ended."""
    return "interrupted" if name == "idle" else name


def stopped(result: Result) -> str:
    if result.budget == "cost_budget":
        return "Stopped at the cost budget."
    return _STOPPED.get(result.reason or "", "Stopped.")


def failed_checks(result: Result) -> list[str]:
    """A text for each failed check: a line on what failed, then the end of its output."""
    return [_failed_check(check) for check in result.checks if not check.passed]


def _failed_check(check: AnswerCheck) -> str:
    first, *rest = check.detail.strip().splitlines() or [""]
    if len(rest) > _CHECK_LINES + 1:
        rest[:-_CHECK_LINES] = [f"… {count(len(rest) - _CHECK_LINES, 'earlier line')}"]
    title = f"Check failed ({one_line(check.name, 60)})" + (f": {first}" if first else ".")
    return f"\n{BAR}".join(cut(line, _CHECK_LINE_CHARS) for line in [title, *rest])


def passed_names(result: Result) -> list[str]:
    """The names of the checks that passed and are worth telling of, each once."""
    passed = (check.name for check in result.checks if check.passed)
    return [name for name in dict.fromkeys(passed) if name not in _OWNED_UP]


def passed_checks(result: Result) -> str:
    names = passed_names(result)
    return one_line(f"Checks passed: {', '.join(names)}", 100) if names else ""


def is_only_output(text: str, result: Result) -> bool:
    """Whether it is the typed result as JSON, which is the answer if the model gave no other."""
    with suppress(ValueError, RecursionError):
        return result.output is not None and json.loads(text) == json.loads(
            output_json(result.output)
        )
    return False


def output_json(output: Any, indent: int | None = None) -> str:
    """A typed result. What a terminal would obey is escaped in JSON's own way, so it parses."""
    text = to_json(to_jsonable_python(output, serialize_unknown=True), indent=indent)
    return "".join(each if printable(each) == each else json.dumps(each)[1:-1] for each in text)


def totals(result: Result) -> str:
    parts = (count(result.steps, "step"), tokens(result.usage), cost(result))
    return " · ".join(filter(None, [*parts, f"thread {result.thread}"]))


def tokens(usage: Usage) -> str:
    """The tokens used, or nothing if the endpoint reported none."""
    if not (usage.input_tokens or usage.output_tokens):
        return ""
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    return f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out"


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:,.{4 if 0 < amount < 1 else 2}f}"


def cost(result: Result) -> str:
    """The task's cost, and the thread's if that is more. Empty if it is unknown or zero."""
    task, thread = result.usage.cost, result.thread_usage.cost
    if not task:
        return ""
    return dollars(task) + (f" ({dollars(thread)} in all)" if thread and thread > task else "")


def spending(usage: Usage) -> str:
    price = "cost unknown" if usage.cost is None else dollars(usage.cost)
    return f"{price} · {tokens(usage) or 'no tokens reported'}"


def gauge(window: Gauge) -> str:
    filled = min(round(10 * window.used / window.size), 10)
    share = f"{window.used / window.size:.0%} of {window.size:,} tokens"
    return f"window {'█' * filled}{'░' * (10 - filled)} {share}"


def folder(path: str | Path) -> str:
    """A folder's path on one line, with `~` for the home folder."""
    with suppress(ValueError, RuntimeError):
        path = "~" / Path(path).relative_to(Path.home())
    return str(path).replace("\n", "\\n")


def moment(time: datetime) -> str:
    """The date and the minute, in this machine's time zone."""
    return f"{time.astimezone():%Y-%m-%d %H:%M}"


def duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    if seconds < 1:
        return f"{milliseconds:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"


def more(total: int, listed: int, noun: str) -> str:
    """A line that counts what a list leaves out, if it leaves out anything."""
    return f"… and {count(total - listed, f'more {noun}')}" if total > listed else ""


def framed(text: str) -> str:
    """An approval with its body marked off, so that the body cannot pose as Amanu's own words."""
    return without_gaps(text).replace("\n", f"\n{BAR}")


def question_text(question: Question) -> str:
    return framed(question.text) if is_about_a_call(question) else question.text


def is_about_a_call(question: Question) -> bool:
    """Such a question is shown character for character, and a stray Enter must not answer it."""
    return question.kind in ("approval", "uncertain")


def is_vague_yes(question: Question, answer: str) -> bool:
    """Whether a typed answer such as "ok" would refuse a call that the person meant to approve.

    Someone at a keyboard is then asked again.
    """
    word = " ".join(answer.split()).rstrip(".!。！").casefold()
    is_clear = word in ("yes", "是") or question.kind != "approval"
    return not is_clear and bool(_VAGUE_YES.fullmatch(word))


def how_to_answer(question: Question) -> str:
    if question.kind == "approval":
        return f"Answer {' / '.join(question.options)}, or say what to do instead."
    if question.kind == "stuck":
        return "An empty answer carries on."
    if question.secret:
        return "The answer is kept private. The model gets only a variable's name."
    return ""


def describe(question: Question) -> str:
    """A question for someone who will type the answer, which `chosen_option` then reads."""
    options = [f"  {mark} {option}" for mark, option in marked_options(question)]
    wider = [f"  {mark} {word}  {text}" for mark, word, text in wider_rows(question)]
    wider = [WIDER, *wider] if wider else []
    parts = (question_text(question), *options, how_to_answer(question), *wider)
    return printable("\n".join(filter(None, parts)))


def marked_options(question: Question) -> list[tuple[str, str]]:
    """The options to list, each with its number or dash. None if `how_to_answer` has them."""
    if how_to_answer(question):
        return []
    numbered = _is_numbered(question)
    return [(f"{n}." if numbered else "-", option) for n, option in enumerate(question.options, 1)]


def wider_rows(question: Question) -> list[tuple[str, str, str]]:
    """Each wider answer's number, its word padded to a column, and what it would allow."""
    width = max((len(each.answer) for each in question.wider), default=0)
    return [
        (f"{number}.", each.answer.ljust(width), " ".join(each.text.split()))
        for number, each in _numbered_wider(question).items()
    ]


def _numbered_wider(question: Question) -> dict[str, WiderAnswer]:
    """Number the wider answers after the options, so that `1` for `yes` never allows more."""
    return {str(n): each for n, each in enumerate(question.wider, len(question.options) + 1)}


def chosen_option(question: Question, answer: str) -> str:
    if wider := _numbered_wider(question).get(answer.strip()):
        return wider.answer
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    return numbered.get(answer.strip(), answer) if _is_numbered(question) else answer


def _is_numbered(question: Question) -> bool:
    """Whether options get numbers. Not if one is a number: then `2` could mean two things."""
    plain = question.kind == "ask" and not question.secret
    return plain and not any(option.strip().isdecimal() for option in question.options)
