"""The images among a task's files, made small enough to live in a notebook."""

import base64
from contextlib import suppress
from pathlib import Path

from ..core.errors import ToolError
from ..core.images import saved, upright

MAX_PICTURES = 6
MAX_FILE_BYTES = 20_000_000
MAX_EMBEDDED_BYTES = 300_000
SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"}
_FORMS = (("png", 1200), ("jpeg", 1200), ("jpeg", 800), ("jpeg", 400))  # the best comes first


def data_url(path: Path) -> str | None:
    """The image as a `data:` URL, or None if the file is gone, too large or no image."""
    with suppress(OSError, ToolError):
        # A link may lead out of the workspace, and a pipe would block.
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            return None
        data = path.read_bytes()
        forms = ((kind, saved(upright(data, side, on_white=True), kind)) for kind, side in _FORMS)
        # In an <img>, a browser runs none of an SVG's scripts and loads nothing that it names.
        for kind, shown in [("svg+xml", data)] if path.suffix.lower() == ".svg" else forms:
            if 0 < len(shown) <= MAX_EMBEDDED_BYTES:
                return f"data:image/{kind};base64,{base64.b64encode(shown).decode()}"
    return None
