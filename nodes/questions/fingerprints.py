"""A question's fingerprint: a digest of all that an answer to it would approve."""

import hashlib
from pathlib import Path
from typing import Any

from ...core.text import to_json

# A larger file is known by its size and time, since reading it would hold up the question.
_MAX_READ_BYTES = 100_000_000


def fingerprint(*parts: Any) -> str:
    """A part that is a path stands for that file's content."""
    known = [_content(part) if isinstance(part, Path) else part for part in parts]
    return hashlib.sha256(to_json(known).encode(errors="replace")).hexdigest()[:32]


def _content(path: Path) -> str:
    try:
        status = path.stat()
        if not path.is_file() or status.st_size > _MAX_READ_BYTES:
            return f"{status.st_size}:{status.st_mtime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        return f"errno {error.errno}"
