"""What a script is made of, and how each reply looks on the wire."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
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


def _pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]


def _wire_call(scripted: ScriptedCall, index: int, arguments: str) -> dict[str, Any]:
    # The default id repeats in every reply, as it does with some real providers.
    return {
        "id": f"call_{index}" if scripted.id is None else scripted.id,
        "type": "function",
        "function": {"name": scripted.name, "arguments": arguments},
    }


def _finish_reason(reply: Reply) -> str:
    return reply.finish_reason or ("tool_calls" if reply.calls else "stop")


def prompt_tokens(request: dict[str, Any]) -> int:
    """In the JSON of messages and tools, four ASCII characters are a token, as is any other."""
    text = json.dumps([*request["messages"], *request.get("tools", ())], ensure_ascii=False)
    narrow = len(text.encode("ascii", "ignore"))
    return narrow // 4 + len(text) - narrow


def _usage(reply: Reply, request: dict[str, Any]) -> dict[str, int]:
    sent = prompt_tokens(request)
    made = (len(reply.text) + sum(len(each.arguments) for each in reply.calls)) // 4 + 1
    return {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}


def _envelope(kind: str, request: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return {"id": "scripted", "object": kind, "created": 0, "model": request["model"], **fields}


def completion(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text or None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [_wire_call(c, i, c.arguments) for i, c in enumerate(reply.calls)]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return _envelope("chat.completion", request, choices=[choice], usage=_usage(reply, request))


def chunks(
    reply: Reply, request: dict[str, Any], sleep: Callable[[float], object]
) -> Iterator[Mapping[str, Any]]:
    def chunk(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _envelope("chat.completion.chunk", request, choices=[choice])

    if reply.raw:
        yield from reply.raw
        return
    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": piece}) for piece in _pieces(reply.reasoning))
    yield from (chunk({"content": piece}) for piece in _pieces(reply.text))
    for index, scripted in enumerate(reply.calls):
        yield chunk({"tool_calls": [{"index": index, **_wire_call(scripted, index, "")}]})
        half = len(scripted.arguments) // 2
        for part in (scripted.arguments[:half], scripted.arguments[half:]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    sleep(reply.stall)
    if reply.cut:
        return
    yield chunk({}, _finish_reason(reply))
    if (request.get("stream_options") or {}).get("include_usage"):
        yield _envelope("chat.completion.chunk", request, choices=[], usage=_usage(reply, request))
