"""The many ways in which servers stream a completion, made into the one that ChatOpenAI reads."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

import openai
import orjson
from langchain_core.exceptions import IncompleteStreamError

from ...core.errors import ModelError
from ..clients import send, timed
from ..failures.report import LateError
from ..replies import UNSTATED

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)
_RAW: Any = {"headers": {"X-Stainless-Raw-Response": "true"}, "security": {"bearer_auth": True}}


class _Stream(openai.AsyncStream[object]):
    """Tells a stream that ended from one that was cut off, which the SDK's own does not."""

    is_done = False

    async def _iter_events(self) -> AsyncIterator[Any]:
        events: Any = super()._iter_events()
        async with aclosing(events):
            async for event in events:
                self.is_done = event.data.startswith("[DONE]")
                yield event


class Completions:
    """Stands between ChatOpenAI and the SDK's `chat.completions`."""

    def __init__(self, client: openai.AsyncOpenAI, seconds: float, limit_field: str) -> None:
        self.with_raw_response = client.chat.completions.with_raw_response
        self._client, self._seconds, self._limit_field = client, seconds, limit_field
        self._url = str(client.base_url.join("chat/completions"))  # once, and not at each request

    async def create(self, **payload: Any) -> aclosing[AsyncGenerator[dict[str, Any]]]:
        async with asyncio.timeout(self._seconds):
            raw = await send(self._post, payload, self._limit_field)
        # As plain JSON: the SDK's types warn of every odd field, and are slow to build.
        stream = _Stream(cast_to=object, response=raw.http_response, client=self._client)
        return aclosing(self._regular(stream))

    async def _post(self, model: str, stream: bool, extra_body: dict[str, Any], **_: Any) -> Any:
        """What `with_raw_response.create` sends, but encoded several times as fast."""
        content = _json({"model": model, "stream": stream, "messages": [], **extra_body})
        return await self._client.post(
            self._url, content=content, options=_RAW, cast_to=object, stream=stream
        )

    async def _regular(self, stream: _Stream) -> AsyncGenerator[dict[str, Any]]:
        """Each delta in a chunk of its own, and then one chunk with the ending and the usage."""
        finish, usage, name, began = None, None, None, False
        async with stream, aclosing(self._chunks(stream)) as chunks:
            async for chunk in chunks:
                if isinstance(chunk, list) or chunk.get("object") == "error":  # Gemini; vLLM
                    raise LateError(chunk)
                choice = (chunk.get("choices") or [{}])[0]
                if error := choice.get("error"):
                    raise LateError(error)
                if delta := choice.get("delta") or choice.get("message"):
                    began = began or any(value for key, value in delta.items() if key != "role")
                    yield {"choices": [{"delta": delta}]}
                finish = choice.get("finish_reason") or finish
                name = chunk.get("model") or name
                # Some servers repeat a running total in every chunk, so the last one counts.
                usage = chunk.get("usage") or choice.get("usage") or usage
        if not finish and not (stream.is_done and began):
            raise IncompleteStreamError
        yield {"choices": [{"finish_reason": finish or UNSTATED}], "model": name, "usage": usage}

    async def _chunks(self, stream: _Stream) -> AsyncGenerator[Any]:
        if "event-stream" not in stream.response.headers.get("content-type", ""):
            async with asyncio.timeout(self._seconds):
                body = await stream.response.aread()
            if body and b"data:" not in body[:100]:
                stream.is_done = True
                yield _unstreamed(body)
                return
        async for chunk in timed(stream, self._seconds):
            yield chunk


def _json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # `json` takes huge numbers, and names a lone surrogate as `send` expects
        return _ENCODER.encode(value).encode()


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
