"""The text of a PDF."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from ....core.errors import ToolError
from ....core.images import saved

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument

MAX_PAGES = 2000
MAX_SECONDS = 30
_PICTURE_SIDE = 1500
# PDFium joins a word that was hyphenated at a line's end, and marks the place.
_MARKS = {0xFFFE: "-", 2: "-", 0: ""}
# PDFium crashes when two threads use it, even on different documents.
_PDFIUM = threading.Lock()


class NoTextError(ToolError):
    """The pages are pictures, or blank."""


def encrypted(name: str) -> ToolError:
    return ToolError(f"{name} is encrypted. Ask for a copy without a password.")


def pdf_text(data: bytes, name: str) -> str:
    """Every page's text under a `[Page N]` line. Raises `ToolError` if there is none to give."""
    with _opened(data, name) as document:
        deadline = time.monotonic() + MAX_SECONDS
        pages: list[str] = []
        for index in range(len(document)):
            if time.monotonic() > deadline:
                raise ToolError(f"Reading {name} took over {MAX_SECONDS} s. Split it into parts.")
            with closing(document[index]) as page, closing(page.get_textpage()) as text:
                lines = text.get_text_range().translate(_MARKS).splitlines()
            pages.append("\n".join(map(str.rstrip, lines)).strip())
    if not any(pages):
        raise NoTextError(
            f"{name} has no text: its pages are scanned pictures, or blank. It needs OCR."
        )
    return "\n\n".join(
        f"[Page {number}]\n{text or '[No text: a scanned picture, or blank.]'}"
        for number, text in enumerate(pages, 1)
    )


def page_pictures(data: bytes, name: str, first: int, count: int) -> tuple[list[bytes], int]:
    """Up to `count` pages from page `first`, as JPEG, and how many pages there are."""
    pictures: list[bytes] = []
    with _opened(data, name) as document:
        if first > len(document):
            raise ToolError(f"There is no page {first}: the last is {len(document)}.")
        for index in range(len(document))[first - 1 : first - 1 + count]:
            with closing(document[index]) as page:
                scale = _PICTURE_SIDE / max(page.get_size())
                with closing(page.render(scale=scale)) as bitmap:  # pyright: ignore[reportArgumentType]
                    pictures.append(saved(bitmap.to_pil(), "jpeg", 90))
        return pictures, len(document)


@contextmanager
def _opened(data: bytes, name: str) -> Iterator["PdfDocument"]:
    """Close each page inside this block: the garbage collector would do it without the lock."""
    import pypdfium2
    from pypdfium2 import raw

    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(data)) as document:
                if len(document) > MAX_PAGES:
                    raise ToolError(
                        f"{name} has {len(document):,} pages, over the limit of {MAX_PAGES:,}. "
                        "Split it into parts."
                    )
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise encrypted(name) from None
            raise ToolError(f"{name} is a damaged PDF. Get another copy.") from None
