"""generate_pdf: Markdown or simple HTML as a typeset document."""

from pathlib import Path

from ....core.errors import FixableError
from ...base import Args, Preview, ToolContext
from ...functions import builtin
from ..make import WRITERS
from ..saving import preview, save


def _ending(path: str) -> str:
    if not path.lower().endswith(".pdf"):
        better = f"{path.removesuffix(Path(path).suffix)}.pdf"
        other = ", or use generate_document if you have it" * (Path(path).suffix.lower() in WRITERS)
        raise FixableError(
            f"The path must end in .pdf, and {path!r} does not. "
            f"Call it again with {better!r}{other}."
        )
    return ".pdf"


def _preview(context: ToolContext, args: Args) -> Preview:
    return preview(context, args["path"], _ending(args["path"]), args["content"])


@builtin("write", preview=_preview)
async def generate_pdf(context: ToolContext, path: str, content: str) -> str:
    """Make a PDF from Markdown or simple HTML. Images must be workspace files."""
    return await save(context, path, _ending(path), content)
