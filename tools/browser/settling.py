"""Waiting until a page has done what an action set off: its requests, its timers, its drawing."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from playwright.async_api import BrowserContext, Page, Request, WebSocket

from . import probe

LOADING_SECONDS = 10
_DRAWING_SECONDS = 3.3  # a little over the longest timer that the probe follows
_QUIET_SECONDS = 0.15
_SOCKET_SECONDS = 1.2  # nothing marks the end of an answer on a socket, so silence has to
_MAX_FRAMES = 10
# The others do not change a page's text, or never end.
_AWAITED = ("document", "script", "stylesheet", "xhr", "fetch")


class Settling:
    def __init__(self, browser: BrowserContext, page: Callable[[], Page | None]) -> None:
        self._page = page
        self._pending: set[Request] = set()
        self._repeats: Counter[str] = Counter()
        self._endless: set[str] = set()  # such as a chat's long poll, which is waited for only once
        self._last_traffic = 0.0
        self._last_message = 0.0  # on a socket, if the page has sent one since `begin`
        browser.on("request", self._on_start)
        browser.on("requestfinished", self._on_end)
        browser.on("requestfailed", self._on_end)

    async def begin(self) -> None:
        """What is under way already is not the next action's doing."""
        self._pending.clear()
        self._repeats.clear()
        self._last_message = 0.0
        await self.ask_frames("begin")

    async def wait(self) -> bool:
        """Returns whether the page has stopped loading."""
        started = time.monotonic()
        while True:
            is_drawing = any(await self.ask_frames("isDrawing"))
            now = time.monotonic()
            is_drawing = is_drawing or now < self._last_message + _SOCKET_SECONDS
            quiet_for = now - max(started, self._last_traffic)
            enough = _DRAWING_SECONDS if is_drawing else _QUIET_SECONDS
            if not self._pending and quiet_for > enough:
                return True
            if now > started + LOADING_SECONDS:
                left, self._pending = self._pending, set()
                self._endless |= {_address(r) for r in left if not r.is_navigation_request()}
                return not left
            await asyncio.sleep(0.05)

    async def ask_frames(self, method: str) -> list[Any]:
        page = self._page()
        frames = [frame for frame in page.frames if frame.url] if page else []
        return await asyncio.gather(*(probe.ask(frame, method) for frame in frames[:_MAX_FRAMES]))

    def watch(self, socket: WebSocket) -> None:
        def heard(is_sent: bool) -> None:
            if is_sent or self._last_message:
                self._last_message = time.monotonic()

        socket.on("framesent", lambda _: heard(True))
        socket.on("framereceived", lambda _: heard(False))

    def _on_start(self, request: Request) -> None:
        address = _address(request)
        self._repeats[address] += 1
        is_polling = address in self._endless or self._repeats[address] > 8
        if request.resource_type in _AWAITED and not is_polling:
            self._pending.add(request)

    def _on_end(self, request: Request) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._last_traffic = time.monotonic()


def _address(request: Request) -> str:
    return request.url.partition("?")[0]
