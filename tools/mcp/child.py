"""A server that is a child process: how it is started, and how all that it started is ended."""

import asyncio
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .config import ServerConfig
from .sdk_hooks import child_gets


@asynccontextmanager
async def child_process(config: ServerConfig, errors: IO[Any]) -> AsyncIterator[dict[str, Any]]:
    """The connection for the adapters to open within this block."""
    command = [config.command or "", *config.args]
    (program, *args), pid_file = await asyncio.to_thread(_noting_its_id, command)
    connection = {"transport": "stdio", "command": program, "args": args, "cwd": config.cwd}
    try:
        with child_gets({name: value or "" for name, value in config.env.items()}, errors):
            yield {**connection, "encoding_error_handler": "replace"}
    finally:
        _kill_group(pid_file)  # not in a thread: this also runs at exit, when none can start


def _noting_its_id(command: list[str]) -> tuple[list[str], Path]:
    """The command, wrapped so that it writes its process id to a file, and that file.

    The SDK hides the id, and would leave the child's own children running.
    """
    descriptor, pid_file = tempfile.mkstemp()
    os.close(descriptor)
    if sys.platform == "win32":
        return command, Path(pid_file)
    # bash where there is one, because dash drops variables with names such as `my.key`.
    shell = [bash, "--norc"] if (bash := shutil.which("bash")) else ["/bin/sh"]
    return [*shell, "-c", 'echo $$ > "$0"; exec "$@"', pid_file, *command], Path(pid_file)


def _kill_group(pid_file: Path) -> None:
    with suppress(OSError, ValueError):
        group = int(pid_file.read_text())
        os.killpg(group, signal.SIGKILL)
    with suppress(OSError):
        os.remove(pid_file)  # noqa: PTH107 (`langgraph dev` forbids `unlink` on a loop)
