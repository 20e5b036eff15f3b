"""Files that come with a message, from the web app or over A2A. They go into the workspace.

A model's code opens a file by the name that the sender used, however clearly it was told of
another path. So a file that is renamed, or kept elsewhere, costs it a failed call.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from ..agent.attachments import MAX_FILES
from ..core.errors import UsageError
from ..core.settings.rules import READERS, WRITERS, parse_rule
from ..safety.rules.paths import DeniedPaths
from ..safety.workspace import Workspace
from .files import attachment, place_for, safe_name

Upload = tuple[str, bytes]  # the sender's name for a file, and its content

# A name is changed if it would be hidden, would not suit Windows, or could pass for a command.
_NEEDS_CHANGING = re.compile(r"""^[.~\s]|[.\s]$|[<>:"|?*$`;\ufffd]""")
_MAX_NAME_BYTES = 240  # that leaves room for a number


@contextmanager
def placed(
    uploads: Sequence[Upload], workspace: Workspace, deny: Iterable[str] = ()
) -> Iterator[list[Path | BinaryIO]]:
    """A task's `files`. If the task does not start, those that were saved are taken away again.

    A file that may not go into the workspace is kept with the thread instead: one that programs
    obey, or one that the rules in `deny` cover. It writes to the disk, so use it from a thread.
    """
    if len(uploads) > MAX_FILES:
        raise UsageError(f"A message takes up to {MAX_FILES} files.")
    rules = (rule for rule in map(parse_rule, deny) if rule.names(*READERS, *WRITERS))
    denied = DeniedPaths(rules, workspace.root)
    with ExitStack() as undo:
        files: list[Path | BinaryIO] = []
        for name, data in uploads:
            try:
                files.append(_saved(_name(name), data, workspace, denied, undo))
            except (UsageError, OSError):  # the workspace may also be read-only
                files.append(attachment(name, data))
        yield files
        undo.pop_all()


def _name(given: str) -> Path:
    name = re.split(r"[/\\]", given)[-1]
    is_plain = name and name.isprintable() and not _NEEDS_CHANGING.search(name)
    return Path(name if is_plain and len(name.encode()) <= _MAX_NAME_BYTES else safe_name(name))


def _saved(
    name: Path, data: bytes, workspace: Workspace, denied: DeniedPaths, undo: ExitStack
) -> Path:
    """Under its own name, or a numbered one if another file has that. Nothing is overwritten."""
    workspace.root.mkdir(exist_ok=True)
    place, numbers = place_for(workspace, str(name)), count(2)
    while True:
        if denied.rule_for(place):
            raise UsageError(f"A deny rule covers {place.name}.")
        if not place.exists():
            break
        if place.is_file() and place.stat().st_size == len(data) and place.read_bytes() == data:
            return place
        place = place_for(workspace, f"{name.stem}-{next(numbers)}{name.suffix}")
    file = place.open("xb")
    try:
        with file:
            file.write(data)
    except OSError:
        place.unlink()
        raise
    undo.callback(place.unlink, missing_ok=True)
    return place
