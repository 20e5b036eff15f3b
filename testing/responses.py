"""OpenAI's Responses API: how a scripted reply looks there, and what it refuses.

Nothing is remembered between requests. An item's id shows which reply it belongs to, and sealed
reasoning shows which model wrote it, so a thread can go on against a new endpoint.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import strict
from .replies import Reply, pieces, token_counts

Item = dict[str, Any]

_CHAT_ONLY = {
    "messages",
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
    "response_format",
    "stop",
}
# For each kind of item: how its id begins, and its other fields.
_ITEMS = {
    "message": ("msg_", {"role", "content", "phase"}),
    "reasoning": ("rs_", {"summary", "content", "encrypted_content"}),
    "function_call": ("fc_", {"call_id", "name", "arguments"}),
    "function_call_output": ("fc", {"call_id", "output"}),
}
_PARTS = {"assistant": ("output_text", "refusal")}
_INPUT_PARTS = ("input_text", "input_image", "input_file")
_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
_REASONED = "r"  # begins the shared part of the ids of a reply that has reasoning


def objections(request: dict[str, Any]) -> Iterator[str]:
    """Every reason for which the API would answer 400."""
    yield from (f"Unknown parameter: '{name}'" for name in sorted(_CHAT_ONLY & request.keys()))
    if "include_usage" in (request.get("stream_options") or {}):
        yield "Unknown parameter: 'stream_options.include_usage'"
    if not request.get("model") or not request.get("input"):
        yield "model and input are required"
        return
    if any("name" not in tool for tool in request.get("tools") or []):
        yield "Missing required parameter: a tool's 'name'"
        return
    given = request["input"]
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if problems := [problem for item in items for problem in _item_objections(item)]:
        yield from problems
        return
    yield from _reasoning_objections(items, request)
    chat = {**request, "messages": _as_chat(items)}
    if request.get("tools"):
        chat["tools"] = [{"function": tool} for tool in request["tools"]]
    yield from strict.objections(chat)


def _item_objections(item: Item) -> Iterator[str]:
    if (kind := item.get("type", "message")) not in _ITEMS:
        yield f"Invalid value for an item's type: {kind!r}"
        return
    prefix, fields = _ITEMS[kind]
    for name in sorted(item.keys() - fields - {"type", "id", "status"}):
        yield f"Unknown parameter: '{name}' in a {kind} item"
    if not (item.get("id") or prefix).startswith(prefix):
        yield f"Invalid id {item['id']!r}. Expected an ID that begins with '{prefix}'"
    required = {"message": {"role", "content"}, "reasoning": {"id", "summary"}}.get(kind, fields)
    for name in sorted(required - item.keys()):
        yield f"Missing required parameter: '{name}' in a {kind} item"
    if kind == "message" and isinstance(item.get("content"), list):
        for part in item["content"]:
            if part.get("type") not in _PARTS.get(item.get("role", ""), _INPUT_PARTS):
                yield f"Invalid value {part.get('type')!r} in a message from {item.get('role')}"


def _reasoning_objections(items: list[Item], request: dict[str, Any]) -> Iterator[str]:
    seen: set[str] = set()
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if not (own_id := item.get("id")):
            continue
        if own_id in seen:
            yield f"Duplicate item found with id {own_id}"
        seen.add(own_id)
        reply = own_id.partition("_")[2].partition("_")[0]
        if item.get("type") != "reasoning":
            if reply.startswith(_REASONED) and f"rs_{reply}" not in seen:
                yield f"Item '{own_id}' was provided without its required 'reasoning' item"
            continue
        is_call = following.get("type") == "function_call" and following.get("id")
        if not is_call and following.get("role") != "assistant":
            yield f"Item '{own_id}' was provided without its required following item"
        if not (sealed := item.get("encrypted_content")):
            if request.get("store") is False:
                yield f"Item '{own_id}' not found. Items are not persisted when `store` is false"
        elif sealed != _seal(own_id, request):
            yield f"The encrypted content for item {own_id} could not be verified"


def _as_chat(items: list[Item]) -> list[dict[str, Any]]:
    """The same history as Chat Completions messages, whose rules hold here too."""
    messages: list[dict[str, Any]] = []
    for item in items:
        kind = item.get("type", "message")
        in_reply = bool(messages) and messages[-1]["role"] == "assistant"
        if kind == "function_call":
            if not in_reply:
                messages.append({"role": "assistant"})
            calls = messages[-1].setdefault("tool_calls", [])
            calls.append({"id": item["call_id"], "function": item})
        elif kind == "function_call_output":
            result = {"tool_call_id": item["call_id"], "content": str(item["output"])}
            messages.append({"role": "tool", **result})
        elif kind == "message" and not (in_reply and item["role"] == "assistant"):
            messages.append(dict(item))
    return messages


def _seal(item_id: str, request: dict[str, Any]) -> str:
    return hashlib.sha256(f"{request['model']} {item_id}".encode()).hexdigest()


def _output(reply: Reply, request: dict[str, Any]) -> list[Item]:
    shared = _REASONED * bool(reply.reasoning) + secrets.token_hex(6)
    items: list[Item] = []
    if reply.reasoning:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        items.append({"type": "reasoning", "id": f"rs_{shared}", "summary": summary})
        if "reasoning.encrypted_content" in (request.get("include") or []):
            items[0]["encrypted_content"] = _seal(items[0]["id"], request)
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        message = {"role": "assistant", "status": "completed", "content": content}
        items.append({"type": "message", "id": f"msg_{shared}", **message})
    for index, call in enumerate(reply.calls):
        call_id = f"call_{shared}_{index}" if call.id is None else call.id
        function = {"call_id": call_id, "name": call.name, "arguments": call.arguments}
        items.append({"type": "function_call", "id": f"fc_{shared}_{index}", **function})
    return items


def whole(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    sent, made = token_counts(reply, request)
    response = {
        "id": f"resp_{secrets.token_hex(6)}",
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "status": "completed",
        "output": _output(reply, request),
        "parallel_tool_calls": True,
        "tool_choice": request.get("tool_choice", "auto"),
        "tools": request.get("tools", []),
        "usage": {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": made,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sent + made,
        },
    }
    if reason := _INCOMPLETE.get(reply.finish_reason or ""):
        return {**response, "status": "incomplete", "incomplete_details": {"reason": reason}}
    if reply.finish_reason not in (None, "stop", "tool_calls"):
        error = {"code": "server_error", "message": f"It ended with {reply.finish_reason}."}
        return {**response, "status": "failed", "error": error}
    return response


def events(
    reply: Reply, request: dict[str, Any], sleep: Callable[[float], object]
) -> Iterator[Mapping[str, Any]]:
    def unnumbered() -> Iterator[tuple[str, dict[str, Any]]]:
        response = whole(reply, request)
        begun = {"status": "in_progress", "output": [], "usage": None, "error": None}
        yield "created", {"response": {**response, **begun}}
        for index, item in enumerate(response["output"]):
            for kind, fields in _item_events(item):
                yield kind, {**fields, "output_index": index}
        sleep(reply.stall)
        if not reply.cut:
            yield response["status"], {"response": response}

    for number, (kind, fields) in enumerate(unnumbered()):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _item_events(item: Item) -> Iterator[tuple[str, dict[str, Any]]]:
    place: dict[str, Any] = {"item_id": item["id"]}
    if item["type"] == "function_call":
        text = item["arguments"]
        yield "output_item.added", {"item": {**item, "arguments": ""}}
        for half in (text[: len(text) // 2], text[len(text) // 2 :]):
            yield "function_call_arguments.delta", {**place, "delta": half}
        yield "function_call_arguments.done", {**place, "arguments": text}
    else:
        field, part_kind, text_kind = {
            "message": ("content", "content_part", "output_text"),
            "reasoning": ("summary", "reasoning_summary_part", "reasoning_summary_text"),
        }[item["type"]]
        (part,) = item[field]
        place[f"{field}_index"] = 0
        begun = {name: value for name, value in item.items() if name != "encrypted_content"}
        yield "output_item.added", {"item": {**begun, field: []}}
        yield f"{part_kind}.added", {**place, "part": {**part, "text": ""}}
        yield from ((f"{text_kind}.delta", {**place, "delta": p}) for p in pieces(part["text"]))
        yield f"{text_kind}.done", {**place, "text": part["text"]}
        yield f"{part_kind}.done", {**place, "part": part}
    yield "output_item.done", {"item": item}
