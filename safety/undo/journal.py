"""Recording what each call changes in a workspace: for undo, and for `Result.files`.

A call that names its one file is compared on that file. For any other, the whole workspace is
looked at whenever a call begins or ends in it, in any process. What has changed between two looks
belongs to the calls that were running then.

So what a background job, or a thread that Python code left running, writes between calls is not
recorded. Tasks whose workspaces lie one inside the other do not know of each other's calls.
"""

import functools
import json
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from ...core.ranking import wanted_first
from ...core.scope import Scope
from ...core.text import encodable, size
from ...storage.locks import is_locked, locked
from ...storage.paths import file_name
from ..workspace import Workspace
from . import copies, units
from .copies import (
    Changes,
    Copies,
    Entry,
    TooLargeError,
    look_at,
    read_json,
    scan,
    walk,
    write_json,
)

MAX_FILES_A_CALL = 1000
SHARED = "another task was running too, and may have made this change"
_FILE_NAME = re.compile(r"[\w.-]+\.\w+")
# The stretches of a command or of code that say what it writes.
_WRITING = re.compile(r"(?m)(?:>|\b(?:tee|touch|rm|mv|cp|sed|open|save|to_))[^;|&\n]*|^\S+$")
# A running call holds a lock, which the system lets go if its process dies.
_running: dict[str, ExitStack] = {}
# Kept between runs, since each remembers which files it has already copied.
_copies_of = functools.lru_cache(maxsize=16)(Copies)


class Record(TypedDict):
    """One line of a thread's records. They cover its last task that had side effects."""

    step: int
    changes: Changes | None  # None: the call had no snapshot
    by: Literal["call", "undo", "redo"]
    shared: NotRequired[list[str]]  # paths that either this call or another task's changed
    root: NotRequired[int]  # the workspace's inode, which a rename keeps; 0 if the call removed it
    # See `units.describe`. Format 1 has neither.
    repositories: NotRequired[list[str]]
    digests: NotRequired[dict[str, list[str]]]


class OpenCall(TypedDict):
    """A call that has begun. It is written first, so that a crash leaves enough to undo it."""

    thread: str  # the name of its folder of records
    step: int
    path: list[str]  # the ids of the calls that it runs inside, then its own
    named: dict[str, Entry | None] | None  # if it names its file: that and its folders, as before
    recorded: bool  # whether it is to be undoable
    confined: bool
    mentions: list[str]  # the names of the files that its arguments say it writes
    files: list[str]  # those that it has written so far
    left: dict[str, str]  # those that undo will leave alone, and why


OpenCalls = dict[str, OpenCall]


class Journal:
    """One thread's view of a workspace's snapshots. Its methods read the disk: use a thread."""

    def __init__(
        self, workspace: Workspace, thread: str, *, copy: bool, was: Path | None = None
    ) -> None:
        """`was` is where the workspace stood when it was recorded, if it has moved since."""
        self.was = was or workspace.root
        folder = workspace.home / "snapshots" / file_name(encodable(str(self.was)))
        self.workspace, self.copies = workspace, _copies_of(workspace.root, folder)
        self.folder = folder / "threads" / file_name(thread)
        self._copy, self._keys = copy, {}
        # Whether this run last saw the workspace within the caps. That spares `obstacle` a walk,
        # and if something else has filled the workspace since, `begin` still finds that out.
        self._fits = False
        self.release: Callable[[], Any] = bool  # ends the thread's processes, to free a database

    def obstacle(self, writes: Path | None) -> str | None:
        """Why a call that writes this file, or with None any file, could not be undone."""
        if not self._copy:
            return "undo is off"
        if writes:
            too_large = writes.is_file() and writes.stat().st_size > copies.MAX_BYTES
            return f"the file is over {size(copies.MAX_BYTES)}" if too_large else None
        try:
            if not self._fits:
                copies.check_size(self.workspace.root, self.workspace.home)
                self._fits = True
        except TooLargeError as error:
            return str(error)
        return None

    def begin(
        self,
        scope: Scope,
        writes: Path | None = None,
        *,
        args: str = "",
        confined: bool = False,
        cancelled: Callable[[], Any] = bool,
        tell: copies.Tell | None = None,
    ) -> str | None:
        """Take the snapshot before the call that ends `scope.path`. Returns what hindered it."""
        root, key, named = self.workspace.root, secrets.token_hex(12), None
        try:
            with self.open_calls(cancelled, will_look=not writes) as calls:
                if read_json(self.folder / "task.json", None) != scope.task and self._copy:
                    self.folder.mkdir(parents=True, exist_ok=True)
                    (self.folder / "records.jsonl").unlink(missing_ok=True)
                    write_json(self.folder / "task.json", scope.task)
                if writes:
                    obstacle, relative = self.obstacle(writes), writes.relative_to(root)
                    named = dict.fromkeys(map(str, (relative, *relative.parents[:-1])))
                    named |= self.copies.entries(look_at(root, named), copy=not obstacle)
                else:
                    obstacle = self.look(calls, cancelled, copy=self._copy, tell=tell)
                    if not self.copies.swept:
                        sweep(self.copies, calls, keep_last_look=True)
                if obstacle and self._copy:
                    self.append({"step": scope.step, "changes": None, "by": "call"})
                _running[key], self._keys[scope.path] = ExitStack(), key
                _running[key].enter_context(locked(self.copies.folder / f"{key}.lock"))
                calls[key] = {
                    "thread": self.folder.name,
                    "step": scope.step,
                    "path": list(scope.path),
                    "named": named,
                    "recorded": self._copy and not obstacle,
                    "confined": confined,
                    "mentions": []
                    if writes
                    else _FILE_NAME.findall(" ".join(_WRITING.findall(args))),
                    "files": [],
                    "left": {},
                }
                for name, reason in self.copies.trouble.items():
                    obstacle = obstacle or f"of {name}, {reason}"

        except OSError as error:
            obstacle = f"no snapshot could be saved ({error.strerror})"
        return obstacle if self._copy else None

    def end(self, scope: Scope, cancelled: Callable[[], Any] = bool) -> tuple[list[str], str]:
        """Record the call. Returns the files that it wrote, and what there is to say about undo."""
        if not (key := self._keys.pop(scope.path, None)):
            return [], ""
        try:
            with self.open_calls(cancelled) as calls:
                call = self._close(key, calls) if key in calls else None
        except OSError as error:
            return [], f"Its changes could not be recorded: {error.strerror}."
        finally:
            _running.pop(key).close()
            (self.copies.folder / f"{key}.lock").unlink(missing_ok=True)
        root, left = self.workspace.root, list(call["left"].items()) if call else []
        files = [str(root / name) for name in sorted(set(call["files"] if call else ()))]
        remarks = [f"Undo will leave {name} alone: {reason}." for name, reason in left[:3]]
        more = [f"So it is with {len(left) - 3} more."] if len(left) > 3 else []
        return wanted_first(files)[:MAX_FILES_A_CALL], " ".join(remarks + more)

    @contextmanager
    def open_calls(
        self, cancelled: Callable[[], Any] = bool, *, will_look: bool = False
    ) -> Iterator[OpenCalls]:
        """Lock the snapshots and bring them up to date. Changes to the calls are then saved.

        A caller that `will_look` at the whole workspace anyway is spared a second walk.
        """
        file = self.copies.folder / "calls.json"
        if not self.copies.objects.is_dir():
            for folder in (self.workspace.home, self.copies.folder.parent, self.copies.objects):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.copies.turn, locked(self.copies.lock.lock_file):
            calls: OpenCalls = read_json(file, {})
            if not self.copies.upgraded and self.workspace.root.is_dir():
                for begun in self.copies.folder.glob("threads/*/begun.json"):
                    self._close_format_1_call(begun)
                self.copies.upgraded = True
            locks = {k: self.copies.folder / f"{k}.lock" for k in calls if k not in _running}
            dead = [key for key, lock in locks.items() if not is_locked(lock)]  # with its process
            if (dead or not will_look) and any(call["named"] is None for call in calls.values()):
                self.look(calls, cancelled)
            for key in dead:
                self._close(key, calls)
                locks[key].unlink(missing_ok=True)
            yield calls
            write_json(file, calls) if calls else file.unlink(missing_ok=True)

    def _close_format_1_call(self, file: Path) -> None:
        """That format noted a call that had begun in this file, with the workspace as it was."""
        begun, root, home = read_json(file, {}), self.workspace.root, self.workspace.home
        listing = look_at(root, begun["only"]) if begun["only"] else walk(root, home, capped=False)
        with self.copies.open(begun["tree"]) as before:
            changes = copies.between(json.load(before), self.copies.entries(listing, copy=True))
        self.append({"step": begun["step"], "changes": changes, "by": "call"}, file.parent)
        file.unlink()

    def _close(self, key: str, calls: OpenCalls) -> OpenCall:
        call = calls[key]
        if before := call["named"]:
            self._fits = False  # its one file may be a large one
            after = self.copies.entries(look_at(self.workspace.root, before), copy=call["recorded"])
            changes = {n: [old, after.get(n)] for n, old in before.items() if old != after.get(n)}
            self._credit(call, calls, changes, {"repositories": []})
        return calls.pop(key)

    def look(
        self,
        calls: OpenCalls,
        cancelled: Callable[[], Any] = bool,
        *,
        copy: bool = False,
        ignored: Iterable[str] = (),
        tell: copies.Tell | None = None,
    ) -> str | None:
        """Credit what has changed since the last look. Returns why there was no snapshot."""
        running = [call for call in calls.values() if call["named"] is None]
        before, owed = self.copies.last_look(), any(call["recorded"] for call in running)
        found = functools.partial(scan, self.workspace.root, self.workspace.home)
        compare = functools.partial(self.copies.changes, cancelled=cancelled, tell=tell)
        changes, obstacle, self._fits = None, None, False
        try:
            if copy or owed:
                changes, self._fits = compare(found(), copy=True), True
        except TooLargeError as error:
            if owed:  # a call that itself takes the workspace past a cap must still be undoable
                changes = compare(found(capped=False), copy=True)
            else:
                obstacle = str(error)
        if changes is None:
            try:
                changes = compare(found(to_copy=False), copy=False)
            except TooLargeError:
                changes = compare(iter(()), copy=False)
        named = {*ignored, *(name for call in calls.values() for name in call["named"] or ())}
        if running and (changes := {n: pair for n, pair in changes.items() if n not in named}):
            about = units.describe_looks(changes, self.copies.last_look(), before)
            self._share_out(changes, running, calls, about)
        return obstacle

    def _share_out(
        self, changes: Changes, running: list[OpenCall], calls: OpenCalls, about: dict[str, Any]
    ) -> None:
        """The disk does not say who wrote a file, so when tasks overlap most changes are in doubt.

        One is not: a file that the call that began last says it writes, if no other says so.
        """
        *others, last = [c for c in running if not any(_encloses(c, each) for each in running)]
        rivals = [call for call in others if call["thread"] != last["thread"]]
        if all(call["confined"] for call in (*others, last)):
            changes = _by_a_confined_call(changes, self.workspace)
        own = set(last["mentions"]).difference(*(call["mentions"] for call in rivals))
        shared = [name for name in changes if rivals and Path(name).name not in own]
        sure = {name: changes[name] for name in changes.keys() - shared}
        listed = len(last["files"])
        self._credit(last, calls, sure, about, shared)
        _share_among_children(last, listed, [call for call in others if call not in rivals])
        for call in rivals:
            self._credit(call, calls, {}, about, shared)

    def _credit(
        self,
        call: OpenCall,
        calls: OpenCalls,
        changes: Changes,
        about: dict[str, Any],
        shared: list[str] | None = None,
    ) -> None:
        """Record changes as a call's own, and so as those of the calls that it runs inside."""
        if not (changes or shared):
            return
        about = {**about, "shared": shared or [], "root": inode(self.workspace.root)}
        left = dict.fromkeys(shared or (), SHARED)
        left |= {name: reason for name, reason in self.copies.trouble.items() if name in changes}
        recorded = set()
        for each in (call, *(other for other in calls.values() if _encloses(other, call))):
            for name, (_, after) in changes.items():
                is_wanted = call["named"] or copies.NOISE.isdisjoint(Path(name).parts)
                if after and after[0] != "dir" and is_wanted and name == encodable(name):
                    each["files"].append(name)
            each["left"] |= left if each["recorded"] else {}
            if each["recorded"] and each["thread"] not in recorded:
                recorded.add(each["thread"])
                record: Any = {"step": each["step"], "changes": changes, "by": "call", **about}
                self.append(record, self.folder.with_name(each["thread"]))

    def sizes_before(self, task: str, files: Iterable[str]) -> dict[str, int]:
        """The sizes that those of the files had which are older than the task. Needs undo."""
        if not self._copy or read_json(self.folder / "task.json", None) != task:
            return {}
        first: dict[str, Entry | None] = {}
        for record in records_in(self.folder):
            for name, (before, _) in (record["changes"] or {}).items():
                first.setdefault(name, before)
        wanted, sizes = set(files), {}
        for name, entry in first.items():
            if entry and entry[0] == "file" and str(self.workspace.root / name) in wanted:
                with suppress(OSError):
                    sizes[name] = self.copies.size(entry)
        return sizes

    def append(self, record: Record, folder: Path | None = None) -> None:
        with ((folder or self.folder) / "records.jsonl").open("a") as file:
            file.write("\n" + json.dumps(record))


def _share_among_children(last: OpenCall, listed: int, siblings: list[OpenCall]) -> None:
    """Children of one task share its undo, but each has its own list of files.

    What `last` has been credited with since it had `listed` files goes to those of the running
    calls that say they write it, or else to all of them.
    """
    new, last["files"] = last["files"][listed:], last["files"][:listed]
    for name in new:
        running = [last, *siblings]
        for call in [each for each in running if Path(name).name in each["mentions"]] or running:
            call["files"].append(name)


def _by_a_confined_call(changes: Changes, workspace: Workspace) -> Changes:
    """Without the guarded files, which it cannot write. It can only move the folder around them."""
    root, places = workspace.root, workspace.guarded_places()
    guarded = {name for name in changes if workspace.is_guarded(root / name, places)}
    folders = {Path(name) for name in changes.keys() - guarded}
    carried = {name for name in guarded if not folders.isdisjoint(Path(name).parents)}
    if all(changes[name][1] for name in carried):  # none has left its place, so none was moved
        carried = {n for n in carried if not workspace.is_guarded(root / n, places, fresh=True)}
    return {name: pair for name, pair in changes.items() if name in carried or name not in guarded}


def _encloses(outer: OpenCall, inner: OpenCall) -> bool:
    return outer["path"] == inner["path"][:-1][: len(outer["path"])]


def inode(folder: Path) -> int:
    return folder.stat().st_ino if folder.is_dir() else 0


def records_in(folder: Path) -> list[Record]:
    found = []
    with suppress(FileNotFoundError):
        for line in (folder / "records.jsonl").read_text().splitlines():
            with suppress(ValueError):  # blank, or cut short by a crash
                found.append(json.loads(line))
    return found


def sweep(kept: Copies, calls: OpenCalls, *, keep_last_look: bool) -> None:
    """Delete the copies that nothing needs any more."""
    if any(kept.folder.glob("threads/*/begun.json")):
        return
    if not keep_last_look:
        kept.index.unlink(missing_ok=True)
    entries = [entry for call in calls.values() for entry in (call["named"] or {}).values()]
    entries += [entry for _, entry in kept.last_look().values()]
    for record in (each for folder in kept.folder.glob("threads/*") for each in records_in(folder)):
        entries += [entry for pair in (record["changes"] or {}).values() for entry in pair]
    for digest in {path.name for path in kept.objects.glob("*")} - {e[2] for e in entries if e}:
        (kept.objects / digest).unlink()
    kept.swept = True
