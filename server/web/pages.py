"""The pages, and the pieces that they load.

Starlette runs these in threads, since they read the store.
"""

from zoneinfo import available_timezones

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from ...agent.schedules import preview
from ...core.errors import AmanuError, UsageError
from ...models.providers import PROVIDERS
from ..files import MAX_UPLOAD_BYTES
from . import setup
from .app_state import THREADS_LISTED, state_of
from .conversation import entries
from .rendering import macros, page
from .thread_view import ThreadView
from .words import translator

_EARLIER_ENTRIES = 300
_MAX_LISTED = 5000


def _shown(request: Request, name: str, status: int = 200, **values: object) -> Response:
    state = state_of(request)
    common = {"side": state.sidebar(), "thread": None, "max_upload": MAX_UPLOAD_BYTES}
    return HTMLResponse(page(request, name, **common | values), status)


def start(request: Request) -> Response:
    state = state_of(request)
    if setup.needs_a_model(settings := state.defaults()):
        return model(request)
    folders = dict.fromkeys(info.workspace for info in state.agent.threads(limit=THREADS_LISTED))
    return _shown(
        request, "start", settings=settings, profiles=state.agent.profiles(), folders=folders
    )


def model(request: Request) -> Response:
    state = state_of(request)
    can_run = setup.can_run_embedded(settings := state.defaults())
    values = {"providers": PROVIDERS, "can_run_embedded": can_run, "download": state.download}
    return _shown(request, "model", settings=settings, **values)


def thread(request: Request) -> Response:
    view = ThreadView(request, name := request.query_params.get("id", ""))
    values = {"view": view, "log": view.log(), "regions": view.regions()}
    return _shown(request, "thread", thread=name, **values)


def earlier(request: Request) -> Response:
    """The entries before the one with the id `before`, which is a message's or a call's."""
    name, before = request.query_params.get("id", ""), request.query_params.get("before")
    every = entries(state_of(request).agent.transcript(name).messages)
    end = next((at for at, each in enumerate(every) if each.id == before), None)
    if end is None:
        _ = translator(request)
        raise UsageError(_("The thread has changed. Load the page again."))
    first = max(end - _EARLIER_ENTRIES, 0)
    return HTMLResponse(macros(request, "parts").earlier(name, every[first:end], first > 0))


def threads(request: Request) -> Response:
    query = request.query_params
    limit = query.get("limit", "")
    count = min(int(limit), _MAX_LISTED) if limit.isdecimal() and len(limit) < 9 else 0
    side = state_of(request).sidebar(query.get("search", ""), count or THREADS_LISTED)
    return HTMLResponse(macros(request, "parts").threads(side, query.get("thread")))


def inbox(request: Request) -> Response:
    return _shown(request, "inbox", items=state_of(request).inbox.all())


def schedules(request: Request) -> Response:
    state = state_of(request)
    every = state.schedules.all()
    editing = next((each for each in every if each.name == request.query_params.get("edit")), None)
    values = {"schedules": every, "editing": editing, "zones": sorted(available_timezones())}
    values |= {"settings": state.defaults(), "profiles": state.agent.profiles()}
    return _shown(request, "schedules", error=state.schedule_error, **values)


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
    state, name = state_of(request), request.query_params.get("thread")
    agent, now = state.agent, state.agent.settings_of(name) if name else state.defaults()
    values = {
        "facts": agent.memory.facts(),
        "skills": agent.skills(name),
        "rules": agent.rules(name),
    }
    return _shown(
        request, "settings", settings=now, of_thread=name, profiles=agent.profiles(), **values
    )


def servers(request: Request) -> Response:
    """The settings page loads this list later, because it waits for the MCP servers to start."""
    state = state_of(request)
    # Read first, so that a login that is shown as over has its server shown as it now is.
    waiting = {name: each.url for name, each in list(state.logins.items()) if not each.ended}
    failed = {name: each.error for name, each in list(state.logins.items()) if each.error}
    return HTMLResponse(
        macros(request, "servers").servers(state.agent.mcp_servers(), waiting, failed)
    )
