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
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import ToolError
from ...safety.sandbox import View, is_sandboxed
from ..base import ToolContext
from ..shell.capture import Capture
from ..shell.process import Process, launch
from .environment import Environment

MAX_OUTPUT_BYTES = 2_000_000
GRACE_SECONDS = 2
_START_SECONDS = 60


@dataclass(frozen=True)
class Execution:
    output: str
    timed_out: bool = False
    exit_code: int | None = None  # set if the worker is gone, and its variables with it
    failure: str | None = None  # the class of the exception
    hint: str = ""  # about the tables that the code names; see hints.py
    plots: list[str] = field(default_factory=list)
    unsaved: int = 0  # figures past the limit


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


class PythonSession:
    """A thread's worker, replaced when it has died or its settings have changed."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._made_for: object = None
        self._lock = threading.Lock()

    @cached_property
    def _scratch(self) -> str:
        """The worker makes this folder if it needs one. Finding its place tries out the disk."""
        return str(Path(tempfile.gettempdir(), f"amanu-{secrets.token_hex(12)}"))

    def run(
        self, context: ToolContext, code: str, timeout: float, cancelled: threading.Event
    ) -> tuple[Execution, bool]:
        """What came of the code, and whether it ran in a new worker."""
        sandboxed = is_sandboxed(context.settings, context.workspace)
        environment, workspace = Environment.of(context), context.workspace
        # A sandbox cannot be shown a file that was attached, or saved anew, after it started.
        outside = [path for path in workspace.also_read if not path.is_relative_to(workspace.root)]
        shown = [(p, p.exists() and p.stat().st_ino) for p in outside] if sandboxed else None
        wanted = (workspace.root, context.settings.python, environment, shown)
        with self._lock:
            if is_new := not (self._is_alive and self._made_for == wanted):
                self._start(context, sandboxed, cancelled)
            process, output, self._made_for = self._process, self._channel.output, wanted
            assert process
            if live := context.live:
                live.follow(code, output)
            # In a thread, because a worker that has hung would never take a long request.
            added = list(map(str, environment.added_libraries()))
            request = json.dumps([code, context.secrets.typed, added]).encode() + b"\n"
            threading.Thread(target=process.send, args=(request,), daemon=True).start()
            reply = self._reply(timeout, cancelled)
            timed_out = reply is None and self._is_alive
            if timed_out and process.interrupt():
                reply = self._reply(GRACE_SECONDS, threading.Event())
            if reply is None:
                self.close()
                return Execution(output.take(), timed_out, process.wait(0)), is_new
            return Execution(output.take(), timed_out, **reply), is_new

    def _start(self, context: ToolContext, sandboxed: bool, cancelled: threading.Event) -> None:
        self.close()
        settings, channel = context.settings, Channel()
        fonts = importlib.util.find_spec("manimgx_fonts_cjk")
        font = fonts and next(Path(fonts.origin or "").parent.glob("*.ttc"), None)
        options = {
            "marker": channel.token,
            "workspace": str(context.workspace.root),
            "memory_mb": settings.python.memory_mb,
            "font": font and str(font),
            "scratch": self._scratch,
        }
        environment = Environment.of(context)
        python, script = environment.python, Path(__file__).parent / "worker.py"
        # Another interpreter may be older than `-P`, so the worker cleans its path as well.
        flags = ["-P"] if str(python) == sys.executable else []
        command = [str(python), *flags, str(script), json.dumps(options)]
        variables = {
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            # Each thread's buffers count against the cap, which a large machine would exhaust.
            "OPENBLAS_NUM_THREADS": os.environ.get("OPENBLAS_NUM_THREADS", "4"),
        }
        needs = [each.parent for each in (script, font) if each]
        self._channel, sandbox = channel, needs if sandboxed else None
        self._process = launch(
            context,
            command,
            channel.output.add,
            sandbox,
            channel.add,
            variables,
            python=environment,
        )
        if self._reply(_START_SECONDS, cancelled) is None:
            self.close()
            raise ToolError(
                "Python did not start, so nothing ran. The setting python.interpreter must name "
                f"Python 3.8 or later.\n{channel.output.take()}".rstrip()
            )

    @property
    def view(self) -> View | None:
        """What the last worker could see, if it was confined."""
        return self._process.view if self._process else None

    @property
    def _is_alive(self) -> bool:
        return self._process is not None and self._process.wait(0) is None

    def _reply(self, seconds: float, cancelled: threading.Event) -> dict[str, Any] | None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not cancelled.is_set() and self._is_alive:
            with suppress(queue.Empty):
                return self._channel.replies.get(timeout=0.05)
        return None

    def close(self) -> None:
        if self._process:
            self._process.end()
        shutil.rmtree(self._scratch, ignore_errors=True)
