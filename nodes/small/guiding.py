"""Keeping a small model on course while it works."""

import re
from collections.abc import Sequence

from langchain_core.messages import AnyMessage, ToolMessage

from ...core.history import facts, kind, mark, note, position, task_messages
from ...core.state import State
from ...models.prompted.moves import failed_twice
from ..run_context import RunContext
from .folder import files_in, folder_note

_TRACEBACK = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(r'^  File "(?!<call).*\n(?:    .*\n)*', re.MULTILINE)
_CODE_LINES = re.compile(r'^  File "<call.*\n(?:    .*\n)*', re.MULTILINE)
_WARNING = re.compile(r"^.+:\d+: \w+Warning: .*\n(?:  \S.*\n)?", re.MULTILINE)
_MAX_NEW_STARTS = 2
_LINE_NUMBER = re.compile(r"^\d+\| ", re.MULTILINE)
_AGAIN = "\n[That has failed twice. Use another tool, or say what is in the way.]"


def first_note(state: State, run: RunContext) -> list[AnyMessage]:
    """The note that follows the task, if the model has yet to reply to it. It reads the disk."""
    messages = state.get("messages", [])
    found = position(messages, state.get("task"))
    if not found or any(kind(each) != "error" for each in task_messages(state)):
        return []
    text = folder_note(files_in(run.workspace), messages[found - 1].text)
    return [note(run.secrets.redact(text), "folder")]


def plain(history: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The history without what misleads a small model, or takes it minutes to read."""
    shown: list[AnyMessage] = []
    starts = 0
    for index, message in enumerate(history):
        if not isinstance(message, ToolMessage):
            starts = 0 if message.type == "human" else starts
            shown.append(message)
            continue
        is_repeat = bool(failed_twice(history[: index + 1]))
        shown.append(message.model_copy(update={"content": _plain_result(message)}))
        if is_repeat and starts < _MAX_NEW_STARTS and _ends_in_crash(shown):
            starts += 1
            _start_afresh(shown, starts)
        elif is_repeat:
            shown[-1].content = shown[-1].text + _AGAIN
    return shown


def _ends_in_crash(shown: Sequence[AnyMessage]) -> bool:
    """Whether the last step was only Python that failed, and that changed no file."""
    if len(shown) < 2 or not isinstance(result := shown[-1], ToolMessage):
        return False
    is_alone = len(getattr(shown[-2], "tool_calls", ())) == 1
    has_crashed = bool(facts(result).get("fixable")) and not facts(result).get("files")
    return is_alone and result.name == "run_python" and has_crashed


def _start_afresh(shown: list[AnyMessage], count: int) -> None:
    """Leave only the error of the failed code. While it sees that code, the model copies it."""
    error = _CODE_LINES.sub("", shown[-1].text).strip()
    while _ends_in_crash(shown):
        del shown[-2:]
    text = f"[run_python failed twice, and gave:\n{error}\nWrite new code, in a simpler way.]"
    shown.append(start := note(text))
    mark(start, new_start=count)


def _plain_result(result: ToolMessage) -> str:
    if result.name == "read_file":
        # It would copy the numbers into the next file that it writes.
        return _LINE_NUMBER.sub("", result.text)
    if result.name == "run_python" and result.status == "error":
        printed, *tracebacks = result.text.split(_TRACEBACK)
        return printed + "".join(_LIBRARY_FRAME.sub("", last) for last in tracebacks[-1:])
    if result.name == "run_python":
        return _WARNING.sub("", result.text)
    return result.text
