"""Recording what each call changes in a workspace, and undoing it."""

import functools
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ...core.results import Frozen
from ...core.text import encodable, size
from ...storage.paths import file_name
from ..workspace import Workspace
from . import restore
from .journal import Changes, Journal
from .trees import MAX_BYTES, UNREAD, Listing, TooLargeError, Tree, Trees, look_at, walk


class Undone(Frozen):
    """What an undo did. Paths are absolute."""

    restored: list[str] = []
    removed: list[str] = []
    left_alone: dict[str, str] = {}  # with the reason
    unrecorded_steps: list[int] = []  # their changes are unknown: no snapshot could be taken


class Snapshots:
    """One workspace's snapshots. Its threads share the copies, and have a journal each."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.home / "snapshots" / file_name(encodable(str(workspace.root)))
        self._trees = Trees(workspace.root, self._folder)
        self._turn = threading.Lock()
        self._swept = False

    @contextmanager
    def _journal(self, thread: str) -> Iterator[Journal]:
        if not self._folder.parent.is_dir():
            self._workspace.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
        with self._turn, _lock(self._folder):
            yield Journal(self._folder / "threads" / file_name(thread))

    def _listing(self, only: list[str] | None) -> Listing:
        if only is None:
            return walk(self._workspace.root, self._workspace.home)
        listing = look_at(self._workspace.root, only)
        if any(status.st_size > MAX_BYTES for status in listing.values()):
            raise TooLargeError(f"the file is over {size(MAX_BYTES)}")
        return listing

    def _names(self, writes: Path | None) -> list[str] | None:
        """A file that a tool names, with the folders that may be made for it."""
        if writes is None:
            return None
        relative = writes.relative_to(self._workspace.root)
        return [str(path) for path in (relative, *relative.parents[:-1])]

    def obstacle(self, writes: Path | None) -> str | None:
        """Why a call that writes this file, or with None any file, could not be undone."""
        try:
            self._listing(self._names(writes))
        except TooLargeError as error:
            return str(error)
        return None

    def begin(self, thread: str, task: str, step: int, writes: Path | None) -> str | None:
        """Take the snapshot before a call. Returns why not, if it could not."""
        with self._journal(thread) as journal:
            if journal.task != task:
                journal.start_task(task)
            self._settle(journal)
            only = self._names(writes)
            try:
                before = self._trees.capture(self._listing(only), whole=only is None)
            except TooLargeError as error:
                journal.append({"step": step, "changes": None, "by": "call"})
                return str(error)
            journal.set_begun({"step": step, "tree": self._trees.save(before), "only": only})
            if not self._swept:
                self._swept = True
                _sweep(self._folder, self._trees, keep_index=True)
        return None

    def end(self, thread: str) -> Changes:
        """Record and return what the call changed."""
        with self._journal(thread) as journal:
            return self._settle(journal)

    def _settle(self, journal: Journal) -> Changes:
        if not (begun := journal.begun):
            return {}
        before, only = self._trees.load(begun["tree"]), begun["only"]
        try:
            listing = self._listing(only)
        except TooLargeError:
            # The call itself went past the cap, and must still be undoable.
            listing = walk(self._workspace.root, self._workspace.home, capped=False)
            listing = {name: status for name, status in listing.items() if not only or name in only}
        after = self._trees.capture(listing, whole=only is None)
        changes = _between(before, after)
        if changes:
            journal.append({"step": begun["step"], "changes": changes, "by": "call"})
        journal.set_begun(None)
        return changes

    def undo(self, thread: str, task: str | None, step: int = 1, *, redo: bool = False) -> Undone:
        """Reverse the task's calls from `step` on, or with `redo` the last undo.

        With no `task`, it is the latest that made a call with side effects.
        """
        with self._journal(thread) as journal:
            if task not in (None, journal.task):
                return Undone()
            self._settle(journal)
            records = journal.records()
            if redo:
                chosen = [record for record in records[-1:] if record["by"] == "undo"]
            else:
                chosen = [r for r in records if r["by"] == "call" and r["step"] >= step]
            history = [record["changes"] or {} for record in chosen]
            names = sorted({name for changes in history for name in changes})
            # The snapshot that makes an undo safe: all that it replaces is copied first.
            now = self._trees.capture(look_at(self._trees.root, names), whole=False)
            wanted, left = restore.plan(history, now)
            if wanted:
                journal.append({"step": step, "changes": wanted, "by": "redo" if redo else "undo"})
                self._trees.root.mkdir(parents=True, exist_ok=True)  # a call may have removed it
            failed = restore.apply(wanted, self._trees)

        def full(name: str) -> str:
            return encodable(str(self._trees.root / name))

        done = {name: change for name, change in sorted(wanted.items()) if name not in failed}
        return Undone(
            restored=[full(name) for name, (_, target) in done.items() if target],
            removed=[full(name) for name, (_, target) in done.items() if not target],
            left_alone={full(name): why for name, why in sorted((left | failed).items())},
            unrecorded_steps=sorted({r["step"] for r in chosen if r["changes"] is None}),
        )


@functools.lru_cache(maxsize=16)
def snapshots_of(workspace: Workspace) -> Snapshots:
    """Kept between calls, since it remembers which files it has already copied."""
    return Snapshots(workspace)


def _between(before: Tree, after: Tree) -> Changes:
    if before == after:
        return {}
    pairs = {name: [before.get(name), after.get(name)] for name in before | after}
    # What lies in a folder that could not be read is unknown, which is not the same as absent.
    unread = tuple(
        name + os.sep for name, pair in pairs.items() if any(e and e[::2] == UNREAD for e in pair)
    )
    return {n: pair for n, pair in pairs.items() if pair[0] != pair[1] and not n.startswith(unread)}


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    if sys.platform == "win32":
        with FileLock(folder.with_suffix(".lock")):
            yield
        return
    import fcntl

    # FileLock would take half of the time of an unchanged snapshot, and twice a call.
    with folder.with_suffix(".lock").open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _sweep(folder: Path, trees: Trees, *, keep_index: bool) -> None:
    wanted: set[str] = set()
    for journal in map(Journal, folder.glob("threads/*")):
        entries = [e for r in journal.records() for c in (r["changes"] or {}).values() for e in c]
        if begun := journal.begun:
            wanted.add(begun["tree"])
            entries += trees.load(begun["tree"]).values()
        wanted.update(entry[2] for entry in entries if entry)
    trees.sweep(wanted, keep_index=keep_index)


def forget(home: Path, thread: str) -> None:
    """Delete a thread's journals, and every copy that no other thread needs."""
    for journal in home.glob(f"snapshots/*/threads/{file_name(thread)}"):
        folder = journal.parents[1]
        with _lock(folder):
            shutil.rmtree(journal)
            _sweep(folder, Trees(folder, folder), keep_index=False)
