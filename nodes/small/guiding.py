"""Keeping a small model on course while it works."""

import re
from collections.abc import Sequence
from contextlib import suppress

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from ...core.errors import ToolError
from ...core.history import facts, finished_calls, kind, mark, marks, note, position, task_messages
from ...core.state import State
from ...models.prompted.moves import failed_twice
from ..run_context import RunContext
from .folder import files_in, folder_note

_TRACEBACK = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(r'^  File "(?!<call).*\n(?:    .*\n)*', re.MULTILINE)
_LINE_NUMBER = re.compile(r"^\d+\| ", re.MULTILINE)
_AGAIN = "\n[That has failed twice. Use another tool, or say what is in the way.]"
_REPLACING = ("write_file", "generate_pdf")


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


def refuse_blind_writes(reply: AIMessage, history: Sequence[AnyMessage], run: RunContext) -> None:
    """Keep a call from replacing a file that the model has never seen. It reads the disk."""
    for call in (each for each in reply.tool_calls if each["name"] in _REPLACING):
        name = call["args"].get("path")
        with suppress(ToolError, OSError):  # the call itself will say what is wrong with its path
            if isinstance(name, str) and _is_unseen(name, history, run):
                fault = f"{name} exists and you have not read it, so nothing was written. Read it."
                mark(reply, faults={call["id"] or "": fault} | marks(reply).get("faults", {}))


def _is_unseen(name: str, history: Sequence[AnyMessage], run: RunContext) -> bool:
    path = run.workspace.resolve(name)
    if not path.is_file() or not path.stat().st_size:
        return False
    if any((facts(message).get("owns") or [""])[0] == str(path) for message in history):
        return False
    read = (c.args for c in finished_calls(history) if c.name == "read_file" and c.error is None)
    return all((run.workspace.root / args["path"]).resolve() != path for args in read)
