"""Amanu's side of a thread's Python worker: starting it, talking to it, stopping it."""

import importlib.util
import json
import os
import queue
import secrets
import shutil
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import ToolError
from ...core.settings import Settings
from ...safety.sandbox import is_sandboxed
from ...safety.secrets import Secrets
from ..base import ToolContext
from ..shell.capture import Capture
from ..shell.process import Process, launch

MAX_OUTPUT_BYTES = 2_000_000
GRACE_SECONDS = 2
_START_SECONDS = 60


@dataclass(frozen=True)
class Execution:
    output: str
    timed_out: bool = False
    exit_code: int | None = None  # set if the worker is gone, and its variables with it
    failure: str | None = None  # the class of the exception
    plots: list[str] = field(default_factory=list)
    unsaved: int = 0  # figures past the limit


def find_interpreter(settings: Settings) -> str | None:
    chosen = settings.python.interpreter
    if chosen is None:
        return sys.executable
    found = shutil.which(os.path.expanduser(chosen))  # noqa: PTH111
    # Not resolved: a virtual environment's Python is a link that must keep its own path.
    return found and str(Path(found).absolute())


class Channel:
    """Parts the worker's replies from the output that they arrive in."""

    def __init__(self) -> None:
        self.token = secrets.token_hex(16)
        self.output = Capture(MAX_OUTPUT_BYTES)
        self.replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._marker = b"\0" + self.token.encode()
        self._held = b""

    def add(self, chunk: bytes) -> None:
        data, self._held = self._held + chunk, b""
        while (start := data.find(self._marker)) >= 0 and (end := data.find(b"\n", start)) >= 0:
            self.output.add(data[:start])
            try:
                self.replies.put(json.loads(data[start + len(self._marker) : end]))
            except ValueError:  # a long reply, and a child of the code wrote into the middle
                self.replies.put({})
            data = data[end + 1 :]
        if start < 0:
            start = data.rfind(b"\0")
            if start < 0 or not self._marker.startswith(data[start:]):
                start = len(data)
        self.output.add(data[:start])
        self._held = data[start:]


class Worker:
    def __init__(self, context: ToolContext, sandboxed: bool) -> None:
        self._channel = Channel()
        # The worker makes this folder if it needs one.
        self._scratch = str(Path(tempfile.gettempdir(), f"amanu-{secrets.token_hex(12)}"))
        self._process = self._launch(context, sandboxed)

    def _launch(self, context: ToolContext, sandboxed: bool) -> Process:
        settings = context.settings
        options = {
            "marker": self._channel.token,
            "workspace": str(context.workspace.root),
            "memory_mb": settings.python.memory_mb,
            "font": _bundled_font(),
            "scratch": self._scratch,
        }
        # Another interpreter may be older than `-P`, so the worker cleans its path as well.
        flags = [] if settings.python.interpreter else ["-P"]
        script = str(Path(__file__).with_name("worker.py"))
        command = [find_interpreter(settings) or "", *flags, script, json.dumps(options)]
        variables = {
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            # Each thread's buffers count against the cap, which a large machine would exhaust.
            "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "4"),
        }
        python = Path(command[0])
        needs = [Path(script).parent, python.parent.parent, python.resolve().parent.parent]
        needs += [Path(options["font"]).parent] if options["font"] else []
        sandbox = needs if sandboxed else None
        return launch(
            context,
            command,
            self._channel.add,
            talks=True,
            variables=variables,
            sandbox=sandbox,
            remarks=self._channel.output.add,
        )

    def wait_until_ready(self, cancelled: threading.Event) -> None:
        if self._reply(_START_SECONDS, cancelled) is None:
            self.close()
            raise ToolError(
                "Python did not start, so nothing ran. The setting python.interpreter must name "
                f"Python 3.8 or later.\n{self._channel.output.take()}".rstrip()
            )

    @property
    def is_alive(self) -> bool:
        return self._process.wait(0) is None

    def run(
        self, code: str, known: Secrets, timeout: float, cancelled: threading.Event
    ) -> Execution:
        # In a thread, because a worker that has hung would never take a long request.
        request = json.dumps([code, known.typed]).encode() + b"\n"
        threading.Thread(target=self._process.send, args=(request,), daemon=True).start()
        reply = self._reply(timeout, cancelled)
        timed_out = reply is None and self.is_alive
        if timed_out and self._process.interrupt():
            reply = self._reply(GRACE_SECONDS, threading.Event())
        if reply is None:
            self.close()
            return Execution(self._channel.output.take(), timed_out, self._process.wait(0))
        return Execution(self._channel.output.take(), timed_out, **reply)

    def _reply(self, seconds: float, cancelled: threading.Event) -> dict[str, Any] | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not cancelled.is_set() and self.is_alive:
            with suppress(queue.Empty):
                return self._channel.replies.get(timeout=0.05)
        return None

    def close(self) -> None:
        self._process.end()
        shutil.rmtree(self._scratch, ignore_errors=True)


def _bundled_font() -> str | None:
    spec = importlib.util.find_spec("manimgx_fonts_cjk")
    fonts = Path(spec.origin).parent.glob("*.ttc") if spec and spec.origin else ()
    return next(map(str, fonts), None)


class PythonSession:
    """A thread's worker, replaced when it has died or its settings have changed."""

    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._made_for: object = None
        self._lock = threading.Lock()

    def run(
        self, context: ToolContext, code: str, timeout: float, cancelled: threading.Event
    ) -> tuple[Execution, bool]:
        """What came of the code, and whether it ran in a new worker."""
        with self._lock:
            sandboxed = is_sandboxed(context.settings, context.workspace)
            wanted = (context.workspace.root, context.settings.python, sandboxed)
            worker = self._worker
            if worker and worker.is_alive and self._made_for == wanted:
                return worker.run(code, context.secrets, timeout, cancelled), False
            self.close()
            self._worker = worker = Worker(context, sandboxed)
            self._made_for = wanted
            worker.wait_until_ready(cancelled)
            return worker.run(code, context.secrets, timeout, cancelled), True

    def close(self) -> None:
        if self._worker:
            self._worker.close()
