"""Chat Completions on the wire: messages as JSON, and streamed JSON as LangChain's chunks."""

import json
from collections.abc import Collection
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

from ..failures.quirks import Quirk
from .reasoning import RAW, TEXTS, kept_fields

_PLAIN = json.JSONEncoder(ensure_ascii=False)
_ROLES = {"human": "user", "system": "system"}


def message_dict(message: BaseMessage, quirks: Collection[Quirk]) -> dict[str, Any]:
    if isinstance(message, ToolMessage):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.text}
    if isinstance(message, AIMessage):
        return _reply_dict(message, quirks)
    if message.type in _ROLES and isinstance(message.content, str):
        return {"role": _ROLES[message.type], "content": message.content}
    return convert_to_openai_messages([message], text_format="block")[0]


def _reply_dict(message: AIMessage, quirks: Collection[Quirk]) -> dict[str, Any]:
    fields, of_calls = kept_fields(message, quirks)
    calls = [
        {
            **of_calls.get(call["id"] or "", {}),
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": _PLAIN.encode(call["args"])},
        }
        for call in message.tool_calls
    ]
    if not calls:
        return {"role": "assistant", "content": message.text, **fields}
    return {"role": "assistant", "content": message.text or None, **fields, "tool_calls": calls}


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


def last_piece(finish: str, chunk: dict[str, Any]) -> AIMessageChunk:
    facts = {"finish_reason": finish, "model_name": chunk.get("model"), "model_provider": "openai"}
    usage = _usage(chunk.get("usage") or {})
    return AIMessageChunk(
        content="", usage_metadata=usage, response_metadata=facts, chunk_position="last"
    )


def _usage(usage: dict[str, Any]) -> UsageMetadata | None:
    sent, made = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    if not sent and not made:
        return None
    total = usage.get("total_tokens") or sent + made
    counts = UsageMetadata(input_tokens=sent, output_tokens=made, total_tokens=total)
    cache = usage.get("prompt_tokens_details") or {}
    read, written = cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
    if read or written:
        counts["input_token_details"] = {"cache_read": read, "cache_creation": written}
    if thought := (usage.get("completion_tokens_details") or {}).get("reasoning_tokens"):
        counts["output_token_details"] = {"reasoning": thought}
    return counts
