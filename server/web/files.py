"""A thread's files, to download or to look at. A model wrote them, so none may run as a page."""

import csv
import io
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import anyio
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response

from ...core.encoding import NotTextError, decode
from ...core.errors import ToolError, UsageError
from ...core.text import encodable, size
from ...tools.apart import run_apart
from ...tools.files.documents.kinds import document_text, is_document
from ...tools.files.text import read_bytes
from ..files import NoFileError, find, workspace_of
from .app_state import state_of
from .pdf_pages import page_count, page_png
from .rendering import macros
from .words import translator

MAX_ROWS, MAX_COLUMNS, MAX_PAGES, MAX_CHARS = 200, 50, 30, 100_000
_SECONDS = 30
_PICTURES = {
    ".png": "png",
    ".jpg": "jpeg",
    ".jpeg": "jpeg",
    ".gif": "gif",
    ".webp": "webp",
    ".svg": "svg+xml",
}
_INLINE = {suffix: f"image/{kind}" for suffix, kind in _PICTURES.items()}
_INLINE |= dict.fromkeys((".html", ".htm"), "text/html")
# No script, form or request of any kind, and an origin of its own.
_SANDBOX = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
        "frame-ancestors 'self'"
    )
}


def _found(request: Request) -> Path:
    """The file that the request names, if it is in the thread's workspace, with links followed."""
    agent, query = state_of(request).agent, request.query_params
    workspace = workspace_of(agent, query.get("thread", ""))
    try:
        # The person at this page owns the workspace, and may look at its AGENTS.md after an edit.
        return find(workspace, query.get("path", ""), even_protected=True)
    except NoFileError:
        _ = translator(request)
        raise FileNotFoundError(_("That file is not in the thread's workspace.")) from None


def download(request: Request) -> Response:
    path = _found(request)
    if "inline" in request.query_params and (kind := _INLINE.get(path.suffix.lower())):
        return FileResponse(path, media_type=kind, headers=_SANDBOX)
    name = encodable(path.name)
    return FileResponse(
        path, media_type="application/octet-stream", filename=name, headers=_SANDBOX
    )


async def pdf_page(request: Request) -> Response:
    number = request.query_params.get("page", "")
    if not (number.isdecimal() and len(number) < 4 and 1 <= int(number) <= MAX_PAGES):
        _ = translator(request)
        raise UsageError(_("A preview has pages 1 to {n}.").format(n=MAX_PAGES))
    path = await run_in_threadpool(_found, request)
    data = await run_in_threadpool(read_bytes, path, path.name)
    return Response(
        await _in_time(request, page_png, data, path.name, int(number)), media_type="image/png"
    )


def screenshot(request: Request) -> Response:
    thread = request.query_params.get("thread", "")
    return Response(
        state_of(request).agent_of(thread).live(thread).screenshot, media_type="image/jpeg"
    )


async def preview(request: Request) -> Response:
    path = await run_in_threadpool(_found, request)
    status, query = await anyio.Path(path).stat(), request.query_params
    try:
        shown = await _shown(request, path)
    except ToolError as error:
        shown = {"kind": "none", "text": str(error)}
    about = {"name": path.name, "size": size(status.st_size), "version": status.st_mtime_ns}
    parts = macros(request, "work")
    html = await run_in_threadpool(parts.preview, query["thread"], query["path"], about | shown)
    return HTMLResponse(html)


async def _shown(request: Request, path: Path) -> dict[str, Any]:
    if (suffix := path.suffix.lower()) in _INLINE:
        return {"kind": "picture" if suffix in _PICTURES else "page"}
    data = await run_in_threadpool(read_bytes, path, path.name)
    if data.startswith(b"%PDF"):
        pages = await _in_time(request, page_count, data, path.name)
        return {"kind": "pdf", "pages": min(pages, MAX_PAGES), "cut": pages > MAX_PAGES}
    if is_document(data):
        text = await _in_time(request, document_text, data, path.name)
        return {"kind": "markdown", "text": text[:MAX_CHARS], "cut": len(text) > MAX_CHARS}
    return await run_in_threadpool(_text, data, suffix)


def _text(data: bytes, suffix: str) -> dict[str, Any]:
    try:
        text = decode(data).text
    except NotTextError:
        return {"kind": "none", "text": ""}
    start = text[:MAX_CHARS]
    if suffix in (".csv", ".tsv") and start.strip():
        with suppress(csv.Error):
            delimiter = max(",;\t", key=start.partition("\n")[0].count)
            reader = csv.reader(io.StringIO(start, newline=""), delimiter=delimiter)
            rows = list(islice(reader, MAX_ROWS + 1))
            is_cut = len(rows) > MAX_ROWS or text != start or max(map(len, rows)) > MAX_COLUMNS
            return {
                "kind": "table",
                "rows": [row[:MAX_COLUMNS] for row in rows[:MAX_ROWS]],
                "cut": is_cut,
            }
    return {"kind": "markdown" if suffix == ".md" else "text", "text": start, "cut": text != start}


async def _in_time(request: Request, function: Any, *args: Any) -> Any:
    """Run a reader in another process, since a damaged file can hang or crash it."""
    with anyio.move_on_after(_SECONDS):
        return await run_apart(function, *args)
    _ = translator(request)
    raise ToolError(_("The preview took over {n} s.").format(n=_SECONDS))
