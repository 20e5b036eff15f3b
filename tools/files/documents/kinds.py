"""What a file is, by its content: downloads and exports often carry the wrong suffix."""

import io
import re
import zipfile
from functools import lru_cache

from ....core.errors import ToolError
from ....core.text import size
from .cells import survey_ods, survey_xlsx
from .office import docx_text, pptx_text
from .pdf import encrypted, pdf_text
from .sheets import workbook_text

MAX_UNPACKED_BYTES = 200_000_000
MAX_PARTS = 10_000

IMAGE = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,6}[\0-\x08]|RIFF....WEBP|II\*\0|MM\0\*"
    rb"|BM....\0\0\0\0....[\x0c-\x7c]\0\0\0|....ftypavif",
    re.DOTALL,
)
# Servers sometimes put a blank line or a byte-order mark before the signature.
_PDF = re.compile(rb"(\xef\xbb\xbf)?\s{0,1000}%PDF-\d\.\d")
_MAIN_PARTS = {"ppt/presentation.xml", "xl/workbook.xml", "xl/workbook.bin"}
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def is_document(data: bytes) -> bool:
    return bool(_PDF.match(data)) or data.startswith((_ZIP, _OLD_OFFICE))


@lru_cache(maxsize=2)  # a long document is read a page at a time
def document_text(data: bytes, name: str) -> str:
    """The text of a file that `is_document`. Raises `ToolError` to say why there is none."""
    try:
        if _PDF.match(data):
            return pdf_text(data, name)
        return _zip_text(data, name) if data.startswith(_ZIP) else _old_office_text(data, name)
    except (ToolError, ImportError):
        raise
    # Each parser has errors of its own for a broken file, and lets built-in ones through too.
    except Exception as error:  # noqa: BLE001
        if type(error).__name__ == "PasswordError":
            raise encrypted(name) from None
        raise ToolError(
            f"{name} is damaged or cut short ({type(error).__name__}). Get another copy."
        ) from None


def _zip_text(data: bytes, name: str) -> str:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        names, unpacked = {p.filename.lower() for p in parts}, sum(p.file_size for p in parts)
        if any(part.flag_bits & 1 for part in parts):
            raise encrypted(name)
        is_word = any(re.fullmatch(r"word/document\d*\.xml", each) for each in names)
        is_open = "mimetype" in archive.namelist() and "content.xml" in names
        if not (is_word or is_open or names & _MAIN_PARTS):
            raise ToolError(f"{name} is a zip archive, not a document. Unpack it with run_shell.")
        if unpacked > MAX_UNPACKED_BYTES or len(parts) > MAX_PARTS:
            raise ToolError(
                f"{name} unpacks to {size(unpacked)} in {len(parts):,} parts, over the limit of "
                f"{size(MAX_UNPACKED_BYTES)} or {MAX_PARTS:,} parts. Ask for a smaller file."
            )
        if is_word or "ppt/presentation.xml" in names:
            return (docx_text if is_word else pptx_text)(data, name)
        if "xl/workbook.xml" in names:
            return workbook_text(data, name, survey_xlsx(archive, name))
        if not (is_open and b"opendocument.spreadsheet" in archive.read("mimetype")):
            raise _unread(name, "an office format", "docx, xlsx, pptx or PDF")
        survey_ods(archive, name)
        return workbook_text(data, name, {})


def _old_office_text(data: bytes, name: str) -> str:

    def holds(stream: str) -> bool:
        # A stream's name starts a directory entry of 128 bytes.
        found = re.finditer(re.escape(f"{stream}\0".encode("utf-16-le")), data)
        return any(each.start() % 128 == 0 for each in found)

    # Office wraps a docx, xlsx or pptx in its old container to encrypt it.
    if holds("EncryptedPackage"):
        raise encrypted(name)
    if holds("WordDocument"):
        raise _unread(name, "Word's old binary format (.doc)", "docx or PDF")
    if holds("PowerPoint Document"):
        raise _unread(name, "PowerPoint's old binary format (.ppt)", "pptx or PDF")
    if holds("Workbook") or holds("Book"):
        return workbook_text(data, name, {})
    raise _unread(name, "an old binary format of Office", "docx, xlsx, pptx or PDF")


def _unread(name: str, kind: str, better: str) -> ToolError:
    return ToolError(f"{name} is in {kind} that cannot be read. Have it saved as {better}.")
