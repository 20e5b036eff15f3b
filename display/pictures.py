"""The images among a task's files, made small enough to live in a notebook."""

import base64
import io
from pathlib import Path

MAX_PICTURES = 6
MAX_FILE_BYTES = 20_000_000
MAX_PIXELS = 40_000_000
MAX_EMBEDDED_BYTES = 300_000
_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"}
_SIDES = (1200, 800, 400)


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def data_url(path: Path) -> str | None:
    """None for a file that is gone, too large or no image."""
    try:
        # A link may lead out of the workspace, and a pipe would block.
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            return None
        data = path.read_bytes()
    except OSError:
        return None
    # In an <img>, a browser runs none of an SVG's scripts and loads nothing that it names.
    kind, data = ("svg+xml", data) if path.suffix.lower() == ".svg" else _shrunk(data)
    if not 0 < len(data) <= MAX_EMBEDDED_BYTES:
        return None
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _shrunk(data: bytes) -> tuple[str, bytes]:
    from PIL import Image, ImageOps

    # The warning is raised where warnings are errors.
    bombs = (Image.DecompressionBombError, Image.DecompressionBombWarning)
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                return "", b""
            if opened.format == "PNG" and len(data) <= MAX_EMBEDDED_BYTES:
                opened.load()
                return "png", data
            opened.thumbnail((_SIDES[0], _SIDES[0]))
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, *bombs):
        return "", b""
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    for side in _SIDES:
        flat.thumbnail((side, side))
        flat.save(jpeg := io.BytesIO(), "jpeg", quality=85)
        if jpeg.tell() <= MAX_EMBEDDED_BYTES:
            return "jpeg", jpeg.getvalue()
    return "", b""
