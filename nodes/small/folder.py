"""The note beside a small model's task. Without it, the model guesses at names and columns."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...core.errors import ToolError
from ...core.text import encodable, is_chinese, one_line
from ...safety.opening import read_checked
from ...safety.workspace import Workspace

MAX_FILES = 20
_MAX_LOOKED_AT = 2000  # entries of one folder
_MAX_TABLE_BYTES = 200_000


def folder_note(files: list[str], task: str) -> str:
    listing = f"Files here: {'; '.join(files)}" if files else "No files here"
    # Told only to use "the task's language", a small model slips into English.
    return f"[{listing}. 请用中文。]" if is_chinese(task) else f"[{listing}.]"


def files_in(workspace: Workspace) -> list[str]:
    """The workspace's files, newest first, its folders' files if there is room, and attachments."""
    entries = _entries(workspace.root, workspace)
    shown, spare = [], MAX_FILES - len(entries)
    for entry in entries[:MAX_FILES]:
        inner = _entries(entry, workspace) if spare > 0 and entry.is_dir() else []
        fits = inner and len(inner) <= spare + 1
        spare -= len(inner) - 1 if fits else 0
        shown += [_describe(each, workspace) for each in (inner if fits else [entry])]
    outside = (each for each in workspace.also_read if not each.is_relative_to(workspace.root))
    shown += [_describe(each, workspace) for each in outside if each.is_file()][-MAX_FILES:]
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
    with suppress(OSError, ToolError):
        tables = {table: ",".join(columns) for table, columns in _tables(path).items()}
        if len(tables) > 1:
            listed = " ".join(f"{table}({columns})" for table, columns in tables.items())
            return f"{name} (tables: {one_line(listed, 400)})"
        for columns in tables.values():
            return f"{name} (columns: {one_line(columns, 200)})"
    return name


def _tables(path: Path) -> dict[str, list[str]]:
    """The names that query_table gives to its tables and their columns, if that is quick."""
    from ...tools.files.tables.database import table_columns  # which would slow every start

    suffix = path.suffix.lower() if path.is_file() else ""
    if suffix in (".csv", ".tsv"):
        return table_columns(read_checked(path, _MAX_TABLE_BYTES), path.name)
    if suffix == ".xlsx" and path.stat().st_size <= _MAX_TABLE_BYTES:
        return table_columns(read_checked(path, _MAX_TABLE_BYTES), path.name)
    return {}
