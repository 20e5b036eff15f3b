"""Emails, mailboxes, and web pages that were saved as one file (.eml, .mbox and .mht)."""

import codecs
import email
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from functools import partial
from urllib.parse import unquote

from ....core.encoding import NotTextError, decode
from ....core.text import size
from .html import html_text
from .reading import Members, unique

_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)++")
# A draft that someone typed starts with From and Subject too, but only a program writes these.
_BY_A_PROGRAM = re.compile(
    rb"(?im)^(mime-version|message-id|received|content-t(ype|ransfer-encoding)):|=\?[\w-]+\?[bq]\?"
)
_OF_A_MESSAGE = re.compile(rb"(?im)^(from|to|subject):|^content-type: *multipart/related")
# A patch from git has this form too, with a fixed date, and is better read as it is.
_SEPARATOR = re.compile(
    rb"(?m)^From \S+ +(?!Mon Sep 17 00:00:00 2001)\w{3} \w{3} .{0,30}\d{4}.{0,30}\n"
)
_SHOWN = ("From", "Sender", "Reply-To", "To", "Cc", "Bcc", "Date", "Subject", "Importance")


def is_mail(data: bytes) -> bool:
    head = _trimmed(data[:200_000])
    start = separator.end() if (separator := _SEPARATOR.match(head)) else 0
    found = _HEADERS.match(head, start)
    if not (found and head[found.end() : found.end() + 1] in b"\r\n"):
        return False
    return bool(_OF_A_MESSAGE.search(found[0]) and (separator or _BY_A_PROGRAM.search(found[0])))


def mail_text(data: bytes, name: str) -> str:
    return _Mail(data).text


def mail_attachments(data: bytes) -> Members:
    return _Mail(data).attachments


class _Mail:
    def __init__(self, data: bytes) -> None:
        self.attachments: Members = {}
        self._taken: set[str] = set()
        data = _trimmed(data)
        sources = _SEPARATOR.split(data)[1:] if _SEPARATOR.match(data) else [data]
        texts = [self._message(email.message_from_bytes(source)) for source in sources]
        if len(texts) > 1:
            texts = [f"## Message {n} of {len(texts)}\n{text}" for n, text in enumerate(texts, 1)]
        self.text = "\n\n".join(texts)

    def _message(self, message: Message) -> str:
        values = ((key, value) for key in _SHOWN for value in message.get_all(key, ()))
        headers = "\n".join(f"{key}: {_header(value)}" for key, value in values if value)
        return "\n\n".join(filter(None, [headers, *self._body(message)]))

    def _body(self, part: Message) -> Iterator[str]:
        kind = part.get_content_type()
        if kind in ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"):
            yield "[The content is encrypted or sealed. Ask for it as a mail program shows it.]"
        elif kind == "multipart/alternative" and part.is_multipart():
            yield from self._alternatives(_inside(part))
        elif kind == "message/rfc822" and part.is_multipart():
            yield self._attach(part, "Forwarded message")
            yield self._message(_forwarded(part))
            yield "[End of the forwarded message]"
        elif kind == "message/delivery-status":
            yield from (str(each).strip() for each in _inside(part))
        elif part.is_multipart():
            for each in _inside(part):
                yield from self._body(each)
        elif _is_text(part):
            yield _text(part)
        else:
            yield self._attach(part, "Picture" if kind.startswith("image/") else "Attachment")

    def _alternatives(self, versions: list[Message]) -> Iterator[str]:
        """A mail program shows the HTML. The plain text is given too if it says something else."""
        plain = [each for each in versions if each.get_content_type() == "text/plain"]
        shown = [text for each in versions if each not in plain for text in self._body(each)]
        yield from shown
        words = set(re.findall(r"\w+", " ".join(shown)))
        for each in plain:
            own = set(re.findall(r"\w+", text := _text(each)))
            if 5 * len(own - words) > len(own):
                yield "[As plain text:]\n" * any(shown) + text
            elif own - words:
                yield self._attach(each, "Nearly the same as plain text")

    def _attach(self, part: Message, what: str) -> str:
        kind = part.get_content_type()
        name = unique(_file_name(part), self._taken)
        self.attachments[name] = partial(_content, part)
        # The HTML names its pictures by these ids.
        known_as = f", cid:{str(cid).strip('<> ')}" if (cid := part["Content-ID"]) else ""
        return f'[{what}: {kind}, {size(len(_content(part)))}{known_as}; part="{name}"]'


def _trimmed(data: bytes) -> bytes:
    """Without what an editor may have put first, and with an old Mac's line ends as usual ones."""
    data = data.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def _inside(part: Message) -> list[Message]:
    return [each for each in part.get_payload() if isinstance(each, Message)]


def _forwarded(part: Message) -> Message:
    inner = _inside(part)[0]
    # The standard forbids encoding a whole message, so Python does not undo it. Programs do it.
    if _coding(part) == "base64" and not inner.keys():
        inner["Content-Transfer-Encoding"] = "base64"
        inner = email.message_from_bytes(_content(inner))
        part.set_payload([inner])
    return inner


def _coding(part: Message) -> str:
    return str(part.get("Content-Transfer-Encoding", "")).strip(' \t\r\n;"').lower()


def _content(part: Message) -> bytes:
    if part.is_multipart():
        return _forwarded(part).as_bytes()
    if coding := _coding(part):  # with a space after it, Python would not know the name
        part.replace_header("Content-Transfer-Encoding", coding)
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _is_text(part: Message) -> bool:
    kind, is_file = part.get_content_type(), part.get_content_disposition() == "attachment"
    # A multipart that gets here has lost its boundaries, and all of it is then one text.
    is_text = kind in ("text/plain", "text/html", "text/calendar") or kind.startswith("multipart/")
    return is_text and not is_file and not part.get_filename()


def _text(part: Message) -> str:
    text = _decoded(_content(part), part.get_content_charset())
    return (html_text(text) if part.get_content_subtype() == "html" else text).strip()


def _file_name(part: Message) -> str:
    for key, value in part.raw_items():
        if key.lower().startswith("content-") and not value.isascii():
            part.replace_header(key, _header(part[key]))  # a name in a local charset, unencoded
    given = part.get_param("filename", None, "content-disposition") or part.get_param("name")
    if isinstance(given, tuple):
        return _decoded(given[2].encode("latin-1", "replace"), given[0])
    place = unquote(str(part.get("Content-Location", "")).rpartition("/")[2])[:80]
    ending = mimetypes.guess_extension(part.get_content_type()) or ""
    return _header(given) if given else place or f"attachment{ending}"


def _header(value: object) -> str:
    try:
        pieces = decode_header(re.sub(r"\r?\n", "", value) if isinstance(value, str) else value)  # pyright: ignore[reportArgumentType]
    except HeaderParseError:
        pieces = [(str(value), None)]
    text = "".join(
        piece if isinstance(piece, str) else _decoded(piece, charset) for piece, charset in pieces
    )
    # Beside bytes that are not ASCII, Python leaves the encoded words as they are.
    if not isinstance(value, str):
        text = re.sub(r"(=\?[\w-]+\?\w\?\S*?\?=\s*)+", lambda word: _header(word[0]) + " ", text)
    return " ".join(text.split())


def _decoded(data: bytes, charset: str | None) -> str:
    """Mail often names a charset that is too narrow, such as GB2312 for GBK, or none."""
    charset = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252"}.get(
        charset or "", charset
    )
    with suppress(LookupError, ValueError):
        return data.decode(charset or "utf-8")
    with suppress(NotTextError):
        return decode(data, label=charset or None).text
    return data.decode(errors="replace")
