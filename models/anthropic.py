"""Anthropic's Messages API, through ChatAnthropic. It needs the extra `anthropic`."""

import logging
from collections.abc import AsyncIterator, Mapping
from typing import Any

import anthropic
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGenerationChunk
from pydantic import PrivateAttr

from ..core.settings import Settings
from .clients import body_of, connection, merged, send
from .failures.quirks import Learned, adapted
from .providers import Endpoint

# The API needs a limit. For a name that LangChain does not know, it would be 4,096 tokens, which
# cuts off thinking and long files. Every current Claude can write this many.
_UNKNOWN_MODELS_LIMIT = 32_000

# A stall is told in a notice, so Python need not print the library's own warning as well.
logging.getLogger("langchain_anthropic").addHandler(logging.NullHandler())


class Claude(ChatAnthropic):
    extra_body: dict[str, Any] = {}
    _learned: Learned = PrivateAttr()
    _query: dict[str, str] = PrivateAttr()

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict:
        extra = adapted(self.extra_body, self._learned.quirks)
        effort = extra.pop("reasoning_effort", None)
        body = super()._get_request_payload(input_, stop=stop, reasoning_effort=effort, **kwargs)
        named = {name: body.pop(name) for name in ("stream", "betas") if name in body}
        if "thinking" in extra:  # its kinds have different fields, so two cannot be joined
            body.pop("thinking", None)
        body = merged(body, extra)
        if cache := body.get("cache_control"):
            _add_breakpoints(body, cache)
        # The SDK refuses fields that it does not know, but passes `extra_body` on as it is.
        required = {"model": self.model, "max_tokens": body["max_tokens"], "messages": []}
        return {**required, **named, "extra_body": body, "extra_query": self._query}

    async def _acreate(self, payload: dict) -> Any:
        create = super()._acreate
        return await send(lambda **changed: create(changed), payload, "max_tokens")

    def _make_message_chunk_from_anthropic_event(self, event: Any, **options: Any) -> Any:
        piece, started = super()._make_message_chunk_from_anthropic_event(event, **options)
        if piece and event.type in ("message_start", "message_delta"):
            usage = getattr(event, "message", event).usage
            piece.response_metadata["usage"] = usage.to_dict(exclude_none=True) if usage else {}
        return piece, started

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        # ChatAnthropic reads only the last counts, which need not repeat those of the prompt.
        counts: dict[str, Any] = {}
        async for chunk in super()._astream(*args, **kwargs):
            piece = chunk.message
            if isinstance(piece, AIMessageChunk) and "usage" in piece.response_metadata:
                counts |= piece.response_metadata.pop("usage")
                piece.usage_metadata = _usage(counts) if piece.chunk_position else None
            yield chunk


def _add_breakpoints(body: dict[str, Any], cache: Any) -> None:
    """The request's own `cache_control` saves the prompt only as a whole, to its last block."""
    if isinstance(body.get("system"), str):  # it outlasts a compaction, and the thread
        body["system"] = [{"type": "text", "text": body["system"], "cache_control": cache}]
    last = body["messages"][-1]["content"]
    if isinstance(last, list) and len(last) > 1 and last[-1]["type"] == "text":
        # A closing remark, such as `next_step_prompt`, is not in the next request.
        last[-2] = {**last[-2], "cache_control": cache}


def _usage(counts: dict[str, Any]) -> UsageMetadata | None:
    read, written = (counts.get(f"cache_{kind}_input_tokens", 0) for kind in ("read", "creation"))
    sent, made = counts.get("input_tokens", 0) + read + written, counts.get("output_tokens", 0)
    if not sent and not made:
        return None
    return UsageMetadata(
        input_tokens=sent,
        output_tokens=made,
        total_tokens=sent + made,
        input_token_details={"cache_read": read, "cache_creation": written},
    )


def connect(
    endpoint: Endpoint, settings: Settings, learned: Learned, sampling: Mapping[str, Any]
) -> Claude:
    options = connection(anthropic, endpoint, settings)
    query = options.pop("default_query")
    options["base_url"] = options["base_url"].rstrip("/").removesuffix("/v1")  # the SDK adds it
    chat = Claude(**options, stream_chunk_timeout=settings.request_timeout, anthropic_proxy=None)
    is_known = (chat.profile or {}).get("max_output_tokens")
    defaults = {**({} if is_known else {"max_tokens": _UNKNOWN_MODELS_LIMIT}), **sampling}
    chat.extra_body = body_of(endpoint, settings, "max_tokens", defaults)
    chat._learned, chat._query = learned, query
    return chat
