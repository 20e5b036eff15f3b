"""From what a model streamed to a message that is safe to store, to act on and to send back."""

import json
import math
import re
import secrets
import string
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk

from ..core.history import MARK
from ..core.text import encodable

_CALL_BLOCKS = {"tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call"}
_THINKING = re.compile(r"\A\s*<think>.*?(</think>\s*|\Z)", re.DOTALL)
_MAX_DEPTH = 50


@dataclass
class _RawCall:
    name: str
    text: str
    id: str | None = None


def assemble(pieces: Sequence[AIMessage]) -> AIMessage:
    """Join the pieces. A call that must not run keeps empty arguments and a recorded fault."""
    chunks = [piece for piece in pieces if isinstance(piece, AIMessageChunk)]
    whole = chunks[0] + chunks[1:] if chunks else pieces[-1]
    raw = _streamed_calls(chunks) if chunks else _whole_calls(whole)
    cut_off = whole.response_metadata.get("finish_reason") == "length"
    calls, faults = [], {}
    for call in raw:
        call_id = new_call_id()
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"
        args, fault = _arguments(call.text, cut_off=cut_off and call is raw[-1])
        if name != call.name:
            fault = f"There is no tool named {call.name!r}."
        if fault:
            faults[call_id] = fault
        calls.append({"id": call_id, "name": name, "args": args})
    extras = {k: v for k, v in whole.additional_kwargs.items() if k != "tool_calls"}
    provider = whole.response_metadata.get("model_provider")
    return AIMessage(
        _content(whole.content),
        # The id of the streamed pieces lets clients join them. Any other may have been used before.
        id=whole.id if chunks and (whole.id or "").startswith("lc_run") else None,
        tool_calls=calls,
        additional_kwargs=extras,
        usage_metadata=whole.usage_metadata,
        response_metadata={
            **({"model_provider": provider} if provider else {}),
            **({"finish_reason": "length"} if cut_off else {}),
            **({MARK: {"faults": faults}} if faults else {}),
        },
    )


def new_call_id() -> str:
    """Providers reuse and omit ids. Nine letters and digits is a form that all of them accept."""
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(9))


def fault_of(reply: AIMessage, call_id: str) -> str | None:
    return reply.response_metadata.get(MARK, {}).get("faults", {}).get(call_id)


def _content(content: str | list[Any]) -> str | list[Any]:
    if isinstance(content, str):
        return encodable(_THINKING.sub("", content))
    # These blocks repeat the calls under the provider's ids.
    return [b for b in content if not (isinstance(b, dict) and b.get("type") in _CALL_BLOCKS)]


def _streamed_calls(chunks: Sequence[AIMessageChunk]) -> list[_RawCall]:
    """From the raw text, because LangChain would repair cut-off arguments into a valid call."""
    calls: list[_RawCall] = []
    by_index: dict[int | None, _RawCall] = {}
    for part in (part for chunk in chunks for part in chunk.tool_call_chunks):
        call = by_index.get(part["index"])
        # Some servers put every call at one index; there a new id or a second name starts one.
        if call is None or (
            part["name"]
            and call.name
            and ((part["id"] and part["id"] != call.id) or _is_json(call.text))
        ):
            call = by_index[part["index"]] = _RawCall("", "", part["id"])
            calls.append(call)
        call.name = call.name or part["name"] or ""
        call.text += part["args"] or ""
    return calls


def _whole_calls(message: AIMessage) -> list[_RawCall]:
    valid = [_RawCall(call["name"], json.dumps(call["args"])) for call in message.tool_calls]
    invalid = [_RawCall(c["name"] or "", c["args"] or "?") for c in message.invalid_tool_calls]
    return valid + invalid


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _arguments(text: str, *, cut_off: bool) -> tuple[dict[str, Any], str | None]:
    try:
        # Not strict about a raw line break in a string: there is only one way to read it.
        value = _storable(json.loads(text.strip() or ("" if cut_off else "{}"), strict=False))
    except (ValueError, RecursionError) as error:
        if cut_off:
            return {}, "The call was cut off at the output limit, so nothing ran. Send less."
        return {}, f"The arguments are not valid JSON ({error}), so nothing ran. Call it again."
    if not isinstance(value, dict):
        return {}, "The arguments must be one JSON object, so nothing ran. Call it again."
    return value, None


def _storable(value: Any, depth: int = 0) -> Any:
    """JSON allows more than a checkpoint or the next request can hold."""
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        return {_storable(k): _storable(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    if isinstance(value, str):
        value.encode()  # raises on half of a surrogate pair
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a number")
    if isinstance(value, int) and abs(value) >= 2**63:
        return str(value)  # an `int` argument turns it back
    return value


def is_written_call(text: str, tool_names: Collection[str]) -> bool:
    """Whether a reply with no call looks like an attempt at one."""
    if re.search(r"<tool_call>|<function[=_]|<invoke\b|tool▁call|\[TOOL_CALLS\]", text):
        return True
    if not tool_names:
        return False
    name = "|".join(map(re.escape, tool_names))
    as_json = rf"""["'](name|tool|tool_name|function|action)["']\s*:\s*["'](?:{name})["']"""
    as_code = rf"^[\s`]*(?:functions\.)?(?:{name})\s*\(.*\)[\s`;]*$|^Action:\s*(?:{name})\b"
    return bool(re.search(as_json, text) or re.search(as_code, text, re.MULTILINE))
