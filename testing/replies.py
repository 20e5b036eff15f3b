"""What a script is made of."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_PIECE = 12


@dataclass(frozen=True)
class ScriptedCall:
    """A tool call. `arguments` is sent as it is, so it may be malformed."""

    name: str
    arguments: str = "{}"
    id: str | None = None


def call(name: str, /, **args: Any) -> ScriptedCall:
    """A well-formed call to the tool `name`."""
    return ScriptedCall(name, json.dumps(args, ensure_ascii=False))


@dataclass(frozen=True)
class Reply:
    """A reply in full. In a script, a string, a call or a list of calls stands for one."""

    text: str = ""
    calls: Sequence[ScriptedCall] = ()
    reasoning: str = ""
    finish_reason: str | None = None
    delay: float = 0  # seconds before the first byte
    cut: bool = False  # the stream ends before its last chunk
    stall: float = 0  # seconds of silence after the text and calls, in mid-stream
    raw: Sequence[Mapping[str, Any]] = ()  # chunks that are streamed as they are, in its place
    cached_tokens: int = 0  # how many of the prompt's tokens are reported as read from a cache


@dataclass(frozen=True)
class Failure:
    """An HTTP error. `body` is a message, or the whole JSON body."""

    status: int
    body: Any = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=dict)


def as_reply(step: Any) -> Reply | Failure:
    if isinstance(step, Reply | Failure):
        return step
    if isinstance(step, str):
        return Reply(step)
    return Reply(calls=[step] if isinstance(step, ScriptedCall) else step)


def pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]


def prompt_tokens(request: dict[str, Any]) -> int:
    """In the JSON of messages and tools, four ASCII characters are a token, as is any other."""
    history = request.get("messages") or request["input"]
    history = [history] if isinstance(history, str) else history
    text = json.dumps([*history, *request.get("tools", ())], ensure_ascii=False)
    narrow = len(text.encode("ascii", "ignore"))
    return narrow // 4 + len(text) - narrow


def token_counts(reply: Reply, request: dict[str, Any]) -> tuple[int, int]:
    """How many tokens were read, and how many written."""
    written = len(reply.text) + sum(len(each.arguments) for each in reply.calls)
    return prompt_tokens(request), written // 4 + 1
