"""A thread's browser. It lives on a loop of its own, because it outlasts those of the runs."""

import asyncio
import importlib
import os
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ...core.concurrency import BackgroundLoop
from ...core.errors import ToolError, UncertainError
from ..base import Output, ToolContext
from . import chromium, probe
from .dialogs import Asked
from .downloads import Downloads
from .gateway import Gateway
from .passwords import Passwords
from .snapshot import Snapshot, site_of
from .steps import Step

if TYPE_CHECKING:
    from playwright.async_api import Playwright

    from .actions import Actions

SECONDS = 75
_SECONDS_A_FIELD = 5
_CLOSE_SECONDS = 10


class ThreadBrowser:
    max_idle = 8  # see `Resources`; a browser takes far more memory than a Python worker

    def __init__(self) -> None:
        self.passwords = Passwords()
        self._refs = count(1)
        self._gateway = Gateway()
        self._loop: BackgroundLoop | None = None
        self._turn = asyncio.Lock()  # a call waits until the one before has been cleaned up
        self._starting: asyncio.Future[Playwright] | None = None
        self._folder: TemporaryDirectory[str] | None = None  # for files on their way in or out
        self._actions: Actions | None = None

    def snapshot(self) -> Snapshot:
        """The current tab as it was last read. Raises `ToolError` if there is none."""
        tabs = self._actions and self._actions.tabs
        if not tabs or tabs.closed or tabs.tab is None:
            raise ToolError(
                "No page is open, so nothing was done. If one was, the browser has closed since, "
                "and what was typed is gone. Open the URL, and use the new refs."
            )
        return tabs.tab.snapshot

    def unanswered(self, step: Step) -> tuple[Asked, ...]:
        return self._actions.unanswered.get(step.identity, ()) if self._actions else ()

    async def do(self, context: ToolContext, step: Step) -> Output:
        if not step.url:
            self.snapshot()
        self._loop = self._loop or BackgroundLoop()
        try:
            result = await asyncio.wrap_future(self._loop.submit(self._do(context, step)))
        except ToolError as error:
            raise type(error)(self.passwords.hide(str(error))) from None
        text = self.passwords.hide(result.text)
        urls = [self.passwords.hide(url) for url in (step.url, *self._links(text)) if url]
        return replace(result, text=text, facts={"urls": list(map(context.secrets.redact, urls))})

    def _links(self, shown: str) -> list[str]:
        """The page's address, and in full the links within its site that the model is shown."""
        try:
            snapshot = self.snapshot()
        except ToolError:
            return []
        links = (link for link in snapshot.links if link[0] == "/" and f"[url={link}]" in shown)
        page = snapshot.page.url
        return [page, *(site_of(page) + link for link in links)] if page.startswith("http") else []

    async def _do(self, context: ToolContext, step: Step) -> Output:
        async with self._turn:
            self._gateway.allow_hosts = context.settings.allow_hosts
            self._gateway.deny = context.settings.deny
            actions = self._actions
            try:
                if actions is None or actions.tabs.closed:
                    actions = None
                    actions = self._actions = await self._start(context)
                async with asyncio.timeout(SECONDS + _SECONDS_A_FIELD * len(step.entries)):
                    output = await actions.do(step, context)
                if live := context.live:
                    await actions.show_live(live)
                return output
            except asyncio.CancelledError:  # by `tool_timeout`, or by the person
                if not (actions and await actions.interrupt()):
                    await self._stop()
                raise
            except TimeoutError:
                await self._stop()
                hung = "The page hung, so the browser was closed. Open a URL to start again."
                if step.acts:
                    effect = f"The {step.action} may have taken effect."
                    raise UncertainError(f"{hung} {effect}") from None
                raise ToolError(hung) from None

    async def _start(self, context: ToolContext) -> "Actions":
        await self._stop()
        await asyncio.to_thread(importlib.import_module, ".actions", __package__)
        from playwright.async_api import async_playwright

        from .actions import Actions
        from .tabs import Tabs

        folder = await asyncio.to_thread(self._new_folder)
        profile = context.settings.browser.profile or folder / "profile"
        await asyncio.to_thread(chromium.prepare, profile)
        # It is shielded, because a driver that was cancelled halfway could not be stopped.
        self._starting = asyncio.ensure_future(async_playwright().start())
        playwright = await asyncio.shield(self._starting)
        await playwright.selectors.register("amanu", probe.ENGINE)
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium has no sandbox for root
        browser = await chromium.launch(
            playwright, profile, await self._gateway.start(), context, sandbox=not as_root
        )
        await browser.add_init_script(probe.SCRIPT)
        assert browser.browser
        downloads = Downloads(await browser.browser.new_browser_cdp_session(), folder / "downloads")
        await downloads.start()
        return Actions(Tabs(browser, self._gateway, self.passwords, self._refs), downloads, folder)

    def _new_folder(self) -> Path:
        self._remove_folder()
        self._folder = TemporaryDirectory(prefix="amanu-browser-", ignore_cleanup_errors=True)
        return Path(os.path.realpath(self._folder.name))

    def _remove_folder(self) -> None:
        folder, self._folder = self._folder, None
        if folder:
            folder.cleanup()

    async def _stop(self) -> None:
        actions, starting = self._actions, self._starting
        self._actions = self._starting = None
        if actions and not actions.tabs.closed:
            # Politely first, so that a profile's cookies are saved. The driver ends what is left.
            with suppress(Exception):
                await asyncio.wait_for(actions.tabs.browser.close(), _CLOSE_SECONDS)
        if starting:
            with suppress(Exception):
                await (await starting).stop()

    def close(self) -> None:
        async def end() -> None:
            self._gateway.close()
            with suppress(TimeoutError):  # a cancelled call may be closing the browser already
                await asyncio.wait_for(self._turn.acquire(), 2 * _CLOSE_SECONDS)
            await self._stop()

        loop, self._loop = self._loop, None
        if loop:
            # The wait is limited, since the garbage collector may call this on the loop's thread.
            loop.submit(end()).result(5 * _CLOSE_SECONDS)
            loop.close()
            self._remove_folder()
            self._turn = asyncio.Lock()
