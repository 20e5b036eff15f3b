"""Keeping a small model on course while it works."""

import os
import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from ...core.errors import ToolError
from ...core.history import facts, finished_calls, kind, note, position, task_messages
from ...core.state import State
from ...models.prompted.format import NEED
from ...models.prompted.moves import ENDED_EARLY, failed_twice
from ..run_context import RunContext
from .folder import files_in, folder_note

_TRACEBACK = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(r'^  File "(?!<call).*\n(?:    .*\n)*', re.MULTILINE)
_LINE_NUMBER = re.compile(r"^\d+\| ", re.MULTILINE)
_AGAIN = "\n[That has failed twice. Use another tool, or say what is in the way.]"
_ENDED_BECAUSE = {
    "repeats": "The model began to repeat itself, so the document ends before that.",
    "length": "The model did not come to an end, so the document stops at its last whole section.",
}
# The arguments that may name such a file. Asked to convert one, it gives the name as the content.
_NEEDS_READING = {
    "write_file": ["path"],
    "edit_file": ["path"],
    "generate_pdf": ["path", "content"],
    "query_table": ["path"],
}
# The note beside the task has given the columns of these. It queries logs and notes too.
_TABLE = re.compile(r"\.(csv|tsv|xls[xmb]?|ods)$", re.IGNORECASE)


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


def review(reply: AIMessage, history: Sequence[AnyMessage], run: RunContext) -> None:
    """Mend the slips in a reply that would cost most if they were refused. This reads the disk."""
    if cause := reply.additional_kwargs.pop(ENDED_EARLY, None):
        run.notify(_ENDED_BECAUSE[cause])
    for call in (each for each in reply.tool_calls if each["name"] == "generate_pdf"):
        # The whole document follows the name, and writing that again would take minutes.
        if isinstance(name := call["args"].get("path"), str):
            call["args"]["path"] = re.sub(r"\.(txt|md|docx?|html)$", ".pdf", name)
    _read_first(reply, history, run)


def _read_first(reply: AIMessage, history: Sequence[AnyMessage], run: RunContext) -> None:
    """Turn a call that needs a file which the model has never seen into a reading of that file.

    A refusal would leave its guess at the file in the history, and it would send that again, even
    after reading.
    """
    for call in reply.tool_calls if "read_file" in run.tools else ():
        if call["name"] == "query_table" and _TABLE.search(str(call["args"].get("path"))):
            continue
        names = (call["args"].get(each) for each in _NEEDS_READING.get(call["name"], ()))
        if name := next((each for each in names if _is_unseen(each, history, run)), None):
            run.notify(f"The model has not read {name}, so it reads that first.")
            if NEED in reply.additional_kwargs:
                reply.additional_kwargs[NEED] = f"to read {name}, then use {call['name']}"
            call["name"], call["args"] = "read_file", {"path": name}


def _is_unseen(name: object, history: Sequence[AnyMessage], run: RunContext) -> bool:
    try:
        path = run.workspace.resolve(name) if isinstance(name, str) else None
        if not path or not path.is_file() or not path.stat().st_size:
            return False
    except (ToolError, OSError, ValueError):
        return False  # the call itself will say what is wrong with its path
    if any((facts(message).get("owns") or [""])[0] == str(path) for message in history):
        return False
    # A failed reading counts, or a file that is not text could never be replaced.
    read = (call.args.get("path") for call in finished_calls(history) if call.name == "read_file")
    return all(os.path.realpath(run.workspace.root / str(each)) != str(path) for each in read)
