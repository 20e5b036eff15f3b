"""Protocol 2026-07-28, which has no handshake, spoken through a session of the older SDK.

Each request carries the version and the client's capabilities. A server with a question replies
`input_required`, and the request goes on when it is sent with the answers and the server's state.
"""

import asyncio
import base64
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from mcp import ClientSession, McpError, types

from .schemas import Json

VERSION = "2026-07-28"
_UNSUPPORTED_VERSION = -32022
_MAX_ROUNDS = 20
_POLL_SECONDS = 0.25
_KEY = "io.modelcontextprotocol/"
_MARK = "x-mcp-header"  # in an argument's schema, the header that repeats its value
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

Send = Callable[..., Awaitable[Json]]  # takes a message and the SDK's options
Ask = Callable[[Json], Awaitable[Json]]  # takes the parameters of an elicitation


class VersionError(Exception):
    """The server speaks no version of the protocol that Amanu does."""

    def __init__(self, theirs: Any) -> None:
        named = ", ".join(map(str, theirs)) if isinstance(theirs, list) else str(theirs)
        super().__init__(f"it speaks only protocol {named}, and Amanu speaks up to {VERSION}")


class Bridge:
    """Sends a session's requests in this protocol, and takes each through its questions."""

    def __init__(
        self, send: Send, ask: Ask, client: types.Implementation, *, attended: bool
    ) -> None:
        self._send, self._ask = send, ask
        capabilities = {"elicitation": {"form": {}, "url": {}}} if attended else {}
        self._meta = {
            f"{_KEY}protocolVersion": VERSION,
            f"{_KEY}clientCapabilities": capabilities,
            f"{_KEY}clientInfo": client.model_dump(exclude_none=True),
            f"{_KEY}logLevel": "info",
        }

    async def discover(self) -> types.InitializeResult:
        """What the handshake would have told."""
        try:
            found = await self.request({"method": "server/discover"})
        except McpError as error:
            if error.error.code == _UNSUPPORTED_VERSION and isinstance(error.error.data, dict):
                raise VersionError(error.error.data.get("supported")) from None
            raise
        if VERSION not in found["supportedVersions"]:
            raise VersionError(found["supportedVersions"])
        about = {**found, "protocolVersion": VERSION, "serverInfo": {"name": "", "version": ""}}
        return types.InitializeResult.model_validate(about)

    def take_over(self, session: ClientSession) -> None:
        """From now on the session's own methods, and so the adapters' loaders, go through it."""

        async def send_request(request: Any, result_type: Any, **options: Any) -> Any:
            message = request.model_dump(by_alias=True, mode="json", exclude_none=True)
            return result_type.model_validate(await self.request(message, **options))

        session.send_request = send_request  # pyright: ignore[reportAttributeAccessIssue]

    async def listen(self) -> None:
        """Until it is cancelled, the server tells of changes to its lists."""
        wanted = {"toolsListChanged": True, "resourcesListChanged": True}
        await self.request({"method": "subscriptions/listen", "params": {"notifications": wanted}})

    async def request(self, message: Json, **options: Any) -> Json:
        method = "server/discover" if message["method"] == "ping" else message["method"]
        params, more, declined, rounds = message.get("params", {}), {}, [], 0
        while rounds <= _MAX_ROUNDS:
            sent = {**params, **more, "_meta": {**params.get("_meta", {}), **self._meta}}
            result = await self._send({"method": method, "params": sent}, **options)
            if result.get("resultType") != "input_required":
                return result
            wanted, answers = result.get("inputRequests") or {}, {}
            for key, request in wanted.items():
                if request["method"] != "elicitation/create":
                    raise ValueError(f"it needs {request['method']}, which Amanu does not offer")
                if request in declined:
                    raise ValueError("it cannot go on without an answer")
                answers[key] = await self._ask(request["params"])
                declined += [request] if answers[key]["action"] != "accept" else []
            more = {"inputResponses": answers} if answers else {}
            more |= {"requestState": result["requestState"]} if "requestState" in result else {}
            rounds += bool(wanted)
            if not wanted:  # it is waiting for something else, and the call's timeout runs
                await asyncio.sleep(_POLL_SECONDS)
        raise ValueError(f"it asked for input more than {_MAX_ROUNDS} times")


def is_stateless(message: Json) -> bool:
    return f"{_KEY}protocolVersion" in message.get("params", {}).get("_meta", {})


def is_continuation(message: Json) -> bool:
    """Whether an earlier round of this request has reached the server."""
    return bool(message.get("params", {}).keys() & {"inputResponses", "requestState"})


def headers_for(message: Json, schemas: dict[str, Any]) -> dict[str, str]:
    """Over HTTP, parts of a request are repeated in headers, so that a gateway can route it."""
    method, params = message["method"], message["params"]
    found = {"MCP-Protocol-Version": VERSION, "Mcp-Method": method}
    if (name := params.get("name", params.get("uri"))) is not None:
        found["Mcp-Name"] = name
    if method == "tools/call":
        found |= _marked_arguments(schemas.get(params["name"]), params.get("arguments"))
    return {header: _header_value(value) for header, value in found.items()}


def _marked_arguments(schema: Any, value: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict):
        return
    if isinstance(value, dict) and isinstance(inner := schema.get("properties"), dict):
        for key, each in value.items():
            yield from _marked_arguments(inner.get(key), each)
    elif isinstance(value, str | int | float) and _TOKEN.fullmatch(str(schema.get(_MARK, ""))):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        yield f"Mcp-Param-{schema[_MARK]}", text


def _header_value(text: str) -> str:
    is_plain = text.isascii() and text.isprintable() and text == text.strip()
    if is_plain and not (text.startswith("=?base64?") and text.endswith("?=")):
        return text
    return f"=?base64?{base64.b64encode(text.encode()).decode()}?="
