"""The HTTP client under a remote session. It sees what the SDK's transport does not pass on."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

import anyio
import httpx

from .sign_in.auth import SignInNeededError
from .stateless import headers_for, is_stateless

SIGN_IN_NEEDED = -31401  # a code of our own, outside the range that JSON-RPC reserves


class HttpClient(httpx.AsyncClient):
    """For the streamable transport, where each request has a response of its own."""

    def __init__(
        self, origins: dict[Any, Any], schemas: dict[str, Any], *args: Any, **options: Any
    ) -> None:
        """In `origins` it notes, by a question's id, the id of the request that led to it.

        In `schemas` it looks up, by a tool's name, which arguments are repeated in headers.
        """
        super().__init__(*args, **options)
        self._origins, self._schemas = origins, schemas
        # What `_hang_up` ends, by request: the wait for a response, and then the response.
        self._open: dict[Any, anyio.CancelScope | httpx.Response] = {}

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        message = json.loads(request.content) if request.method == "POST" else {}
        method, own_id = message.get("method"), message.get("id")
        if method == "notifications/cancelled" and await self._hang_up(message["params"]):
            return httpx.Response(202, request=request)
        if not method or own_id is None:
            return await super().send(request, **options)
        try:
            if is_stateless(message):
                response = await self._send_stateless(request, message, options)
            else:
                response = await super().send(request, **options)
        except SignInNeededError as error:
            return _failing(request, own_id, {"code": SIGN_IN_NEEDED, "message": str(error)})
        # The SDK would end the whole session here, and not read the server's reason.
        if response.status_code in (400, 404) and (method == "initialize" or is_stateless(message)):
            with suppress(ValueError, LookupError, TypeError):
                error = json.loads(await response.aread())["error"]
                if isinstance(error["code"], int) and isinstance(error["message"], str):
                    return _failing(request, own_id, error)
        elif method == "tools/call" and not is_stateless(message):
            response.stream = _Watched(response.stream, lambda line: self._note(line, own_id))
        return response

    def _note(self, line: bytes, own_id: Any) -> None:
        if b"elicitation" in line:
            with suppress(ValueError, LookupError, TypeError):
                message = json.loads(line.removeprefix(b"data:"))
                if message["method"] == "elicitation/create":
                    self._origins[message["id"]] = own_id

    async def _send_stateless(
        self, request: httpx.Request, message: dict[str, Any], options: dict[str, Any]
    ) -> httpx.Response:
        request.headers.update(headers_for(message, self._schemas))
        for key, each in list(self._open.items()):
            if isinstance(each, httpx.Response) and each.is_closed:
                del self._open[key]
        with anyio.CancelScope() as self._open[message["id"]]:
            try:
                response = await super().send(request, **options)
            finally:
                self._open.pop(message["id"], None)
            self._open[message["id"]] = response
            return response
        return httpx.Response(202, request=request)  # it was hung up, and no reply is awaited

    async def _hang_up(self, params: dict[str, Any]) -> bool:
        """With no session for a notification to belong to, closing a response cancels its call."""
        waiting = self._open.pop(params.get("requestId"), None)
        if isinstance(waiting, httpx.Response):
            await waiting.aclose()
        elif waiting:
            waiting.cancel()
        return waiting is not None


def _failing(request: httpx.Request, own_id: Any, error: dict[str, Any]) -> httpx.Response:
    body = {"jsonrpc": "2.0", "id": own_id, "error": error}
    return httpx.Response(200, json=body, request=request)


class _Watched(httpx.AsyncByteStream):
    """Shows each line to `see` before the SDK gets it."""

    def __init__(self, inner: Any, see: Callable[[bytes], None]) -> None:
        self._inner, self._see = inner, see

    async def __aiter__(self) -> AsyncIterator[bytes]:
        parts: list[bytes] = []
        async for chunk in self._inner:
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                self._see(b"".join([*parts, end]))
                parts = []
            parts.append(rest)
            yield chunk

    async def aclose(self) -> None:
        await self._inner.aclose()
