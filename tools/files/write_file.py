"""write_file: create or replace a text file."""

from ...core.errors import ToolError
from ...core.text import size
from ...safety.secrets import HIDDEN
from ..base import Args, Preview, ToolContext
from ..functions import builtin
from .text import decode_text, diff, file_to_write, read_bytes, write_atomically


def _preview(context: ToolContext, args: Args) -> Preview:
    path = file_to_write(context.workspace, args["path"])
    name = context.workspace.name(path)
    if not path.exists():
        return Preview(f"Create {name}?\n{diff('', args['content'])}", path)
    try:
        old = decode_text(read_bytes(path, name), name).text
    except ToolError:
        change = f"Its {size(path.stat().st_size)} cannot be shown as text."
        return Preview(f"Overwrite {name}?\n{change}", path)
    if HIDDEN in args["content"] and context.secrets.redact(old) != old:
        raise ToolError(
            f"{HIDDEN} stands for a key in {name}, which this would lose. Use edit_file."
        )
    return Preview(f"Overwrite {name}?\n{diff(old, args['content'])}", path)


@builtin("write", preview=_preview)
def write_file(context: ToolContext, path: str, content: str) -> str:
    """Create or replace a text file."""
    data = content.encode()
    write_atomically(context.workspace.resolve(path), data)
    return f"Wrote {size(len(data))} to {path}."
