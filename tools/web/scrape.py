"""scrape: a web page or an online PDF as Markdown, a page at a time."""

import re
from functools import partial

import httpx2

from ...core.concurrency import in_daemon_thread
from ...core.encoding import NotTextError, decode
from ...core.errors import ToolError
from ...core.text import size
from ..base import ToolContext
from ..files.documents.pdf import pdf_text
from ..functions import builtin
from .fetch import fetch, read, require_success
from .routes import web_url

SECONDS = 60
MAX_PAGE_BYTES = 10_000_000
MAX_PDF_BYTES = 50_000_000
_FOOTER_ROOM = 60
_REMEMBERED = 4
_BINARY_KINDS = ("image/", "audio/", "video/", "application/zip")
_HTML_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|!--|html|head|body)", re.I)


class _Recent(dict[tuple[str, bool], list[str]]):
    """A thread's last long documents, so that all pages of one come from the same fetch."""

    def close(self) -> None:
        self.clear()


@builtin("read")
async def scrape(context: ToolContext, url: str, page: int = 1, full: bool = False) -> str:
    """Read a web page or PDF URL as Markdown. full keeps menus."""
    recent, page = context.resources.get(context.thread, _Recent), max(page, 1)
    pages = recent.get((url, full)) if page > 1 else None
    if pages is None:
        # Redacted first: a key that a page break cut in two would no longer be recognised.
        text = context.secrets.redact(await _load(context, web_url(url), full))
        pages = split_pages(text, context.settings.max_output_chars - _FOOTER_ROOM)
        recent.pop((url, full), None)
        if len(pages) > 1:
            recent[url, full] = pages
        for old in list(recent)[:-_REMEMBERED]:
            del recent[old]
    if page > len(pages):
        raise ToolError(f"There is no page {page}: the last is {len(pages)}.")
    if len(pages) == 1:
        return pages[0]
    onward = f" Continue with page={page + 1}." if page < len(pages) else ""
    return f"{pages[page - 1]}\n[Page {page} of {len(pages)}.{onward}]"


async def _load(context: ToolContext, url: httpx2.URL, full: bool) -> str:
    async with fetch(url, context.settings.allow_hosts, seconds=SECONDS) as response:
        require_success(response)
        kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        maybe_pdf = "pdf" in kind or "octet-stream" in kind
        limit = MAX_PDF_BYTES if maybe_pdf else MAX_PAGE_BYTES
        data = await read(response, limit, " Save it with download.")
    text = await in_daemon_thread(partial(_as_text, data, kind, response, full))
    if not text.strip():
        raise ToolError(f"{response.url} has no text. Try browse, or another source.")
    return text


def _as_text(data: bytes, kind: str, response: httpx2.Response, full: bool) -> str:
    url = str(response.url.copy_with(username=None, password=None))
    if data[:1024].lstrip().startswith(b"%PDF-"):
        return pdf_text(data, url)
    try:
        binary = kind.startswith(_BINARY_KINDS) and "xml" not in kind
        if binary or len(data) > MAX_PAGE_BYTES:
            raise NotTextError
        # Servers say Latin-1 when they do not know.
        text = decode(data, label=re.sub("^iso-8859-1$", "", response.charset_encoding or "")).text
    except NotTextError:
        raise ToolError(
            f"{url} is not a page but {size(len(data))} of {kind or 'binary data'}. "
            "Save it with download."
        ) from None
    if "html" in kind or (kind != "text/plain" and _HTML_START.match(text)):
        from .markdown import to_markdown

        return to_markdown(text, url, full=full)
    return text


def split_pages(text: str, room: int) -> list[str]:
    """Pieces that add up to `text`, cut between paragraphs, lines or words where possible."""
    pages, start = [], 0
    while len(text) - start > room:
        breaks = (text.rfind(gap, start + room // 2, start + room) for gap in ("\n\n", "\n", " "))
        end = next((at + 1 for at in breaks if at >= 0), start + room)
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]
