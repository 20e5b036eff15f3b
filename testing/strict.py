"""The rules by which hosted APIs refuse a request, taken together."""

import json
import re
from collections.abc import Iterator
from typing import Any

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_MAX_TOOLS = 128


def objections(request: dict[str, Any]) -> Iterator[str]:
    """Every reason for which a strict endpoint would answer 400."""
    if not request.get("model") or not request.get("messages"):
        yield "model and messages are required"
        return
    yield from _tool_objections(request)
    yield from _message_objections(request["messages"])


def _tool_objections(request: dict[str, Any]) -> Iterator[str]:
    tools = request.get("tools")
    if not tools:
        if tools is not None or "tool_choice" in request:
            yield "tools must not be empty, and tool_choice needs tools"
        return
    names = [tool["function"]["name"] for tool in tools]
    if len(names) > _MAX_TOOLS:
        yield f"at most {_MAX_TOOLS} tools are allowed"
    if len(set(names)) < len(names):
        yield "tool names must be unique"
    for name, tool in zip(names, tools, strict=True):
        if not _NAME.fullmatch(name):
            yield f"illegal tool name {name!r}"
        for problem in _schema_objections(tool["function"].get("parameters", {})):
            yield f"{name}: {problem}"


def _schema_objections(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    for kind, needs in (("object", "properties"), ("array", "items")):
        if schema.get("type") == kind and needs not in schema:
            yield f"an {kind} schema needs {needs}"
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for inner in [*named, schema.get("items"), *schema.get("anyOf", [])]:
        yield from _schema_objections(inner)


def _message_objections(messages: list[dict[str, Any]]) -> Iterator[str]:
    waiting: set[str] = set()
    seen: set[str] = set()
    for index, message in enumerate(messages):
        role, calls = message.get("role"), message.get("tool_calls") or []
        if role == "tool":
            if message.get("tool_call_id") not in waiting:
                yield f"message {index} is the result of no open call"
            if not isinstance(message.get("content"), str):
                yield f"message {index} is a tool result that is not a string"
            waiting.discard(message.get("tool_call_id", ""))
            continue
        if waiting:
            yield f"calls {sorted(waiting)} have no result before message {index}"
        if role == "system" and index:
            yield "the one system message must come first"
        if not message.get("content") and not calls:
            yield f"message {index} is empty"
        for call in calls:
            yield from _call_objections(call, seen)
        waiting = {call.get("id") for call in calls}
    if waiting:
        yield f"calls {sorted(waiting)} have no result"


def _call_objections(call: dict[str, Any], seen: set[str]) -> Iterator[str]:
    if not call.get("id") or call["id"] in seen:
        yield f"the call id {call.get('id')!r} is blank or repeated"
    seen.add(call.get("id", ""))
    if not _NAME.fullmatch(call["function"]["name"]):
        yield f"illegal tool name {call['function']['name']!r} in a call"
    try:
        json.loads(call["function"]["arguments"])
    except ValueError:
        yield f"the arguments of call {call.get('id')} are not JSON"
