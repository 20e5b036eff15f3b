"""The tabs of a running browser, and what the model is told of them. Imports Playwright."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import BrowserContext, Error, Page, Request

from ...core.errors import ToolError
from ...core.text import one_line
from ...safety.addresses import AddressError
from ..web.routes import host_of, web_url
from . import outline
from .dialogs import Dialogs
from .gateway import Gateway
from .outline import Line
from .passwords import Passwords
from .settling import Settling
from .snapshot import Snapshot

_LOAD_MS = 30_000
_MAX_TABS = 10
_MAX_NOTES = 8
_FOOTER_ROOM = 150
_CHOOSER = "It asks for files. Use upload, with that ref and `paths`."


@dataclass
class Tab:
    page: Page
    snapshot: Snapshot
    # The page as the model last heard of it, which is what changes are told against.
    told: list[Line] = field(default_factory=list)
    told_document: str | None = None
    part: int = 1  # of a long page


class Tabs:
    def __init__(
        self, browser: BrowserContext, gateway: Gateway, passwords: Passwords, refs: Iterator[int]
    ) -> None:
        self.browser, self.passwords, self._gateway, self._refs = browser, passwords, gateway, refs
        self.closed = False
        self.tab: Tab | None = None
        self.notes: list[str] = []
        self.dialogs = Dialogs(passwords, self.notes)
        self.settling = Settling(browser, self._active_page)
        self._tabs: dict[Page, Tab] = {}
        self._opened: Page | None = None  # a tab that the page has opened since the last report
        self._failed: Request | None = None  # a navigation that failed during this action
        browser.set_default_timeout(_LOAD_MS)
        browser.on("close", lambda _: setattr(self, "closed", True))
        browser.on("page", self._on_page)
        browser.on("dialog", self.dialogs.on_dialog)
        browser.on("requestfailed", self._on_failure)
        for page in browser.pages:
            self._on_page(page)

    async def begin(self) -> None:
        self._failed = None
        self._gateway.failures.clear()
        await self.settling.begin()

    def current(self) -> Tab:
        if self.tab is None or self.tab.page.is_closed():
            if not self._tabs:
                raise ToolError("The last tab has closed. Open a URL.")
            if self.tab:
                self.notes.append("That tab has closed. This is the one before it.")
            self.switch(list(self._tabs)[-1])
        assert self.tab
        return self.tab

    def switch(self, page: Page) -> None:
        self.tab, self._opened = self._tabs[page], None
        self.tab.told_document = None  # so that it is shown whole

    async def listing(self, number: str) -> str | None:
        """Switch to the tab with that number, or else list them all."""
        pages = {str(n): page for n, page in enumerate(self._tabs, 1)}
        if number in pages:
            self.switch(pages[number])
            return await pages[number].bring_to_front()
        listed = [
            f"{n}. {await page.title()} {page.url}{' (current)' * (page is self.current().page)}"
            for n, page in pages.items()
        ]
        listing = "\n".join([*listed, "To switch, give a tab's number as `text`."])
        if number:
            raise ToolError(f"There is no tab {number}.\n{listing}")
        return listing

    async def look(self) -> Tab:
        """Follow a tab that the page has opened, and read the current one afresh."""
        if (page := self._active_page()) and page is self._opened:
            self.switch(page)
            self.notes.append("This is a new tab. The action tabs lists them all.")
        try:
            await self.current().snapshot.take()
        except Error:  # it navigated or closed meanwhile
            await self.current().page.wait_for_load_state("domcontentloaded")
            await self.current().snapshot.take()
        return self.current()

    def changes(self) -> list[str] | None:
        """What the last look found that the model has not heard. None stands for the whole page."""
        tab = self.current()
        if tab.told_document is None or tab.told_document != tab.snapshot.document:
            return None
        return outline.changes(tab.told, tab.snapshot.lines)

    async def report(self, lines: list[str] | None, room: int, part: int = 1) -> str:
        """The heading, the notes, and the given lines or else a part of the whole page."""
        tab = self.current()
        notes = [f"[{note}]" for note in await self.take_notes()]
        head = "\n".join(
            [one_line(self.passwords.hide(await tab.page.title())), tab.page.url[:2000]]
        )
        head = "\n".join([head.strip(), *notes])
        tab.told, tab.told_document = tab.snapshot.lines, tab.snapshot.document
        pieces = self.parts(room) if lines is None else self.parts(room, lines)
        if not 1 <= part <= len(pieces):
            raise ToolError(f"There is no part {part}: the page has {len(pieces)}.")
        if len(pieces) == 1:
            return f"{head}\n{pieces[0] or '(nothing on the page changed)'}"
        footer = "More is left out. snapshot shows the whole page, in parts."
        if lines is None:
            onward = f' text="{part + 1}" gives the next, and with' * (part < len(pieces))
            footer = (
                f"Part {part} of {len(pieces)}. snapshot with{onward} words as text finds them."
            )
            tab.part = part
        return f"{head}\n{pieces[part - 1]}\n[{footer}]"

    def parts(self, room: int, lines: list[str] | None = None) -> list[str]:
        """The same page always breaks at the same places, so the heading has a fixed allowance."""
        lines = outline.whole(self.current().snapshot.lines) if lines is None else lines
        return outline.parts(lines, max(room - min(room // 5, 1500) - _FOOTER_ROOM, 100))

    async def take_notes(self) -> list[str]:
        notes = list(dict.fromkeys(self.notes))
        self.notes.clear()
        for said in filter(None, await self.settling.ask_frames("messages")):
            for key, words in (("passing", "Shown for a moment"), ("rejected", "Invalid fields")):
                if said[key]:
                    notes.append(f"{words}: {one_line(self.passwords.hide('; '.join(said[key])))}")
        failures = self._gateway.failures
        if failure := self.load_failure():
            notes.append(failure)
        elif refused := [host for host, e in failures.items() if isinstance(e, AddressError)]:
            notes.append(f"Refused, as private and not in allow_hosts: {', '.join(refused[:5])}")
        skipped = len(notes) - _MAX_NOTES
        return [f"{skipped} earlier notes are left out."] * (skipped > 0) + notes[-_MAX_NOTES:]

    def load_failure(self) -> str | None:
        if (failed := self._failed) is None:
            return None
        self._failed = None
        with suppress(KeyError, ToolError):
            return str(self._gateway.failures.pop(host_of(web_url(failed.url))))
        advice = "Try another source."
        if (response := failed.existing_response) and response.status >= 400:
            return f"{failed.url} answered HTTP {response.status}."
        if "ERR_CERT_" in (failed.failure or ""):
            advice = (
                "Its certificate is not trusted. It must be in date and for this host. If a "
                "private CA signed it, the user can set SSL_CERT_FILE to that CA's PEM file."
            )
        return f"{failed.url} did not load: {failed.failure}. {advice}"

    def _active_page(self) -> Page | None:
        """A tab that only started a download has no address, and is not followed."""
        pages = [self._opened] if self._opened and self._opened.url not in ("", ":") else []
        pages += [self.tab.page] if self.tab else []
        return next((page for page in pages if not page.is_closed()), None)

    def _on_page(self, page: Page) -> None:
        self._tabs[page] = Tab(page, Snapshot(page, self.passwords, self._refs))
        self._opened = page
        page.on("close", self._on_close)
        page.on("websocket", self.settling.watch)
        page.on("filechooser", lambda _: self.notes.append(_CHOOSER))
        if len(self._tabs) > _MAX_TABS:
            oldest = next(each for each in self._tabs.values() if each is not self.tab).page
            self.notes.append(f"The oldest tab was closed, to keep {_MAX_TABS}: {oldest.url[:200]}")
            self._closing = asyncio.gather(oldest.close(), return_exceptions=True)

    def _on_close(self, page: Page) -> None:
        self._tabs.pop(page, None)

    def forget_chooser(self) -> None:
        self.notes[:] = [note for note in self.notes if note != _CHOOSER]

    def _on_failure(self, request: Request) -> None:
        if request.is_navigation_request() and request.failure != "net::ERR_ABORTED":
            self._failed = request
