"""append_file: add lines to the end of a file. A small model cannot do that with `edit_file`."""

from ...core.errors import FixableError
from ..base import Args, Preview, ToolContext
from ..functions import builtin
from .edit_file import Edit, edited
from .text import decode_text, read_bytes, split_lines, text_file_to_write


def _preview(context: ToolContext, args: Args) -> Preview:
    return _appended(context, **args).preview(context, "Add to")


@builtin("write", preview=_preview)
def append_file(context: ToolContext, path: str, content: str) -> str:
    """Add lines to the end of a text file."""
    _appended(context, path, content).save(context)
    return f"Added to {path}."


def _appended(context: ToolContext, path: str, content: str) -> Edit:
    # Models begin with a line break, in case the file's last line has none.
    if not (lines := content.removeprefix("\n")):
        raise FixableError("`content` is empty. Give the lines to add.")
    if not (file := text_file_to_write(context.workspace, path, "")).exists():
        text = lines.removesuffix("\n") + "\n"
        return Edit(file, "", text, b"", text.encode())
    count = len(split_lines(decode_text(read_bytes(file, path), path).text))
    return edited(context, path, "", lines, after_line=count)
