"""Any Chat Completions endpoint. The only module that touches ChatOpenAI's private hooks."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai
from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, SecretStr

from ...core.errors import ModelError
from ...core.settings import Settings
from ...core.urls import may_use_proxy
from ..failures.overflow import smaller_cap
from ..failures.report import LateError, classify, read
from ..providers import Endpoint
from .quirks import Learned, Quirk
from .wire import Encoder, piece_of, usage_of

_CONNECT_SECONDS = 10
_CAPS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Chat(ChatOpenAI):
    """A ChatOpenAI that writes its own requests and reads its own streams.

    ChatOpenAI drops the reasoning that some providers insist on having back, and it and the SDK
    each convert the whole history for every request.
    """

    _encoder: Encoder = PrivateAttr()
    _learned: Learned = PrivateAttr()
    _limit_field: str = PrivateAttr()

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        finish, usage, name = None, None, None
        stream = await self._open(messages, {**kwargs, **({"stop": stop} if stop else {})})
        async with stream, aclosing(self._chunks(stream)) as chunks:
            async for chunk in chunks:
                choice = (chunk.get("choices") or [{}])[0]
                if error := choice.get("error"):
                    raise LateError(error)
                if piece := piece_of(choice.get("delta") or choice.get("message") or {}):
                    yield ChatGenerationChunk(message=piece)
                finish = choice.get("finish_reason") or finish
                name = chunk.get("model") or name
                # Some servers repeat a running total in every chunk, so the last one counts.
                usage = chunk.get("usage") or choice.get("usage") or usage
        if not finish:
            raise IncompleteStreamError
        facts = {"finish_reason": finish, "model_name": name, "model_provider": "openai"}
        counts = usage_of(usage or {})
        yield ChatGenerationChunk(
            message=AIMessageChunk(
                content="", usage_metadata=counts, response_metadata=facts, chunk_position="last"
            )
        )

    async def _open(
        self, messages: list[BaseMessage], kwargs: dict[str, Any]
    ) -> openai.AsyncStream[Any]:
        tools, quirks = kwargs.pop("tools", []), self._learned.quirks
        extra = kwargs.pop("extra_body", self.extra_body) or {}
        options = _adapted({**extra, **kwargs, "stream": True}, quirks)

        async def post() -> openai.AsyncStream[Any]:
            async with asyncio.timeout(self.stream_chunk_timeout):
                return await self.root_async_client.post(
                    "/chat/completions",
                    content=self._encoder.body(messages, tools, options, quirks),
                    cast_to=object,
                    stream=True,
                    stream_cls=openai.AsyncStream[object],
                )

        try:
            return await post()
        except openai.APIStatusError as error:
            report = read(error, [messages, tools])
            if classify(report) != "overflow" or not (cap := smaller_cap(report.words)):
                raise
            # The prompt fits, but not with all the room that was kept for the reply.
            options[next((name for name in _CAPS if name in options), self._limit_field)] = cap
            return await post()

    async def _chunks(self, stream: openai.AsyncStream[Any]) -> AsyncGenerator[dict[str, Any]]:
        seconds = self.stream_chunk_timeout
        if "event-stream" not in stream.response.headers.get("content-type", ""):
            async with asyncio.timeout(seconds):
                body = await stream.response.aread()
            if body and b"data:" not in body[:100]:
                yield _unstreamed(body)
                return
        while True:
            try:
                # The client's own timeout is not enough: keep-alive comments would reset it.
                async with asyncio.timeout(seconds):
                    chunk = await anext(stream)
            except StopAsyncIteration:
                return
            except json.JSONDecodeError as error:
                raise IncompleteStreamError from error
            if isinstance(chunk, list) or chunk.get("object") == "error":  # Gemini; vLLM
                raise LateError(chunk)
            yield chunk


def _unstreamed(body: bytes) -> dict[str, Any]:
    """Some gateways answer with one whole completion, or with an error under a 200."""
    with suppress(ValueError):
        whole = json.loads(body)
        if isinstance(whole, dict) and whole.get("choices"):
            return whole
        if isinstance(whole, dict) and whole.get("error"):
            raise LateError(whole["error"])
    raise ModelError(
        "it sent no Chat Completions stream. Check --base-url, which often ends in /v1"
    )


def _adapted(options: dict[str, Any], quirks: set[Quirk]) -> dict[str, Any]:
    if Quirk.NO_USAGE not in quirks:
        options["stream_options"] = {"include_usage": True}
    if Quirk.NO_TEMPERATURE in quirks:
        options.pop("temperature", None)
    if Quirk.NO_CAP in quirks:
        return {name: value for name, value in options.items() if name not in _CAPS}
    if Quirk.OTHER_CAP_NAME in quirks:
        return {_CAPS.get(name, name): value for name, value in options.items()}
    return options


def connect(
    endpoint: Endpoint, settings: Settings, learned: Learned | None = None, **body: Any
) -> Chat:
    """A client for `endpoint`. `body` is added to every request."""
    if settings.max_tokens:
        body[endpoint.limit_field] = settings.max_tokens
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    proxied, seconds = may_use_proxy(endpoint.url), settings.request_timeout
    url, _, query = endpoint.url.partition("?")
    # Loading the root certificates is slow: it is done once, and not for plain HTTP on loopback.
    if proxied or url.startswith("https"):
        roots = httpx2.create_ssl_context()
    else:
        roots = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    chat = Chat(
        model=endpoint.model,
        base_url=url,
        default_query=dict(parse_qsl(query)),
        # Never None, or OPENAI_API_KEY would be sent to whichever endpoint this is.
        api_key=SecretStr(endpoint.key or "none"),
        timeout=openai.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
        stream_chunk_timeout=seconds,
        max_retries=0,  # the SDK's retries are silent
        use_responses_api=False,
        extra_body=body or None,
        openai_proxy=None,
        http_socket_options=(),
        # Our own clients: the default ones are shared between event loops and cannot be closed.
        http_client=openai.DefaultHttpxClient(trust_env=proxied, verify=roots),
        http_async_client=openai.DefaultAsyncHttpxClient(trust_env=proxied, verify=roots),
    )
    chat._encoder = Encoder(endpoint.model)
    chat._learned = learned or Learned()
    chat._limit_field = endpoint.limit_field
    return chat
