"""Undoing what the journal has recorded, and forgetting it."""

import shutil
from dataclasses import replace
from pathlib import Path
from stat import S_ISREG
from typing import Any

from ...core.errors import UsageError
from ...core.results import Frozen
from ...core.text import encodable
from ...storage.paths import file_name
from ..workspace import Workspace
from . import restore, units
from .copies import Copies, look_at, read_json, stamp, walk, write_json
from .index import Entry
from .journal import Journal, Record, inode, records_in, sweep


class Undone(Frozen):
    """What an undo did. Paths are absolute."""

    restored: list[str] = []
    removed: list[str] = []
    left_alone: dict[str, str] = {}  # with the reason
    unrecorded_steps: list[int] = []  # their changes are unknown: no snapshot could be taken


def journal_for(thread: str, was: Workspace, given: Path | None) -> Journal:
    """The journal of the thread's workspace, which is now at `given` if it has moved there."""
    journal = Journal(was, thread, copy=True)
    known = next((r["root"] for r in records_in(journal.folder)[::-1] if "root" in r), None)
    if given and known != 0 and (known == inode(given) or not was.root.is_dir()):
        return Journal(replace(was, root=given), thread, copy=True, was=was.root)
    return journal


def undo(journal: Journal, task: str | None, step: int = 1, *, redo: bool = False) -> Undone:
    """Reverse the task's calls from `step` on, or with `redo` the last undo.

    With no `task`, it is the latest that made a call with side effects.
    """
    root, copies = journal.workspace.root, journal.copies
    with journal.open_calls() as calls:
        if task not in (None, read_json(journal.folder / "task.json", None)):
            return Undone()

        records = records_in(journal.folder)
        if redo:
            chosen = [record for record in records[-1:] if record["by"] == "undo"]
        else:
            chosen = [r for r in records if r["by"] == "call" and r["step"] >= step]
        if chosen and not root.is_dir() and records[-1].get("root") != 0:
            raise UsageError(
                f"The workspace {root} is missing, so nothing was undone. "
                "If it was moved or renamed, say where it is now with -w."
            )
        # The snapshot that makes an undo safe: all that it replaces is copied first.
        now, folders, newer = _present(chosen, journal)
        wanted, left = restore.plan(chosen, now, folders, newer, copies)
        if units.open_databases(root, wanted):
            journal.release()
            for name in units.open_databases(root, wanted):
                left[name] = "a program has this database open"
                for part in units.members(name, wanted, ()):
                    del wanted[part]
        if wanted:
            after = now | {name: pair[1] for name, pair in wanted.items()}
            about: Any = units.describe(wanted, after, now) | {"repositories": sorted(folders)}
            about |= {"step": step, "changes": wanted, "by": "redo" if redo else "undo"}
            journal.append(about)
            root.mkdir(parents=True, exist_ok=True)
        failed = restore.apply(wanted, folders, copies)
        if calls:
            journal.look(calls, ignored=wanted)  # so that no running call is credited with these

    def full(name: str) -> str:
        return encodable(str(root / name))

    done = {name: change for name, change in sorted(wanted.items()) if name not in failed}
    return Undone(
        restored=[full(name) for name, (_, target) in done.items() if target],
        removed=[full(name) for name, (_, target) in done.items() if not target],
        left_alone={full(name): why for name, why in sorted((left | failed).items())},
        unrecorded_steps=sorted({r["step"] for r in chosen if r["changes"] is None}),
    )


def _present(
    records: list[Record], journal: Journal
) -> tuple[dict[str, Entry], set[str], set[str]]:
    """Each unit that the records touch, as it is now, and which of them are repositories.

    The third result is the files that are newer than all that the records changed in a repository.
    Records of format 1 need it, because they have no digests.
    """
    root, home = journal.workspace.root, journal.workspace.home
    changes = {name: pair for record in records for name, pair in (record["changes"] or {}).items()}
    folders = {name for record in records for name in restore.repositories_of(record)}
    touched = units.by_unit(changes, folders)
    listing = look_at(root, (unit + end for unit in touched for end in ("", *units.JOURNALS)))
    for folder in folders & touched.keys():
        if (root / folder).resolve() == root / folder:
            inside = walk(root / folder, home, capped=False)
            listing |= {str(Path(folder, name)): status for name, status in inside.items()}
    now = journal.copies.entries(listing, copy=True)
    # A file that had no copy when it was recorded, and has not changed, has one now.
    copied = {stamp(status): now[name][2] for name, status in listing.items() if name in now}
    for pair in (pair for record in records for pair in (record["changes"] or {}).values()):
        for entry in filter(None, pair):
            entry[2] = copied.get(entry[2], entry[2])
    times = {name: each.st_mtime_ns for name, each in listing.items() if S_ISREG(each.st_mode)}
    latest = max((times[n] for n in times.keys() & changes if units.repositories([n])), default=0)
    return now, folders, {name for name in times if times[name] > latest}


def recorded_names(home: Path, thread: str, task: str) -> set[str]:
    """The relative paths that this home has a record of, in any workspace."""
    folders = home.glob(f"snapshots/*/threads/{file_name(thread)}")
    own = (folder for folder in folders if read_json(folder / "task.json", None) == task)
    return {name for each in own for record in records_in(each) for name in record["changes"] or {}}


def forget(home: Path, thread: str) -> None:
    """Delete a thread's records, and every copy that no other thread needs."""
    for records in home.glob(f"snapshots/*/threads/{file_name(thread)}"):
        copies = Copies(records, records.parents[1])  # no file is looked at, so any root will do
        with copies.lock:
            shutil.rmtree(records)
            calls = read_json(file := copies.folder / "calls.json", {})
            for key in [key for key, call in calls.items() if call["thread"] == records.name]:
                del calls[key]
                (copies.folder / f"{key}.lock").unlink(missing_ok=True)
            write_json(file, calls) if calls else file.unlink(missing_ok=True)
            sweep(copies, calls, keep_last_look=bool(calls))
