"""What generate_pdf and generate_document share: the checks, the approval and the writing."""

import asyncio
import re
from pathlib import Path

import anyio

from ...core.errors import ToolError
from ...core.text import cut, size
from ...safety.opening import write_atomically
from ..apart import run_apart
from ..base import Preview, ToolContext
from ..files.seen import note_read
from .make import make

MAX_CHARACTERS = 300_000
_NOUNS = {
    ".docx": "a Word document",
    ".pptx": "a slide deck",
    ".xlsx": "a workbook",
    ".html": "a web page",
    ".pdf": "a PDF",
}


def preview(context: ToolContext, path: str, ending: str, content: str) -> Preview:
    target = _target(context, path, content)
    name = context.workspace.name(target)
    action = f"Create {name}"
    if target.exists():
        action = f"Overwrite {name} ({size(target.stat().st_size)})"
    return Preview(f"{action} with {_NOUNS[ending]} of this?\n{cut(content, 2000)}", target)


async def save(context: ToolContext, path: str, ending: str, content: str) -> str:
    target = _target(context, path, content)
    # The worker only returns bytes, and the folder is ours, so killing it leaves nothing behind.
    async with anyio.TemporaryDirectory(prefix="amanu-", ignore_cleanup_errors=True) as folder:
        written = await run_apart(make, content, ending, target, context.workspace, Path(folder))
    await asyncio.to_thread(write_atomically, target, written.data)
    await note_read(context, target, written.data)
    wrote = f"Wrote {path}: {written.summary}, {size(len(written.data))}."
    return "\n".join([wrote, *written.remarks])


def _target(context: ToolContext, path: str, content: str) -> Path:
    target = context.workspace.file_to_write(path)
    if not content.strip():
        raise ToolError("`content` is empty. Give the document's text, as Markdown.")
    if len(content) > MAX_CHARACTERS:
        raise ToolError(
            f"`content` has {len(content):,} characters, over the limit of {MAX_CHARACTERS:,}. "
            "Split it into several files."
        )
    if re.fullmatch(r"[^\s:]+\.(md|markdown|html?|txt|csv)", content.strip()):
        raise ToolError("`content` is the document's text, not a file's name. Give the text.")
    return target
