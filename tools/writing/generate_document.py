"""generate_document: Markdown as a Word file, a deck, a workbook or a web page."""

from pathlib import Path

from ...core.errors import FixableError
from ..base import Args, Preview, ToolContext
from ..functions import builtin
from .make import WRITERS
from .saving import preview, save


def _ending(path: str) -> str:
    ending = Path(path).suffix.lower()
    if ending == ".htm":
        return ".html"
    if ending not in WRITERS:
        raise FixableError(
            f"The path must end in one of {', '.join(WRITERS)}, and {path!r} does not. "
            "For a text file, such as .md or .csv, use write_file."
        )
    return ending


def _preview(context: ToolContext, args: Args) -> Preview:
    return preview(context, args["path"], _ending(args["path"]), args["content"])


@builtin("write", preview=_preview)
async def generate_document(context: ToolContext, path: str, content: str) -> str:
    """Markdown to .docx, .html, .pptx (a slide per heading; a `Notes:` paragraph is speaker notes)
    or .xlsx (a sheet per table, named by the heading above; cell `=…` is a formula, `'=…` text).
    """
    return await save(context, path, _ending(path), content)
