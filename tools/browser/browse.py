"""browse: look at pages in a real browser, and act on them."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any, Literal
from urllib.parse import urljoin

from ...core.errors import ToolError
from ..base import Args, Output, Preview, ToolContext
from ..functions import builtin
from ..web.routes import find_route, web_url
from .chromium import missing
from .dialogs import NO, Answer
from .session import ThreadBrowser
from .steps import ACTING, Step, acting_step, approval, as_meant, bare, find

Action = Literal[
    "open", "snapshot", "click", "type", "select", "press", "fill", "upload", "download",
    "hover", "wait", "scroll", "back", "tabs", "screenshot",
]  # fmt: skip
_TAKE_A_URL = ("open", "download", "snapshot", "screenshot")


def _step(context: ToolContext, args: Args) -> Step:
    """What the call means on the page as it was last read. It reads the disk."""
    session = context.resources.get(context.thread, ThreadBrowser)
    action, ref, text = args["action"], bare(args["ref"]), args["text"] or ""
    if action == "open" and not args["url"]:
        raise ToolError("open needs `url`.")
    if action == "hover" and not ref:
        raise ToolError("hover needs `ref`.")
    if action == "scroll" and text not in ("", "up", "down"):
        raise ToolError("scroll takes `text` up or down, or the `ref` to bring into view.")
    if action in ACTING:
        step = acting_step(args, session.snapshot().elements, context.workspace)
    elif args["url"] and action in _TAKE_A_URL:
        url = args["url"]
        if url.startswith("/"):  # as a snapshot shows the links within a site
            url = urljoin(session.snapshot().page.url, url)
        step = Step(action, str(web_url(url)), text=text)
    else:
        step = Step(action, ref=ref, text=text)
    # A click has no other use for `text`.
    reply = args["dialog"] or (text if action in ("click", "back") else "")
    if reply.lower() not in NO and action in (*ACTING, "open", "back", "hover", "wait"):
        step.answer = Answer(reply, session.unanswered(step))
    return step


def _preview(context: ToolContext, args: Args) -> Preview:
    step = _step(context, args)
    session = context.resources.get(context.thread, ThreadBrowser)
    # The anchor stays, because a page's scripts can read it.
    url, page = (step.url, None) if step.url else (None, session.snapshot().page.url)
    if not step.acts:
        text = f"{'Download' if step.action == 'download' else 'Open'} {url} in the browser?"
        # Not "read", or calls on the one page would run side by side.
        return Preview(text if url else f"Browser: {step.action}", risk="write", url=url, page=page)
    if step.url and step.answer:
        text = f"Open {step.url}{step.answer.clause(session.passwords)}?"
        return Preview(text, depends_on=[text], url=url)
    snapshot = session.snapshot()
    target = snapshot.elements[find(step.ref, snapshot.elements)] if step.ref else None
    return approval(step, snapshot.page.url, target, session.passwords, context.workspace)


@builtin("ask", changes_files=False, preview=_preview, unavailable=missing, shows=("outside",))
async def browse(
    context: ToolContext,
    action: Action,
    url: str | None = None,
    ref: Annotated[str | None, "from the snapshot; fill clicks it last"] = None,
    text: Annotated[str | None, "text, option, key, up/down or tab number"] = None,
    fields: Annotated[dict[str, Any] | None, "{ref: value}"] = None,
    paths: list[str] | None = None,
    dialog: str | None = None,
) -> Output:
    """Use a real browser, for forms and JavaScript pages. Saves downloads."""
    session = context.resources.get(context.thread, ThreadBrowser)
    args = {"action": action, "url": url, "ref": ref, "text": text}
    args |= {"fields": fields, "paths": paths, "dialog": dialog}
    step = await asyncio.to_thread(_step, context, args)
    if step.url:
        # The gateway checks again. This spares starting a browser only to refuse.
        await find_route(web_url(step.url), context.settings.allow_hosts)
    if step.url and action in ("snapshot", "screenshot"):
        opened = await session.do(context, Step("open", step.url))
        if action == "snapshot" and not text:
            return opened
    return await session.do(context, step)


_validate = browse.validate
browse = replace(browse, validate=lambda args: _validate(as_meant(args)))
