"""read_file: a file as numbered lines, a page at a time."""

from typing import Annotated

from pydantic import Field

from ..core.errors import ToolError
from ..storage.outputs import SCHEME
from .base import ToolContext
from .files import decode_text, read_bytes
from .functions import builtin
from .paging import page


@builtin("read")
def read_file(
    context: ToolContext,
    path: str,
    offset: Annotated[int, Field(ge=0), "first line"] = 1,
    limit: Annotated[int | None, Field(ge=1), "lines"] = None,
    column: Annotated[int | None, Field(ge=1)] = None,
    encoding: str | None = None,
) -> str:
    """Read a file as numbered lines."""
    if path.startswith(SCHEME):
        file, encoding = context.outputs.path(path.removeprefix(SCHEME)), "utf-8"
        if not file.exists():
            raise ToolError(f"This thread has no saved {path}.")
        data = file.read_bytes()
    else:
        data = read_bytes(context.workspace.resolve(path), path)
    decoded = decode_text(data, path, encoding)
    if not decoded.text:
        return "(the file is empty)"
    remark = ""
    if decoded.guessed:
        remark = f"\n[Read as {decoded.encoding}, a guess. If it looks wrong, pass `encoding`.]"
    # Redacted first: a key that a page break cut in two would no longer be recognised.
    text = context.secrets.redact(decoded.text)
    room = context.settings.max_output_chars - len(remark)
    return page(text, max(offset, 1), limit, column or 1, room) + remark
