"""What a file is, by its content: downloads and exports often carry the wrong suffix."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ....core.errors import ToolError
from .archives import check_document, is_zip
from .mail import is_mail, mail_text
from .notebooks import is_notebook, notebook_text
from .outlook import PROPERTIES, as_email, is_message
from .pdf import is_pdf, pdf_text
from .reading import encrypted
from .sheets.text import workbook_text

Reader = Callable[[bytes, str], str]

_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def is_document(data: bytes) -> bool:
    is_packed = is_pdf(data) or is_zip(data) or data.startswith(_OLD_OFFICE)
    return is_packed or is_mail(data) or is_notebook(data)


def document_text(data: bytes, name: str) -> str:
    """The text of a file that `is_document`, with no OCR. `ToolError` says why there is none."""
    with damage_named(name):
        if not (read := reader(data, name)):
            raise ToolError(f"{name} is a zip archive, not a document. Unpack it with run_shell.")
        return read(data, name)


@contextmanager
def damage_named(name: str) -> Iterator[None]:
    try:
        yield
    except (ToolError, ImportError):
        raise
    # Each parser has errors of its own for a broken file, and lets built-in ones through too.
    except Exception as error:  # noqa: BLE001
        if type(error).__name__ == "PasswordError":
            raise encrypted(name) from None
        raise ToolError(
            f"{name} is damaged or cut short ({type(error).__name__}). Get another copy."
        ) from None


def reader(data: bytes, name: str) -> Reader | None:
    """The function that reads this document, or None if it is a plain zip archive."""
    if is_pdf(data):
        return pdf_text
    if is_zip(data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if read := _zip_reader(archive, name):
                check_document(archive, name)
            return read
    if data.startswith(_OLD_OFFICE):
        return _old_office_reader(data, name)
    return mail_text if is_mail(data) else notebook_text


def _zip_reader(archive: zipfile.ZipFile, name: str) -> Reader | None:
    # Imported here, since they would slow every start.
    from .slides import pptx_text
    from .word import docx_text

    # Some programs on Windows write backslashes, and Office opens such a file.
    names = {each.lower().replace("\\", "/") for each in archive.namelist()}
    if any(re.fullmatch(r"word/document\d*\.xml", each) for each in names):
        return docx_text
    if "ppt/presentation.xml" in names:
        return pptx_text
    # The standard lets a workbook be in any folder, which `_rels/.rels` then names.
    is_elsewhere = "_rels/.rels" in names and any(f"/{n}".endswith("/workbook.xml") for n in names)
    if is_elsewhere or names & {"xl/workbook.xml", "xl/workbook.bin"}:
        return workbook_text
    if "mimetype" not in archive.namelist() or "content.xml" not in names:
        return None
    with archive.open("mimetype") as file:
        if b"opendocument.spreadsheet" in file.read(100):
            return workbook_text
    raise _unread(name, "an OpenDocument format", "docx, pptx or PDF")


def is_outlook(data: bytes) -> bool:
    return data.startswith(_OLD_OFFICE) and _holds(data, PROPERTIES) and is_message(data)


def _outlook_text(data: bytes, name: str) -> str:
    return mail_text(as_email(data), name)


def _holds(data: bytes, stream: str) -> bool:
    # A stream's name starts a directory entry of 128 bytes.
    found = re.finditer(re.escape(f"{stream}\0".encode("utf-16-le")), data)
    return any(each.start() % 128 == 0 for each in found)


def _old_office_reader(data: bytes, name: str) -> Reader:
    if is_outlook(data):
        return _outlook_text
    # Office wraps a docx, xlsx or pptx in its old container to encrypt it.
    if _holds(data, "EncryptedPackage"):
        raise encrypted(name)
    if _holds(data, "WordDocument"):
        raise _unread(name, "Word's old binary format (.doc)", "docx or PDF")
    if _holds(data, "PowerPoint Document"):
        raise _unread(name, "PowerPoint's old binary format (.ppt)", "pptx or PDF")
    if _holds(data, "Workbook") or _holds(data, "Book"):
        return workbook_text
    raise _unread(name, "an old binary format of Office", "docx, xlsx, pptx or PDF")


def _unread(name: str, kind: str, better: str) -> ToolError:
    return ToolError(
        f"{name} is in {kind} that cannot be read. Have it saved as {better}, or convert it with "
        "LibreOffice: soffice --headless --convert-to pdf FILE"
    )
