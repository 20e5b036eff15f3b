"""write_file: create or replace a text file."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...core.errors import ToolError
from ...core.text import size
from ...safety.opening import write_atomically
from ...safety.secrets import HIDDEN
from ..base import Args, Preview, ToolContext
from ..functions import builtin
from .text import decode_text, diff, read_bytes


def _preview(context: ToolContext, args: Args) -> Preview:
    path, content = context.workspace.file_to_write(args["path"]), args["content"]
    if HIDDEN in content and (old := _old_text(path)) and context.secrets.redact(old) != old:
        raise ToolError(
            f"{HIDDEN} stands for a key in {args['path']}, which this would lose. Use edit_file."
        )
    return Preview(partial(_describe, context, path, content), path)


def _describe(context: ToolContext, path: Path, content: str) -> str:
    name, old = context.workspace.name(path), _old_text(path) if path.exists() else ""
    if old is None:
        return f"Overwrite {name}?\nIts {size(path.stat().st_size)} cannot be shown as text."
    return f"{'Overwrite' if path.exists() else 'Create'} {name}?\n{diff(old, content)}"


def _old_text(path: Path) -> str | None:
    with suppress(ToolError):
        return decode_text(read_bytes(path, path.name), path.name).text
    return None


@builtin("write", preview=_preview)
async def write_file(context: ToolContext, path: str, content: str) -> str:
    """Create or replace a text file."""
    data = content.encode()
    await asyncio.to_thread(lambda: write_atomically(context.workspace.resolve(path), data))
    return f"Wrote {size(len(data))} to {path}."
