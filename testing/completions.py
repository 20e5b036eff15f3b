"""Chat Completions: how a scripted reply looks there."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .replies import Reply, ScriptedCall, pieces, token_counts


def _wire_call(scripted: ScriptedCall, index: int, arguments: str) -> dict[str, Any]:
    # The default id repeats in every reply, as it does with some real providers.
    return {
        "id": f"call_{index}" if scripted.id is None else scripted.id,
        "type": "function",
        "function": {"name": scripted.name, "arguments": arguments},
    }


def _finish_reason(reply: Reply) -> str:
    return reply.finish_reason or ("tool_calls" if reply.calls else "stop")


def _usage(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    sent, made = token_counts(reply, request)
    usage = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
    cached = {"prompt_tokens_details": {"cached_tokens": reply.cached_tokens}}
    return {**usage, **cached} if reply.cached_tokens else usage


def _envelope(kind: str, request: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return {"id": "scripted", "object": kind, "created": 0, "model": request["model"], **fields}


def whole(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text or None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.calls:
        message["tool_calls"] = [_wire_call(c, i, c.arguments) for i, c in enumerate(reply.calls)]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    return _envelope("chat.completion", request, choices=[choice], usage=_usage(reply, request))


def events(
    reply: Reply, request: dict[str, Any], sleep: Callable[[float], object]
) -> Iterator[Mapping[str, Any]]:
    def chunk(delta: dict[str, Any], finish: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _envelope("chat.completion.chunk", request, choices=[choice])

    yield chunk({"role": "assistant", "content": ""})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(reply.reasoning))
    yield from (chunk({"content": piece}) for piece in pieces(reply.text))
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
