"""The routes, and how a form or an error becomes a response."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ...agent.inputs import MAX_MESSAGE_CHARS
from ...core.errors import AmanuError, BusyThreadError, StoreError, ToolError, UnknownThreadError
from . import files, pages, stream
from .actions import ACTIONS, Form
from .app_state import AppState, state_of
from .guard import Guard
from .rendering import page
from .words import language_of, message_in, translator

_STATUSES = {FileNotFoundError: 404, UnknownThreadError: 404, BusyThreadError: 409, StoreError: 503}
_MAX_PARTS = 1000  # more than a message takes, so that the refusal is in our own words


def create_app(state: AppState, token: str, hosts: Collection[str]) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        clock = asyncio.create_task(state.run_schedules())
        yield
        clock.cancel()

    routes = [
        Route("/", pages.start),
        *(
            Route(f"/{each.__name__.replace('_', '-')}", each)
            for each in (
                *(pages.model, pages.thread, pages.earlier, pages.threads, pages.inbox),
                *(pages.schedules, pages.times, pages.settings, pages.servers, stream.updates),
                *(files.download, files.preview, files.pdf_page, files.screenshot),
            )
        ),
        Route("/do/{action}", _act, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(Guard, token, hosts)],
        exception_handlers=dict.fromkeys((AmanuError, ToolError, OSError, HTTPException), _refusal),
        lifespan=lifespan,
    )
    app.state.shared = state
    return app


async def _act(request: Request) -> Response:
    state = state_of(request)
    if not (action := ACTIONS.get(request.path_params["action"])):
        raise HTTPException(404)
    async with request.form(max_files=_MAX_PARTS, max_part_size=4 * MAX_MESSAGE_CHARS) as given:
        fields = {k: v.replace("\r\n", "\n") for k, v in given.items() if isinstance(v, str)}
        uploads = [each for each in given.getlist("files") if not isinstance(each, str)]
        data = [(each.filename, await each.read()) for each in uploads if each.filename]
    form = Form(fields, data, language_of(request))
    # A tab that never heard the answer sends the form again, and must not start a second task.
    if not (work := state.answers.get(form["once"])) or (work.done() and work.exception()):
        work = asyncio.ensure_future(run_in_threadpool(action, state, form))
        if form["once"]:
            state.keep_answer(form["once"], work)
    try:
        return JSONResponse(await asyncio.shield(work))
    finally:
        state.version += 1


def _refusal(request: Request, error: Exception) -> Response:
    text, _ = message_in(language_of(request), str(error)), translator(request)
    status = _STATUSES.get(type(error), 400)
    if isinstance(error, HTTPException):
        status = error.status_code
        text = _("There is no such page.") if status == 404 else error.detail
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(page(request, "problem", text=text, side=None, thread=None), status)
    return PlainTextResponse(text.encode(errors="replace"), status)
