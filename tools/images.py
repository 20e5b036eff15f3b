"""Images, made fit to send to a model."""

import io

from ..core.errors import ToolError

MAX_PIXELS = 80_000_000
_LONGEST_SIDE = 1568  # providers scale anything larger down themselves
_LARGEST_PNG = 500_000


def for_model(data: bytes) -> tuple[bytes, str]:
    """The image, upright and no larger than a model uses, and its format: png or jpeg."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data)) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ToolError(f"The image has over {MAX_PIXELS:,} pixels, which is the limit.")
            opened.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ToolError(f"The image is damaged or of an unknown kind ({error}).") from None
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    flat.save(png := io.BytesIO(), "png")
    if png.tell() <= _LARGEST_PNG:
        return png.getvalue(), "png"
    flat.save(jpeg := io.BytesIO(), "jpeg", quality=85)
    return jpeg.getvalue(), "jpeg"
