"""A child process whose output is collected and whose whole group can be ended."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

MAX_OUTPUT_BYTES = 20_000_000


class Process:
    """Runs on threads, not on an event loop: only some of Windows's loops can start a child."""

    def __init__(self, command: list[str] | str, cwd: Path, env: Mapping[str, str]) -> None:
        self._child = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
        self.output = bytearray()
        self.overflowed = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as pipe:
            while not self.overflowed and (chunk := pipe.read(65536)):
                self.output += chunk
                self.overflowed = len(self.output) > MAX_OUTPUT_BYTES
        if self.overflowed:
            self.kill()

    def wait(self, timeout: float | None) -> int | None:
        """The exit code, or None if it still runs. Its children are not waited for."""
        try:
            return self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            return None

    def kill(self) -> None:
        if sys.platform == "win32":
            if self._child.poll() is None:
                command = ["taskkill", "/T", "/F", "/PID", str(self._child.pid)]
                subprocess.run(command, capture_output=True, check=False)
        else:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, number)

    def end(self) -> None:
        """End the group, politely at first, and collect the last of its output."""
        if sys.platform != "win32" and self._child.poll() is None:
            self._signal(signal.SIGTERM)
            self.wait(0.5)
        self.kill()
        self._child.wait()
        # Bounded, because a child that left the group can hold the pipe open for ever.
        self._reader.join(1)


def decode_output(data: bytes) -> str:
    """Line by line if need be: one command can mix UTF-8 with a Chinese Windows code page."""
    with suppress(UnicodeDecodeError):
        return data.decode().replace("\r\n", "\n")
    return "\n".join(_decode_line(line.removesuffix(b"\r")) for line in data.split(b"\n"))


def _decode_line(line: bytes) -> str:
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeDecodeError):
            return line.decode(encoding)
    return line.decode(errors="replace")
