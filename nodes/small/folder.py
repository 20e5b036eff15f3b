"""The note beside a small model's task. Without it, the model guesses at names and columns."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...core.encoding import NotTextError, decode
from ...core.errors import ToolError
from ...core.text import encodable, is_chinese, one_line
from ...safety.opening import read_checked
from ...safety.workspace import Workspace
from ...tools.files.documents.kinds import document_text

MAX_FILES = 20
_MAX_LOOKED_AT = 2000  # entries of one folder
_HEADER_WITHIN = 10  # lines
_CELL = re.compile(r'"[^"]*"|\w[^,;\t|]*')
_MAX_HEAD_BYTES, _MAX_SHEET_BYTES = 8000, 200_000


def folder_note(files: list[str], task: str) -> str:
    listing = f"Files here: {'; '.join(files)}" if files else "No files here"
    # Told only to use "the task's language", a small model slips into English.
    return f"[{listing}. 请用中文。]" if is_chinese(task) else f"[{listing}.]"


def files_in(workspace: Workspace) -> list[str]:
    """What the workspace holds, newest first, and its folders' files while there is room."""
    entries = _entries(workspace.root, workspace)
    shown, spare = [], MAX_FILES - len(entries)
    for entry in entries[:MAX_FILES]:
        inner = _entries(entry, workspace) if spare > 0 and entry.is_dir() else []
        fits = inner and len(inner) <= spare + 1
        spare -= len(inner) - 1 if fits else 0
        shown += [_describe(each, workspace) for each in (inner if fits else [entry])]
    return sorted(shown) + ["and more"] * (len(entries) > MAX_FILES)


def _entries(folder: Path, workspace: Workspace) -> list[Path]:
    """Links are left out, since they may lead out of the workspace."""
    with suppress(OSError), os.scandir(folder) as found:
        some = islice(found, _MAX_LOOKED_AT)
        plain = [each for each in some if not each.name.startswith(".") and not each.is_symlink()]
        paths = [Path(each) for each in sorted(plain, key=lambda each: -each.stat().st_mtime)]
        return [path for path in paths if path != workspace.home]
    return []


def _describe(path: Path, workspace: Workspace) -> str:
    name = one_line(encodable(workspace.name(path)), 120)
    if path.is_dir():
        return f"{name}/"
    with suppress(OSError, ToolError, NotTextError):
        if columns := _header(list(islice(_rows(path), _HEADER_WITHIN))):
            return f"{name} (columns: {one_line(columns, 200)})"
    return name


def _header(rows: list[str]) -> str:
    """The first row that is mostly filled. A title or a note above the table is not."""
    widths = [len(_CELL.findall(row)) for row in rows]
    return next((row for row, n in zip(rows, widths, strict=True) if 2 * n > max(widths)), "")


def _rows(path: Path) -> Iterator[str]:
    """The first lines of a table. Any other file has none."""
    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix in (".csv", ".tsv"):
        yield from filter(str.strip, decode(read_checked(path, _MAX_HEAD_BYTES)).text.splitlines())
    elif suffix == ".xlsx" and path.stat().st_size <= _MAX_SHEET_BYTES:
        lines = document_text(read_checked(path, _MAX_SHEET_BYTES), path.name).splitlines()
        yield from (line for line in lines if line.startswith("|"))
