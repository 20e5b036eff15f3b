"""A tab's stream of updates. Each says what some parts of the page should now hold.

So an update can be applied twice, and a tab that connects again needs only the next one.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ...core.errors import AmanuError, UnknownThreadError
from .app_state import state_of
from .rendering import macros
from .thread_view import ThreadView

_TICK = 0.08  # seconds between updates while a reply is written
_STALE_SECONDS = 0.15  # between looks while calls come thick and fast
_BUSY_SECONDS = 0.5  # between looks at a running thread
_QUIET_SECONDS = 2  # between looks at what only another process could have changed


async def updates(request: Request) -> Response:
    return StreamingResponse(_Tab(request).lines(), media_type="text/event-stream")


class _Tab:
    def __init__(self, request: Request) -> None:
        self._request, self._state = request, state_of(request)
        self._thread = request.query_params.get("thread")
        self._view: ThreadView | None = None
        self._watching: asyncio.Task[None] | None = None
        self._events: list[Any] = []  # not yet given to the view, which another thread may read
        self._sent: dict[str, str] = {}
        self._entries: dict[str, str] = {}
        self._version, self._looked, self._listed = -1, 0.0, 0.0

    async def lines(self) -> AsyncIterator[str]:
        yield "retry: 1000\n\n"
        try:
            while not self._state.closing:
                if update := await self._update():
                    yield f"data: {json.dumps(update)}\n\n"
                await asyncio.sleep(_TICK)
        except UnknownThreadError:
            yield 'data: {"go": "/"}\n\n'
        except AmanuError:
            return  # the tab says that it is cut off, and connects again
        finally:
            if self._watching:
                self._watching.cancel()

    async def _update(self) -> dict[str, Any]:
        now, regions, update = time.monotonic(), {}, {}
        acted, self._version = self._version != self._state.version, self._state.version
        was = self._view and self._view.glance.info.status
        if self._thread and (view := await self._look(self._thread, now, acted)):
            regions, log = await asyncio.to_thread(lambda: (view.regions(), view.log()))
            if log != self._entries:
                new = {name: html for name, html in log.items() if self._entries.get(name) != html}
                update["log"], self._entries = {"order": list(log), "html": new}, log
            acted = acted or was != view.glance.info.status
        if acted or now - self._listed > _QUIET_SECONDS:
            regions |= await asyncio.to_thread(self._sidebar)
            self._listed = now
        if "setup" in self._request.query_params:
            regions["download"] = str(macros(self._request, "parts").download(self._state.download))
        if new := {name: html for name, html in regions.items() if self._sent.get(name) != html}:
            update["regions"] = new
            self._sent |= new
        return update

    async def _look(self, thread: str, now: float, acted: bool) -> ThreadView | None:
        """The view, if it may have changed."""
        if not (view := self._view):
            view = self._view = await asyncio.to_thread(ThreadView, self._request, thread)
            return view  # the next look, which is due at once, adds what takes longer
        arrived, self._events = self._events, []
        is_stale = any([view.add(event) for event in arrived])  # noqa: C419 (it must see them all)
        wait = _STALE_SECONDS if is_stale else _BUSY_SECONDS if view.running else _QUIET_SECONDS
        if is_due := acted or now - self._looked > wait:
            await asyncio.to_thread(view.refresh)
            self._looked = time.monotonic()
        is_watching = self._events or (self._watching and not self._watching.done())
        if not is_watching and self._state.agent_of(thread).is_running(thread):
            view.forget_run()
            self._watching = asyncio.create_task(self._watch(thread))
        return view if is_due or arrived else None

    async def _watch(self, thread: str) -> None:
        with suppress(AmanuError):
            async with aclosing(self._state.agent_of(thread).awatch(thread)) as events:
                async for event in events:
                    self._events.append(event)

    def _sidebar(self) -> dict[str, str]:
        parts, side = macros(self._request, "parts"), self._state.sidebar()
        made = {"recent": parts.threads(side, self._thread), "unread": parts.unread(side["unread"])}
        if "inbox" in self._request.query_params:
            made["inbox"] = parts.inbox(self._state.inbox.all(), side)
        return {name: str(html).strip() for name, html in made.items()}
