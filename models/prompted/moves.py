"""What a small model may do next, judged by how its calls went and by what it is writing.

This only narrows or ends a reply, so it costs no tokens and leaves the prompt as it was.
"""

import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from ...core.history import facts

_LEAST_ROUNDS, _LEAST_LOOP_CHARS, _LONGEST_ROUND = 4, 400, 600


def is_looping(text: str) -> bool:
    """Whether a reply ends in one passage over and over. A CPU would go on with it for minutes.

    The rounds may be numbered. A run of bare numbers is no loop: it is more likely data.
    """
    tail = re.sub(r"\d+", "0", text[-2 * _LEAST_ROUNDS * _LONGEST_ROUND :])
    for length in range(1, _LONGEST_ROUND):
        rounds = max(_LEAST_ROUNDS, _LEAST_LOOP_CHARS // length)
        if tail.endswith((passage := tail[-length:]) * rounds):
            return "0" not in passage or bool(re.search(r"[^\W\d]{2}", passage))
    return False


def must_call(messages: Sequence[BaseMessage]) -> bool:
    """After its first crash or malformed call, it would report the work as done."""
    slips = [result for result in _results(messages) if facts(result).get("fixable")]
    return len(slips) == 1 and slips[0] is messages[-1] and not facts(slips[0]).get("silent")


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
