"""list_files: what a folder holds, and where a name or a text is."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from ...core.errors import FixableError, ToolError
from ...core.text import count, size
from ...safety.rules.paths import DeniedPaths
from ..base import ToolContext
from ..functions import builtin
from .search import MAX_SECONDS, Glob, Search

MAX_ENTRIES = 5000
MAX_MATCHES = 200
MAX_MATCHES_A_FILE = 20
MAX_QUERY = 500
MAX_CONTEXT = 20
_EMPTY, _NO_MATCH = "(the folder is empty)", "(nothing matches)"
NOTHING_FOUND = (_EMPTY, _NO_MATCH)
_UNREAD_NAMED = 5
_EXCERPT = 200


@builtin("read", shows=("private",))
def list_files(
    run: ToolContext,
    path: str = ".",
    pattern: Annotated[str | None, "glob"] = None,
    contains: Annotated[str | None, "text, in documents too"] = None,
    regex: Annotated[bool | None, "for `contains`"] = None,
    context: Annotated[int | None, "lines"] = None,
) -> str:
    """List a folder, or search all below it."""
    workspace = run.workspace
    if not pattern and "*" in path and not workspace.readable(path).exists():
        # Models write the pattern into the path, as they would in a shell.
        folder, _, start = path[: path.index("*")].rpartition("/")
        path, pattern = folder or ".", "./" + start + path[path.index("*") :]
    top = workspace.readable(path)
    if not top.exists():
        raise ToolError(f"{path} does not exist.")
    if max(len(pattern or ""), len(contains or "")) > MAX_QUERY or "\n" in (contains or ""):
        raise ToolError(f"Search for one line of at most {MAX_QUERY} characters.")
    if pattern or contains:
        finder = _finder(contains, bool(regex)) if contains else None
        return _search(run, top, pattern or "*", finder, min(max(context or 0, 0), MAX_CONTEXT))
    if not top.is_dir():
        return _describe(top, workspace.name(top))
    entries = sorted(entry for entry in top.iterdir() if entry != workspace.home)
    lines = [_describe(entry, workspace.name(entry)) for entry in entries[:MAX_ENTRIES]]
    if len(entries) > MAX_ENTRIES:
        lines.append(f"[and {len(entries) - MAX_ENTRIES} more]")
    return "\n".join(lines) or _EMPTY


def _finder(contains: str, is_pattern: bool) -> Any:
    import regex

    # The library writes a repeat out when it compiles one, so `(a{999}){999}` would fill memory.
    repeats = map(int, regex.findall(r"\{(\d+)", contains)) if is_pattern else ()
    if math.prod(max(each, 1) for each in repeats) > 1_000_000:
        raise FixableError("`contains` repeats too much. Use smaller counts, or + for them.")
    try:
        return regex.compile(contains if is_pattern else regex.escape(contains), regex.IGNORECASE)
    except (regex.error, RecursionError) as error:
        raise FixableError(f"`contains` is not a regular expression: {error}.") from None


def _search(run: ToolContext, top: Path, pattern: str, finder: Any, around: int) -> str:
    search, name = Search(run.workspace, run.secrets), run.workspace.name
    entries = search.walk(top, Glob(pattern)) if top.is_dir() else [top]
    denied, skipped = DeniedPaths.for_reading(run.settings.deny, run.workspace.root), []
    if finder:
        entries = _permitted(entries, denied, skipped)
        most = MAX_MATCHES
        each = MAX_MATCHES_A_FILE if top.is_dir() else most + 1
        found = _matches(search, entries, finder, around, each)
    else:
        found, most = (_describe(entry, name(entry)) for entry in entries), MAX_ENTRIES
    lines = list(islice(found, most + 1)) or [_NO_MATCH]
    if len(lines) > most:
        lines[most] = f"[Stopped at {most:,} matches. Narrow the search.]"
    if search.timed_out:
        lines.append(f"[Stopped after {MAX_SECONDS} s, with files left. Narrow path or pattern.]")
    if skipped:
        lines.append(f"[Not searched, because a rule denies it: {count(len(skipped), 'file')}.]")
    if search.unread:
        more = len(search.unread) - _UNREAD_NAMED
        named = ", ".join(map(name, sorted(search.unread)[:_UNREAD_NAMED]))
        named += f" and {more:,} more" * (more > 0)
        lines.append(f"[Not searched, being binary, scanned, large or unreadable: {named}.]")
    return "\n".join(lines)


def _permitted(entries: Iterable[Path], denied: DeniedPaths, skipped: list[Path]) -> Iterator[Path]:
    for entry in entries:
        if not denied.rule_for(entry):
            yield entry
        elif not entry.is_dir():
            skipped.append(entry)


def _matches(
    search: Search, files: Iterable[Path], finder: Any, around: int, most: int
) -> Iterator[str]:
    """As grep shows them: `name:7: text` for a match, and `name-8- text` for a line beside it."""
    for file, lines in search.texts(files):
        hits = search.hits(lines, finder)
        starts = dict(islice(hits, most))
        name, unshown = search.workspace.name(file) if starts else "", 0
        for hit in starts:
            shown = range(max(hit - around, unshown), min(hit + around + 1, len(lines)))
            marked = ((n, ":" if n in starts else "-") for n in shown)
            rows = [
                f"{name}{m}{n + 1}{m} {_excerpt(lines[n], starts.get(n, 0))}" for n, m in marked
            ]
            unshown = shown.stop
            if rows:
                yield "\n".join(rows)
        if next(hits, None):
            yield f"[{name} has more. Give it as `path` to see them.]"


def _excerpt(line: str, at: int) -> str:
    start = max(min(at - _EXCERPT // 4, len(line) - _EXCERPT), 0)
    end = start + _EXCERPT
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _describe(entry: Path, name: str) -> str:
    try:
        if entry.is_symlink():
            return f"{name} -> {entry.readlink()}"
        return f"{name}/" if entry.is_dir() else f"{name} ({size(entry.stat().st_size)})"
    except OSError as error:
        return f"{name} ({error.strerror})"
