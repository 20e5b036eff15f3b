"""From what a model streamed to a message that is safe to store, to act on and to send back."""

import json
import math
import re
import secrets
import string
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import AIMessage, AIMessageChunk, ToolCallChunk
from langchain_core.messages.ai import UsageMetadata

from ..core.history import MARK
from .completions.reasoning import RAW, TEXTS, joined_details
from .failures.report import LateError

UNSTATED = "unstated"  # the ending of a stream that closed properly, but gave no reason

_CALL_BLOCKS = {"tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "function_call"}
_THINKING = re.compile(r"\A\s*<think>.*?(</think>\s*|\Z)", re.DOTALL)
_MAX_DEPTH = 50
_CODE = re.compile(
    r"(?P<fence>```+|~~~+)(?:[\w+-]*[ \t]*\n)?(?P<block>.*?)(?:(?P=fence)|\Z)"
    # JSON amid a sentence is as good as quoted.
    r"|(?:`|(?<=[^\s>\]] )(?=\{))(?P<span>(?<=`)[^`\n]+|\{[^\n]*\})`?",
    re.DOTALL,
)
_CALL_MARKUP = (
    r"(<tool_call>|\[TOOL_CALLS\])\s*([\[{<…]|\w+\s*[\[{(<]|\Z)"
    r"|<function=|<function_calls?>\s*[\[{<]|<invoke\s|tool▁call"
)
_ARGUMENTS = r"""["'](arguments|args|parameters|params|input)["']\s*:"""
_ANNOUNCED = re.compile(
    r"(\b(I will|I['’]ll|I(['’]m| am) going to|I need to|let me|let['’]s)\b"
    r"|^(now )?(call|runn|writ|read|sav)ing\b|我(将|来|会|先|现在|需要)|让我|正在)"
    r"(?!.*(show|explain|example|like|示例|例如|演示|解释))",
    re.IGNORECASE,
)
# Endings that void a reply, each with the code by which `classify` knows that kind of failure.
_BAD_ENDINGS = {
    "content_filter": re.compile(r"content_filter|sensitive|safety|prohibited|refusal|guardrail"),
    "context_length_exceeded": re.compile(r"context_window_exceeded"),
    "server_error": re.compile(r"error|abort|insufficient_system_resource|malformed"),
}


@dataclass
class _RawCall:
    name: str
    text: str
    id: str | None = None
    extra: Any = None  # Gemini's `extra_content`


def assemble(pieces: Sequence[AIMessage]) -> AIMessage:
    """Join the pieces, or raise if they end in a failure.

    A call that must not run keeps empty arguments and a recorded fault.
    """
    ending = _ending(pieces)
    cut_off = ending in ("length", "max_tokens", "incomplete")
    chunks = [piece for piece in pieces if isinstance(piece, AIMessageChunk)]
    whole = chunks[0] + chunks[1:] if chunks else pieces[-1]
    if not (raw := _streamed_calls(chunks)) and not chunks:
        raw = [_RawCall(c["name"], json.dumps(c["args"]), c["id"]) for c in whole.tool_calls]
        raw += [_RawCall(c["name"] or "", c["args"] or "?") for c in whole.invalid_tool_calls]
    if ending == UNSTATED and raw and not _is_json(raw[-1].text):
        raise IncompleteStreamError  # a gateway closes the stream properly when it loses its own
    by_id = {new_call_id(): call for call in raw}
    calls, faults = [], {}
    for call_id, call in by_id.items():
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"
        args, fault = _arguments(call.text, cut_off=cut_off and call is raw[-1])
        if name != call.name:
            fault = f"There is no tool named {call.name!r}."
        if fault:
            faults[call_id] = fault
        calls.append({"id": call_id, "name": name, "args": args})
    extras = _extras(whole.additional_kwargs, by_id)
    blocks = _blocks(whole.content, by_id)
    details = [each for each in extras.get("reasoning_details") or [] if isinstance(each, dict)]
    named = [call.id for call in raw] if blocks else [each.get("id") for each in details]
    kept = _call_fields(by_id, named)
    marks = {k: v for k, v in (("faults", faults), ("calls", kept), ("blocks", blocks)) if v}
    facts = whole.response_metadata
    return AIMessage(
        _content(whole.content),
        # The id of the streamed pieces lets clients join them. Any other may have been used before.
        id=whole.id if chunks and (whole.id or "").startswith("lc_run") else None,
        tool_calls=calls,
        additional_kwargs=extras,
        usage_metadata=_usage(whole.usage_metadata),
        response_metadata={
            **{k: facts[k] for k in ("model_provider", "output_version") if facts.get(k)},
            **({"finish_reason": "length"} if cut_off else {}),
            **({MARK: marks} if marks else {}),
        },
    )


def _ending(pieces: Sequence[AIMessage]) -> str:
    every = (piece.response_metadata for piece in reversed(pieces))
    facts = next((f for f in every if f.get("finish_reason") or f.get("stop_reason")), {})
    ending = str(facts.get("finish_reason") or facts.get("stop_reason") or "").lower()
    # Responses ends with a status, which does not say why.
    if (why := facts.get("normalized_finish_reason")) in ("content_filter", "refusal"):
        ending = why
    for code, pattern in _BAD_ENDINGS.items():
        if pattern.search(ending):
            raise LateError({"code": code, "message": f"the reply ended with {ending!r}"})
    return ending


def _usage(usage: UsageMetadata | None) -> UsageMetadata | None:
    """LangChain files cached tokens under other names for some service tiers and lifetimes."""
    details: Any = (usage or {}).get("input_token_details")
    if not usage or not details:
        return usage
    read = sum(count or 0 for name, count in details.items() if name.endswith("cache_read"))
    written = sum(
        count or 0
        for name, count in details.items()
        if name.endswith("cache_creation") or name.startswith("ephemeral_")
    )
    return {**usage, "input_token_details": {"cache_read": read, "cache_creation": written}}


def _blocks(content: str | list[Any], calls: dict[str, _RawCall]) -> list[dict[str, Any]]:
    """`Marks.blocks`: nothing, if the text and the calls say it all."""
    blocks = [each for each in content if isinstance(each, dict) and "type" in each]
    if all(b["type"] in (*_CALL_BLOCKS, "text") and "phase" not in b for b in blocks):
        return []
    own_ids, kept = iter(calls), []
    for block in blocks:
        if block["type"] not in _CALL_BLOCKS:
            texts = {k: _whole_characters(v) for k, v in block.items() if isinstance(v, str)}
            kept.append({**block, **texts})
        elif own_id := next(own_ids, None):
            kept.append({**_call_place(block), "call": own_id})
    return kept


def _call_place(block: dict[str, Any]) -> dict[str, Any]:
    """A call's block without the call. Responses ties reasoning to the id of the block itself."""
    if block["type"] in ("function_call", "tool_use"):
        names = ("type", "id", "namespace") if block["type"] == "function_call" else ("type",)
        return {name: block[name] for name in names if block.get(name)}
    item_id = block.get("extras", {}).get("item_id")  # LangChain's own form, `output_version="v1"`
    return {"type": "tool_call", **({"extras": {"item_id": item_id}} if item_id else {})}


def _extras(merged: dict[str, Any], calls: dict[str, _RawCall]) -> dict[str, Any]:
    """What the provider added to the message, each field whole."""
    extras = {name: value for name, value in merged.items() if name not in ("tool_calls", RAW)}
    own_ids = {call.id: own_id for own_id, call in calls.items() if call.id}
    for name, value in extras.items():
        if name in TEXTS and isinstance(value, str):
            extras[name] = _whole_characters(value)
        # LangChain's Gemini model keeps its signatures so, by the ids that we have just replaced.
        elif isinstance(value, dict) and value and value.keys() <= own_ids.keys():
            extras[name] = {own_ids[key]: each for key, each in value.items()}
    raw = merged.get(RAW, [])
    if details := [part for each in raw for part in each.get("reasoning_details", [])]:
        extras["reasoning_details"] = joined_details(details)
    for each in (each for each in raw if "extra_content" in each):
        extras["extra_content"] = each["extra_content"]
    return extras


def _call_fields(calls: dict[str, _RawCall], named: list[Any]) -> dict[str, dict[str, Any]]:
    """What must go back with each call: its signature, and its id if reasoning is tied to it."""
    fields = {
        own_id: {
            **({"id": call.id} if call.id and call.id in named else {}),
            **({"extra_content": call.extra} if call.extra else {}),
        }
        for own_id, call in calls.items()
    }
    return {own_id: kept for own_id, kept in fields.items() if kept}


def _whole_characters(text: str) -> str:
    """Joins the halves of a character that came in two pieces, and replaces a lone half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def new_call_id() -> str:
    """Providers reuse and omit ids. Nine letters and digits is a form that all of them accept."""
    number, signs = secrets.randbits(64), string.ascii_lowercase + string.digits
    return "".join(signs[number // len(signs) ** place % len(signs)] for place in range(9))


def plain_text(text: str) -> str:
    """A reply's text without the thinking that some models put first."""
    return _whole_characters(_THINKING.sub("", text))


def _content(content: str | list[Any]) -> str | list[Any]:
    if isinstance(content, str):
        return plain_text(content)
    # These blocks repeat the calls under the provider's ids.
    return [b for b in content if not (isinstance(b, dict) and b.get("type") in _CALL_BLOCKS)]


def _streamed_calls(chunks: Sequence[AIMessageChunk]) -> list[_RawCall]:
    """From the raw text, because LangChain would repair cut-off arguments into a valid call."""
    calls: list[_RawCall] = []
    by_index: dict[int | None, _RawCall] = {}
    for part, extra in (pair for chunk in chunks for pair in _parts(chunk)):
        call = by_index.get(part["index"])
        if part["index"] is None and calls:
            call = next((c for c in calls[::-1] if c.id and c.id == part["id"]), calls[-1])
        elif call is None and calls and _is_only_extra(calls[-1], part, extra):
            call = calls[-1]
        # Some servers put every call at one index; there a new id or a second name starts one.
        if call is None or (
            part["name"]
            and call.name
            and ((part["id"] and part["id"] != call.id) or _is_json(call.text))
        ):
            calls.append(call := _RawCall("", ""))
        by_index[part["index"]] = call
        call.id = call.id or part["id"]
        call.name = call.name or part["name"] or ""
        call.text += part["args"] or ""
        call.extra = extra or call.extra
    return [call for call in calls if call.name or call.text]


def _parts(chunk: AIMessageChunk) -> Iterator[tuple[ToolCallChunk, Any]]:
    """Each piece of a call, with the `extra_content` that came beside it."""
    raw = chunk.additional_kwargs.get(RAW, [{}])[0]
    extras = raw.get("calls") if chunk.tool_call_chunks else None
    return zip(chunk.tool_call_chunks, extras or repeat(None), strict=False)


def _is_only_extra(last: _RawCall, part: ToolCallChunk, extra: Any) -> bool:
    """Whether one of the two is a signature in a delta of its own, which belongs to the other."""
    return bool(
        (extra and not part["name"] and not part["args"])
        or (last.extra and not last.name and not last.text)
    )


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        json.loads(text, strict=False)
        return True
    return False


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
    """Whether a reply with no call is an attempt at one, and not an answer that shows code."""
    # There may be thousands of names, and a pattern of them all would take seconds to compile.
    name = "|".join(re.escape(each) for each in tool_names if each in text) or "(?!)"
    as_json = (
        rf"""["'](tool|tool_name|function|action)["']\s*:\s*["']({name})["']"""
        rf"""|["']name["']\s*:\s*["']({name})["']\s*(,\s*{_ARGUMENTS}|\}})"""
        rf"""|{_ARGUMENTS}.*["']name["']\s*:\s*["']({name})["']"""
    )
    # A call has only literal arguments. One that passes a variable is a line of some program.
    as_code = rf"""(functions\.)?({name})\s*\((\s*(\w+\s*[=:]\s*)?["'{{\[\d].*|\s*)\)"""
    call = rf"({_CALL_MARKUP}|Action:\s*({name})\b|[\[{{](?=.*({as_json}))|{as_code}[ ;]*$)"
    prose = _CODE.sub("…", text)
    if re.search(_CALL_MARKUP, prose) or re.search(rf"(?ms)^ {{0,3}}{call}", prose):
        return True
    # What is set as code counts only if it is all of the reply, or if the model says it is acting.
    for code in _CODE.finditer(text):
        lead_in = text[: code.start()].strip().rpartition("\n")[2]
        is_meant = prose.strip() == "…" or _ANNOUNCED.search(lead_in)
        if is_meant and re.match(rf"(?s){call}", (code["block"] or code["span"] or "").strip()):
            return True
    return False
