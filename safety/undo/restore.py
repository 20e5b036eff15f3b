"""Putting paths back as they were, without touching anything that has changed since."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .journal import Changes
from .trees import Entry, Tree, Trees

CHANGED_SINCE = "changed since"


def plan(history: Sequence[Changes], now: Tree) -> tuple[Changes, dict[str, str]]:
    """The changes that reverse `history`, and why each other path is left alone. Pure."""
    steps: dict[str, list[list[Entry | None]]] = {}
    for changes in history:
        for name, change in changes.items():
            steps.setdefault(name, []).append(change)
    wanted: Changes = {}
    left: dict[str, str] = {}
    for name, changes in steps.items():
        target = current = now.get(name)
        for index in reversed(range(len(changes))):
            if target in changes[index]:
                target = changes[index][0]
            elif not any(target in earlier for earlier in changes[:index]):  # else: undone already
                # Someone else wrote here, after this call: stop at their version.
                left[name] = CHANGED_SINCE
                break
        if any(entry and entry[0] == "file" and not entry[2] for entry in (current, target)):
            left[name] = "it could not be read, so there is no copy"
        elif target != current:
            wanted[name] = [current, target]
    return wanted, left


def apply(wanted: Changes, trees: Trees) -> dict[str, str]:
    """Make the changes. Returns why, for each one that could not be made."""
    failed: dict[str, str] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            failed.setdefault(name, error.strerror or str(error))

    names = sorted(wanted, key=lambda name: Path(name).parts)
    for name in reversed(names):
        current, target = wanted[name]
        # Anything else is replaced in one step.
        if current and (not target or (current[0] == "dir") != (target[0] == "dir")):
            with attempt(name), writable_parent(path := trees.root / name):
                path.rmdir() if current[0] == "dir" else path.unlink()
    for name in names:
        if (target := wanted[name][1]) and name not in failed:
            with attempt(name), writable_parent(path := trees.root / name):
                _create(path, target, trees)
    for name in reversed(names):  # last, since a folder's mode may forbid filling it
        if (target := wanted[name][1]) and target[0] == "dir" and name not in failed:
            with attempt(name):
                (trees.root / name).chmod(target[1])
    return failed


@contextmanager
def writable_parent(path: Path) -> Iterator[None]:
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


def _create(path: Path, entry: Entry, trees: Trees) -> None:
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
            with trees.open(content) as copy, partial.open("wb") as file:
                shutil.copyfileobj(copy, file)
            partial.chmod(mode)
        partial.replace(path)
    finally:
        with suppress(FileNotFoundError):
            partial.unlink()
