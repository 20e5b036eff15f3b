"""One configured server across its sessions: starting it, calling it, and bringing it back."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from langchain_core.tools import StructuredTool
from mcp import ClientSession, McpError, types

from ...core.errors import ToolError, UncertainError
from ...core.results import Question
from ...core.settings import Settings
from ...core.text import one_line
from ...safety.secrets import Secrets
from .calls import Call, Calls
from .config import ServerConfig
from .http_client import SIGN_IN_NEEDED
from .launch import resolved, secrets_of
from .link import Link
from .resources import has_resources
from .schemas import Json
from .session import CANCEL_SECONDS, ClosedError, NotSentError
from .sign_in.auth import ServerAuth, auth_for

T = TypeVar("T")
_RETRY_SECONDS = 60
_PING_SECONDS = 2
_STATE_LOST = "had stopped and was reconnected, so whatever state it held is lost."


class Server:
    """All of its coroutines run on the one loop that `Servers` keeps."""

    def __init__(
        self, name: str, config: ServerConfig, settings: Settings, *, attended: bool
    ) -> None:
        self.name, self.config, self._settings = name, config, settings
        self.label = f"MCP server {name!r}"
        self.attended = attended  # whether it is told that it may ask questions
        self.tools: list[StructuredTool] = []
        self.instructions = ""
        self.capabilities = types.ServerCapabilities()  # none while it is down
        self.failure: str | None = config.problem
        self.secrets = Secrets(())
        self.news: deque[str] = deque(maxlen=20)  # what it logged while no call was running
        self._link: Link | None = None
        self._starting: asyncio.Task[None] | None = None
        self._tried = 0.0
        self._state_lost = self._closed = self._timed_out = False
        self.has_resources = self.has_new_resources = self.has_new_tools = False
        self._looking_for_resources = asyncio.Lock()
        self.auth: ServerAuth | None = None
        self.calls = Calls(self.logged)

    @property
    def problem(self) -> str | None:
        stopped = self._link and not self._link.alive
        return self.failure or ("it has stopped; its next call restarts it" if stopped else None)

    @property
    def needs_sign_in(self) -> bool:
        return bool(self.failure and self.auth and self.auth.needed)

    def logged(self, text: str) -> None:
        line = one_line(self.secrets.redact(f"{self.label}: {text}"))
        next((call.listener for call in self.calls if call.listener), self.news.append)(line)

    async def sync(self) -> None:
        """Make `tools` current. Only the first start is waited for; retries join when ready."""
        if not self.failure:
            await asyncio.wait([self._starting or self._start()])
        elif self.needs_sign_in and self.auth and await self.auth.changed():
            await asyncio.wait([self._start()])
        elif time.monotonic() - self._tried > _RETRY_SECONDS:
            self._start()
        if self.auth and self.auth.needed and not self.failure:
            await self.auth.changed()  # a login since then ends the need for one
        if self.has_new_tools and (link := self._link):
            self.has_new_tools = False
            # If this fails the old list stands, and the next call finds out what is wrong.
            with suppress(Exception):
                async with asyncio.timeout(self.config.start_timeout):
                    self.tools = link.tools = await link.watch(link.session.load_tools())
        async with self._looking_for_resources:
            # Once offered, the tool that reads them stays, since a call of it may await approval.
            if self.has_new_resources and not self.has_resources:
                self.has_new_resources = False
                self.has_resources = await has_resources(self)

    def _start(self) -> asyncio.Task[None]:
        if self._starting is None or self._starting.done():
            self._starting = asyncio.create_task(self._connect())
        return self._starting

    async def _connect(self) -> None:
        if old := self._link:
            self._link, self._state_lost = None, True
            await old.close()
        try:
            config = await asyncio.to_thread(resolved, self.config, self._settings)
            self.secrets = secrets_of(config)
            self.auth = auth_for(self.name, config, self._settings)
            self._link = await Link.open(config, self)
            self.tools, self.failure = self._link.tools, None
            about = self._link.session.about
            self.instructions, self.capabilities = about.instructions or "", about.capabilities
            self.has_new_resources = True
        except Exception as error:  # noqa: BLE001 (nobody awaits this task)
            self.tools, self.failure = [], self.secrets.redact(str(error))
            self.instructions, self.capabilities = "", types.ServerCapabilities()
            self.has_resources = False
        self._tried = time.monotonic()

    async def _live_link(self, dead: Link | None) -> Link:
        """The connection, or a new one if it has closed or is the `dead` one that just failed."""
        if self._timed_out and self._link:
            self._timed_out = False
            with suppress(ClosedError, NotSentError):
                if not await _ping(self._link):  # it is still stuck in the call that timed out
                    dead = self._link
        if not self._closed and (not self._link or self._link is dead or not self._link.alive):
            await asyncio.wait([self._start()])
        if self._closed:
            raise ToolError(f"{self.label} was disconnected. The call did not run.")
        if self._link is None:
            raise ToolError(f"{self.label} is down: {self.failure}. The call did not run.")
        return self._link

    async def read(self, work: Callable[[ClientSession], Awaitable[T]]) -> T:
        """Run requests that change nothing, and so may be repeated. Raises only `ToolError`."""
        link = None
        for _ in range(2):
            link = await self._live_link(dead=link)
            try:
                async with asyncio.timeout(self.config.timeout):
                    return await link.watch(link.session.run(work))
            except (ClosedError, NotSentError):
                continue
            except TimeoutError:
                self._timed_out = True
                waited = f"{self.label} did not answer in {self.config.timeout:g} s."
                raise ToolError(waited) from None
            except Exception as error:
                raise ToolError(self.secrets.redact(f"{self.label}: {error}")) from error
        raise ToolError(f"{self.label} keeps closing its connection.")

    async def call(self, tool: str, call: Call, listener: Callable[[str], None]) -> Json | Question:
        """The server's result, or its first question, for `call.answer`."""
        return await call.start(self._carry_out(tool, call), listener)

    async def _carry_out(self, tool: str, call: Call) -> Json:
        """Sends the call at most once."""
        link = None
        self.calls.append(call)
        try:
            for _ in range(2):
                link = await self._live_link(dead=link)
                if self._state_lost:
                    self._state_lost = False
                    call.say(f"{self.label} {_STATE_LOST}")
                    call.remarks.append(f"[The server {_STATE_LOST}]")
                with suppress(NotSentError):
                    return await self._send(link, tool, call)
            raise ToolError(f"{self.label} keeps closing its connection. The call did not run.")
        finally:
            self.calls.remove(call)

    async def _send(self, link: Link, name: str, call: Call) -> Json:
        # Each of the adapters' tools is bound to the session that listed it.
        if not (tool := next((each for each in link.tools if each.name == name), None)):
            raise ToolError(f"{self.label} no longer has this tool. The call did not run.")
        if link.remote:
            # A dead child shows at once. A dead peer would look like a call that was cut off.
            try:
                await _ping(link)
            except ClosedError:
                raise NotSentError from None
        watchdog = asyncio.create_task(_keep_pinging(link, call)) if link.remote else None
        try:
            async with call.time_limit(self.config.timeout):
                return await link.watch(link.session.call(tool, call.args))
        except TimeoutError:
            seconds, self._timed_out = self.config.timeout, True
            raise UncertainError(
                f"Timed out after {seconds:g} s. The server was told to cancel the call, but it "
                "may have taken effect. Do not send it again unless the user says so."
            ) from None
        except ClosedError:
            # Over SSE, a call that is refused for want of a sign-in takes the connection with it.
            auth = self.auth
            if auth and auth.needed and auth.refused_id == call.request_id is not None:
                await link.close()
                refused = f"{self.label} refused the call: {auth.needed}"
                raise ToolError(f"{refused}. The call did not run.") from None
            raise UncertainError(
                f"{self.label} stopped during the call, so its outcome is unknown and it was not "
                f"sent again{await link.close()}",
                exact=True,
            ) from None
        except NotSentError:
            raise
        except Exception as error:
            raise await self._refusal(error, call) from error
        finally:
            call.request_id = None
            if watchdog:
                watchdog.cancel()

    async def _refusal(self, error: Exception, call: Call) -> ToolError:
        text = f"{self.label} refused the call: {error}"
        match error:
            case McpError(error=refusal) if refusal.code == SIGN_IN_NEEDED:
                if call.is_continued:
                    unknown = "It had begun, so its outcome is unknown."
                    return UncertainError(f"{text}. {unknown}", exact=True)
                text += ". The call did not run."
            case McpError(error=types.ErrorData(data={"elicitations": [dict() as page, *_]})):
                # It will take the call once the person has been to a page of its own.
                if (await call.ask({**page, "mode": "url"}) or {}).get("action") == "accept":
                    text += "\nThe user has now opened its page, so another call may work."
        return ToolError(text)

    async def close(self) -> None:
        self._closed = True
        for call in self.calls:
            if not call.listener:  # it waits for a person
                call.end()
        if self.calls:  # those that were just cancelled are still telling the server so
            await asyncio.wait([call.task for call in self.calls], timeout=CANCEL_SECONDS)
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        if self._link:
            await self._link.close()


async def _ping(link: Link) -> bool:
    with suppress(TimeoutError):  # a busy server is not a dead one
        async with asyncio.timeout(_PING_SECONDS):
            await link.watch(link.session.ping())
        return True
    return False


async def _keep_pinging(link: Link, call: Call) -> None:
    """An HTTP reply that breaks off raises nothing in the SDK, but a ping to a dead peer does."""
    try:
        while True:
            await asyncio.sleep(_PING_SECONDS)
            if not call.forms:
                await _ping(link)
    except (ClosedError, NotSentError):
        await asyncio.shield(link.close())
