"""Keeping a small model on course while it works."""

import re
from collections.abc import Sequence

from langchain_core.messages import AnyMessage, ToolMessage

from ...core.history import kind, note, position, task_messages
from ...core.state import State
from ...models.prompted.moves import failed_twice
from ..run_context import RunContext
from .folder import files_in, folder_note

_TRACEBACK = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(r'^  File "(?!<call).*\n(?:    .*\n)*', re.MULTILINE)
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
    shown = list(history)
    for index, message in enumerate(history):
        if isinstance(message, ToolMessage):
            text = _plain_result(message) + _AGAIN * bool(failed_twice(history[: index + 1]))
            shown[index] = message.model_copy(update={"content": text})
    return shown


def _plain_result(result: ToolMessage) -> str:
    if result.name == "read_file":
        # It would copy the numbers into the next file that it writes.
        return _LINE_NUMBER.sub("", result.text)
    if result.name == "run_python" and result.status == "error":
        printed, *tracebacks = result.text.split(_TRACEBACK)
        return printed + "".join(_LIBRARY_FRAME.sub("", last) for last in tracebacks[-1:])
    return result.text
