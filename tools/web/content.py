"""What a server sent, as text. This runs in a worker process, so it imports little."""

import html
import re

from ...core.encoding import NotTextError, decode
from ...core.errors import ToolError
from ...core.text import size
from ..files.documents.kinds import document_text, is_document
from .reading import Page, Reading

MAX_PAGE_BYTES = 10_000_000
_BINARY_KINDS = ("image/", "audio/", "video/")
_HTML_START = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|!--|(html|head|body|meta|title|div|p|h1)[\s>])", re.I
)
_SELF_CLOSED = re.compile(r"<(?!br\b)(\w++)([^<>]*)/>")
_PARTS = "[For its pictures and other parts, save it with download and use read_file.]"


def read_content(data: bytes, kind: str, charset: str, url: str, full: bool, refresh: str) -> Page:
    """`kind`, `charset` and `refresh` are from the headers. The bytes may overrule them."""
    if is_document(data):
        text = _document(data, url)
        # A link to a PDF names a page as #page=3.
        anchors = {f"page={at[1]}": at.start() for at in re.finditer(r"(?m)^\[Page (\d+)\]$", text)}
        reading = Reading(text, anchors, _PARTS)
        return Page(reading, reading)
    try:
        if kind.startswith(_BINARY_KINDS) and "xml" not in kind:
            raise NotTextError
        if len(data) > MAX_PAGE_BYTES:
            limit = size(MAX_PAGE_BYTES)
            raise ToolError(f"{url} is larger than the limit of {limit}. Save it with download.")
        # Servers say Latin-1 when they do not know.
        text = decode(data, label=re.sub("^iso-8859-1$", "", charset)).text
    except NotTextError:
        raise ToolError(
            f"{url} is not a page but {size(len(data))} of {kind or 'binary data'}. "
            "Save it with download."
        ) from None
    is_named_as_text = kind in ("text/plain", "text/markdown")
    if "html" in kind or (not is_named_as_text and _HTML_START.match(text)):
        from .markdown import read_page

        if "xhtml" in kind:  # there <script/> is closed, where in HTML it would swallow the page
            text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
        if refresh:  # the header means the same as the tag
            text += f'<meta http-equiv="refresh" content="{html.escape(refresh)}">'
        return read_page(text, url, full=full)
    return Page(Reading(text), Reading(text))


def _document(data: bytes, url: str) -> str:
    try:
        return document_text(data, url)
    except ToolError as error:
        # Its advice may be about a file on disk.
        raise ToolError(f"{error} To have it as a file, save it with download.") from None
