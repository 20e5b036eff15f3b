"""All the MCP servers of one graph. Its threads share their sessions."""

import atexit
import threading
from collections.abc import Collection, Coroutine
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...core.concurrency import BackgroundLoop
from ...core.errors import UsageError
from ...core.results import Frozen
from ...core.settings import Settings
from ...core.text import suggest
from .config import ServerConfig, read_servers, server_config, servers_in
from .offers import Offer, offer_of

if TYPE_CHECKING:
    from .server import Server


class ServerInfo(Frozen):
    """An MCP server, and the tools that it adds."""

    name: str
    state: Literal["connected", "down", "disabled"]
    reason: str | None = None
    tools: list[str] = []


class Servers:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._files: dict[Path, dict[str, ServerConfig]] = {}
        self._changes: dict[str, ServerConfig | None] = {}  # by `connect` and `disconnect`
        self._servers: dict[tuple[str, str], Server] = {}
        self._offers: dict[Server, tuple[Any, Offer]] = {}
        # A loop of their own, since sessions outlive runs and runs come from any loop.
        self._loop: BackgroundLoop | None = None

    def configured(self, settings: Settings) -> dict[str, ServerConfig]:
        """Reads the file on first use, and raises if it is broken."""
        if isinstance(settings.mcp_config, dict):
            found = servers_in(settings.mcp_config, "mcp_config")
        else:
            path = settings.mcp_file
            if path not in self._files:
                wanted = settings.mcp_config is not None or path.exists()
                self._files[path] = read_servers(path) if wanted else {}
            found = self._files[path]
        return {name: config for name, config in (found | self._changes).items() if config}

    def _active(self, settings: Settings) -> list["Server"]:
        wanted = {n: c for n, c in self.configured(settings).items() if not c.disabled}
        if not wanted:
            return []
        from .server import Server  # the SDK takes half a second to load

        with self._lock:
            keys = {(name, _identity(config, settings)): config for name, config in wanted.items()}
            for key in keys.keys() - self._servers.keys():
                self._servers[key] = Server(key[0], keys[key], settings)
            return [self._servers[key] for key in keys]

    def _submit(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        with self._lock:
            if self._loop is None:
                self._loop = BackgroundLoop()
                atexit.register(self.close)  # a bare graph has no `close`
            return self._loop.submit(work)

    def sync(self, settings: Settings) -> list[Future[None]]:
        """Start those that have not been started, and pick up changed tool lists."""
        return [self._submit(server.sync()) for server in self._active(settings)]

    def offers(self, settings: Settings, taken: Collection[str]) -> dict["Server", Offer]:
        """What each server offers, as of the last `sync`."""
        offers, names = {}, set(taken)
        for server in self._active(settings):
            basis, offer = self._offers.get(server, (None, Offer()))
            if basis != (current := (server.tools, frozenset(names))):
                offer = offer_of(server, self._submit, names)
                self._offers[server] = current, offer
            offers[server] = offer
            names.update(tool.name for tool in offer.tools)
        return offers

    def connect(self, name: str, config: Any) -> None:
        checked = server_config(name, config)
        self._drop([name])
        self._changes[name] = checked

    def disconnect(self, name: str | None, settings: Settings) -> None:
        known = list(self.configured(settings))
        if name is not None and name not in known:
            raise UsageError(f"There is no MCP server {name!r}.{suggest(name, known)}")
        names = [*known, *(key[0] for key in self._servers)] if name is None else [name]
        self._changes |= dict.fromkeys(names)
        self._drop(names)

    def _drop(self, names: Collection[str]) -> None:
        with self._lock:
            dropped = [self._servers.pop(key) for key in list(self._servers) if key[0] in names]
        for server in dropped:
            self._offers.pop(server, None)
        wait([self._submit(server.close()) for server in dropped])

    def close(self) -> None:
        self._drop([name for name, _ in self._servers])
        with self._lock:
            loop, self._loop = self._loop, None
        if loop:
            atexit.unregister(self.close)
            loop.close()


def _identity(config: ServerConfig, settings: Settings) -> str:
    """Threads share a server only if it would be started in the very same way for each."""
    entry = config.model_dump_json()
    folder = settings.started_in if config.command else ""
    return f"{entry} {folder} {settings.workspace if '${workspace' in entry else ''}"
