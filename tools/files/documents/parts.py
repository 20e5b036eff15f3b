"""Reading a file or a part of it. read_file calls `read`, `shown` and `ocr_text` in a worker.

A part is a path: first the files that lie inside one another, and then perhaps a page, a piece or a
sheet of the last, as in "forwarded.eml/invoice.pdf/page 2".
"""

import difflib
import re
import unicodedata
from typing import TYPE_CHECKING, NamedTuple

from ....core.errors import ToolError
from ....core.images import SIDE_FOR_A_MODEL, opaque, saved
from ..text import decode_text
from .archives import is_zip, zip_listing, zip_members
from .kinds import damage_named, is_document, is_outlook, reader
from .mail import is_mail, mail_attachments
from .notebooks import is_notebook, notebook_outputs
from .ocr import recognised
from .outlook import as_email
from .pdf import is_pdf, page_picture, pdf_attachments, pdf_reading
from .pictures import is_picture, picture, picture_reading, refuse_other_pictures
from .reading import Members, Reading, no_such_part
from .sheets.text import workbook_text

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_DEPTH = 8
_NAMED_IN_AN_ERROR = 15
_MARK = re.compile(r'(?<= )part="(?!page N)(?=[^"\n]*"[^\n]*\])|(?<=pass )part="')
_RTF = "[This is RTF source. To read it as it looks: soffice --headless --convert-to pdf FILE]"
_RAW = '[Decoded for reading. For the raw text, which edit_file changes, pass encoding="utf-8".]'


class _Inner(NamedTuple):
    data: bytes
    name: str
    path: str  # the part that is this file, with a slash after it
    rest: str  # the page, piece or sheet of it that is wanted


def read(data: bytes, name: str, part: str, encoding: str | None) -> Reading:
    inner = _find(data, name, part)
    if not is_picture(inner.data) and not _is_decoded(inner.data, encoding):
        if inner.rest:
            raise no_such_part(inner.name, inner.rest, "It is read whole: leave that out.")
        return plain_reading(inner.data, inner.name, encoding)
    with damage_named(inner.name):
        reading = _reading(inner)
    if not inner.path:
        return reading
    # A reader names parts from where it stands, and the model needs them from the outermost file.
    text, remark = (
        _MARK.sub(lambda mark: mark[0] + inner.path, each)
        for each in (reading.text, reading.remark.replace(_RAW, ""))
    )
    pictures = {n: (inner.path + each).removesuffix("/") for n, each in reading.pictures.items()}
    return Reading(text, pictures, remark)


def plain_reading(data: bytes, name: str, encoding: str | None) -> Reading:
    refuse_other_pictures(data, name)
    decoded = decode_text(data, name, encoding)
    guess = f"[Read as {decoded.encoding}, a guess. If it looks wrong, pass `encoding`.]"
    remark = _RTF if data.startswith(rb"{\rtf") else guess * decoded.guessed
    return Reading(decoded.text.replace("\0", "␀"), remark=remark)


def shown(data: bytes, name: str, part: str) -> bytes:
    """One of a reading's `pictures`, for a model that sees."""
    image = _picture(data, name, part)
    image.thumbnail((SIDE_FOR_A_MODEL, SIDE_FOR_A_MODEL))
    return saved(image, "bmp")  # it is compressed once, on its way to the model


def ocr_text(data: bytes, name: str, part: str) -> str:
    return recognised(_picture(data, name, part))


def _picture(data: bytes, name: str, part: str) -> "Image":
    data, name, _, rest = _find(data, name, part)
    with damage_named(name):
        return opaque((page_picture if is_pdf(data) else picture)(data, name, rest))


def _is_source(data: bytes) -> bool:
    """Whether it is a document that is also a text file."""
    return is_mail(data) or is_notebook(data)


def _is_decoded(data: bytes, encoding: str | None) -> bool:
    return is_document(data) and not (encoding and _is_source(data))


def _reading(inner: _Inner) -> Reading:
    data, name, _, rest = inner
    if is_picture(data):
        return picture_reading(data, name, rest)
    if is_pdf(data):
        return pdf_reading(data, name, rest)
    read = reader(data, name)
    if rest and read is workbook_text:
        return Reading(workbook_text(data, name, rest))
    if rest:
        raise no_such_part(name, rest, _hint(rest, list(_members(data, name, rest))))
    if read is None:
        return Reading(zip_listing(data))
    return Reading(read(data, name), remark=_RAW * _is_source(data))


def _find(data: bytes, name: str, part: str) -> _Inner:
    inner = _Inner(data, name, "", part.strip().strip("/"))
    for _ in range(MAX_DEPTH + 1):
        with damage_named(inner.name):
            members = _members(inner.data, inner.name, inner.rest) if inner.rest else {}
            if not (found := _member(inner.rest, members)):
                return inner
            member, rest = found
            path = f"{inner.path}{member}/"
            inner = _Inner(members[member](), f"{inner.name}/{member}", path, rest)
    raise ToolError(f"That part lies more than {MAX_DEPTH} files deep, which is the limit.")


def _members(data: bytes, name: str, part: str) -> Members:
    if is_zip(data):
        return zip_members(data, name)
    if is_pdf(data):
        return pdf_attachments(data, name, part)
    if is_outlook(data):
        return mail_attachments(as_email(data))
    if is_mail(data):
        return mail_attachments(data)
    return notebook_outputs(data) if is_notebook(data) else {}


def _member(part: str, members: Members) -> tuple[str, str] | None:
    """The member that `part` starts with, and the rest of `part`."""
    steps = part.split("/")
    spellings = {_plainly(each): each for each in members}
    for count in range(min(len(steps), 50), 0, -1):
        start = "/".join(steps[:count])
        if member := start if start in members else spellings.get(_plainly(start)):
            return member, "/".join(steps[count:])
    return None


def _plainly(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")


def _hint(part: str, names: list[str]) -> str:
    if re.match(r"(?i)(page|slide)\W*\d", part):
        return "Only a PDF or a TIFF is read by page. Leave `part` out, and go on with `offset`."
    if not names:
        return "It has none: leave `part` out."
    if len(names) > _NAMED_IN_AN_ERROR:
        same_end = [each for each in names if _plainly(each).endswith(_plainly(part))]
        near = same_end or difflib.get_close_matches(part[:200], names[:5000], 5, 0.3)
        listed = ", ".join(f'"{each}"' for each in (near or names)[:_NAMED_IN_AN_ERROR])
        return f"Among its {len(names):,} parts are {listed}."
    return "It has " + ", ".join(f'"{each}"' for each in names) + "."
