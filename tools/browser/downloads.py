"""Downloads. Chromium writes them to a private folder, and whole ones move to the workspace.

A download that begins after its call has ended is saved by the next call.
"""

import asyncio
import os
import re
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import ToolError
from ...core.text import one_line, size
from ...safety.opening import replacing
from ...safety.workspace import Workspace
from ..base import ToolContext

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

FOLDER = "downloads"  # not the workspace's top, where a name like `conftest.py` would be obeyed
MAX_AT_ONCE = 20
_BEGIN_SECONDS = 30
_MAX_NAME_BYTES = 200
_ENDING = re.compile(r"(\.tar)?\.[\w-]{1,15}$")
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")  # on Windows
_naming = threading.Lock()  # so that two threads do not choose the same free name


@dataclass
class Download:
    name: str
    received: int = 0
    failure: str = ""
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Downloads:
    """It speaks to Chromium directly, since Playwright does not tell how large a download grows."""

    def __init__(self, chromium: "CDPSession", folder: Path) -> None:
        self._chromium, self._folder = chromium, folder
        self.limit = 0.0  # in bytes
        self.waiting: dict[str, Download] = {}  # by id, until the model has been told of them
        self.has_new = asyncio.Event()  # one has begun during this call
        self.lost = False  # the last `collect` had to report one that was not saved
        self._surplus = 0

    async def start(self) -> None:
        self._chromium.on("Browser.downloadWillBegin", self._on_begin)
        self._chromium.on("Browser.downloadProgress", self._on_progress)
        options = {"behavior": "allowAndName", "downloadPath": str(self._folder)}
        await self._chromium.send("Browser.setDownloadBehavior", {**options, "eventsEnabled": True})

    async def begun(self) -> None:
        """Wait for a download that this call has asked for."""
        try:
            await asyncio.wait_for(self.has_new.wait(), _BEGIN_SECONDS)
        except TimeoutError:
            raise ToolError("No download has begun. If one does, the next call saves it.") from None

    async def finish(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while running := [d for d in self.waiting.values() if not d.ended.is_set()]:
                    await running[0].ended.wait()

    async def stop(self) -> None:
        for key in [key for key, each in self.waiting.items() if not each.ended.is_set()]:
            await self._refuse(key, "its call was stopped")

    async def collect(self, context: ToolContext) -> list[str]:
        """Move what has arrived into the workspace. Returns what there is to say of each."""
        said, self.lost = [], bool(self._surplus)
        for key, each in list(self.waiting.items()):
            name = one_line(each.name, 100)
            if not each.ended.is_set():
                said.append(f"Still downloading {name}: {size(each.received)}. Use wait to get it.")
                continue
            del self.waiting[key]
            try:
                if each.failure:
                    raise ToolError(each.failure)
                said.append(await _save(self._folder / key, each.name, context))
            except (ToolError, OSError) as error:
                cause = getattr(error, "strerror", None) or str(error).rstrip(".")
                said.append(f"The download {name} was not saved: {cause}.")
                self.lost = True
            finally:
                await self._discard(key)
        if self._surplus:
            said.append(f"{self._surplus} more were refused: {MAX_AT_ONCE} a call at most.")
            self._surplus = 0
        return said

    async def _discard(self, key: str) -> None:
        await asyncio.to_thread((self._folder / key).unlink, missing_ok=True)

    async def _on_begin(self, event: dict[str, Any]) -> None:
        self.has_new.set()
        if len(self.waiting) < MAX_AT_ONCE:
            self.waiting[event["guid"]] = Download(event["suggestedFilename"])
        else:
            self._surplus += 1
            await self._refuse(event["guid"], "")

    async def _on_progress(self, event: dict[str, Any]) -> None:
        key = event["guid"]
        if not (download := self.waiting.get(key)):
            return await self._discard(key)  # it beat its cancellation
        if download.ended.is_set():
            return None
        download.received = event["receivedBytes"]
        if max(event["totalBytes"], download.received) > self.limit:
            await self._refuse(key, f"it is over the limit of {size(self.limit)} (max_download_mb)")
        elif event["state"] != "inProgress":
            if event["state"] == "canceled":
                download.failure = "the server refused it, or broke off"
            download.ended.set()

    async def _refuse(self, key: str, reason: str) -> None:
        from playwright.async_api import Error

        if download := self.waiting.get(key):
            download.failure = reason
            download.ended.set()
        with suppress(Error):  # it has ended by itself
            await self._chromium.send("Browser.cancelDownload", {"guid": key})


async def _save(source: Path, name: str, context: ToolContext) -> str:
    """The copy is made in a thread, which has to be told when the call is cancelled."""
    workspace, cancelled = context.workspace, threading.Event()

    def copy() -> str:
        with _naming, source.open("rb") as file:
            target = free_path(name, workspace)
            with context.recording(target), replacing(target) as copied:
                shutil.copyfileobj(file, copied)
                if cancelled.is_set() or os.path.lexists(target):
                    raise ToolError("another file took its name meanwhile")
            file.seek(0)
            is_page = file.read(100).lstrip().lower().startswith((b"<!doctype html", b"<html"))
        doubt = " It is a web page, so the site may want a login." * (
            is_page and not target.suffix.startswith(".htm")
        )
        return f"Downloaded {workspace.name(target)} ({size(target.stat().st_size)}).{doubt}"

    try:
        return await asyncio.to_thread(copy)
    finally:
        cancelled.set()


def free_path(suggested: str, workspace: Workspace) -> Path:
    """A place for the name that a site suggests, where there is no file and none is guarded."""
    name = "".join(c if c.isprintable() and c not in '/\\:*?"<>|' else "_" for c in suggested)
    name = name.lstrip(". -~").rstrip(". ") or "download"
    ending = found[0] if (found := _ENDING.search(name)) else ""
    stem = "_" * bool(_DEVICE.match(name)) + name.removesuffix(ending)
    stem = stem.encode()[: _MAX_NAME_BYTES - len(ending.encode())].decode(errors="ignore")
    folder = workspace.resolve(FOLDER)
    if folder.exists() and not folder.is_dir():
        raise ToolError(f"{FOLDER} is a file, and downloads go into a folder of that name")
    places = workspace.guarded_places()
    if workspace.is_guarded(folder / f"{stem}{ending}", places):
        ending += ".download"
    numbered = (folder / f"{stem}{f' ({n})' * (n > 1)}{ending}" for n in count(1))
    path = next(each for each in numbered if not os.path.lexists(each))
    if workspace.is_guarded(path, places):
        raise ToolError(f"{FOLDER} is a guarded folder, whose files other programs obey")
    return path
