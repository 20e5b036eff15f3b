"""`amanu web`: the app on a port, until it is interrupted."""

import threading
import webbrowser
from collections.abc import Callable, Sequence

from ...agent.agent import Agent
from ..headers import own_names
from ..listening import kept_token, listen, run, url_of
from .app import create_app
from .app_state import AppState

USUAL_PORT = 8642


def serve(
    agent: Agent,
    host: str,
    port: int | None,
    *,
    names: Sequence[str] = (),
    opens: bool,
    announce: Callable[[str], None],
) -> None:
    """`names` are more host names that it answers to, such as a proxy's."""
    agent.threads(limit=1)  # a store that cannot be opened is told now, and not on a page
    # The token is kept, so that open tabs outlive a restart.
    token, state = kept_token(agent.settings.home / "web-token"), AppState(agent)
    app = create_app(state, token, own_names(host, names))

    def closing() -> None:
        state.closing = True  # it would wait for the tabs' streams, which never end

    with listen(host, port, USUAL_PORT) as listener:
        announce(url := f"{url_of(host, listener)}/?token={token}")
        if opens:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        try:
            run(app, listener, closing, grace=5)
        finally:
            state.schedules.close()
