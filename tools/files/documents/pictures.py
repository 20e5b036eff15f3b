"""Picture files: their pages, frames and pieces."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ....core.errors import ToolError
from ....core.images import decoded, opened
from ....core.text import size
from .pieces import piece, piece_lines
from .reading import Reading, no_such_part, numbered, one_a_line

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PAGES = 2000
LARGEST_SIDE = 2000  # OCR uses no more, and a model less
_SIGNATURE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,6}[\0-\x08]|RIFF....WEBP|II[*+]\0|MM\0[*+]"
    rb"|BM....\0\0\0\0....[\x0c-\x7c]\0\0\0|....ftyp(avi[fs]|mif1.{4,20}avif)|\0\0\0\x0cjP  ",
    re.DOTALL,
)
_TO_PNG = "Convert it to PNG with LibreOffice: soffice --headless --convert-to png FILE"
_UNREAD = {
    rb"\0...ftyp(hei[cxms]|hev[cx]|m[is]f1)": (
        "a HEIC photo, as iPhones take them, which cannot be shown. Ask for it as a JPEG, or "
        "convert it: sips -s format jpeg on a Mac, heif-convert, or the Python package pillow-heif."
    ),
    rb"\x01\0\0\0.{36} EMF|\xd7\xcd\xc6\x9a|[\x01\x02]\0\x09\0\0\x03": (
        f"a drawing in Windows's EMF or WMF format, which cannot be shown. {_TO_PNG}"
    ),
}
_ORIENTATION = 0x0112


def is_picture(data: bytes) -> bool:
    return bool(_SIGNATURE.match(data))


def refuse_other_pictures(data: bytes, name: str) -> None:
    for signature, what in _UNREAD.items():
        if re.match(signature, data, re.DOTALL):
            raise ToolError(f"{name} is {what}")


def picture_reading(data: bytes, name: str, part: str = "") -> Reading:
    """A line for each picture to show: every page of a TIFF, but one frame of an animation."""
    with _named(name), opened(data) as image:
        count, is_tiff = _frames(image), image.format == "TIFF"
        word, (width, height) = "page" if is_tiff else "frame", _size(image)
        about = f"{image.format} image, {width} x {height} pixels, {size(len(data))}"
    frame, inner = _frame(name, part, word, count)
    if inner:
        return Reading(f"[{about}; {part}]", {1: part})
    if count == 1:
        return one_a_line(piece_lines(about, "", width, height))
    if count > MAX_PAGES and is_tiff:
        raise ToolError(f"{name} has {count:,} pages, over the limit of {MAX_PAGES:,}. Split it.")
    lines = []
    with _named(name), opened(data) as image:
        for index in range(count) if is_tiff and not part else [frame]:
            image.seek(index)
            label = f"{word} {index + 1}"
            lines += piece_lines(f"{about}, {label} of {count}", label, *_size(image))
    reading = one_a_line(lines)
    others = f'[It is animated. The last frame is part="frame {count}".]'
    return reading if is_tiff or part else Reading(reading.text, reading.pictures, others)


def picture(data: bytes, name: str, part: str) -> "Image":
    with _named(name), opened(data) as image:
        word, count = "page" if image.format == "TIFF" else "frame", _frames(image)
    frame, inner = _frame(name, part, word, count)
    with _named(name):
        whole = decoded(data, None if inner else LARGEST_SIDE, frame)
    return piece(whole, name, inner)


def _frames(image: "Image") -> int:
    # A phone's JPEG holds further pictures, of depth or brightness, that nobody sees.
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def _frame(name: str, part: str, word: str, count: int) -> tuple[int, str]:
    """The index of the frame that `part` names, and the piece of it."""
    first, _, inner = part.partition("/")
    if not part or first.lower().startswith("piece"):
        return 0, part
    number = numbered("page", first) or numbered("frame", first)
    if number is None or not 1 <= number <= count:
        raise no_such_part(name, part, f'It has "{word} 1" to "{word} {count}".')
    return number - 1, inner


def _size(image: "Image") -> tuple[int, int]:
    # Pillow gives the size of a TIFF as it is after turning, and of the others as it is before.
    is_turned = image.format != "TIFF" and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
    return (image.height, image.width) if is_turned else image.size


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise ToolError(f"{name} cannot be read. {error}") from None
