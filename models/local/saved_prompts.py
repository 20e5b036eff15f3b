"""Keeping on disk what the model made of the prompt's fixed start, which takes a CPU a minute.

Only Amanu's own text is ever saved. The server reads that text by itself, before any real request,
and its state is written out at that moment. A real request then reuses as much as it shares.
"""

import asyncio
import hashlib
import json
import os
import threading
import urllib.request
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from http.client import HTTPException
from pathlib import Path
from typing import Any
from uuid import uuid4

MAX_BYTES = 1_000_000_000  # of all saved prompts together
# Stands where the person's words would begin.
_END = "AMANU_END_OF_FIXED_TEXT"


def ask(url: str, key: str, path: str, body: dict[str, Any] | None = None) -> Any:
    """One request to the embedded server, never through a proxy."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url + path, data, {"Authorization": f"Bearer {key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


class SavedPrompts:
    """Those of one running server. `identity` changes whenever its model or llama.cpp does."""

    def __init__(self, url: str, key: str, folder: Path, identity: str) -> None:
        self._url, self._key, self._folder, self._identity = url, key, folder, identity
        self._first = threading.Lock()
        self._loaded: Future[None] = Future()
        self._loaded.set_running_or_notify_cancel()  # so that no one waiter can cancel it

    async def load(
        self, messages: list[dict[str, Any]], tools: list[Any], say: Callable[[str], None]
    ) -> None:
        """Have the server know this start of a prompt. Await it before every real request.

        Only the first call does anything. Later on, the server may hold someone's conversation.
        """
        if self._first.acquire(blocking=False):
            work = (self._load, messages, tools, say)
            threading.Thread(target=copy_context().run, args=work, daemon=True).start()
        await asyncio.wrap_future(self._loaded)

    def _load(
        self, messages: list[dict[str, Any]], tools: list[Any], say: Callable[[str], None]
    ) -> None:
        try:
            # If the server is in trouble, the real request will say how.
            with suppress(OSError, HTTPException):
                if messages:
                    self._restore_or_read(messages, tools, say)
        finally:
            self._loaded.set_result(None)

    def _restore_or_read(
        self, messages: list[dict[str, Any]], tools: list[Any], say: Callable[[str], None]
    ) -> None:
        request = {"messages": [*messages, {"role": "user", "content": _END}], "tools": tools}
        text = self._post("/apply-template", request)["prompt"].partition(_END)[0]
        name = hashlib.sha256(f"{self._identity}\n{text}".encode()).hexdigest()[:24]
        for file in self._folder.glob(f"{name}-*.bin"):
            with suppress(OSError):
                # llama.cpp would load damaged numbers without a word, and then talk nonsense.
                if file.name == f"{name}-{_digest(file)}.bin":
                    self._post("/slots/0?action=restore", {"filename": file.name})
                    os.utime(file)
                    return
            file.unlink(missing_ok=True)
        say("The model is reading its instructions. Later runs will start faster.")
        self._post("/completion", {"prompt": text, "n_predict": 0, "id_slot": 0})
        partial = self._folder / f"{uuid4().hex}.part"
        try:
            self._post("/slots/0?action=save", {"filename": partial.name})
            partial.replace(self._folder / f"{name}-{_digest(partial)}.bin")
        finally:
            partial.unlink(missing_ok=True)
        _keep_newest(self._folder)

    def _post(self, path: str, body: dict[str, Any]) -> Any:
        return ask(self._url, self._key, path, body)


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:16]


def _keep_newest(folder: Path) -> None:
    used = 0
    for file in sorted(folder.iterdir(), key=lambda each: -each.stat().st_mtime):
        if (used := used + file.stat().st_size) > MAX_BYTES:
            file.unlink()
