"""Finding files by name and by content, within a time limit."""

import asyncio
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import Any

from ...core.encoding import NotTextError, decode
from ...core.errors import ToolError
from ...core.spelling import plainly
from ...safety.opening import read_checked
from ...safety.secrets import Secrets
from ...safety.undo.copies import NOISE
from ...safety.workspace import Workspace
from .documents.kinds import damage_named, is_document, reader
from .source import Source
from .text import MAX_FILE_BYTES, split_lines

MAX_SECONDS = 20
_MAX_ALTERNATIVES = 64
_MAX_IGNORE_BYTES = 100_000
# The readers' marks for bold and the like, which would part the words of a phrase.
_EMPHASIS = re.compile(r"(\*{1,3}|==)(?![\s*=])([^*\n]{1,500}?)(?<!\s)\1")
_Names = tuple[str, ...]  # a path below the top of the search
_Rules = list[tuple[int, Callable[[str], bool]]]  # each .gitignore above a folder, with its depth


class Glob:
    """As in .gitignore, a pattern without a slash matches a name at any depth. Case is ignored."""

    def __init__(self, pattern: str) -> None:
        if pattern.startswith(("/", "~/")) or ".." in pattern.split("/"):
            raise ToolError("`pattern` is matched below `path`. Give the folder as `path`.")
        self._choices = [
            [part for part in each.split("/") if part not in ("", ".")]
            if "/" in each.rstrip("/")
            else ["**", each.rstrip("/")]
            for each in _expanded(plainly(pattern).lower())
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
    for name in (plainly(each).lower() for each in names):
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
        """Matching entries, nearer ones first, and folders that git ignores last.

        A link is never followed.
        """
        usual: deque[tuple[_Names, _Rules]] = deque([((), [])])
        ignored: deque[tuple[_Names, _Rules]] = deque()
        while queue := usual or ignored:
            folder, rules = queue.popleft()
            entries = self._entries(top.joinpath(*folder))
            if any(entry.name == ".gitignore" for entry in entries):
                rules = [*rules, (len(folder), _ignore_rules(top.joinpath(*folder, ".gitignore")))]
            for entry in entries:
                if self._is_late():
                    return
                names = (*folder, entry.name)
                if glob.matches(names):
                    yield Path(entry.path)
                is_folder = entry.is_dir(follow_symlinks=False) and glob.enters(names)
                # A junction on Windows passes for a folder.
                if is_folder and os.path.realpath(entry.path) == entry.path:
                    is_ignored = any(each("/".join(names[n:]) + "/") for n, each in rules)
                    (ignored if is_ignored else queue).append((names, rules))

    def _is_late(self) -> bool:
        self.timed_out = self.timed_out or time.monotonic() > self.deadline
        return self.timed_out

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        hidden = set(map(str, self.workspace.hidden))
        try:
            with os.scandir(folder) as entries:
                others = (each for each in entries if each.path not in hidden)
                return sorted(others, key=lambda each: each.name)
        except OSError:
            self.unread.append(folder)
            return []

    def texts(self, files: Iterable[Path]) -> Iterator[tuple[Path, list[str]]]:
        """Each file's lines, as read_file numbers them. Documents are slow, so they come last."""
        documents = []
        for file in files:
            with self._noting_failure(file):
                if is_document(data := _bytes_of(file)):
                    documents.append(file)
                else:
                    yield file, self._lines(decode(data).text)
        for file in takewhile(lambda _: not self._is_late(), documents):
            with self._noting_failure(file):
                yield file, self._lines(self._document_text(file))

    def _document_text(self, file: Path) -> str:
        with damage_named(file.name):
            if not reader(data := _bytes_of(file), file.name):
                raise ToolError("It is a plain archive.")
        work = Source(data, file.name).reading("", None)
        reading = asyncio.run(asyncio.wait_for(work, self.deadline - time.monotonic()))
        if reading.pictures:  # its scanned pages have no text to search
            self.unread.append(file)
        return _EMPHASIS.sub(r"\2", reading.text)

    def _lines(self, text: str) -> list[str]:
        # Redacted first, or a search could spell a key out, or an excerpt cut one in two.
        return split_lines(self.secrets.redact(text))

    @contextmanager
    def _noting_failure(self, file: Path) -> Iterator[None]:
        try:
            yield
        except (OSError, NotTextError, ToolError):  # a timeout is an OSError
            self.unread.append(file)
            self._is_late()

    def hits(self, lines: list[str], finder: Any) -> Iterator[tuple[int, int]]:
        """The index of each line that a compiled `regex` finds, and where in the line."""
        try:
            for index, line in enumerate(lines):
                # Unlike `re`, this library can give up on a pattern that would take for ever.
                seconds = max(self.deadline - time.monotonic(), 0)
                found = finder.search(line, timeout=seconds)
                if not found and (plain := plainly(line)) != line:
                    found = finder.search(plain, timeout=seconds)
                if found:
                    yield index, found.start()
        except TimeoutError:
            self.timed_out = True


def _bytes_of(file: Path) -> bytes:
    if file.is_symlink() or not file.is_file():
        return b""
    if file.stat().st_size > MAX_FILE_BYTES:
        raise NotTextError
    return read_checked(file, MAX_FILE_BYTES)


def _ignore_rules(file: Path) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    with suppress(OSError, ToolError, ValueError):  # only the order of the search depends on it
        lines = decode(read_checked(file, _MAX_IGNORE_BYTES)).text.splitlines()
        return GitIgnoreSpec.from_lines(lines).match_file
    return lambda _: False
