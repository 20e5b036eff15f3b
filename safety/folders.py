"""Walking a workspace again and again, and listing only the folders that have changed.

Undo walks it before and after each command, and the sandbox once more. A folder's times change
whenever a name in it comes or goes, so while they stand still its last listing holds. They say
nothing about what is in its files, so each file is still looked at every time.
"""

import functools
import operator
import os
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from .workspace import GUARDED

# FAT, network shares and the disks of virtual machines may leave a folder's times as they were.
_KEEPS_TIMES = r"ext[34]|xfs|btrfs|zfs|f2fs|tmpfs|overlay"

Signature = tuple[int, int, int, int]
# A value that changes whenever the file does, provided that it `is_settled`.
signature: Callable[[os.stat_result], Signature] = operator.attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino"
)


def is_settled(status: os.stat_result, now: int) -> bool:
    """False for a change so recent that another could follow within the same tick of the clock."""
    counts_whole_seconds = not status.st_ctime_ns % 10**9
    return status.st_ctime_ns < now - (2 * 10**9 if counts_whole_seconds else 50_000_000)


class Folder:
    """One listing of a folder."""

    def __init__(self, path: str, prefix: str, version: object) -> None:
        """`prefix` makes a name relative to the root. With no `version`, it is used only once."""
        self.path, self.prefix, self.version = path, prefix, version
        with os.scandir(path) as found:
            entries = list(found)
        self.names = [entry.name for entry in entries]
        self.subfolders = {e.name: e.path for e in entries if e.is_dir(follow_symlinks=False)}
        self.listed: dict[str, Folder] = {}  # the last listings of the subfolders
        self.size: int | None = None  # of its files, when they were last looked at
        self._entries = None if version else entries  # on Windows, they bring their status along
        self._encoded = list(map(os.fsencode, self.names)) if version else []
        self._last: tuple[list[Signature], dict[str, Signature]] | None = None

    def statuses(self, names: Collection[str]) -> dict[str, os.stat_result]:
        """How these entries are now, links not followed. One that has just gone is left out."""
        found = {}
        if self._entries is None:
            for name in names:
                with suppress(OSError):
                    found[name] = os.lstat(self.path + os.sep + name)
        for entry in self._entries or ():
            if entry.name in names:
                with suppress(OSError):
                    found[entry.name] = entry.stat(follow_symlinks=False)
        return found

    def signatures(self) -> dict[str, Signature]:
        """Those of all entries as they are now. While none changes, it is the very same dict."""
        names, found = self.names, self._signatures_at_once()
        if found is None:
            statuses = self.statuses(set(names))
            names, found = list(statuses), list(map(signature, statuses.values()))
        elif (last := self._last) and last[0] == found:
            return last[1]
        by_name = dict(zip(names, found, strict=True))
        self.size = sum(size for n, (_, _, size, _) in by_name.items() if n not in self.subfolders)
        self._last = (found, by_name)
        return by_name

    def _signatures_at_once(self) -> list[Signature] | None:
        """The quick way, for a listing that lasts. None if an entry could not be looked at.

        A command in a large workspace spends most of its time here. Names that are already bytes,
        in a folder that is already open, make it shorter.
        """
        if self.version:
            with suppress(OSError):
                folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
                try:
                    return [signature(os.lstat(name, dir_fd=folder)) for name in self._encoded]
                finally:
                    os.close(folder)
        return None

    @functools.cached_property
    def guarded(self) -> list[str]:
        """The entries that are guarded for their names, of which some have two parts."""
        above = Path(self.prefix).name
        return [name for name in self.names if GUARDED.search(f"{above}/{name}")]


def folders_under(root: Path, skips: Callable[[Folder, str], bool]) -> Iterator[Folder]:
    """`root` and each folder in it that can be listed, except the subfolders that one `skips`."""
    now, trusted = time.time_ns(), functools.cache(_disks_that_keep_times)
    waiting = [(_last_listing(root), "", str(root), "")]
    while waiting:
        listed, name, path, prefix = waiting.pop()
        old = folder = listed.get(name)
        try:
            status = os.stat(path)  # noqa: PTH116
            version = (status.st_dev, signature(status))
            if not folder or folder.version != version:
                keeps_times = status.st_dev in trusted()
                lasts = keeps_times and is_settled(status, now)
                folder = Folder(path, prefix, version if lasts else None)
                if keeps_times:  # even if it does not last, it holds its subfolders' listings
                    listed[name] = folder
                if old:
                    folder.listed = {n: old.listed[n] for n in folder.subfolders if n in old.listed}
        except OSError:
            continue
        yield folder
        for name, path in folder.subfolders.items():
            if not skips(folder, name):
                waiting.append((folder.listed, name, path, prefix + name + os.sep))


@functools.lru_cache(maxsize=16)
def _last_listing(_root: Path) -> dict[str, Folder]:
    """Holds the root's, under an empty name, and through it all the others."""
    return {}


def _disks_that_keep_times() -> set[int]:
    """Their device numbers. Only Linux has this table, so elsewhere every folder is listed anew."""
    with suppress(OSError):
        table = os.fsdecode(Path("/proc/self/mountinfo").read_bytes())
        found = re.findall(rf"(?m)^\d+ \d+ (\d+):(\d+) .* - (?:{_KEEPS_TIMES}) ", table)
        return {os.makedev(int(major), int(minor)) for major, minor in found}
    return set()
