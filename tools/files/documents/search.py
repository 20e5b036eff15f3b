"""Finding files by name and by content, within a time limit."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ....core.encoding import NotTextError, decode
from ....core.errors import ToolError
from ....safety.opening import read_checked
from ....safety.secrets import Secrets
from ....safety.undo.copies import NOISE
from ....safety.workspace import Workspace
from ..text import split_lines
from .kinds import is_document

MAX_SECONDS = 10
MAX_FILE_BYTES = 10_000_000
_MAX_ALTERNATIVES = 64
_EXCERPT = 200


class Glob:
    """As in .gitignore, a pattern without a slash matches a name at any depth. Case is ignored."""

    def __init__(self, pattern: str) -> None:
        if pattern.startswith(("/", "~/")) or ".." in pattern.split("/"):
            raise ToolError("`pattern` is matched below `path`. Give the folder as `path`.")
        self._choices = [
            [part for part in each.split("/") if part not in ("", ".")]
            if "/" in each.rstrip("/")
            else ["**", each.rstrip("/")]
            for each in _expanded(pattern.lower())
        ]

    def matches(self, names: tuple[str, ...]) -> bool:
        return any(len(parts) in _reached(parts, names) for parts in self._choices)

    def enters(self, names: tuple[str, ...]) -> bool:
        """Whether to look in this folder. One that programs fill has to be asked for by name."""
        return any(
            (names[-1] not in NOISE or names[-1] in parts[:-1])
            and any(index < len(parts) for index in _reached(parts, names))
            for parts in self._choices
        )


def _expanded(pattern: str) -> list[str]:
    """`*.{py,md}` as `*.py` and `*.md`."""
    patterns = [pattern]
    for braces in re.finditer(r"\{([^{},]*,[^{}]*)\}", pattern):
        words = braces[1].split(",")
        patterns = [each.replace(braces[0], word, 1) for each in patterns for word in words]
        if len(patterns) > _MAX_ALTERNATIVES:
            raise ToolError(f"`pattern` has over {_MAX_ALTERNATIVES} alternatives. Use fewer.")
    return patterns


def _reached(parts: list[str], names: tuple[str, ...]) -> set[int]:
    """How many of the pattern's parts these names can use up."""

    def skipping(reached: set[int]) -> set[int]:
        for index, part in enumerate(parts):
            if part == "**" and index in reached:
                reached.add(index + 1)
        return reached

    reached = skipping({0})
    for name in map(str.lower, names):
        # `[id].tsx` is a name too.
        fitting = reached & {i for i, p in enumerate(parts) if name == p or fnmatchcase(name, p)}
        reached = skipping({i if parts[i] == "**" else i + 1 for i in fitting})
    return reached


@dataclass
class Search:
    workspace: Workspace
    secrets: Secrets
    deadline: float = field(default_factory=lambda: time.monotonic() + MAX_SECONDS)
    timed_out: bool = False
    unread: list[Path] = field(default_factory=list)

    def walk(self, top: Path, glob: Glob) -> Iterator[Path]:
        """Matching entries, nearer ones first. A link is never followed."""
        folders: list[tuple[str, ...]] = [()]
        for folder in folders:
            for entry in self._entries(top.joinpath(*folder)):
                if time.monotonic() > self.deadline:
                    self.timed_out = True
                    return
                names = (*folder, entry.name)
                if glob.matches(names):
                    yield Path(entry.path)
                is_folder = entry.is_dir(follow_symlinks=False) and glob.enters(names)
                # A junction on Windows passes for a folder.
                if is_folder and os.path.realpath(entry.path) == entry.path:
                    folders.append(names)

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                others = (each for each in entries if each.path != str(self.workspace.home))
                return sorted(others, key=lambda each: each.name)
        except OSError:
            self.unread.append(folder)
            return []

    def lines(self, file: Path, wanted: str) -> Iterator[tuple[int, str]]:
        """The number of each line that holds `wanted` in any case, and the text around it."""
        finder = re.compile(re.escape(wanted), re.IGNORECASE)
        # Redacted first, or a search could spell a key out, or an excerpt cut one in two.
        if finder.search(text := self.secrets.redact(self._text(file))):
            for number, line in enumerate(split_lines(text), 1):
                if found := finder.search(line):
                    start = max(min(found.start() - _EXCERPT // 4, len(line) - _EXCERPT), 0)
                    end = start + _EXCERPT
                    yield number, "…" * (start > 0) + line[start:end] + "…" * (end < len(line))

    def _text(self, file: Path) -> str:
        try:
            if file.is_symlink() or not file.is_file():
                return ""
            is_large = file.stat().st_size > MAX_FILE_BYTES
            if is_large or is_document(data := read_checked(file, MAX_FILE_BYTES)):
                raise NotTextError
            return decode(data).text
        except (OSError, NotTextError, ToolError):
            self.unread.append(file)
            return ""
