"""list_files: what a folder holds."""

from pathlib import Path

from ..core.errors import ToolError
from ..core.text import size
from .base import ToolContext
from .functions import builtin

MAX_ENTRIES = 5000


@builtin("read")
def list_files(context: ToolContext, path: str = ".") -> str:
    """List the files in a folder."""
    folder = context.workspace.resolve(path)
    if not folder.exists():
        raise ToolError(f"{path} does not exist.")
    if not folder.is_dir():
        return _describe(folder, context.workspace.name(folder))
    entries = sorted(entry for entry in folder.iterdir() if entry != context.workspace.home)
    lines = [_describe(entry, context.workspace.name(entry)) for entry in entries[:MAX_ENTRIES]]
    if len(entries) > MAX_ENTRIES:
        lines.append(f"[and {len(entries) - MAX_ENTRIES} more]")
    return "\n".join(lines) or "(the folder is empty)"


def _describe(entry: Path, name: str) -> str:
    try:
        if entry.is_symlink():
            return f"{name} -> {entry.readlink()}"
        return f"{name}/" if entry.is_dir() else f"{name} ({size(entry.stat().st_size)})"
    except OSError as error:
        return f"{name} ({error.strerror})"
