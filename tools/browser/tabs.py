"""What can be done in a running browser. Imports Playwright, so import it late."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import BrowserContext, Dialog, Error, Locator, Page, Request
from playwright.async_api import TimeoutError as PlaywrightTimeout

from ...core.errors import ToolError, UncertainError
from ...core.text import one_line
from ...safety.addresses import AddressError
from ..base import Output
from ..web.routes import host_of, web_url
from .gateway import Gateway
from .snapshot import Snapshots, stale

_LOAD_MS = 30_000
_READY_MS = 3_000
_QUIET_SECONDS = 0.2
_SETTLE_SECONDS = 3
_MAX_TABS = 10


class Tabs:
    def __init__(self, browser: BrowserContext, gateway: Gateway, snapshots: Snapshots) -> None:
        self.browser, self._gateway, self._snapshots = browser, gateway, snapshots
        self.page: Page | None = None
        self.closed = False
        self._opened: Page | None = None  # a tab that the page opened during this action
        self._failed: Request | None = None  # a navigation that failed during this action
        self._accept = False
        self._notes: list[str] = []
        self._pending: set[Request] = set()
        self._last_traffic = 0.0
        browser.set_default_timeout(_LOAD_MS)
        browser.on("close", lambda _: setattr(self, "closed", True))
        browser.on("page", self._on_page)
        browser.on("dialog", self._on_dialog)
        browser.on("request", lambda request: self._pending.add(request))
        browser.on("requestfinished", self._on_request_end)
        browser.on("requestfailed", self._on_request_end)
        for page in browser.pages:
            self._on_page(page)

    async def do(self, action: str, url: str, ref: str, text: str) -> Output:
        self._opened = self._failed = None
        self._pending.clear()
        self._gateway.failures.clear()
        try:
            if action == "open":
                await self._open(url)
            elif action == "tabs":
                return Output(await self._tabs(text))
            elif action == "screenshot":
                page = self._current()
                image = await page.screenshot(mask=await self._snapshots.masks(page))
                return Output(f"Screenshot of {page.url}", images=[image])
            elif action == "back":
                await self._back()
            elif action == "scroll":
                await self._scroll(ref, text)
            elif action != "snapshot":
                await self._act(action, await self._locate(ref), text)
            await self._settle()
            return Output(await self._report())
        except Error as error:
            raise ToolError(f"{_cause(error)} Take a snapshot to see the page.") from None

    def _current(self) -> Page:
        if self.page is None or self.page.is_closed():
            if not self.browser.pages:
                raise ToolError("The last tab has closed. Open a URL.")
            self._switch(self.browser.pages[-1])
        assert self.page
        return self.page

    def _switch(self, page: Page) -> None:
        if page is not self.page:
            self.page, self._snapshots.shown = page, {}

    async def _open(self, url: str) -> None:
        page = self._current() if self.browser.pages else await self.browser.new_page()
        try:
            response = await page.goto(url, wait_until="domcontentloaded")
        except PlaywrightTimeout:
            # A tab that a script has frozen would never load anything again.
            self._switch(await self.browser.new_page())
            await page.close()
            raise ToolError(f"{url} timed out. Try again, or another source.") from None
        except Error as error:
            await self._settle()  # or Chromium's error page would interrupt the next action
            if "Download is starting" in error.message:
                raise ToolError(f"{url} is a file. Use scrape or download.") from None
            raise ToolError(self._load_failure() or _cause(error)) from None
        if response and response.status >= 400:
            self._notes.append(f"The server answered HTTP {response.status}.")

    async def _back(self) -> None:
        page = self._current()
        await page.go_back(wait_until="domcontentloaded")
        if page.url == "about:blank":
            await page.go_forward(wait_until="domcontentloaded")
            self._notes.append("There is no earlier page in this tab.")

    async def _scroll(self, ref: str, direction: str) -> None:
        if ref:
            return await (await self._locate(ref)).scroll_into_view_if_needed(timeout=_READY_MS)
        page = self._current()
        width, height = await page.evaluate("[innerWidth, innerHeight]")
        # A wheel, because many pages scroll a pane and not the window.
        await page.mouse.move(width / 2, height / 2)
        await page.mouse.wheel(0, height * (-0.9 if direction == "up" else 0.9))

    async def _tabs(self, number: str) -> str:
        pages = {str(n): page for n, page in enumerate(self.browser.pages, 1)}
        if number in pages:
            self._switch(pages[number])
            await pages[number].bring_to_front()
            return await self._report()
        listed = [
            f"{n}. {await page.title()} {page.url}{' (current)' * (page is self._current())}"
            for n, page in pages.items()
        ]
        listing = "\n".join([*listed, "To switch, give a tab's number as `text`."])
        if number:
            raise ToolError(f"There is no tab {number}.\n{listing}")
        return listing

    async def _locate(self, ref: str) -> Locator:
        if element := await self._snapshots.locate(self._current(), ref):
            return element
        raise stale(ref)

    async def _act(self, action: str, element: Locator, text: str) -> None:
        if action == "type":
            return await element.fill(text, timeout=_READY_MS)
        if action == "select":
            options = await element.evaluate(
                "e => [...e.options ?? []].map(o => [o.label, o.value])"
            )
            if options and not any(text in option for option in options):
                labels = one_line(", ".join(label for label, _ in options), 1000)
                raise ToolError(f"There is no option {text!r}. The options are: {labels}.")
            await element.select_option(text, timeout=_READY_MS)
            return
        if action == "click":
            try:
                # Apart from the click, so that "covered" is not mistaken for "the server is slow".
                await element.click(trial=True, timeout=_READY_MS)
            except PlaywrightTimeout:
                raise ToolError(
                    "It is disabled, hidden or covered, so nothing was clicked. Take a snapshot."
                ) from None
        self._accept = action == "click" and text == "accept"
        try:
            await (element.click() if action == "click" else element.press(text))
            await self._settle()
        except PlaywrightTimeout:
            raise UncertainError(
                f"The page did not answer the {action}, which may have taken effect."
            ) from None
        finally:
            self._accept = False

    async def _settle(self) -> None:
        """Wait, not for long, until the page has stopped loading what the action asked for."""
        started = time.monotonic()
        while (now := time.monotonic()) < started + _SETTLE_SECONDS:
            if not self._pending and now > max(started, self._last_traffic) + _QUIET_SECONDS:
                break
            await asyncio.sleep(0.02)
        self._pending.clear()

    async def _report(self) -> str:
        if self._opened and not self._opened.is_closed() and self._opened is not self._current():
            self._switch(self._opened)
            self._notes.append("This is a new tab. The action tabs lists them all.")
        page = self._current()
        try:
            tree = await self._snapshots.take(page)
        except Error:  # it navigated meanwhile
            await page.wait_for_load_state("domcontentloaded")
            tree = await self._snapshots.take(page)
        notes, self._notes = self._notes[-5:], []
        if failure := self._load_failure():
            notes.append(failure)
        elif refused := [
            h for h, e in self._gateway.failures.items() if isinstance(e, AddressError)
        ]:
            notes.append(f"Refused, as private and not in allow_hosts: {', '.join(refused[:5])}")
        heading = f"{await page.title()}\n{page.url}".strip()
        return "\n".join([heading, *(f"[{note}]" for note in notes), tree or "(an empty page)"])

    def _load_failure(self) -> str | None:
        if self._failed is None:
            return None
        try:
            return str(self._gateway.failures[host_of(web_url(self._failed.url))])
        except (KeyError, ToolError):
            return f"{self._failed.url} did not load: {self._failed.failure}. Try another source."

    def _on_page(self, page: Page) -> None:
        def forget_refs(_: Page) -> None:
            if page is self.page:
                self._snapshots.shown = {}

        self._opened = page
        page.on("domcontentloaded", forget_refs)
        page.on("download", lambda file: self._notes.append(f"Use download for {file.url[:500]}"))
        if len(self.browser.pages) > _MAX_TABS:
            oldest = next(each for each in self.browser.pages if each is not self.page)
            self._closing = asyncio.gather(oldest.close(), return_exceptions=True)

    async def _on_dialog(self, dialog: Dialog) -> None:
        accept = self._accept or dialog.type in ("alert", "beforeunload")
        outcome = "" if accept else ' It was cancelled. To confirm, click with text "accept".'
        self._notes.append(f"A dialog said: {self._snapshots.hide(dialog.message)[:500]}{outcome}")
        with suppress(Error):
            await (dialog.accept() if accept else dialog.dismiss())

    def _on_request_end(self, request: Request) -> None:
        self._pending.discard(request)
        self._last_traffic = time.monotonic()
        if request.is_navigation_request() and request.failure not in (None, "net::ERR_ABORTED"):
            self._failed = request


def _cause(error: Error) -> str:
    # Only the first line: the log below it quotes elements, with their values.
    return error.message.partition("\n")[0].split(": ", 1)[-1].rstrip(".") + "."
