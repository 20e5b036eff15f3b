"""Opening a path that was checked a moment ago.

A sandboxed job can swap a part of the path for a link in between, and the file tools run outside
the sandbox. A checked path holds no link, so it is opened a part at a time and none is followed.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..core.errors import ToolError

_HAS_DIR_FD = os.open in os.supports_dir_fd  # not Windows, which has no sandbox to get out of
# Not blocking, in case a pipe has taken the file's place.
_NO_LINK = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
# O_PATH passes through a folder that may not be listed.
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | getattr(os, "O_DIRECTORY", 0) | _NO_LINK


@dataclass(frozen=True)
class Place:
    """A name in a folder that is held open, for the `dir_fd` arguments of `os`."""

    path: Path
    folder: int | None

    def beside(self, name: str) -> "Place":
        return Place(self.path.with_name(name), self.folder)

    @property
    def name(self) -> str:
        return str(self.path) if self.folder is None else self.path.name

    def open(self, mode: str) -> BinaryIO:
        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | _NO_LINK, 0o666, dir_fd=self.folder)

        try:
            return open(self.name, mode, opener=opener)  # pyright: ignore[reportReturnType]
        except OSError as error:
            if error.errno == errno.ELOOP:
                raise ToolError(f"{self.path.name} has just become a link. Look again.") from None
            raise


@contextmanager
def place_of(path: Path, *, make_folders: bool = False) -> Iterator[Place]:
    """`path` is one that `Workspace.resolve` gave."""
    if not _HAS_DIR_FD:
        if make_folders:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield Place(path, None)
        return
    folder = os.open(path.anchor, _FOLDER)
    try:
        for part in path.parts[1:-1]:
            folder, outer = _enter(folder, part, make_folders), folder
            os.close(outer)
        yield Place(path, folder)
    finally:
        os.close(folder)


def _enter(folder: int, name: str, make: bool) -> int:
    try:
        return os.open(name, _FOLDER, dir_fd=folder)
    except FileNotFoundError:
        if not make:
            raise
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=folder)
    return os.open(name, _FOLDER, dir_fd=folder)


def read_checked(path: Path, limit: int) -> bytes:
    """Up to `limit` bytes of a path that `Workspace.resolve` gave."""
    with place_of(path) as place, place.open("rb") as file:
        # `read` would first reserve all of `limit`.
        return file.read(min(os.fstat(file.fileno()).st_size, limit)) or b""
