"""Starting, watching and stopping the worker that serves the embedded model."""

import asyncio
import json
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import ModelError
from ...core.settings import Settings
from ...safety.secrets import Secrets
from ..providers import Endpoint
from . import catalog
from .saved_prompts import SavedPrompts


@dataclass(frozen=True)
class Served:
    """A model that is up."""

    endpoint: Endpoint
    native: bool  # it has tool calls of its own
    small: bool
    sampling: dict[str, Any]  # fields of each request, unless the settings say otherwise
    prompts: SavedPrompts


class _Worker:
    """One start of the worker process. Any number of runs, on any loop, may wait for it."""

    def __init__(self, choice: str, settings: Settings) -> None:
        self.notices: list[str] = []
        self.outcome: Served | ModelError | None = None
        self.waiters = 0
        log = settings.home / "local-model.log"
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with log.open("wb") as errors:
            self.process = subprocess.Popen(
                # -P: the current folder may hold a user's files that are named like libraries.
                [sys.executable, "-P", "-m", f"{__package__}.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=replace(Secrets.of(settings), passed=["HF_TOKEN"]).child_environment(),
                bufsize=0,
                start_new_session=True,  # Ctrl-C stops the task, not the model
            )
        assert self.process.stdin
        self._window = settings.context_window or catalog.WINDOW
        order = {"choice": choice, "window": self._window}
        self.process.stdin.write(json.dumps(order).encode() + b"\n")
        self.stop = weakref.finalize(self, _end, self.process)
        threading.Thread(target=self._read, args=(log,), daemon=True).start()

    def _read(self, log: Path) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for report in (json.loads(line) for line in lines if line.startswith(b"{")):
                if "notice" in report:
                    self.notices.append(report["notice"])
                elif "error" in report:
                    self.outcome = ModelError(report["error"])
                    return
                else:
                    name = report["name"]
                    self.notices.append(f"Using the local model {name}. {catalog.advice(name)}")
                    self.outcome = self._served(report)
                    return
        code = self.process.wait()
        self.outcome = ModelError(f"The local model's process ended with status {code}. See {log}.")

    def _served(self, report: dict[str, Any]) -> Served:
        url, name, key = report["url"], report["name"], report["key"]
        return Served(
            Endpoint(f"{url}/v1", name, key, window=self._window),
            native=report["native"],
            small=report["parameters"] < catalog.SMALL_BELOW,
            sampling=catalog.sampling(name),
            prompts=SavedPrompts(url, key, Path(report["prompts"]), report["identity"]),
        )


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    assert process.stdin
    process.stdin.close()


class LocalServer:
    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._lock = threading.Lock()

    async def ready(self, choice: str, settings: Settings, say: Callable[[str], None]) -> Served:
        """Start the worker if none is up, and pass on its progress until it serves."""
        worker = await asyncio.to_thread(self._running, choice, settings)
        told = len(worker.notices) if worker.outcome else 0
        worker.waiters += 1
        try:
            while True:
                outcome, news = worker.outcome, worker.notices[told:]
                told += len(news)
                for text in news:
                    say(text)
                if isinstance(outcome, Served):
                    return outcome
                if outcome:
                    raise outcome
                await asyncio.sleep(0.05)
        finally:
            worker.waiters -= 1
            if not worker.waiters and not isinstance(worker.outcome, Served):
                await asyncio.to_thread(worker.stop)

    def _running(self, choice: str, settings: Settings) -> _Worker:
        with self._lock:
            if self._worker is None or self._worker.process.poll() is not None:
                self._worker = _Worker(choice, settings)
            return self._worker

    def stop(self) -> None:
        with self._lock:
            if self._worker:
                self._worker.stop()
