"""Looking at a workspace's files, and copying them. Each content is stored once, by its digest."""

import errno
import gzip
import hashlib
import json
import os
import shutil
import stat
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from ...core.text import size
from ..folders import Folder, Signature, folders_under, is_settled, signature
from ..opening import TEMPORARY
from .index import Entry, Index, Seen, lacks_copy

MAX_ENTRIES = 50_000
MAX_BYTES = 500_000_000
SPARE_BYTES = 5_000_000  # of the disk, left free so that threads can still be stored
SECONDS_AFTER_A_STOP = 1  # for how long a run that was stopped may go on copying
FILES_A_NOTICE = 10_000  # between two notices of progress
# Folders that programs fill for themselves.
NOISE = frozenset(
    {".git", ".venv", "venv", "node_modules", "__pycache__", ".ipynb_checkpoints", ".tox", ".nox"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".cache", ".gradle", ".turbo"}
)

Changes = dict[str, list[Entry | None]]  # by relative path: what was there before and after
Listing = dict[str, os.stat_result]
Scan = Iterator[tuple[Folder, dict[str, Signature]]]  # each folder, with its entries by name
Tell = Callable[[str], Any]  # shows the person how far the copying is


class TooLargeError(Exception):
    pass


def stamp(status: os.stat_result) -> str:
    """The file's signature, as text."""
    return ":".join(map(str, signature(status)))


def walk(root: Path, home: Path, *, capped: bool = True, to_copy: bool = True) -> Listing:
    """The status of each entry that `scan` finds, by relative path."""
    return {
        folder.prefix + name: status
        for folder, found in scan(root, home, capped=capped, to_copy=to_copy)
        for name, status in folder.statuses(found).items()
    }


def scan(root: Path, home: Path, *, capped: bool = True, to_copy: bool = True) -> Scan:
    """Every entry under `root` but Amanu's own folder, links not followed. Refuses at the caps.

    If nothing is to be copied, sizes do not count, and the noise is left out.
    """
    above_home, count, total = str(home.parent), 0, 0

    def is_left_out(folder: Folder, name: str) -> bool:
        return (name == home.name and folder.path == above_home) or (not to_copy and name in NOISE)

    for folder in folders_under(root, is_left_out):
        if capped and len(folder.names) > MAX_ENTRIES + len(NOISE):
            _check_caps(len(folder.names), 0)  # without the wait for their statuses
        found = folder.signatures()
        if not to_copy or folder.path == above_home:
            found = {name: each for name, each in found.items() if not is_left_out(folder, name)}
        count, total = count + len(found), total + (folder.size or 0)
        if capped:
            _check_caps(count, total if to_copy else 0)
        yield folder, found


def check_size(root: Path, home: Path) -> None:
    """Refuses as `scan` does, but takes the files of an unchanged folder for as large as they were.

    So it misses a file that has grown in place, until the next `scan`.
    """
    own, count, total = str(home), 0, 0
    for folder in folders_under(root, lambda above, name: above.subfolders[name] == own):
        count += len(folder.names)
        if folder.size is None and count <= MAX_ENTRIES:
            folder.signatures()
        total += folder.size or 0
        if count > MAX_ENTRIES or total > MAX_BYTES:
            deque(scan(root, home), maxlen=0)  # a file may have shrunk, so only this is sure
            return


def _check_caps(count: int, total: int) -> None:
    if count > MAX_ENTRIES or total > MAX_BYTES:
        limit = size(MAX_BYTES) if total > MAX_BYTES else f"{MAX_ENTRIES:,} entries"
        raise TooLargeError(f"the workspace holds more than {limit}")


def look_at(root: Path, names: Iterable[str]) -> Listing:
    """Like `walk`, for a few paths. One that lies behind a link counts as absent."""
    found: Listing = {}
    for name in names:
        path = root / name
        with suppress(OSError):
            if os.path.realpath(path.parent) == str(path.parent):
                found[name] = path.lstat()
    return found


class Copies:
    """One workspace's copies, which its threads share. Hold `turn`, then `lock`, to use them."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self.folder = root, folder
        self.objects, self.index = folder / "objects", folder / "index.json"
        self.turn = threading.Lock()  # so that only other processes have to poll for the lock
        self.lock = FileLock(folder.with_suffix(".lock"), poll_interval=0.005)
        self.upgraded = self.swept = False  # each is done once in a process
        self.trouble: dict[str, str] = {}  # the files that the last look could not copy, and why
        self._index = Index(self.index)

    def entries(
        self,
        listing: Listing,
        *,
        copy: bool,
        cancelled: Callable[[], Any] = bool,
        used: int = 0,
        tell: Tell | None = None,
    ) -> dict[str, Entry]:
        """What is at each path, with the files copied as far as the cap and the disk allow.

        `used` is how many bytes of the cap other files take.
        """
        found, self.trouble, deadline = {}, {}, time.monotonic() + SECONDS_AFTER_A_STOP
        # The smallest come first, so that one huge file cannot use up the cap for all the rest.
        in_turn = sorted(listing.items(), key=lambda item: item[1].st_size)
        for name, status in _announced(in_turn, tell) if copy and tell else in_turn:
            path, mode = self.root / name, stat.S_IMODE(status.st_mode)
            if _is_folder(status):
                found[name] = ["dir", mode, "" if os.access(path, os.R_OK | os.X_OK) else "unread"]
            elif stat.S_ISLNK(status.st_mode):
                with suppress(OSError):
                    found[name] = ["link", 0, os.readlink(path)]  # noqa: PTH115
            elif stat.S_ISREG(status.st_mode):  # not a pipe, a socket or a device
                found[name] = entry = ["file", mode, stamp(status)]
                if copy and (used := used + status.st_size) > MAX_BYTES:
                    self.trouble[name] = f"it is past the cap of {size(MAX_BYTES)}"
                elif copy:
                    with suppress(OSError), path.open("rb") as file:
                        try:
                            entry[2] = self._keep(file, status.st_size, cancelled, deadline)
                        except OSError as error:
                            self.trouble[name] = f"no copy could be saved: {error.strerror}"
        return found

    def _keep(self, file: BinaryIO, length: int, cancelled: Callable[[], Any], end: float) -> str:
        """Copy the file, unless its content is already there. Returns its digest."""

        def pieces() -> Iterator[bytes]:
            file.seek(0)
            while file.tell() < length and (piece := file.read(2**20)):
                if cancelled() and time.monotonic() > end:
                    raise OSError(errno.ECANCELED, "the run was stopped")
                digest.update(piece)
                yield piece

        digest, partial = hashlib.sha256(), self.objects / "partial"
        deque(pieces(), maxlen=0)  # this first reading only fills the digest
        if not (self.objects / digest.hexdigest()).exists():
            if shutil.disk_usage(self.objects).free < length + SPARE_BYTES:
                raise OSError(errno.ENOSPC, "the disk of AMANU_HOME is full")
            digest = hashlib.sha256()  # again, since the file may have changed
            try:
                with gzip.open(partial, "wb", compresslevel=1) as copy:
                    copy.writelines(pieces())
                partial.replace(self.objects / digest.hexdigest())
            finally:
                partial.unlink(missing_ok=True)
        return digest.hexdigest()

    def changes(
        self, found: Scan, *, copy: bool, cancelled: Callable[[], Any], tell: Tell | None = None
    ) -> Changes:
        """Look at the whole workspace, and return what has changed since the last such look."""
        before, now = self.last_look(), time.time_ns()
        fresh, gone, total = self._differences(found, copy=copy)
        used = total - sum(each.st_size for each in fresh.values() if not _is_folder(each))
        entries = self.entries(fresh, copy=copy, cancelled=cancelled, used=used, tell=tell)
        changed: dict[str, Seen | None] = dict.fromkeys([*gone, *fresh])
        for name, entry in entries.items():
            is_sure = is_settled(fresh[name], now) or lacks_copy(entry)
            changed[name] = (signature(fresh[name]) if is_sure else None, entry)
        if not (changed := {n: seen for n, seen in changed.items() if seen != before.get(n)}):
            return {}
        self._index.update(changed)
        # A file that has only now been copied has not changed.
        same = {n for n in fresh if n in before and before[n][0] == signature(fresh[n])}
        names = [name for name in changed if name not in same and not TEMPORARY.search(name)]
        sides = (before, self.last_look())
        return between(*({n: side[n][1] for n in names if n in side} for side in sides))

    def _differences(self, found: Scan, *, copy: bool) -> tuple[Listing, list[str], int]:
        """The entries that must be read, the paths that have gone, and the size of all files."""
        before, unvisited = self.last_look(), self._index.by_folder.copy()
        fresh, gone, total = {}, [], 0
        for folder, signatures in found:
            total += folder.size or 0
            known = unvisited.pop(folder.prefix, {})
            if self._index.agrees(folder.prefix, signatures):
                continue
            names = {name for name, each in signatures.items() if known.get(name) != each}
            if not copy:  # then a file that lacks a copy can stay so
                seen = {name: before.get(folder.prefix + name, (None,))[0] for name in names}
                names = {name for name in names if seen[name] != signatures[name]}
            statuses = folder.statuses(names)
            fresh |= {folder.prefix + name: status for name, status in statuses.items()}
            missing = (known.keys() - signatures.keys()) | (names - statuses.keys())
            gone += [folder.prefix + name for name in missing]
        gone += [prefix + name for prefix, known in unvisited.items() for name in known]
        return fresh, gone, total

    def last_look(self) -> dict[str, Seen]:
        return self._index.read()

    def size(self, entry: Entry) -> int:
        """The size of the file that an entry stands for. A gzip file has it in its last bytes."""
        if lacks_copy(entry):
            return int(entry[2].split(":")[2])
        with (self.objects / entry[2]).open("rb") as copy:
            copy.seek(-4, os.SEEK_END)
            return int.from_bytes(copy.read(), "little")

    def open(self, digest: str) -> gzip.GzipFile:
        return gzip.GzipFile(self.objects / digest)


def _is_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode)


def _announced(
    entries: list[tuple[str, os.stat_result]], tell: Tell
) -> Iterator[tuple[str, os.stat_result]]:
    """The entries, with a notice now and then if they will take a while to copy."""
    total = sum(status.st_size for _, status in entries if stat.S_ISREG(status.st_mode))
    if len(entries) >= FILES_A_NOTICE // 10 or total >= MAX_BYTES // 10:
        tell(f"Copying the workspace for undo ({size(total)}). Later calls copy only what changed.")
    for done, entry in enumerate(entries):
        if done and not done % FILES_A_NOTICE:
            tell(f"Copied {done:,} of {len(entries):,} files and folders.")
        yield entry


def between(before: dict[str, Any], after: dict[str, Any]) -> Changes:
    pairs = {name: [before.get(name), after.get(name)] for name in before | after}
    # What lies in a folder that could not be read is unknown, which is not the same as absent.
    unread = tuple(
        name + os.sep for name, pair in pairs.items() if any(e and e[2] == "unread" for e in pair)
    )
    return {n: pair for n, pair in pairs.items() if pair[0] != pair[1] and not n.startswith(unread)}


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return default


def write_json(path: Path, value: Any) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(value))
    partial.replace(path)
