"""What the clients of all three APIs share: a request's body, its connection, and its sending."""

import asyncio
import json
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import parse_qsl

import httpx2
from pydantic import SecretStr

from ..core.settings import Settings
from ..core.text import encodable
from ..core.urls import may_use_proxy
from .failures.overflow import smaller_cap
from .failures.quirks import CAPS
from .failures.report import classify, read
from .providers import CACHE, Endpoint

T = TypeVar("T")

_CONNECT_SECONDS = 10


def body_of(
    endpoint: Endpoint, settings: Settings, limit_field: str, defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """What is added to every request. Settings win over `defaults`, and `extra_body` over both."""
    chosen = {
        "cache_control": CACHE if endpoint.cached else None,
        limit_field: settings.max_tokens,
        "temperature": settings.temperature,
        "reasoning_effort": settings.reasoning_effort,
    }
    given = {name: value for name, value in chosen.items() if value is not None}
    return merged({**defaults, **given}, settings.extra_body)


def merged(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """Tables and lists are joined, so that `extra` takes away neither the effort nor the tools."""
    result = dict(body)
    for name, value in extra.items():
        old = body.get(name)
        if isinstance(old, dict) and isinstance(value, dict):
            value = merged(old, value)
        elif isinstance(old, list) and isinstance(value, list):
            value = [*old, *(each for each in value if each not in old)]
        result[name] = value
    return result


def connection(sdk: Any, endpoint: Endpoint, settings: Settings) -> dict[str, Any]:
    """The arguments that ChatOpenAI and ChatAnthropic have in common. `sdk` is the one's module."""
    proxied, seconds = may_use_proxy(endpoint.url), settings.request_timeout
    url, _, query = endpoint.url.partition("?")
    # Loading the root certificates is slow: it is done once, and not for plain HTTP on loopback.
    if proxied or url.startswith("https"):
        roots = httpx2.create_ssl_context()
    else:
        roots = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    http = {"trust_env": proxied, "verify": roots}
    return {
        "model": endpoint.model,
        "base_url": url,
        "default_query": dict(parse_qsl(query)),
        # Never None, or a key from the environment would be sent to whichever endpoint this is.
        "api_key": SecretStr(endpoint.key or "none"),
        "timeout": sdk.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
        "max_retries": 0,  # the SDK's retries are silent
        "require_finish_signal": True,
        # Our own clients: the default ones are shared between event loops and cannot be closed.
        "http_client": sdk.DefaultHttpxClient(**http),
        "http_async_client": sdk.DefaultAsyncHttpxClient(**http),
    }


async def send(create: Callable[..., Awaitable[T]], payload: dict[str, Any], limit_field: str) -> T:
    """`create(**payload)`, and once more if a small change to its `extra_body` mends a failure."""
    body = payload["extra_body"]
    try:
        return await create(**payload)
    except UnicodeEncodeError:  # odd file names bring lone surrogates
        body = json.loads(encodable(json.dumps(body, ensure_ascii=False)))
    except Exception as error:
        report = read(error, body)
        if classify(report) != "overflow" or not (cap := smaller_cap(report.words)):
            raise
        # The prompt fits, but not with all the room that was kept for the reply.
        body = {**body, next((name for name in CAPS if name in body), limit_field): cap}
    return await create(**{**payload, "extra_body": body})


async def timed(stream: AsyncIterator[T], seconds: float) -> AsyncIterator[T]:
    """The stream's events, or a `TimeoutError` if the next one takes too long.

    Keep-alive comments would reset the HTTP client's timeout. ChatOpenAI's own uses `wait_for`,
    which on Python 3.11 can swallow the cancellation of a task.
    """
    while True:
        try:
            async with asyncio.timeout(seconds):
                event = await anext(stream)
        except StopAsyncIteration:
            return
        yield event
