"""What each action does in a running browser. Imports Playwright, so import it late."""

import asyncio
import re
import time
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error, Locator
from playwright.async_api import TimeoutError as PlaywrightTimeout

from ...core.errors import ToolError, UncertainError
from ...core.text import count, one_line
from ..base import Output, ToolContext
from ..live import Live
from . import fields, outline, probe
from .dialogs import Asked
from .downloads import Downloads
from .fields import READY_MS
from .steps import Entry, Step, find
from .tabs import Tabs
from .tree import TEXT_FIELDS

WAIT_SECONDS = 30
_DOWNLOAD_SECONDS = 60  # counted from the start of the call
_LIVE_SECONDS = 5
_SECONDS = re.compile(r"(\d{1,2}(?:\.\d+)?) ?(?:s|secs?|seconds?)?")
_ADDRESS = """e => {
    const link = e.closest('a[href]');
    return link?.href || e.currentSrc || e.src || e.data || '';
}"""
_SAVE = "url => Object.assign(document.createElement('a'), {href: url, download: ''}).click()"


class Actions:
    def __init__(self, tabs: Tabs, downloads: Downloads, folder: Path) -> None:
        self.tabs, self.downloads, self._folder = tabs, downloads, folder
        # The dialogs that each step met, if it last ended with one being cancelled.
        self.unanswered: dict[tuple[str, ...], tuple[Asked, ...]] = {}

    async def do(self, step: Step, context: ToolContext) -> Output:
        tabs, started = self.tabs, time.monotonic()
        self.downloads.limit = context.settings.max_download_mb * 1e6
        self.downloads.has_new.clear()
        await tabs.begin()
        tabs.dialogs.expect(step.answer)
        try:
            if step.action == "screenshot":
                tab = tabs.current()
                await tab.snapshot.take()
                image = await tab.page.screenshot(mask=tab.snapshot.masks())
                late = await self.downloads.collect(context)
                return Output("\n".join([*late, f"Screenshot of {tab.page.url}"]), images=[image])
            if step.action == "tabs" and (listing := await tabs.listing(step.text)):
                late = await self.downloads.collect(context)
                return Output("\n".join([*late, listing]))
            said, failed = await self._perform(step)
            if not await tabs.settling.wait():
                tabs.notes.append("The page is still loading. Use wait, with a text to wait for.")
            await self.downloads.finish(started + _DOWNLOAD_SECONDS - time.monotonic())
            said += await self.downloads.collect(context)
            room, failed = context.output_chars, failed or self.downloads.lost
            return Output("\n".join([*said, await self._show(step, room)]), failed=failed)
        except (Error, ToolError) as error:
            kind = UncertainError if isinstance(error, UncertainError) else ToolError
            notes = [f"[{note}]" for note in await tabs.take_notes()]
            saved = await self.downloads.collect(context)
            raise kind("\n".join([_cause(error), *saved, *notes])) from None
        finally:
            if tabs.dialogs.cancelled:
                self.unanswered[step.identity] = tuple(tabs.dialogs.asked)
            elif step.answer:
                self.unanswered.pop(step.identity, None)
            tabs.dialogs.expect(None)

    async def show_live(self, live: Live) -> None:
        """Give a person who watches the page as it is now. If that fails, the step still stands."""
        if not (tab := self.tabs.tab):
            return
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_LIVE_SECONDS):
                picture = await tab.page.screenshot(
                    type="jpeg", quality=60, caret="initial", mask=tab.snapshot.masks()
                )
            live.page, live.screenshot = self.tabs.passwords.hide(tab.page.url), picture

    async def interrupt(self) -> bool:
        """Stop what a cancelled call began. Returns False if the page no longer answers."""
        await self.downloads.stop()
        with suppress(Error, ToolError, TimeoutError):
            async with asyncio.timeout(2):
                page = self.tabs.current().page
                chromium = await self.tabs.browser.new_cdp_session(page)
                await chromium.send("Page.stopLoading")
                await chromium.detach()
                return await page.evaluate("true")
        return False

    async def _perform(self, step: Step) -> tuple[list[str], bool]:
        """Returns what there is to say before the page, and whether the step failed in part."""
        if step.action == "fill":
            return await self._fill(step)
        if step.entries:
            [entry] = step.entries
            if complaint := await self._enter(entry, choose=step.action == "select"):
                self.tabs.notes.append(complaint)
            if entry.files:
                names = ", ".join(file.name for file in entry.files)
                return [f"Chose {names}. A form may still have to be sent."], False
        elif step.action in ("click", "press"):
            await self._click_or_press(step.ref, step.text)
        elif step.action == "hover":
            try:
                await (await self._locate(step.ref)).hover(timeout=READY_MS)
            except PlaywrightTimeout:
                raise ToolError("It is hidden or covered. Take a snapshot.") from None
        elif step.action == "wait":
            return await self._wait(step.text)
        elif step.action == "open":
            await self._open(step.url)
        elif step.action == "download":
            await self._download(step)
        elif step.action == "back":
            await self._back()
        elif step.action == "scroll":
            await self._scroll(step.ref, step.text)
        return [], False

    async def _show(self, step: Step, room: int) -> str:
        tabs = self.tabs
        tab = await tabs.look()
        lines, changes = tab.snapshot.lines, tabs.changes()
        if step.action == "snapshot" and step.ref:
            ref = find(step.ref, tab.snapshot.elements)
            return await tabs.report(outline.inside(lines, ref), room)
        if step.action == "snapshot":
            total = len(tabs.parts(room))
            if step.text.isdecimal() and 1 <= int(step.text) <= total:
                return await tabs.report(None, room, int(step.text))
            if step.text and (found := outline.matching(lines, step.text)):
                return await tabs.report(found, room)
            if step.text:
                tabs.notes.append(f"No part is numbered {step.text!r}, and no line holds that.")
            return await tabs.report(None, room)
        if step.action == "scroll" and changes == [] and len(parts := tabs.parts(room)) > 1:
            # A person who scrolls expects to read on, though the page itself has not changed.
            part = min(max(tab.part + (-1 if step.text == "up" else 1), 1), len(parts))
            if step.ref:
                mark = f"[ref={find(step.ref, tab.snapshot.elements)}]"
                part = next((n for n, text in enumerate(parts, 1) if mark in text), part)
            return await tabs.report(None, room, part)
        return await tabs.report(changes, room)

    async def _locate(self, wanted: str) -> Locator:
        snapshot = self.tabs.current().snapshot
        ref = find(wanted, snapshot.elements)
        return await snapshot.locate(ref, snapshot.elements[ref].label)

    async def _open(self, url: str) -> None:
        tabs = self.tabs
        if not tabs.browser.pages:
            tabs.switch(await tabs.browser.new_page())
        page = tabs.current().page
        try:
            response = await page.goto(url, wait_until="domcontentloaded")
        except PlaywrightTimeout:
            # A tab that a script has frozen would never load anything again.
            tabs.switch(await tabs.browser.new_page())
            await page.close()
            raise ToolError(f"{url} timed out. Try again, or another source.") from None
        except Error as error:
            if tabs.dialogs.cancelled and "ERR_ABORTED" in error.message:
                tabs.notes[-1] = "The last page has unsaved changes, so this one is in a new tab."
                tabs.dialogs.expect(None)
                tabs.switch(await tabs.browser.new_page())
                return await self._open(url)
            if "Download is starting" in error.message:
                return await self.downloads.begun()
            await tabs.settling.wait()  # or Chromium's error page would interrupt the next action
            raise ToolError(tabs.load_failure() or _cause(error)) from None
        tabs.switch(page)
        if response and response.status >= 400:
            tabs.notes.append(f"The server answered HTTP {response.status}.")

    async def _download(self, step: Step) -> None:
        """Save what a browser would rather show, such as a picture or JSON, with its cookies."""
        tabs = self.tabs
        url = step.url or tabs.current().page.url
        if step.ref:
            url = await (await self._locate(step.ref)).evaluate(_ADDRESS)
        if not url.startswith(("http:", "https:", "blob:", "data:")):
            raise ToolError("It is not a link to a file. Click it: what it downloads is saved.")
        home = tabs.current()
        if not url.startswith("http"):
            await home.page.evaluate(_SAVE, url)
            return await self.downloads.begun()
        # A page may only save what is on its own site, and a link may redirect to any other.
        page = await tabs.browser.new_page()
        try:
            tabs.switch(page)
            await self._open(url)
            if not self.downloads.has_new.is_set():
                await page.evaluate(_SAVE, page.url)
                await self.downloads.begun()
        finally:
            tabs.tab = home
            await page.close()

    async def _back(self) -> None:
        """Playwright's `go_back` would wait in vain when a page asks to stay."""
        chromium = await self.tabs.browser.new_cdp_session(self.tabs.current().page)
        history = await chromium.send("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        if earlier and earlier[-1]["url"] != "about:blank":
            await chromium.send("Page.navigateToHistoryEntry", {"entryId": earlier[-1]["id"]})
        else:
            self.tabs.notes.append("There is no earlier page in this tab.")
        await chromium.detach()

    async def _scroll(self, ref: str, direction: str) -> None:
        if ref:
            return await (await self._locate(ref)).scroll_into_view_if_needed(timeout=READY_MS)
        page = self.tabs.current().page
        width, height = await page.evaluate("[innerWidth, innerHeight]")
        # A wheel, because many pages scroll a pane and not the window.
        await page.mouse.move(width / 2, height / 2)
        await page.mouse.wheel(0, height * (-0.9 if direction == "up" else 0.9))

    async def _wait(self, text: str) -> tuple[list[str], bool]:
        """Wait for a text, for a number of seconds, or with neither for anything new."""
        seconds = _SECONDS.fullmatch(text.strip())
        if seconds and float(seconds[1]) <= WAIT_SECONDS:
            await asyncio.sleep(float(seconds[1]))
            return [], False
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            tab = await self.tabs.look()
            if outline.has_text(tab.snapshot.lines, text) if text else self.tabs.changes() != []:
                return [f"{text!r} is on the page."] * bool(text), False
            if self.downloads.waiting:
                return [f"A download came before {text!r} did."] * bool(text), False
            await asyncio.sleep(0.2)
        return [f"{text!r} did not appear in {WAIT_SECONDS} s."] * bool(text), bool(text)

    async def _click_or_press(self, ref: str, key: str = "") -> None:
        target = await self._locate(ref) if ref else None
        try:
            if target is None:
                await self.tabs.current().page.keyboard.press(key)
            else:
                await (target.press(key) if key else fields.click(target))
        except PlaywrightTimeout:
            action = "key" if key else "click"
            raise UncertainError(
                f"The page did not answer the {action}, which may have taken effect."
            ) from None
        except Error:
            if not self.tabs.tab or not self.tabs.tab.page.is_closed():  # it may close its own tab
                raise

    async def _enter(self, entry: Entry, *, choose: bool) -> str:
        target = await self.tabs.current().snapshot.locate(entry.ref, entry.element.label)
        if entry.files:
            try:
                await fields.set_files(target, entry.files, self._folder)
            finally:
                self.tabs.forget_chooser()
            return ""
        complaint = await fields.set_value(target, entry.values, choose=choose)
        if entry.element.role in TEXT_FIELDS:
            await self.tabs.passwords.is_in(target)  # now, since the page may move on at once
        return complaint

    async def _fill(self, step: Step) -> tuple[list[str], bool]:
        failures = list(step.failures)
        for entry in step.entries:
            try:
                complaint = await self._enter(entry, choose=True)
                if entry.element.role == "textbox":
                    await probe.ask(entry.element.frame, "leaveField")
                else:
                    await self.tabs.settling.wait()  # a choice often loads the next field's options
            except (Error, ToolError) as error:
                complaint = _cause(error).replace(", so nothing was done", "")
            if complaint:
                label = one_line(self.tabs.passwords.hide(entry.element.label), 100)
                failures.append(f"{entry.ref} ({label}): {complaint}")
        total = len(step.entries) + len(step.failures)
        if failures:
            unsent = f", so {step.ref} was not clicked" * bool(step.ref)
            return [f"{len(failures)} of {count(total, 'field')} failed{unsent}:", *failures], True
        if step.ref:
            await self.tabs.settling.wait()
            try:
                await self._click_or_press(step.ref)
            except UncertainError:
                raise
            except ToolError as error:
                return [f"Filled {count(total, 'field')}, but the click failed. {error}"], True
        clicked = f", and clicked {step.ref}" if step.ref else ""
        return [f"Filled {count(total, 'field')}{clicked}."], False


def _cause(error: Error | ToolError) -> str:
    if isinstance(error, ToolError):
        return str(error)
    # Only the first line: the log below it quotes elements, with their values.
    cause = error.message.partition("\n")[0].split(": ", 1)[-1].rstrip(".")
    return f"{cause}. Take a snapshot to see the page."
