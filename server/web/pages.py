"""What can be looked at. Starlette runs these in threads, since they read the store."""

from zoneinfo import available_timezones

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ...agent.schedules import preview
from ...core.errors import AmanuError, UsageError
from ...models.providers import PROVIDERS
from ..files import MAX_UPLOAD_BYTES
from . import setup
from .conversation import entries
from .desk import THREADS_LISTED, desk_of
from .rendering import macros, page
from .thread_view import ThreadView

_EARLIER_ENTRIES = 300
_MAX_LISTED = 5000


def _shown(request: Request, name: str, status: int = 200, **values: object) -> Response:
    desk = desk_of(request)
    common = {"side": desk.sidebar(), "thread": None, "max_upload": MAX_UPLOAD_BYTES}
    return HTMLResponse(page(request, name, **common | values), status)


def start(request: Request) -> Response:
    desk = desk_of(request)
    if setup.needs_a_model(settings := desk.defaults()):
        return model(request)
    folders = dict.fromkeys(info.workspace for info in desk.agent.threads(limit=THREADS_LISTED))
    return _shown(
        request, "start", settings=settings, profiles=desk.agent.profiles(), folders=folders
    )


def model(request: Request) -> Response:
    desk = desk_of(request)
    why_not = setup.why_not_embedded(settings := desk.defaults())
    values = {"providers": PROVIDERS, "why_not": why_not, "download": desk.download}
    return _shown(request, "model", settings=settings, **values)


def thread(request: Request) -> Response:
    view = ThreadView(request, name := request.query_params.get("id", ""))
    values = {"view": view, "log": view.log(), "regions": view.regions()}
    return _shown(request, "thread", thread=name, **values)


def earlier(request: Request) -> Response:
    """The entries before the one with the id `before`, which is a message's or a call's."""
    name, before = request.query_params.get("id", ""), request.query_params.get("before")
    every = entries(desk_of(request).agent.transcript(name).messages)
    end = next((at for at, each in enumerate(every) if each.id == before), None)
    if end is None:
        raise UsageError("The thread has changed. Load the page again.")
    first = max(end - _EARLIER_ENTRIES, 0)
    return HTMLResponse(macros(request, "parts").earlier(name, every[first:end], first > 0))


def threads(request: Request) -> Response:
    query = request.query_params
    limit = query.get("limit", "")
    count = min(int(limit), _MAX_LISTED) if limit.isdecimal() and len(limit) < 9 else 0
    side = desk_of(request).sidebar(query.get("search", ""), count or THREADS_LISTED)
    return HTMLResponse(macros(request, "parts").threads(side, query.get("thread")))


def inbox(request: Request) -> Response:
    return _shown(request, "inbox", items=desk_of(request).inbox.all())


def schedules(request: Request) -> Response:
    desk = desk_of(request)
    every = desk.schedules.all()
    editing = next((each for each in every if each.name == request.query_params.get("edit")), None)
    values = {"schedules": every, "editing": editing, "zones": sorted(available_timezones())}
    values |= {"settings": desk.defaults(), "profiles": desk.agent.profiles()}
    return _shown(request, "schedules", trouble=desk.trouble, **values)


def times(request: Request) -> Response:
    """A cron expression in words, while it is being typed."""
    query, parts = request.query_params, macros(request, "parts")
    try:
        return HTMLResponse(
            parts.times(preview(query.get("cron", ""), query.get("timezone") or None))
        )
    except AmanuError as error:
        return HTMLResponse(parts.problem(str(error)))


def settings(request: Request) -> Response:
    desk, name = desk_of(request), request.query_params.get("thread")
    agent, now = desk.agent, desk.agent.settings_of(name) if name else desk.defaults()
    values = {
        "facts": agent.memory.facts(),
        "skills": agent.skills(name),
        "rules": agent.rules(name),
    }
    return _shown(
        request, "settings", settings=now, of_thread=name, profiles=agent.profiles(), **values
    )


def servers(request: Request) -> Response:
    """Apart from the rest of its page, because it waits for the MCP servers to start."""
    desk = desk_of(request)
    # Read first, so that a login that is shown as over has its server shown as it now is.
    waiting = {name: each.url for name, each in list(desk.logins.items()) if not each.ended}
    failed = {name: each.error for name, each in list(desk.logins.items()) if each.error}
    return HTMLResponse(
        macros(request, "servers").servers(desk.agent.mcp_servers(), waiting, failed)
    )
