"""Chat Completions on the wire: messages as bytes, and streamed JSON as LangChain's chunks."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    ToolMessage,
    convert_to_openai_messages,
)
from langchain_core.messages.ai import UsageMetadata
from langchain_core.messages.tool import ToolCallChunk, tool_call_chunk

from .quirks import Quirk
from .reasoning import RAW, TEXTS, kept_for

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_PLAIN = json.JSONEncoder(ensure_ascii=False)
_ROLES = {"human": "user", "system": "system"}


class Encoder:
    """Writes one model's requests. A step's request is mostly the last one, so that is reused."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._quirks: frozenset[Quirk] = frozenset()
        # By identity, since a shortened copy of a message has the same id. Holding the message
        # keeps its address from being used again.
        self._messages: dict[int, tuple[BaseMessage, bytes]] = {}

    def body(
        self,
        messages: Sequence[BaseMessage],
        tools: list[Any],
        options: dict[str, Any],
        quirks: Collection[Quirk],
    ) -> bytes:
        if self._quirks != quirks:
            self._quirks, self._messages = frozenset(quirks), {}
        head = _encoded({"model": self._model, **options, **({"tools": tools} if tools else {})})
        return b"".join([head[:-1], b',"messages":[', b",".join(self._history(messages)), b"]}"])

    def _history(self, messages: Sequence[BaseMessage]) -> list[bytes]:
        before, self._messages = self._messages, {}
        aliases: dict[str, str] = {}
        parts = []
        for message in messages:
            entry = None if aliases else before.get(id(message))
            entry = entry or (message, _encoded(self._message(message, aliases)))
            if not aliases:  # with them, a message's form depends on those before it
                self._messages[id(message)] = entry
            parts.append(entry[1])
        return parts

    def _message(self, message: BaseMessage, aliases: dict[str, str]) -> dict[str, Any]:
        if isinstance(message, ToolMessage):
            call_id = aliases.get(message.tool_call_id, message.tool_call_id)
            return {"role": "tool", "tool_call_id": call_id, "content": message.text}
        if isinstance(message, AIMessage):
            return self._reply(message, aliases)
        if message.type in _ROLES and isinstance(message.content, str):
            return {"role": _ROLES[message.type], "content": message.content}
        return convert_to_openai_messages([message], text_format="block")[0]

    def _reply(self, message: AIMessage, aliases: dict[str, str]) -> dict[str, Any]:
        fields, of_calls = kept_for(message, self._model, self._quirks)
        calls = []
        for call in message.tool_calls:
            own_id = call["id"] or ""
            kept = of_calls.get(own_id, {})
            # The reasoning names this call by the provider's id. An id may be sent only once.
            if "id" in kept and kept["id"] not in aliases.values():
                aliases[own_id] = kept["id"]
            function = {"name": call["name"], "arguments": _PLAIN.encode(call["args"])}
            call_id = aliases.get(own_id, own_id)
            calls.append({**kept, "id": call_id, "type": "function", "function": function})
        if not calls:
            return {"role": "assistant", "content": message.text, **fields}
        return {"role": "assistant", "content": message.text or None, **fields, "tool_calls": calls}


def _encoded(value: Any) -> bytes:
    return _COMPACT.encode(value).encode("utf-8", "replace")


def piece_of(delta: dict[str, Any]) -> AIMessageChunk | None:
    """A delta as a chunk, or None if it holds nothing. Any field may be missing or null."""
    text, calls = delta.get("content") or "", delta.get("tool_calls") or []
    if isinstance(text, list):
        text = "".join(block.get("text") or "" for block in text if isinstance(block, dict))
    extras: dict[str, Any] = {k: delta[k] for k in TEXTS if isinstance(delta.get(k), str)}
    raw = {name: delta[name] for name in ("reasoning_details", "extra_content") if delta.get(name)}
    if any(of_calls := [call.get("extra_content") for call in calls]):
        raw["calls"] = of_calls
    if raw:
        extras[RAW] = [raw]
    if not (text or calls or extras):
        return None
    piece = AIMessageChunk(content=text, additional_kwargs=extras)
    # Set afterwards: the constructor would try, slowly, to repair each fragment into JSON.
    piece.tool_call_chunks = [_call_piece(call) for call in calls]
    return piece


def _call_piece(call: dict[str, Any]) -> ToolCallChunk:
    function = call.get("function") or {}
    args = function.get("arguments")
    return tool_call_chunk(
        name=function.get("name"),
        args=args if isinstance(args, str | None) else _PLAIN.encode(args),
        id=call.get("id"),
        index=call.get("index"),
    )


def usage_of(usage: dict[str, Any]) -> UsageMetadata | None:
    sent, made = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    if not sent and not made:
        return None
    total = usage.get("total_tokens") or sent + made
    counts = UsageMetadata(input_tokens=sent, output_tokens=made, total_tokens=total)
    if cached := (usage.get("prompt_tokens_details") or {}).get("cached_tokens"):
        counts["input_token_details"] = {"cache_read": cached}
    if thought := (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
        counts["output_token_details"] = {"reasoning": thought}
    return counts
