"""A thread's browser. It lives on a loop of its own, because it outlasts those of the runs."""

import asyncio
import importlib
import os
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.concurrency import BackgroundLoop
from ...core.errors import ToolError, UncertainError
from ..base import Output, ToolContext
from . import chromium
from .gateway import Gateway
from .snapshot import Snapshots

if TYPE_CHECKING:
    from playwright.async_api import Playwright

    from .tabs import Tabs

ACTING = ("click", "type", "select", "press")
SECONDS = 75
_CLOSE_SECONDS = 10


class ThreadBrowser:
    max_idle = 8  # see `Resources`; a browser takes far more memory than a Python worker

    def __init__(self) -> None:
        self.snapshots = Snapshots()
        self._gateway = Gateway()
        self._loop: BackgroundLoop | None = None
        self._starting: asyncio.Future[Playwright] | None = None
        self._tabs: Tabs | None = None

    def url(self) -> str:
        """The current page's URL. Raises `ToolError` if there is none."""
        if self._tabs is None or self._tabs.closed or self._tabs.page is None:
            raise ToolError(
                "No page is open, so nothing was done. If one was, the browser has closed since, "
                "and what was typed is gone. Open the URL, and use the new refs."
            )
        return self._tabs.page.url

    async def do(self, context: ToolContext, action: str, url: str, ref: str, text: str) -> Output:
        if action != "open":
            self.url()
        self._loop = self._loop or BackgroundLoop()
        try:
            work = self._loop.submit(self._do(context, action, url, ref, text))
            result = await asyncio.wrap_future(work)
        except ToolError as error:
            raise type(error)(self.snapshots.hide(str(error))) from None
        return replace(result, text=self.snapshots.hide(result.text))

    async def _do(self, context: ToolContext, action: str, url: str, ref: str, text: str) -> Output:
        self._gateway.allow_hosts = context.settings.allow_hosts
        if self._tabs is None or self._tabs.closed:
            self._tabs = await self._start(context)
        try:
            return await asyncio.wait_for(self._tabs.do(action, url, ref, text), SECONDS)
        except TimeoutError:
            await self._stop()
            hung = "The page hung, so the browser was closed. Open a URL to start again."
            if action in ACTING:
                raise UncertainError(f"{hung} The {action} may have taken effect.") from None
            raise ToolError(hung) from None

    async def _start(self, context: ToolContext) -> "Tabs":
        await self._stop()
        await asyncio.to_thread(importlib.import_module, ".tabs", __package__)
        from playwright.async_api import async_playwright

        from .tabs import Tabs

        executable = await asyncio.to_thread(chromium.find, context.settings)
        # It is shielded, because a driver that was cancelled halfway could not be stopped.
        self._starting = asyncio.ensure_future(async_playwright().start())
        playwright = await asyncio.shield(self._starting)
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
        browser = await chromium.launch(
            playwright, executable or "", await self._gateway.start(), context, sandbox=not as_root
        )
        return Tabs(browser, self._gateway, self.snapshots)

    async def _stop(self) -> None:
        tabs, starting = self._tabs, self._starting
        self._tabs, self._starting, self.snapshots.shown = None, None, {}
        if tabs and not tabs.closed:
            # Politely first, so that a profile's cookies are saved. The driver ends what is left.
            with suppress(Exception):
                await asyncio.wait_for(tabs.browser.close(), _CLOSE_SECONDS)
        if starting:
            with suppress(Exception):
                await (await starting).stop()

    def close(self) -> None:
        async def end() -> None:
            self._gateway.close()
            await self._stop()

        loop, self._loop = self._loop, None
        if loop:
            # The wait is limited, since the garbage collector may call this on the loop's thread.
            loop.submit(end()).result(5 * _CLOSE_SECONDS)
            loop.close()
