"""A session with a server, and its tools, both from langchain-mcp-adapters.

Where this steps round the adapters, tests/tools/mcp/test_adapter_faults.py shows why.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import partial
from importlib.metadata import version
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

import anyio
import httpx
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool
from langchain_mcp_adapters.callbacks import CallbackContext, Callbacks
from langchain_mcp_adapters.interceptors import MCPToolCallRequest
from langchain_mcp_adapters.sessions import create_session
from langchain_mcp_adapters.tools import load_mcp_tools
from mcp import ClientSession, McpError, types
from pydantic import BaseModel, RootModel, ValidationError

from ...core.urls import may_use_proxy
from .calls import CURRENT_CALL
from .child import child_process
from .config import ServerConfig
from .http_client import SIGN_IN_NEEDED, HttpClient
from .schemas import Json
from .sdk_hooks import mended, next_request_id, not_inviting_questions
from .stateless import Bridge, is_continuation

if TYPE_CHECKING:
    from .server import Server

# The SDK logs a traceback for each stray line that a server prints.
logging.getLogger("mcp").addHandler(logging.NullHandler())
T = TypeVar("T")
CANCEL_SECONDS = 1
_DISCOVER_SECONDS = 5
MAX_PAGES = 2000  # of a list of tools
_MAX_IDLE_PAGES = 20  # in a row, with no tool that is new: such a list has no end
_IDLE_SECONDS = 365 * 86400  # a held session may be silent for as long as it likes
_CLIENT = types.Implementation(name="amanu", version=version("amanu"))
_GONE = (anyio.ClosedResourceError, anyio.BrokenResourceError)


class NotSentError(Exception):
    """The connection was already gone, so the server never saw the request."""


class ClosedError(Exception):
    """The connection went while the request was out."""


class _Reply(BaseModel):
    """Left unchecked, so that one malformed tool or block does not hide the others."""

    tools: list[Any] = []
    nextCursor: str | None = None
    content: list[dict[str, Any]] | None = None
    structuredContent: Any = None
    isError: bool | None = None


class McpClient:
    """One open session. The adapters' tools use it in the place of the SDK's, which is stricter."""

    about: types.InitializeResult

    def __init__(self, session: ClientSession, server: "Server", schemas: dict[str, Any]) -> None:
        self._session, self._server, self._schemas = session, server, schemas
        self._send_request = session.send_request  # the SDK's own, which a bridge replaces
        self._request: Callable[..., Awaitable[Json]] = self._send
        self._listening: asyncio.Task[None] | None = None

    async def greet(self) -> None:
        """Shake hands. A server that refuses to may speak the protocol that has no handshake."""
        attended, ask = self._server.attended, self._server.calls.ask_this_caller
        try:
            # A server that is told that nobody can answer may have a way to do without.
            with nullcontext() if attended else not_inviting_questions(self._session):
                self.about = await self._session.initialize()
            return
        except McpError as refusal:
            if refusal.error.code == SIGN_IN_NEEDED or _lost(refusal):
                raise
            bridge = Bridge(self._send, ask, _CLIENT, attended=attended)
            try:
                self.about = await asyncio.wait_for(bridge.discover(), _DISCOVER_SECONDS)
            except (McpError, TimeoutError, LookupError, ValidationError):
                raise refusal from None
        bridge.take_over(self._session)
        self._request = bridge.request
        lists = self.about.capabilities.tools, self.about.capabilities.resources
        if any(each and each.listChanged for each in lists):
            self._listening = asyncio.create_task(_as_long_as_it_works(bridge.listen()))

    async def stop_listening(self) -> None:
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])

    async def run(self, work: Callable[[ClientSession], Awaitable[T]]) -> T:
        try:
            return await work(self._session)
        except _GONE:
            raise NotSentError from None
        except McpError as error:
            if lost := _lost(error):
                raise lost from None
            raise

    async def load_tools(self) -> list[StructuredTool]:
        try:
            tools = await load_mcp_tools(cast(Any, self), tool_interceptors=[_unchanged])
        except McpError:
            if self.about.capabilities.tools is None:
                return []  # it has only prompts or resources
            raise
        return cast(list[StructuredTool], tools)

    async def call(self, tool: StructuredTool, args: Json) -> Json:
        """The result as the server sent it."""
        # Not `ainvoke`, which would drop an argument named `config`, and trace the call again.
        assert tool.coroutine
        message, _ = await tool.coroutine(runtime=args)
        return message.artifact

    async def ping(self) -> None:
        with suppress(McpError):  # a refusal is a sign of life too
            await self.run(ClientSession.send_ping)

    # The adapters call these two.

    async def list_tools(self, cursor: str | None = None) -> types.ListToolsResult:
        """All pages as one, since the adapters would give up every tool of a list with no end."""
        tools: dict[str, types.Tool] = {}
        idle = 0
        for _ in range(MAX_PAGES):
            params = {"params": {"cursor": cursor}} if cursor else {}
            page = _Reply(**await self._request({"method": "tools/list", **params}))
            found = {tool.name: tool for tool in map(_readable, page.tools) if tool}
            idle = 0 if found.keys() - tools.keys() else idle + 1
            tools |= found
            if not (cursor := page.nextCursor) or idle == _MAX_IDLE_PAGES:
                break
        else:
            self._server.logged(f"only the first {MAX_PAGES:,} pages of its tools were read")
        self._schemas.update({name: tool.inputSchema for name, tool in tools.items()})
        return types.ListToolsResult(tools=list(tools.values()))

    async def call_tool(self, name: str, args: Json, **_: Any) -> Json:
        # The adapters' own callback for progress would not say which call has made it.
        call = CURRENT_CALL.get()
        message = {"method": "tools/call", "params": {"name": name, "arguments": args}}
        return dict(
            _Reply(**await self._request(message, progress_callback=call and call.progress))
        )

    async def _send(self, message: Json, **options: Any) -> Json:
        request: Any = types.Request[Any, str](**{"params": None, **message})
        request_id, call = next_request_id(self._session), CURRENT_CALL.get()
        is_call = message["method"] == "tools/call"
        if call and is_call:
            call.request_id, call.is_continued = request_id, is_continuation(message)
        try:
            sent = self.run(lambda _: self._send_request(request, RootModel[Json], **options))
            return (await sent).root
        except asyncio.CancelledError:
            if is_call or message["method"] == "subscriptions/listen":
                await self._cancel(request_id)
            raise
        except NotSentError:
            if is_continuation(message):
                raise ClosedError from None
            raise

    async def _cancel(self, request_id: int) -> None:
        params = types.CancelledNotificationParams(requestId=request_id)
        notice = types.ClientNotification(types.CancelledNotification(params=params))
        with anyio.move_on_after(CANCEL_SECONDS), suppress(*_GONE, ClosedError, NotSentError):
            await self._session.send_notification(notice)
            await self.ping()  # the notice is only queued, and the session may be about to close


def _lost(error: McpError) -> type[Exception] | None:
    """The SDK reports a lost connection as if it were the server's refusal."""
    known = {"Session terminated": NotSentError, "Connection closed": ClosedError}
    return known.get(error.error.message)


async def _as_long_as_it_works(work: Awaitable[None]) -> None:
    with suppress(McpError, ClosedError, NotSentError):
        await work


def _readable(listed: Any) -> types.Tool | None:
    """The parts of a tool that Amanu uses. A schema of the wrong kind is refused later, by name."""
    if not (isinstance(listed, dict) and isinstance(listed.get("name"), str)):
        return None
    schema, hints = listed.get("inputSchema") or {}, listed.get("annotations")
    hints = hints if isinstance(hints, dict) else {}
    hints = {key: on for key, on in hints.items() if key.endswith("Hint") and isinstance(on, bool)}
    return types.Tool(
        name=listed["name"],
        description=str(listed.get("description") or ""),
        inputSchema=schema if isinstance(schema, dict) else {"type": "string"},
        annotations=types.ToolAnnotations.model_validate(hints),
    )


async def _unchanged(request: MCPToolCallRequest, handler: Any) -> ToolMessage:
    """Takes the arguments and the result past the adapters' conversions, which lose parts of both.

    The arguments come as the `runtime`, since one that has that very name would be taken for it.
    """
    result = await handler(request.override(args=cast(Json, request.runtime)))
    return ToolMessage("", tool_call_id="", artifact=result)


@asynccontextmanager
async def open_session(
    config: ServerConfig, transport: str, server: "Server", errors: IO[Any]
) -> AsyncIterator[McpClient]:
    """Enter and leave it in one task. `errors` is a real file, for a child's standard error."""
    origins, schemas = {}, {}  # these two are shared with `HttpClient`, which explains them

    async def log(params: types.LoggingMessageNotificationParams, context: Any) -> None:
        if params.level != "debug":
            server.logged(f"{params.level}: {params.data}")

    async def elicit(mcp_context: Any, params: BaseModel, context: Any) -> types.ElicitResult:
        origin = origins.pop(mcp_context.request_id, None)
        asked = params.model_dump(mode="json", exclude_none=True)
        return types.ElicitResult(**await server.calls.ask_whoever_called(asked, origin))

    async def receive(message: Any) -> None:
        match getattr(message, "root", None):
            case types.ToolListChangedNotification():
                server.has_new_tools = True
            case types.ResourceListChangedNotification():
                server.has_new_resources = True

    callbacks = Callbacks(on_logging_message=log, on_elicitation=elicit)
    converted = callbacks.to_mcp_format(context=CallbackContext(server.name))
    async with AsyncExitStack() as stack:
        if transport == "stdio":
            connection: Any = await stack.enter_async_context(child_process(config, errors))
        else:
            kind = (
                partial(HttpClient, origins, schemas) if transport == "http" else httpx.AsyncClient
            )
            connection = {"transport": transport, **_remote(config, kind), "auth": server.auth}
        connection["session_kwargs"] = {"message_handler": receive, "client_info": _CLIENT}
        opened = create_session(connection, mcp_callbacks=converted)
        session = await stack.enter_async_context(opened)
        stack.enter_context(mended(session))
        client = McpClient(session, server, schemas)
        await client.greet()
        stack.push_async_callback(client.stop_listening)
        yield client


def _remote(config: ServerConfig, kind: Callable[..., httpx.AsyncClient]) -> Json:
    # Each call that waits for a person keeps a connection, and must not hold up the others.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
    proxied = may_use_proxy(config.url or "")
    return {
        "url": config.url,
        "headers": config.headers,
        "timeout": config.start_timeout,
        "sse_read_timeout": _IDLE_SECONDS,
        "httpx_client_factory": partial(kind, trust_env=proxied, limits=limits),
    }
