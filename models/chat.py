"""Any Chat Completions endpoint. The only module that touches ChatOpenAI's private hooks."""

from typing import Any
from urllib.parse import parse_qsl

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from ..core.settings import Settings
from ..core.urls import may_use_proxy
from .providers import Endpoint


class Chat(ChatOpenAI):
    """Keeps the reasoning that ChatOpenAI drops: some providers insist on having it back."""

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict, default_chunk_class: type, base_generation_info: dict | None
    ) -> ChatGenerationChunk | None:
        choice = (chunk.get("choices") or [{}])[0]
        # A chunk with no delta would be dropped, and its `finish_reason` with it.
        delta = choice["delta"] = choice.get("delta") or {}
        for call in delta.get("tool_calls") or ():
            call["function"] = call.get("function") or {}
        made = super()._convert_chunk_to_generation_chunk(
            chunk, default_chunk_class, base_generation_info
        )
        for name in ("reasoning_content", "reasoning"):
            if made and isinstance(delta.get(name), str) and delta[name]:
                made.message.additional_kwargs[name] = delta[name]
        return made

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict:
        messages = self._convert_input(input_).to_messages()
        payload = super()._get_request_payload(messages, stop=stop, **kwargs)
        for message, sent in zip(messages, payload["messages"], strict=True):
            if "tool_calls" in sent and "reasoning_content" in message.additional_kwargs:
                sent["reasoning_content"] = message.additional_kwargs["reasoning_content"]
        return payload


def connect(endpoint: Endpoint, settings: Settings, **body: Any) -> Chat:
    """A client for `endpoint`. `body` is added to every request."""
    if settings.max_tokens:
        body[endpoint.limit_field] = settings.max_tokens
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    proxied = may_use_proxy(endpoint.url)
    url, _, query = endpoint.url.partition("?")
    return Chat(
        model=endpoint.model,
        base_url=url,
        default_query=dict(parse_qsl(query)),
        # Never None, or OPENAI_API_KEY would be sent to whichever endpoint this is.
        api_key=SecretStr(endpoint.key or "none"),
        timeout=settings.request_timeout,
        stream_chunk_timeout=settings.request_timeout,
        max_retries=2,
        stream_usage=True,
        use_responses_api=False,
        require_finish_signal=True,
        extra_body=body or None,
        openai_proxy=None,
        http_socket_options=(),
        # Our own clients: the default ones are shared between event loops and cannot be closed.
        http_client=openai.DefaultHttpxClient(trust_env=proxied),
        http_async_client=openai.DefaultAsyncHttpxClient(trust_env=proxied),
    )


async def disconnect(chat: Chat) -> None:
    chat.root_client.close()
    await chat.root_async_client.close()
