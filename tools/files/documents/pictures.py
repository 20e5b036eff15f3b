"""Images and scanned pages, for a model that sees."""

import io

from ....core.errors import ToolError
from ....core.images import for_model
from ....core.text import size
from ...base import Output
from .pdf import page_pictures

PAGES_AT_ONCE = 4


def image(data: bytes, name: str) -> Output:
    from PIL import Image

    try:
        fitted, _ = for_model(data)
    except ToolError as error:
        raise ToolError(f"{name} cannot be read. {error}") from None
    with Image.open(io.BytesIO(data)) as opened:
        about = f"{opened.format} image, {opened.width} x {opened.height} pixels"
    return Output(f"{name}: {about}, {size(len(data))}.", [fitted])


def scanned_pages(data: bytes, name: str, first: int, limit: int | None) -> Output:
    pictures, pages = page_pictures(data, name, first, min(limit or PAGES_AT_ONCE, PAGES_AT_ONCE))
    last = first + len(pictures) - 1
    text = f"{name} has no text: it is scanned. Pages {first}-{last} of {pages} follow as images."
    return Output(text + f" Continue with offset={last + 1}." * (last < pages), pictures)
