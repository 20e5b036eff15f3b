"""All the MCP servers of one graph. Its threads share their sessions."""

import asyncio
import atexit
import threading
from collections.abc import Collection, Coroutine, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ...core.concurrency import BackgroundLoop
from ...core.errors import ToolError, UsageError
from ...core.results import Frozen
from ...core.settings import Settings
from ...core.text import suggest
from . import resources
from .config import ServerConfig, read_servers, server_config, servers_in
from .offers import Offer, offer_of
from .prompts import FilledPrompt, PromptInfo, as_typed, filled, prompts_of

if TYPE_CHECKING:
    from .server import Server


class ServerInfo(Frozen):
    """An MCP server, and the tools that it adds."""

    name: str
    state: Literal["connected", "down", "disabled"]
    reason: str | None = None
    tools: list[str] = []
    needs_sign_in: bool = False
    signed_in: bool = False

    @classmethod
    def of(cls, server: "Server", offer: Offer) -> "ServerInfo":
        return cls(
            name=server.name,
            state="down" if server.problem else "connected",
            reason=server.problem,
            tools=[tool.name for tool in offer.tools],
            needs_sign_in=bool(server.auth and server.auth.needed),
            signed_in=bool(server.auth and server.auth.signed_in),
        )


class Servers:
    def __init__(self, *, attended: bool = False) -> None:
        """With `attended`, a person may use the sessions that an unattended run has opened."""
        self._attended = attended
        self._lock = threading.RLock()
        self._files: dict[Path, dict[str, ServerConfig]] = {}
        self._changes: dict[str, ServerConfig | None] = {}  # by `connect` and `disconnect`
        self._servers: dict[tuple[str, str], Server] = {}  # by name and `_identity`
        self._offers: dict[Server, tuple[Any, Offer]] = {}  # each with what it was made from
        # A loop of their own, since sessions outlive runs and runs come from any loop.
        self._loop: BackgroundLoop | None = None

    def configured(self, settings: Settings) -> dict[str, ServerConfig]:
        """Reads the file on first use, and raises if it is broken as a whole."""
        if isinstance(settings.mcp_config, dict):
            found = servers_in(settings.mcp_config, "mcp_config")
        else:
            path = settings.mcp_file
            if path not in self._files:
                wanted = settings.mcp_config is not None or path.exists()
                self._files[path] = read_servers(path) if wanted else {}
            found = self._files[path]
        return {name: config for name, config in (found | self._changes).items() if config}

    def active(self, settings: Settings) -> list["Server"]:
        wanted = {n: c for n, c in self.configured(settings).items() if not c.disabled}
        if not wanted:
            return []
        from .server import Server  # the SDK takes half a second to load

        with self._lock:
            keys = {(name, _identity(config, settings)): config for name, config in wanted.items()}
            for key in keys.keys() - self._servers.keys():
                attended = self._attended or settings.interactive
                self._servers[key] = Server(key[0], keys[key], settings, attended=attended)
            return [self._servers[key] for key in keys]

    def _submit(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        with self._lock:
            if self._loop is None:
                self._loop = BackgroundLoop()
                atexit.register(self.close)  # a bare graph has no `close`
            return self._loop.submit(work)

    def sync(self, settings: Settings) -> list[Future[None]]:
        """Start those that have not been started, and pick up changed tool lists."""
        usable = (server for server in self.active(settings) if not server.config.problem)
        return [self._submit(server.sync()) for server in usable]

    async def started(self, settings: Settings) -> None:
        """Wait for `sync`, without holding up the caller's loop."""
        syncing = await asyncio.to_thread(self.sync, settings)
        await asyncio.gather(*map(asyncio.wrap_future, syncing))

    def offers(self, settings: Settings, taken: Collection[str]) -> dict["Server", Offer]:
        """What each server offers, as of the last `sync`."""
        offers, names = {}, set(taken)
        for server in self.active(settings):
            basis, offer = self._offers.get(server, (None, Offer()))
            added = {resources.NAME: resources.resource_tool} if server.has_resources else {}
            if basis != (current := (server.tools, added, frozenset(names))):
                offer = offer_of(server, self._submit, names, added)
                self._offers[server] = current, offer
            offers[server] = offer
            names.update(tool.name for tool in offer.tools)
        return offers

    def prompts(self, settings: Settings) -> list[PromptInfo]:
        """Those of every server that answers. It waits for them to start."""
        wait(self.sync(settings))
        found: list[PromptInfo] = []
        for asked in [self._submit(prompts_of(server)) for server in self.active(settings)]:
            with suppress(ToolError):  # naming one of its prompts gives the reason
                found += asked.result().values()
        return found

    def prompt(self, name: str, given: Mapping[str, Any] | str, settings: Settings) -> FilledPrompt:
        name = name.removeprefix("/")
        own = name.partition(":")[0]
        wait(self.sync(settings))
        servers = {as_typed(server.name): server for server in self.active(settings)}
        if not (server := servers.get(own)):
            raise UsageError(f"No MCP server {own!r} is turned on.{suggest(own, servers)}")
        if server.failure:
            raise UsageError(f"{server.label} is down: {server.failure}")
        return self._submit(filled(server, name, given)).result()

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

    def restart(self, name: str) -> None:
        """End the server's sessions. It starts afresh when it is next needed."""
        self._drop([name])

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
