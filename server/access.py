"""Who may call `amanu serve` over HTTP. Every request passes these checks first."""

import os
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.errors import SettingsError
from ..core.text import size, to_json
from .headers import bearer_token, is_for, is_from_another_site, is_token, own_names
from .listening import EVERYWHERE, LOOPBACK, kept_token, listen, run, url_of

TOKEN_VARIABLE = "AMANU_SERVE_TOKEN"

# Puts an HTTP status and a sentence into the form that the protocol has for errors.
Refuse = Callable[[int, str], Response]


@dataclass(frozen=True)
class Address:
    """Where to listen, as the command line gave it."""

    host: str = "127.0.0.1"
    port: int | None = None
    names: Sequence[str] = ()  # more host names that it answers to, such as a proxy's
    as_json: bool = False  # print the URL as a JSON object


@dataclass(frozen=True)
class Access:
    """Wraps an ASGI app, which then sees only requests that are allowed and not too large."""

    app: ASGIApp
    token: str
    refuse: Refuse
    max_bytes: int
    hosts: Collection[str] | None = LOOPBACK  # None lets it be reached under any name
    open_paths: Collection[str] = ()  # these can be read without the token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope, receive)
        if refusal := self._refusal(request):
            return await refusal(scope, receive, send)
        try:
            body = await self._body(request)
        except ClientDisconnect:
            return None
        if body is None:
            refusal = self.refuse(413, f"A request may be {size(self.max_bytes)} at most.")
            return await refusal(scope, receive, send)
        await self.app(scope, replaying(body, receive), send)

    def _refusal(self, request: Request) -> Response | None:
        if self.hosts is not None and not is_for(self.hosts, request.headers):
            text = "Amanu does not answer under this host name. Its `--host-name` adds one."
            return self.refuse(403, text)
        if is_from_another_site(request.headers):
            return self.refuse(403, "A page of another site sent this request, so it was refused.")
        is_open = request.method in ("GET", "HEAD") and request.scope["path"] in self.open_paths
        if is_open or is_token(bearer_token(request.headers), self.token):
            return None
        refusal = self.refuse(401, "Send the server's token as `Authorization: Bearer TOKEN`.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    async def _body(self, request: Request) -> bytes | None:
        """None if it is too large. One that comes in chunks does not say so beforehand."""
        stated = request.headers.get("content-length", "")
        if stated.isdecimal() and (len(stated) > 15 or int(stated) > self.max_bytes):
            return None
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self.max_bytes:
                return None
        return bytes(body)


def replaying(body: bytes, receive: Receive) -> Receive:
    """For an app whose request's body has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again


def serve_http(
    app: ASGIApp,
    address: Address,
    *,
    home: Path,
    usual_port: int,
    refuse: Refuse,
    max_bytes: int,
    path: str = "",
    open_paths: Collection[str] = (),
    closing: Callable[[], object] = lambda: None,
) -> None:
    """Print the URL and serve until interrupted. `closing` is as for `listening.run`."""
    given, host = _given_token(), address.host
    names = own_names(host, [host, *address.names])
    # Whoever listens on every address means to be reached by name. The token still guards it.
    hosts = None if host in EVERYWHERE and not address.names else names
    with listen(host, address.port, usual_port) as listener:
        token, url = given or kept_token(home / "serve-token"), url_of(host, listener) + path
        guard = Access(app, token, refuse, max_bytes, hosts, open_paths)
        _announce(url, None if given else token, address.as_json)
        run(guard, listener, closing, grace=3)


def _given_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise SettingsError(f"{TOKEN_VARIABLE} goes into an HTTP header, so it must be ASCII.")
    return token


def _announce(url: str, token: str | None, as_json: bool) -> None:
    """A token that the operator chose is not repeated, since this may go to a log."""
    if as_json:
        return print(to_json({"url": url} | ({"token": token} if token else {})), flush=True)
    print(url, flush=True)
    if token:
        print(f"Callers send this header: Authorization: Bearer {token}", file=sys.stderr)
