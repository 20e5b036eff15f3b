"""Copies of a workspace's files, stored once each under their content's digest."""

import gzip
import hashlib
import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from ...core.text import size

MAX_ENTRIES = 50_000
MAX_BYTES = 500_000_000

# What is at a path: ["file", mode, digest], ["link", 0, target] or ["dir", mode, ""].
# A file that could not be read has an empty digest.
Entry = list[Any]
UNREAD = ["dir", "unread"]  # the first and last item for a folder that could not be listed
Tree = dict[str, Entry]
Listing = dict[str, os.stat_result]


class TooLargeError(Exception):
    pass


def walk(root: Path, skip: Path, *, capped: bool = True) -> Listing:
    """Every entry under `root` by relative path, links not followed. Refuses at the caps."""
    found: Listing = {}
    folders, cut, skipped, total = [str(root)], len(os.path.join(root, "")), str(skip), 0  # noqa: PTH118
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.path == skipped:
                    continue
                try:
                    status = found[entry.path[cut:]] = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    folders.append(entry.path)
                else:
                    total += status.st_size
                if capped and (total > MAX_BYTES or len(found) > MAX_ENTRIES):
                    limit = size(MAX_BYTES) if total > MAX_BYTES else f"{MAX_ENTRIES:,} entries"
                    raise TooLargeError(f"the workspace holds more than {limit}")
    return found


def look_at(root: Path, names: Iterable[str]) -> Listing:
    """Like `walk`, for a few paths. One that lies behind a link counts as absent."""
    found: Listing = {}
    for name in names:
        path = root / name
        with suppress(OSError):
            if os.path.realpath(path.parent) == str(path.parent):
                found[name] = path.lstat()
    return found


class Trees:
    """The copies for one workspace. The caller holds the workspace's lock."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.root, self._objects, self._index = root, folder / "objects", folder / "index.json"
        self._seen: dict[str, list[Any]] = {}  # path: [signature, entry], to skip unchanged files
        self._version: tuple[int, int] | None = None
        self._saved: tuple[Tree, str] | None = None

    def capture(self, listing: Listing, *, whole: bool) -> Tree:
        """Copy what has no copy yet, and return the entries."""
        self._objects.mkdir(mode=0o700, parents=True, exist_ok=True)
        known, seen, dirty = self._known() if whole else {}, {}, False
        now = time.time_ns()
        for name, status in listing.items():
            signature = [status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino]
            old = known.get(name)
            if old and old[0] == signature:
                seen[name] = old
            elif entry := self._entry(self.root / name, status):
                # Changed again within the same tick of the clock, it would look unchanged.
                tick = 50_000_000 if status.st_ctime_ns % 10**9 else 2 * 10**9
                seen[name] = [signature if status.st_ctime_ns < now - tick else None, entry]
                dirty = True
        if whole and (dirty or len(seen) != len(known)):
            write_json(self._index, seen)
            self._seen, self._version = seen, self._index_version()
        return {name: pair[1] for name, pair in seen.items()}

    def _index_version(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = self._index.stat()
            return status.st_mtime_ns, status.st_ino
        return None

    def _known(self) -> dict[str, list[Any]]:
        # Another process may have replaced the index, and swept the copies that ours names.
        if (version := self._index_version()) != self._version:
            self._seen, self._version = read_json(self._index, {}), version
        return self._seen

    def _entry(self, path: Path, status: os.stat_result) -> Entry | None:
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return ["dir", mode, "" if os.access(path, os.R_OK | os.X_OK) else UNREAD[1]]
        try:
            if stat.S_ISLNK(status.st_mode):
                return ["link", 0, os.readlink(path)]  # noqa: PTH115
            file = path.open("rb") if stat.S_ISREG(status.st_mode) else None
        except FileNotFoundError:
            return None
        except OSError:
            return ["file", mode, ""]
        if file is None:
            return None  # a pipe, a socket or a device
        with file:
            return ["file", mode, self._keep(file)]

    def _keep(self, file: BinaryIO) -> str:
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # pyright: ignore[reportArgumentType]
        if not (self._objects / digest).exists():
            file.seek(0)
            partial = self._objects / "partial"
            with gzip.open(partial, "wb", compresslevel=1) as copy:
                shutil.copyfileobj(file, copy)
            partial.replace(self._objects / digest)
        return digest

    def open(self, digest: str) -> gzip.GzipFile:
        return gzip.GzipFile(self._objects / digest)

    def save(self, tree: Tree) -> str:
        """Store a whole tree, and return its name for `load`."""
        if self._saved and self._saved[0] == tree and (self._objects / self._saved[1]).exists():
            return self._saved[1]
        with tempfile.SpooledTemporaryFile() as file:
            file.write(json.dumps(tree).encode())
            file.seek(0)
            self._saved = tree, self._keep(file)  # pyright: ignore[reportArgumentType]
        return self._saved[1]

    def load(self, name: str) -> Tree:
        if self._saved and self._saved[1] == name:
            return self._saved[0]
        with self.open(name) as file:
            return json.load(file)

    def sweep(self, wanted: set[str], *, keep_index: bool) -> None:
        """Delete every copy but those in `wanted`, and those of the files as last seen."""
        if keep_index:
            wanted = wanted | {entry[2] for _, entry in self._known().values()}
        else:
            self._index.unlink(missing_ok=True)
        for path in self._objects.glob("*"):
            if path.name not in wanted:
                path.unlink()


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return default


def write_json(path: Path, value: Any) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(value))
    partial.replace(path)
