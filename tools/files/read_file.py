"""read_file: a file as numbered lines, a page at a time."""

from typing import Annotated

from pydantic import Field

from ...core.errors import ToolError
from ...storage.outputs import SCHEME
from ..base import Output, ToolContext
from ..functions import builtin
from .documents.kinds import IMAGE, document_text, is_document
from .documents.pdf import NoTextError
from .documents.pictures import image, scanned_pages
from .paging import page
from .text import decode_text, read_bytes


@builtin("read")
def read_file(
    context: ToolContext,
    path: str,
    offset: Annotated[int, Field(ge=0), "first line"] = 1,
    limit: Annotated[int | None, Field(ge=1), "lines"] = None,
    column: Annotated[int | None, Field(ge=1)] = None,
    encoding: str | None = None,
) -> str | Output:
    """Read text, PDF, docx, xlsx or pptx as numbered lines, or an image."""
    offset, remark = max(offset, 1), ""
    if path.startswith(SCHEME):
        if not (file := context.outputs.path(path.removeprefix(SCHEME))).exists():
            raise ToolError(f"This thread has no saved {path}.")
        text = file.read_bytes().decode("utf-8", "replace")
    elif IMAGE.match(data := read_bytes(context.workspace.resolve(path), path)):
        return image(data, path)
    elif is_document(data):
        try:
            text = document_text(data, path)
        except NoTextError:
            if not context.sees_images:
                raise
            return scanned_pages(data, path, offset, limit)
    else:
        text = (decoded := decode_text(data, path, encoding)).text.replace("\0", "␀")
        if decoded.guessed:
            remark = f"\n[Read as {decoded.encoding}, a guess. If it looks wrong, pass `encoding`.]"
    if not text:
        return "(the file is empty)"
    # Redacted first: a key that a page break cut in two would no longer be recognised.
    text = context.secrets.redact(text)
    room = context.settings.max_output_chars - len(remark)
    return page(text, offset, limit, column or 1, room) + remark
