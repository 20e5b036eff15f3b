"""Putting paths back as they were, without touching anything that has changed since."""

import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..opening import take_after
from . import units
from .copies import Changes, Copies
from .index import Entry, lacks_copy
from .journal import SHARED, Record


def repositories_of(record: Record) -> set[str]:
    known = record.get("repositories")
    return units.repositories(record["changes"] or {}) if known is None else set(known)


def plan(
    history: Sequence[Record],
    now: dict[str, Entry],
    folders: set[str],
    newer: set[str],
    copies: Copies,
) -> tuple[Changes, dict[str, str]]:
    """The changes that reverse `history`, and why each other unit is left alone.

    `now`, `folders` and `newer` are as `undoing._present` describes them.
    """
    target: dict[str, Any] = dict(now)
    left: dict[str, str] = {}
    for record in reversed(history):
        own = repositories_of(record)
        for unit, changes in units.by_unit(record["changes"] or {}, own).items():
            before, after = ({name: pair[n] for name, pair in changes.items()} for n in (0, 1))
            digests = record.get("digests", {}).get(unit) or map(units.digest, (before, after))
            found = units.members(unit, target, own)
            if "repositories" not in record:  # format 1 knows only the files that the call changed
                found = {n: entry for n, entry in found.items() if n in changes or n in newer}
            sides = zip((before, after), digests, strict=True)
            was_before, was_after = (_is_as(found, unit, *side, copies) for side in sides)
            if was_after:
                target |= before
            if was_before or was_after:  # an earlier undo may have taken it back this far
                left.pop(unit, None)
            else:  # someone else wrote here, after this call: stop at their version
                left[unit] = "the repository has changed since" if unit in own else "changed since"
    shared: Any = dict.fromkeys(name for record in history for name in record.get("shared", ()))
    kept_whole = dict.fromkeys(units.by_unit(shared, folders), SHARED)
    wanted = {
        name: [now.get(name), entry] for name, entry in target.items() if entry != now.get(name)
    }
    for unit, changes in units.by_unit(wanted, folders).items():
        for name, pair in changes.items():
            if any(map(lacks_copy, pair)):
                kept_whole[unit] = copies.trouble.get(name, "no copy of it could be saved")
        # Such a file ties a worktree to its repository.
        if unit in folders and now.get(unit, [""])[0] == "file" and folders & left.keys():
            kept_whole[unit] = "its repository has changed since"
        if unit in kept_whole:
            for name in changes:
                del wanted[name]
    return wanted, left | kept_whole


def _is_as(found: dict[str, Entry], unit: str, side: dict, digest: str, copies: Copies) -> bool:
    """Whether the unit, as it was `found`, is as it was on that side of a call."""
    index = str(Path(unit, "index"))
    with suppress(OSError, KeyError, TypeError):  # it is no repository, or has no index
        with copies.open(found[index][2]) as one, copies.open(side[index][2]) as other:
            is_same = units.staged(one.read()) == units.staged(other.read())
        found = found | {index: side[index]} if is_same else found
    return units.digest(found) == digest


def apply(wanted: Changes, folders: set[str], copies: Copies) -> dict[str, str]:
    """Make the changes, each unit whole or not at all. Returns the paths that failed, and why."""
    failed = _apply(wanted, copies)
    for changes in units.by_unit(wanted, folders).values() if failed else ():
        if reason := next((failed[name] for name in changes if name in failed), None):
            _apply(
                {name: pair[::-1] for name, pair in changes.items() if name not in failed}, copies
            )
            failed |= dict.fromkeys(changes, reason)
    return failed


def _apply(wanted: Changes, copies: Copies) -> dict[str, str]:
    failed: dict[str, str] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[Path]:
        try:
            yield copies.root / name
        except (OSError, EOFError, zlib.error) as error:  # the last two: the copy is damaged
            failed.setdefault(name, getattr(error, "strerror", None) or str(error))

    names = sorted(wanted, key=lambda name: Path(name).parts)
    for name in reversed(names):
        current, target = wanted[name]
        # A file or link that another replaces needs no removal: `_create` does that in one step.
        if current and (not target or (current[0] == "dir") != (target[0] == "dir")):
            with attempt(name) as path, _writable_parent(path):
                path.rmdir() if current[0] == "dir" else path.unlink()
    for name in names:
        if (target := wanted[name][1]) and name not in failed:
            with attempt(name) as path, _writable_parent(path):
                _create(path, target, copies)
    for name in reversed(names):  # last, since a folder's mode may forbid filling it
        if (target := wanted[name][1]) and target[0] == "dir" and name not in failed:
            with attempt(name) as path:
                path.chmod(target[1])
    return failed


@contextmanager
def _writable_parent(path: Path) -> Iterator[None]:
    parent = path.parent
    if os.path.realpath(parent) != str(parent):
        raise OSError("its folder has become a link")
    mode = stat.S_IMODE(parent.stat().st_mode)
    locked = not os.access(parent, os.W_OK | os.X_OK)
    if locked:
        parent.chmod(mode | stat.S_IRWXU)
    try:
        yield
    finally:
        if locked:
            parent.chmod(mode)


def _create(path: Path, entry: Entry, copies: Copies) -> None:
    kind, mode, content = entry
    if kind == "dir":
        path.mkdir(mode=0o700, exist_ok=True)
        return
    partial = path.with_name(f".amanu-{secrets.token_hex(6)}.tmp")
    try:
        if kind == "link":
            partial.symlink_to(content)
        else:
            partial.touch(mode=0o600, exist_ok=False)
            with copies.open(content) as copy, partial.open("wb") as file:
                shutil.copyfileobj(copy, file)
            if path.is_file() and not path.is_symlink():
                take_after(path, path.stat(), partial)
            partial.chmod(mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
