"""Files that a person hands over with a task. They stay where they are."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from ..core.encoding import Decoded, NotTextError, decode
from ..core.errors import UsageError
from ..core.spelling import as_spelled_on_disk
from ..core.text import encodable, size
from ..safety.workspace import Workspace
from ..storage.outputs import Outputs
from ..tools.files.documents.kinds import is_document
from ..tools.files.text import MAX_FILE_BYTES

MAX_FILES = 100
_MAX_QUOTED_BYTES = 4000  # in all: a short text goes with the task, which saves a call
# What `attach` adds to a task, on one line. The line may have been cut at any point of that.
_ADDED = re.compile(r" \[(Attached (file|folder): .*|(A[tached]*( [filodre:]*)?)?…)$")

Files = Iterable[str | os.PathLike[str] | BinaryIO] | str | os.PathLike[str] | None


@dataclass(frozen=True)
class Stream:
    """What came through a pipe or an open file. It is kept with the thread's outputs."""

    name: str
    data: bytes


def checked_files(files: Files) -> tuple[Path | Stream, ...]:
    given = [files] if isinstance(files, str | os.PathLike) or hasattr(files, "read") else files
    if not isinstance(given or [], Iterable) or isinstance(given, bytes):
        raise UsageError("`files` is a list of paths or open files.")
    if len(given := list(given or ())) > MAX_FILES:
        raise UsageError(f"A task takes up to {MAX_FILES} files. Attach their folder instead.")
    return tuple(dict.fromkeys(map(_checked, given)))


def _checked(given: Any) -> Path | Stream:
    if hasattr(given, "read"):
        return _read(given, str(getattr(given, "name", "")))
    if not isinstance(given, str | os.PathLike) or not str(given).strip() or "\0" in str(given):
        raise UsageError(f"A file to attach is a path or an open file, not {given!r:.100}.")
    path = as_spelled_on_disk(Path(os.path.expanduser(given)).absolute())  # noqa: PTH111
    try:
        if path.is_dir():
            return path.resolve()
        with path.open("rb") as file:  # a pipe, such as the shell's `<(…)`, can be read only once
            return path.resolve() if path.is_file() else _read(file, "")
    except OSError as error:
        raise UsageError(f"Cannot attach {given}: {error.strerror}.") from None


def _read(file: Any, name: str) -> Stream:
    data = file.read(MAX_FILE_BYTES + 1)
    data = encodable(data).encode() if isinstance(data, str) else data
    name = re.sub(r"[^\w.-]+", "_", Path(name).name).strip("_.")[-60:] or "input"
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{name} is over {size(MAX_FILE_BYTES)}. Save it, and attach the file.")
    return Stream(name, data)


def attach(
    files: Iterable[Path | Stream], workspace: Workspace, outputs: Outputs
) -> tuple[str, list[str]]:
    """What the model is told after the task, and the paths that the thread may now read."""
    paths = [
        outputs.keep_as(each.name, each.data) if isinstance(each, Stream) else each
        for each in files
    ]
    lines, room = [], _MAX_QUOTED_BYTES
    for path in paths:
        name = encodable(workspace.name(path))
        if path.is_dir():
            lines.append(f"[Attached folder: {name}]")
            continue
        lines.append(f"[Attached file: {name} ({size(length := path.stat().st_size)})]")
        # One that the model can change must go through read_file, which notes its version.
        is_quoted = length <= room and not path.is_relative_to(workspace.root)
        if is_quoted and (found := _plain_text(path)):
            text = found.text.replace("\0", "␀").strip("\r\n")
            guess = f", read as {found.encoding} by a guess" * found.guessed
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            lines.append(f"Its text, as data{guess}:\n{fence}\n{text}\n{fence}")
            room -= length
    return "\n".join(lines), list(map(str, paths))


def own_words(title: str) -> str:
    """A task on one line, without what the model was told of its attachments."""
    return _ADDED.sub("", title)


def _plain_text(path: Path) -> Decoded | None:
    with suppress(OSError, NotTextError):
        if (data := path.read_bytes()) and not is_document(data):
            return decode(data)
    return None
