"""Starting and stopping the programs that the launcher runs: Postgres, Redis and the workers."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amanu import AmanuError
from amanu.safety.secrets import Secrets

START_SECONDS = 180
_PR_SET_PDEATHSIG = 1


class LaunchError(AmanuError):
    """The server cannot start or go on, for a reason that its operator can fix."""


@dataclass
class Program:
    name: str
    command: list[str]
    log: Path
    stop_signal: int = signal.SIGTERM
    options: dict[str, Any] = field(default_factory=dict)  # for `Popen`
    process: "subprocess.Popen[bytes]" = field(init=False)

    def start(self) -> "Program":
        self.log.touch(mode=0o600)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the launcher, which stops them in order
                preexec_fn=self._end_with_launcher,
                **self.options,
            )
        return self

    def _end_with_launcher(self) -> None:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, self.stop_signal)

    @property
    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def wait_until(self, is_ready: Callable[[], bool], hidden: Secrets) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if self.has_ended or time.monotonic() > deadline:
                raise self.failure("did not start", hidden)
            time.sleep(0.1)

    def failure(self, what: str, hidden: Secrets) -> LaunchError:
        lines = self.log.read_text(errors="replace").splitlines()[-3:]
        tail = "\n".join(hidden.redact(line)[-600:] for line in lines)
        return LaunchError(f"{self.name} {what}. The end of {self.log}:\n{tail}")


def stop(programs: Iterable[Program], seconds: float) -> None:
    """Ask them all to end, and kill those that take too long."""
    programs, deadline = list(programs), time.monotonic() + seconds
    for program in programs:
        program.process.send_signal(program.stop_signal)
    for program in programs:
        try:
            program.process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            program.process.kill()
            program.process.wait()
