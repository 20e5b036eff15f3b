"""Files that only make sense together: a repository, and a SQLite file with its journals.

Undo treats such a unit as it treats one file: all of it goes back, or none. Any other file is
a unit of its own.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import ToolError
from ..opening import read_checked
from .copies import Changes
from .index import Seen

_REPOSITORIES = {".git", ".hg", ".svn", ".jj", ".bzr"}
_KNOWN_INDEXES = (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3")
JOURNALS = ("-journal", "-wal", "-shm")


def repositories(names: Collection[str]) -> set[str]:
    """The folders among these paths, and above them, that are repositories."""
    found = set()
    for name in names:
        parts = name.split(os.sep)  # noqa: PTH206
        if not _REPOSITORIES.isdisjoint(parts):
            depth = next(n for n, part in enumerate(parts, 1) if part in _REPOSITORIES)
            found.add(os.sep.join(parts[:depth]))  # noqa: PTH118
        elif parts[-1] == "HEAD" and f"{name[:-4]}objects" in names:  # a bare one, of any name
            found.add(name[:-5])
    return found


def _is_in(name: str, folder: str) -> bool:
    return not folder or name == folder or name.startswith(folder + os.sep)


def by_unit(changes: Changes, folders: Iterable[str]) -> dict[str, Changes]:
    """The changes, grouped by the name of the unit. `folders` are the repositories."""
    grouped: dict[str, Changes] = {}
    for name, change in changes.items():
        alone = name.rpartition("-")[0] if name.endswith(JOURNALS) else name
        unit = min((each for each in folders if _is_in(name, each)), default=alone)
        grouped.setdefault(unit, {})[name] = change
    return grouped


def members(unit: str, tree: dict[str, Any], folders: Collection[str]) -> dict[str, Any]:
    """The part of the tree that is this unit."""
    if unit in folders:
        return {name: entry for name, entry in tree.items() if entry and _is_in(name, unit)}
    return {unit + end: tree[unit + end] for end in ("", *JOURNALS) if tree.get(unit + end)}


def digest(tree: dict[str, Any]) -> str:
    present = sorted(item for item in tree.items() if item[1])
    return hashlib.sha256(json.dumps(present).encode()).hexdigest()


def describe(changes: Changes, after: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """What a record needs so that undo can tell whether anyone else has touched these units.

    That is the digests before and after, of each unit that is more than its changed files.
    """
    folders, digests = repositories(before | after), {}
    for unit, part in by_unit(changes, folders).items():
        sides = [members(unit, tree, folders) for tree in (before, after)]
        if any(side.keys() - part.keys() for side in sides):
            digests[unit] = [digest(side) for side in sides]
    return {"repositories": sorted(folders), "digests": digests}


def describe_looks(
    changes: Changes, after: dict[str, Seen], before: dict[str, Seen]
) -> dict[str, Any]:
    """`describe` for two looks at the whole workspace, of which it takes only what matters."""
    ends = (*_REPOSITORIES, "HEAD", "objects")
    marks = [name for names in (after, changes) for name in names if name.endswith(ends)]
    folders = repositories(set(marks))
    touched, sides = by_unit(changes, folders), []
    for look in (after, before):
        names = [*marks, *(name for unit in touched for name in members(unit, look, folders))]
        sides.append({name: look[name][1] for name in names if name in look})
    return describe(changes, *sides)


def staged(index: bytes) -> list[bytes]:
    """What git's index holds, without the times that a mere `git status` writes anew."""
    found, at = [], 12
    with suppress(ValueError, IndexError):
        for _ in range(int.from_bytes(index[8:12])) if index[:8] in _KNOWN_INDEXES else ():
            end = index.index(0, at + (64 if index[at + 60] & 0x40 else 62))
            found.append(index[at + 24 : at + 28] + index[at + 40 : end])  # mode, object and name
            at += (end - at + 8) // 8 * 8
        return found or [index]
    return [index]


def open_databases(root: Path, changes: Changes) -> set[str]:
    """The SQLite files among these that a program has open. It would go on with the old file."""
    import psutil

    found = {}
    for name in by_unit(changes, ()):
        with suppress(OSError, ToolError):
            if (root / name).is_file() and read_checked(root / name, 15) == b"SQLite format 3":
                found[str(root / name)] = name
    processes = psutil.process_iter(["open_files"]) if found else ()
    opened = {file.path for each in processes for file in each.info["open_files"] or ()}
    return {found[path] for path in found.keys() & opened}
