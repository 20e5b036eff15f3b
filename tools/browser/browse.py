"""browse: look at pages in a real browser, and act on them."""

import re
from typing import Annotated, Literal

from ...core.errors import ToolError
from ...core.text import one_line, to_json
from ..base import Args, Output, Preview, ToolContext
from ..functions import builtin
from ..web.routes import find_route, web_url
from .chromium import missing
from .session import ACTING, ThreadBrowser
from .snapshot import stale

Action = Literal[
    "open", "snapshot", "click", "type", "select", "press", "scroll", "back", "tabs", "screenshot"
]


def _bare(ref: str | None) -> str:
    """Models also send a ref as the snapshot shows it, as `[ref=e7]`."""
    return re.sub(r"ref=|[\[\]@\s]", "", ref or "")


def _preview(context: ToolContext, args: Args) -> Preview:
    action, ref, text = args["action"], _bare(args["ref"]), args["text"]
    if action == "open" and not args["url"]:
        raise ToolError("open needs `url`.")
    if action == "scroll" and text not in (None, "", "up", "down"):
        raise ToolError("scroll takes `text` up or down, or the `ref` to bring into view.")
    if action not in ACTING:
        # Not "read", or calls on the one page would run side by side.
        return Preview(f"Browser: {action} {args['url'] or ''}".strip(), risk="write")
    session = context.resources.get(context.thread, ThreadBrowser)
    url = session.url()
    if not ref or (text is None and action != "click"):
        raise ToolError(f"{action} needs `ref`{'' if action == 'click' else ' and `text`'}.")
    if not (element := session.snapshots.shown.get(ref)):
        raise stale(ref)
    label, where = (one_line(session.snapshots.hide(each), 200) for each in (element.label, url))
    confirm = ", and confirm if it asks" if text == "accept" else ""
    shown = (
        f"Click {label} on {where}{confirm}?"
        if action == "click"
        else f"{action.capitalize()} {to_json(text)} in {label} on {where}?"
    )
    return Preview(shown, depends_on=[element.label, url])


@builtin("ask", changes_files=False, preview=_preview, unavailable=missing)
async def browse(
    context: ToolContext,
    action: Action,
    url: str | None = None,
    ref: Annotated[str | None, "from the snapshot"] = None,
    text: Annotated[str | None, "text, option, key, up/down or tab number"] = None,
) -> Output:
    """Use a real browser, for forms and JavaScript pages."""
    session = context.resources.get(context.thread, ThreadBrowser)
    if url and action in ("open", "snapshot", "screenshot"):
        target = web_url(url)
        # The gateway checks again. This spares starting a browser only to refuse.
        await find_route(target, context.settings.allow_hosts)
        opened = await session.do(context, "open", str(target), "", "")
        if action != "screenshot":
            return opened
    return await session.do(context, action, "", _bare(ref), text or "")
