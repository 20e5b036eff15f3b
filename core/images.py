"""Opening anybody's image, for a model, a document or a notebook."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from .errors import ToolError

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 80_000_000
# Pillow would hand some others, such as EPS, to a program outside the sandbox.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "ICO", "JPEG2000", "PPM")
SIDE_FOR_A_MODEL = 1568  # providers scale anything larger down themselves
_LARGEST_PNG = 500_000


@contextmanager
def opened(data: bytes, frame: int = 0) -> Iterator["Image"]:
    """The image, not yet decoded. Whatever goes wrong with it in the block is a `ToolError`."""
    from PIL import Image

    too_large = ToolError(f"The image has over {MAX_PIXELS:,} pixels, which is the limit.")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if frame:
                image.seek(frame)
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise ToolError("The image is damaged, or of an unknown kind.") from None


def decoded(data: bytes, side: int | None = None, frame: int = 0) -> "Image":
    """The image the right way up, in grey, RGB or RGBA, and with no side longer than `side`."""
    from PIL import ImageOps

    with opened(data, frame) as image:
        if side:
            image.draft(None, (2 * side, 2 * side))  # a JPEG is then decoded at a smaller size
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        # Converted first, since shrinking a palette or a fax would drop its thin lines.
        plain = _in_eight_bits(image)
        if side:
            plain.thumbnail((side, side))
    plain.info.clear()  # a camera's place and time
    return plain


def _in_eight_bits(image: "Image") -> "Image":
    if image.mode.startswith(("I", "F")):  # Pillow would clip all above 255 to white
        image = image.convert("F")
        lightest = cast(float, image.getextrema()[1])
        white = next((top for top in (1, 255, 4095, 65535) if lightest <= top), lightest)
        return image.point(lambda value: value * (255 / white)).convert("L")
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def upright(data: bytes, side: int, *, on_white: bool) -> "Image":
    """The image, with no side longer than `side`, and without a camera's place and time."""
    image = decoded(data, side).convert("RGBA")
    return _on("white", image) if on_white else image


def opaque(image: "Image") -> "Image":
    """On white, or on dark grey if all that is drawn is light, as in a logo for a dark page."""
    if image.mode != "RGBA":
        return image.convert("RGB")
    shades = image.convert("L").histogram(image.getchannel("A"))
    return _on("#333" if any(shades) and not any(shades[:200]) else "white", image)


def _on(colour: str, image: "Image") -> "Image":
    from PIL import Image

    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image).convert("RGB")


def saved(image: "Image", kind: str, quality: int = 85) -> bytes:
    image.save(file := io.BytesIO(), kind, quality=quality)
    return file.getvalue()


def for_model(data: bytes) -> tuple[bytes, str]:
    """The image, no larger than a model uses, and its format: png or jpeg."""
    png = saved(image := opaque(decoded(data, SIDE_FOR_A_MODEL)), "png")
    return (png, "png") if len(png) <= _LARGEST_PNG else (saved(image, "jpeg"), "jpeg")
