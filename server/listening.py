"""What every server of Amanu's starts with: a port, and a token that outlives the process."""

import errno
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from ..core.errors import UsageError

LOOPBACK = ("localhost", "127.0.0.1", "::1")
EVERYWHERE = ("0.0.0.0", "::")


def listen(host: str, port: int | None, usual: int) -> socket.socket:
    """With no `port` it takes the usual one, or any that is free if that is in use."""
    if port is not None and not 0 <= port <= 65535:
        raise UsageError(f"A port is a number from 0 to 65535, not {port}.")
    if not host.strip():  # to a socket that would mean every address
        raise UsageError("The address to listen on is blank.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, usual if port is None else port), family=family)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(host, 0, usual)
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise UsageError(f"Cannot listen on {host} port {port or usual}: {cause}.") from None


def run(app: ASGIApp, listener: socket.socket, closing: Callable[[], object], grace: int) -> None:
    """Serve until interrupted, and then wait up to `grace` seconds for open requests.

    `closing` is called from the signal's handler, for an app that has streams to end.
    """

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            closing()
            super().handle_exit(sig, frame)

    config = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=grace)
    Server(config).run([listener])


def url_of(host: str, listener: socket.socket) -> str:
    """Where a client on this machine finds it, with no slash at the end."""
    name = "127.0.0.1" if host in EVERYWHERE else f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}"


def kept_token(file: Path) -> str:
    """It is made on first need, and only its owner can read it. Deleting the file revokes it."""
    with suppress(FileNotFoundError, UnicodeError):
        if len(kept := file.read_text(encoding="ascii").strip()) >= 32:
            return kept
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(f"{(token := secrets.token_urlsafe(32))}\n", encoding="ascii")
    return token
