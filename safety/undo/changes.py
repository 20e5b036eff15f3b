"""Which files a call really changed, seen on the disk rather than taken from the model."""

import os
from pathlib import Path

from ..workspace import Workspace

MAX_ENTRIES = 50_000
# Folders that programs fill for themselves.
NOISE = frozenset({".git", ".venv", "venv", "node_modules", "__pycache__", ".ipynb_checkpoints"})


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}"


def stamp(path: Path) -> str | None:
    """A value that changes whenever the file does; None if there is no such file."""
    try:
        return _stamp(path.lstat())
    except OSError:
        return None


def scan(workspace: Workspace) -> dict[str, str] | None:
    """The stamp of every file by its path, or None past `MAX_ENTRIES`."""
    stamps: dict[str, str] = {}
    folders, home, seen = [str(workspace.root)], str(workspace.home), 0
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if (seen := seen + 1) > MAX_ENTRIES:
                        return None
                    if not entry.is_dir(follow_symlinks=False):
                        stamps[entry.path] = _stamp(entry.stat(follow_symlinks=False))
                    elif entry.name not in NOISE and entry.path != home:
                        folders.append(entry.path)
        except OSError:
            continue  # unreadable, or removed while we looked
    return stamps
