"""append_file: add lines to the end of a file. A small model cannot do that with `edit_file`."""

from ...core.errors import FixableError
from ...safety.opening import write_atomically
from ..base import Args, Preview, ToolContext
from ..functions import builtin
from .edit_file import edited
from .text import decode_text, diff, read_bytes, split_lines


def _preview(context: ToolContext, args: Args) -> Preview:
    before, after, _ = _appended(context, **args)
    path = context.workspace.file_to_write(args["path"])
    return Preview(f"Add to {context.workspace.name(path)}?\n{diff(before, after)}", path)


@builtin("write", preview=_preview)
def append_file(context: ToolContext, path: str, content: str) -> str:
    """Add lines to the end of a text file."""
    write_atomically(context.workspace.resolve(path), _appended(context, path, content)[2])
    return f"Added to {path}."


def _appended(context: ToolContext, path: str, content: str) -> tuple[str, str, bytes]:
    # Models begin with a line break, in case the file's last line has none.
    if not (lines := content.removeprefix("\n")):
        raise FixableError("`content` is empty. Give the lines to add.")
    if not (file := context.workspace.resolve(path)).exists():
        text = lines.removesuffix("\n") + "\n"
        return "", text, text.encode()
    count = len(split_lines(decode_text(read_bytes(file, path), path).text))
    return edited(context, path, "", lines, after_line=count)
