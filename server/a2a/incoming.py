"""A caller's message: what the model gets, what is kept, and which questions it may answer."""

import mimetypes
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from a2a.types import Message, Part, Role
from google.protobuf.json_format import MessageToDict

from ...core.errors import UsageError
from ...core.results import Question
from ...core.text import one_line, size, to_json
from ...nodes.questions.answers import read_answer
from ...safety.secrets import Secrets
from .. import files
from ..callers import is_an_inner_approval, lets_an_action_run
from ..uploads import Upload

_SECRET = "[A secret answer, which is not kept here.]"
_ONLY_FILES = "These files came with no words."
_NAME_CHARS = 1000


@dataclass(frozen=True)
class Said:
    """The words and the files of a message."""

    text: str
    files: list[Upload]


def read_message(message: Message) -> Said:
    if message.role != Role.ROLE_USER:
        raise UsageError("A caller's message has the user's role.")
    texts, attached = [], []
    for part in message.parts:
        match part.WhichOneof("content"):
            case "text":
                texts.append(part.text)
            case "data":
                texts.append(_json(part))
            case "raw" if len(part.raw) > files.MAX_INLINE_BYTES:
                raise UsageError(f"{_name(part)} is over {size(files.MAX_INLINE_BYTES)}.")
            case "raw":
                attached.append((_name(part), part.raw))
            case "url":
                # Fetching it here would go around the rules for addresses, which the tools obey.
                texts.append(f"[Linked file, not fetched: {one_line(part.url, 8000)}]")
            case _:
                raise UsageError("Each part of a message has one of text, data, raw and url.")
    text = "\n\n".join(texts)
    return Said(_ONLY_FILES if attached and not text.strip() else text, attached)


def _json(part: Part) -> str:
    try:
        return to_json(_with_integers(MessageToDict(part.data)))
    except ValueError:
        raise UsageError("A data part holds a number that JSON cannot express.") from None


def _with_integers(value: Any) -> Any:
    """Protocol buffers keep every number as a float, which would make a year 2025.0."""
    match value:
        case float() if value.is_integer() and abs(value) <= 2**53:
            return int(value)
        case list():
            return [_with_integers(each) for each in value]
        case dict():
            return {key: _with_integers(value[key]) for key in sorted(value)}
    return value


def _name(part: Part) -> str:
    suffix = mimetypes.guess_extension(part.media_type.partition(";")[0]) or ""
    return one_line(part.filename, _NAME_CHARS) or f"input{suffix}"


def for_history(message: Message, secrets: Secrets, *, is_secret: bool = False) -> Message:
    """The message as it may be stored: with no file's content, and with known keys hidden."""
    kept = Message(message_id=message.message_id, role=message.role)
    if is_secret:
        kept.parts.add(text=_SECRET)
        return kept
    for part in message.parts:
        if part.HasField("raw"):
            kept.parts.add(text=f"[Attached file: {_name(part)} ({size(len(part.raw))})]")
        elif part.HasField("text"):
            kept.parts.add(text=secrets.redact(part.text))
        else:
            text = to_json(MessageToDict(part))
            hidden = secrets.redact(text)
            kept.parts.append(part if hidden == text else Part(text=hidden))
    return kept


def is_repeat(kept: Message, history: Iterable[Message]) -> bool:
    """An answer that is sent again must not answer the next question."""
    return any(
        each.parts == kept.parts or each.parts[0].text == _SECRET
        for each in history
        if each.message_id == kept.message_id
    )


def check_answer(question: Question, said: Said) -> None:
    if said.files and lets_an_action_run(question):
        raise UsageError("No file can go with the answer to this question.")
    # A form also takes a choice by its number, or in JSON, so only these very words get through.
    if is_an_inner_approval(question) and said.text.strip().casefold() not in ("yes", "no"):
        raise UsageError("A caller may answer yes / no, and no wider.")
    if question.kind == "approval" and question.call:
        # A child's approval is read as the child will read it.
        meaning = read_answer(question.model_copy(update={"asked_by": None}), said.text) or {}
        # Those answers change the mode, or save a rule that the person's other threads would obey.
        if (decision := meaning.get("decision")) and decision["type"] == "widen":
            raise UsageError(f"A caller may answer {' / '.join(question.options)}, and no wider.")
