"""list_files: what a folder holds, and where a name or a text is."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from ...core.errors import ToolError
from ...core.text import size
from ..base import ToolContext
from ..functions import builtin
from .documents.search import MAX_SECONDS, Glob, Search

MAX_ENTRIES = 5000
MAX_MATCHES = 200
MAX_MATCHES_A_FILE = 20
MAX_QUERY = 500
_UNREAD_NAMED = 5


@builtin("read")
def list_files(
    context: ToolContext,
    path: str = ".",
    pattern: Annotated[str | None, "glob"] = None,
    contains: Annotated[str | None, "plain text"] = None,
) -> str:
    """List a folder, or search all below it."""
    if not pattern and "*" in path and not context.workspace.resolve(path).exists():
        # Models write the pattern into the path, as they would in a shell.
        folder, _, start = path[: path.index("*")].rpartition("/")
        path, pattern = folder or ".", "./" + start + path[path.index("*") :]
    top = context.workspace.resolve(path)
    if not top.exists():
        raise ToolError(f"{path} does not exist.")
    if pattern or contains:
        return _search(context, top, pattern or "*", contains or "")
    if not top.is_dir():
        return _describe(top, context.workspace.name(top))
    entries = sorted(entry for entry in top.iterdir() if entry != context.workspace.home)
    lines = [_describe(entry, context.workspace.name(entry)) for entry in entries[:MAX_ENTRIES]]
    if len(entries) > MAX_ENTRIES:
        lines.append(f"[and {len(entries) - MAX_ENTRIES} more]")
    return "\n".join(lines) or "(the folder is empty)"


def _search(context: ToolContext, top: Path, pattern: str, contains: str) -> str:
    if max(len(pattern), len(contains)) > MAX_QUERY or "\n" in contains:
        raise ToolError(f"Search for one line of at most {MAX_QUERY} characters.")
    search, name = Search(context.workspace, context.secrets), context.workspace.name
    entries = search.walk(top, Glob(pattern)) if top.is_dir() else [top]
    if contains:
        most = MAX_MATCHES
        found = _matches(
            search, entries, contains, MAX_MATCHES_A_FILE if top.is_dir() else most + 1
        )
    else:
        found, most = (_describe(entry, name(entry)) for entry in entries), MAX_ENTRIES
    lines = list(islice(found, most + 1)) or ["(nothing matches)"]
    if len(lines) > most:
        lines[most] = f"[Stopped at {most:,} matches. Narrow the search.]"
    if search.timed_out:
        lines.append(f"[Stopped after {MAX_SECONDS} s, with files left. Narrow path or pattern.]")
    if search.unread:
        more = len(search.unread) - _UNREAD_NAMED
        named = ", ".join(map(name, search.unread[:_UNREAD_NAMED]))
        named += f" and {more:,} more" * (more > 0)
        lines.append(f"[Not searched, being documents, binary, large or unreadable: {named}.]")
    return "\n".join(lines)


def _matches(search: Search, files: Iterable[Path], wanted: str, most: int) -> Iterator[str]:
    for file in files:
        name = search.workspace.name(file)
        lines = search.lines(file, wanted)
        yield from (f"{name}:{number}: {text}" for number, text in islice(lines, most))
        if next(lines, None):
            yield f"[{name} has more. Give it as `path` to see them.]"


def _describe(entry: Path, name: str) -> str:
    try:
        if entry.is_symlink():
            return f"{name} -> {entry.readlink()}"
        return f"{name}/" if entry.is_dir() else f"{name} ({size(entry.stat().st_size)})"
    except OSError as error:
        return f"{name} ({error.strerror})"
