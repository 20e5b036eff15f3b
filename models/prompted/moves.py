"""What a small model may do next, judged by how its calls went and by what it is writing.

This only narrows or ends a reply, so it costs no tokens and leaves the prompt as it was.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from ...core.facts import Marks
from ...core.history import facts, latest_task, marks
from ...core.text import is_chinese

# In the `additional_kwargs` of a reply whose document was ended for it: `repeats` or `length`.
ENDED_EARLY = "ended_early"
_LEAST_ROUNDS, _LEAST_LOOP_CHARS, _LONGEST_ROUND = 4, 400, 600
_STALE_LINES = 10  # more than a week's plan, which may rightly be the same as the last week's
DOCUMENT_TOOL = "generate_pdf"
_DOCUMENT_CALL = re.compile(rf'"tool":\s*"{DOCUMENT_TOOL}"')
_DOCUMENT = re.compile(rf'{_DOCUMENT_CALL.pattern}.*?"content":\s*"', re.DOTALL)
_LINE = re.compile(r"((?:[^\\\n]|\\[^n])*)(?:\\n|\n)")  # a whole line of a JSON string


def is_looping(text: str) -> bool:
    """Whether a reply ends in one passage over and over. A CPU would go on with it for minutes.

    The rounds may be numbered. A run of bare numbers is no loop: it is more likely data.
    """
    tail = re.sub(r"\d+", "0", text[-2 * _LEAST_ROUNDS * _LONGEST_ROUND :])
    for length in range(1, min(len(tail), _LONGEST_ROUND)):
        rounds = max(_LEAST_ROUNDS, _LEAST_LOOP_CHARS // length)
        if tail.endswith((passage := tail[-length:]) * rounds):
            return "0" not in passage or bool(re.search(r"[^\W\d]{2}", passage))
    return False


def is_composing(reply: str, messages: Sequence[BaseMessage]) -> bool:
    """Whether the reply has begun a document with no result to copy from, so in its own words."""
    has_source = any(result.status != "error" for result in _results(messages))
    return bool(_DOCUMENT_CALL.search(reply)) and not has_source


def ended_at_last_line(reply: str) -> str | None:
    """A document that was cut off, as a whole call that stops before its unfinished section.

    It took minutes to write, and asked to send less, a small model sends little but the title.
    """
    if not (document := _DOCUMENT.search(reply)):
        return None
    ends, section_end = [], 0
    for line in _LINE.finditer(reply, document.end()):
        if line[1].startswith("#") or not line[1].strip():
            section_end = ends[-1] if ends else 0
        else:
            ends.append(line.end(1))
    return reply[: section_end or ends[-1]] + '"}}' if ends else None


def ended_before_repeats(reply: str, messages: Sequence[BaseMessage]) -> str | None:
    """The reply as a whole call, if it is writing a document that has stopped saying anything new.

    A small model that misses the end of a document goes round its sections again, under new
    numbers. It would do the same if it were asked again, so what it had written by then is kept.
    """
    if not (document := _DOCUMENT.search(reply)):
        return None
    seen, stale, end = set(), 0, document.end()
    for line in _LINE.finditer(reply, document.end()):
        if not (text := line[1].strip()) or text.startswith("#"):
            continue
        stale, end = (stale + 1, end) if text in seen else (0, line.end(1))
        seen.add(text)
        if stale == _STALE_LINES:
            is_copying = any(message.text.count(text) > 1 for message in messages)
            return None if is_copying else reply[:end] + '"}}'
    return None


def must_call(messages: Sequence[BaseMessage]) -> bool:
    """After its first crash or malformed call, it would report the work as done."""
    if _new_start(messages):
        return True
    slips = [result for result in _results(messages) if facts(result).get("fixable")]
    return len(slips) == 1 and slips[0] is messages[-1] and not facts(slips[0]).get("silent")


def ruled_out(messages: Sequence[BaseMessage]) -> set[str]:
    """The tools that would only waste the next step."""
    last = messages[-1] if messages else None
    if not isinstance(last, ToolMessage):
        return {"ask_human", "edit_file"} if _new_start(messages) else set()
    has_calculated, names = last.name in ("run_python", "query_table"), set()
    if has_calculated or must_call(messages):  # it would ask the person what its result means
        names.add("ask_human")
    if has_calculated and _error(last):  # it would edit its code, as if that were a file
        names.add("edit_file")
    if repeated := failed_twice(messages):
        names |= {repeated, "run_shell"} if has_calculated else {repeated}
    return names


def fresh_draw(messages: Sequence[BaseMessage]) -> dict[str, float]:
    """Sampling for a new start, since its likeliest reply is the code that has failed."""
    start = _new_start(messages)
    return {"temperature": 0.8, "seed": start} if start else {}  # a seed keeps a run repeatable


def form_to_fill(messages: Sequence[BaseMessage]) -> list[str]:
    """If it has been told to reword its answer. Left free, it would copy the one that it gave."""
    return _just_told(messages).get("form", [])


def _new_start(messages: Sequence[BaseMessage]) -> int:
    """Which one of the task the model has just been asked to make, or else 0."""
    return _just_told(messages).get("new_start", 0)


def _just_told(messages: Sequence[BaseMessage]) -> Marks:
    """The marks of all that was said to the model since its last reply or result."""
    found: Marks = {}
    for message in takewhile(lambda each: isinstance(each, HumanMessage), reversed(messages)):
        found = {**marks(message), **found}
    return found


def reports_in_chinese(messages: Sequence[BaseMessage]) -> bool:
    """Whether a Chinese task has had results. They are in English, and it would go on in that."""
    return any(_results(messages)) and is_chinese(latest_task(messages))


def failed_twice(messages: Sequence[BaseMessage]) -> str | None:
    """The tool that has just given an error that it gave before. It would be sent a third time."""
    if not messages or not _error(last := messages[-1]):
        return None
    same = (r for r in _results(messages[:-1]) if (r.name, _error(r)) == (last.name, _error(last)))
    return last.name if any(same) else None


def _error(message: BaseMessage) -> str:
    """Its last line, since those before it name the call and the place in the code."""
    if not isinstance(message, ToolMessage) or facts(message).get("silent"):
        return ""
    failed = message.status == "error" or facts(message).get("fixable")
    lines = [line for line in message.text.splitlines() if not line.startswith("[")]
    return lines[-1] if failed and lines else ""


def _results(messages: Sequence[BaseMessage]) -> Iterator[ToolMessage]:
    """Since anyone last spoke to the model, latest first."""
    for message in reversed(messages):
        if isinstance(message, HumanMessage):
            return
        if isinstance(message, ToolMessage):
            yield message
