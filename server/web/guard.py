"""Who may use the app. It runs commands, so every request passes these checks first."""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...core.text import size
from ..files import MAX_UPLOAD_BYTES
from ..headers import bearer_token, is_for, is_from_another_site, is_token
from .words import translator

_MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 5_000_000  # the files, and a message beside them
_YEAR = 365 * 24 * 3600
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str
    hosts: Collection[str]  # the names under which it may be reached

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        respond = self._refusal(request) or self._sign_in(request) or self.app
        await respond(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        _, headers = translator(request), request.headers
        if not is_for(self.hosts, headers):
            text = _("Amanu does not answer under this host name. Its `--host-name` adds one.")
            return PlainTextResponse(text, 403)
        # The cookie goes with any page's request, so another site may only link to the app.
        is_visit = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_visit
        if is_foreign or is_from_another_site(headers):
            return PlainTextResponse(
                _("A page of another site sent this request, so it was refused."), 403
            )
        given = (
            request.query_params.get("token"),
            request.cookies.get(_cookie(request)),
            bearer_token(headers),
        )
        if not any(is_token(each, self.token) for each in given):
            return PlainTextResponse(_("Open the address that `amanu web` printed."), 401)
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers:
            return PlainTextResponse(_("A request must state its length."), 411)
        if not length.isdecimal() or len(length) > 12 or int(length) > _MAX_BODY_BYTES:
            text = _("Files may be {size} in all. Put larger ones in the workspace, and name them.")
            return PlainTextResponse(text.format(size=size(MAX_UPLOAD_BYTES)), 413)
        return None

    def _sign_in(self, request: Request) -> Response | None:
        """Swap the token in the address for a cookie, so that it stays out of the history."""
        if request.method != "GET" or "token" not in request.query_params:
            return None
        query = urlsplit(str(request.url.remove_query_params("token"))).query
        path = "/" + request.url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(_cookie(request), self.token, _YEAR, httponly=True, samesite="lax")
        return response


def _cookie(request: Request) -> str:
    """Cookies ignore ports, and two apps on one machine must not sign each other out."""
    return f"amanu_{(request.scope.get('server') or ('', 0))[1]}"
