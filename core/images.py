"""Opening anybody's image, for a model, a document or a notebook."""

import io
from typing import TYPE_CHECKING

from .errors import ToolError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000
# Pillow would hand some others, such as EPS, to a program outside the sandbox.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "ICO", "JPEG2000", "PPM")
_SIDE_FOR_A_MODEL = 1568  # providers scale anything larger down themselves
_LARGEST_PNG = 500_000


def upright(data: bytes, side: int, *, on_white: bool) -> "Image":
    """The image, with no side longer than `side`, and without a camera's place and time."""
    from PIL import Image, ImageOps

    bombs = (Image.DecompressionBombError, Image.DecompressionBombWarning)
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ToolError(f"The image has over {MAX_PIXELS:,} pixels, which is the limit.")
            opened.thumbnail((side, side))
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, *bombs):
        raise ToolError("The image is damaged, or of an unknown kind.") from None
    image.info.clear()
    if on_white:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return image


def saved(image: "Image", kind: str, quality: int = 85) -> bytes:
    image.save(file := io.BytesIO(), kind, quality=quality)
    return file.getvalue()


def for_model(data: bytes) -> tuple[bytes, str]:
    """The image, no larger than a model uses, and its format: png or jpeg."""
    png = saved(image := upright(data, _SIDE_FOR_A_MODEL, on_white=True), "png")
    return (png, "png") if len(png) <= _LARGEST_PNG else (saved(image, "jpeg"), "jpeg")
