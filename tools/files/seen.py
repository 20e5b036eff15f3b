"""Which version of a file the model knows, so that it does not write over a person's changes.

Each call leaves the fact `versions`: for a path, the digest of what the model read or wrote. An
edit leaves two, from before and after, since it shows the model only a part of the file.
"""

import asyncio
import hashlib
import math
from collections.abc import Iterable
from pathlib import Path

from ...core.facts import Facts
from ...core.text import encodable
from ...safety.opening import read_checked
from ..base import ToolContext
from .text import MAX_FILE_BYTES


async def note_read(context: ToolContext, path: Path, data: bytes) -> None:
    """The model has read or written `data` as the whole of this file."""
    await asyncio.to_thread(note_versions, context, path, data)


def note_versions(context: ToolContext, path: Path, *versions: bytes) -> None:
    context.versions[encodable(str(path))] = [_digest(data) for data in versions]


def outdated_by_others(path: Path, calls: Iterable[Facts]) -> Facts | None:
    """The call whose version of the file someone else has since changed. Give the newest first."""
    key, expected = encodable(str(path)), None
    for call in calls:
        if known := call.get("versions", {}).get(key):
            if known[-1] != (expected or _digest(read_checked(path, MAX_FILE_BYTES))):
                return call
            if len(known) == 1:
                return None
            expected = known[0]
        elif key in call.get("files", ()):
            # The model's own command changed it, and only what came after that is someone else's.
            is_later = not expected and path.stat().st_mtime > call.get("ended", math.inf)
            return call if is_later and path.stat().st_size <= MAX_FILE_BYTES else None
    return None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
