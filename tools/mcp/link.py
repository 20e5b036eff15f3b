"""One session, held open by one task, which is also the task that closes it."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable
from typing import IO, TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from ...core.text import one_line
from ..shell.capture import decode_output
from .config import ServerConfig
from .session import ClosedError, McpClient, NotSentError, open_session
from .stateless import VersionError

if TYPE_CHECKING:
    from .server import Server

T = TypeVar("T")
_TAIL_BYTES = 600
_CLOSING_SECONDS = 6


class Link:
    session: McpClient
    tools: list[Any]

    def __init__(
        self, config: ServerConfig, transport: str, server: "Server", errors: IO[bytes]
    ) -> None:
        self.remote = transport != "stdio"
        self._errors = errors
        self._up, self._stop = asyncio.Event(), asyncio.Event()
        self._failure: BaseException | None = None
        self._owner = asyncio.create_task(self._hold(config, transport, server))

    @classmethod
    async def open(cls, config: ServerConfig, server: "Server") -> "Link":
        causes = []
        for transport in _transports(config):
            errors = await asyncio.to_thread(tempfile.TemporaryFile, "a+b", buffering=0)
            link = cls(config, transport, server, errors)
            try:
                async with asyncio.timeout(config.start_timeout):
                    await link.watch(link._up.wait())
                return link
            except TimeoutError:
                cause = f"it did not answer in {config.start_timeout:g} s (see start_timeout)"
                causes.append(cause + await link.close())
                break
            except ClosedError:
                causes.append(_describe(link._failure) + await link.close())
                if server.auth and server.auth.needed:
                    raise ConnectionError(server.auth.needed) from None
            except asyncio.CancelledError:
                await link.close()
                raise
        raise ConnectionError(causes[0])

    async def _hold(self, config: ServerConfig, transport: str, server: "Server") -> None:
        try:
            async with open_session(config, transport, server, self._errors) as self.session:
                self.tools = await self.session.load_tools()
                self._up.set()
                await self._stop.wait()
        except Exception as error:  # noqa: BLE001
            self._failure = error

    @property
    def alive(self) -> bool:
        return not self._owner.done() and not self._stop.is_set()

    async def watch(self, work: Awaitable[T]) -> T:
        """`work`, or `ClosedError` if the transport fails first: the SDK would wait for ever."""
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self._owner], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise ClosedError
            return task.result()
        finally:
            if task.cancel() and not self._owner.done():
                await asyncio.wait([task])  # a call tells the server that it is cancelled

    async def close(self) -> str:
        """Ends the session and any child. Returns the end of its standard error, as a clause."""
        self._stop.set()
        if self._up.is_set():
            await asyncio.wait([self._owner], timeout=_CLOSING_SECONDS)
        while not self._owner.done():
            self._owner.cancel()
            await asyncio.wait([self._owner], timeout=_CLOSING_SECONDS)
        if self._errors.closed:
            return ""
        with self._errors as errors:
            errors.seek(max(errors.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            tail = one_line(decode_output(errors.read()), _TAIL_BYTES + 1)
        return f"; its standard error ends: {tail}" if tail else ""


def _transports(config: ServerConfig) -> list[str]:
    if config.command or config.transport:
        return [config.transport or "stdio"]
    looks_like_sse = urlsplit(config.url or "").path.rstrip("/").endswith("/sse")
    return ["sse", "http"] if looks_like_sse else ["http", "sse"]


def _describe(error: BaseException | None) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"it answered HTTP {status}{'; check its headers' if status in (401, 403) else ''}"
    if isinstance(error, VersionError):
        return one_line(str(error))
    if str(error) == "Session terminated":
        return "it answered HTTP 404; check its url"
    is_closed = isinstance(error, ClosedError | NotSentError | None)
    if is_closed or str(error) in ("", "Connection closed"):
        return "it closed the connection"
    return one_line(f"{type(error).__name__}: {error}")
