"""`@path` in a message, which attaches that file."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.spelling import as_spelled_on_disk

# Not inside an email address. Chinese puts no space before it.
AT_SIGN = re.compile(r"(?<![A-Za-z0-9_.@/-])@(?!\s)")
_LONGEST = 400
_MAX_LOOKED_UP = 200
_ENDS_A_NAME = re.compile(r"(?![A-Za-z0-9_/-]|\.[A-Za-z0-9])")
_LIKE_A_FILE = re.compile(r"(~/|\.\.?/)\S+|\S+\.(pdf|docx?|xlsx?|pptx?|csv|txt|md|png|jpe?g)\b")


def mentioned(line: str, folders: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The files that it names, in the first folder that has them, and those that it seems to.

    Whatever else follows an @, such as a decorator or a person's handle, is only text.
    """
    found, missing = [], []
    for at in list(AT_SIGN.finditer(line))[:_MAX_LOOKED_UP]:
        # A file that is dragged into a terminal comes quoted, or with its spaces escaped.
        rest = line[at.end() : at.end() + _LONGEST].partition("\n")[0]
        rest = rest.lstrip("\"'").replace("\\ ", " ")
        if path := next(_existing(rest, folders), None):
            found.append(path)
        elif name := _LIKE_A_FILE.match(rest):
            missing.append(name[0])
    return found, missing


def _existing(rest: str, folders: Sequence[Path]) -> Iterator[Path]:
    """The paths that `rest` starts with, longest first, since a name may hold spaces."""
    for end in reversed([each.start() for each in _ENDS_A_NAME.finditer(rest)]):
        name = rest[:end]
        # `@/` or `@~` is hardly meant to hand over the whole disk or home.
        if not re.search(r"\w", name):
            continue
        # Only with its slash, or a mistyped `@Tax 2024.pdf` would hand over all of `Tax`.
        is_folder = name.endswith("/") and not rest[end : end + 1].isalnum()
        for path in (folder / os.path.expanduser(name) for folder in folders):  # noqa: PTH111
            with suppress(OSError, ValueError):  # the name is too long, or holds a NUL
                path = as_spelled_on_disk(path) if path.suffix.removeprefix(".").isalnum() else path
                if path.is_dir() if is_folder else path.is_file():
                    yield path
