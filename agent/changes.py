"""What a thread's last task changed in its workspace, as the undo journal has it."""

import difflib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..core.encoding import NotTextError, decode
from ..core.ranking import wanted_first
from ..core.results import Frozen
from ..core.settings import Settings
from ..safety.undo.copies import NOISE, Copies, Entry, lacks_copy
from ..safety.undo.journal import Journal, records_in
from ..safety.workspace import Workspace

MAX_CHANGES = 50
_MAX_DIFFED_BYTES = 100_000


class Change(Frozen):
    name: str
    kind: Literal["added", "changed", "removed"]
    diff: str = ""  # empty unless both sides are short texts


class Changes(Frozen):
    files: list[Change] = []
    total: int = 0
    undone: bool = False  # so `redo` would bring them back


def changes_of(thread: str, settings: Settings) -> Changes:
    """Those of the latest task that had side effects. It reads the disk."""
    journal = Journal(Workspace.of(settings), thread, copy=True)
    records, pairs = records_in(journal.folder), {}
    for record in (each for each in records if each["by"] == "call"):
        for name, (before, after) in (record["changes"] or {}).items():
            pairs[name] = pairs.get(name, [before])[0], after
    names = [
        name
        for name, (before, after) in pairs.items()
        if before != after and (before or after)[0] != "dir" and NOISE.isdisjoint(Path(name).parts)
    ]
    if undone := bool(records) and records[-1]["by"] == "undo":
        # An undo leaves alone what has changed since, and that must not be listed as undone.
        put_back = records[-1]["changes"] or {}
        names = [name for name in names if name in put_back]
    files = [
        _change(name, journal.copies, *pairs[name]) for name in wanted_first(names)[:MAX_CHANGES]
    ]
    return Changes(files=files, total=len(names), undone=undone)


def _change(name: str, copies: Copies, before: Entry | None, after: Entry | None) -> Change:
    kind = "added" if not before else "changed" if after else "removed"
    old, new = _lines(before, copies), _lines(after, copies)
    if old is None or new is None:
        return Change(name=name, kind=kind)
    diff = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    return Change(name=name, kind=kind, diff="\n".join(diff))


def _lines(entry: Entry | None, copies: Copies) -> list[str] | None:
    if not entry:
        return []
    if entry[0] == "file" and not lacks_copy(entry):
        with suppress(OSError, EOFError, NotTextError), copies.open(entry[2]) as file:
            if len(data := file.read(_MAX_DIFFED_BYTES + 1)) <= _MAX_DIFFED_BYTES:
                return decode(data).text.splitlines()
    return None
