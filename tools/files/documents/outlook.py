"""Outlook's .msg, turned into the standard form of an email.

It is a small file system. Each property of a message is a stream that is named by its number, and
each recipient and attachment is a folder.
"""

import io
import mimetypes
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime
from typing import Any

from ....core.encoding import NotTextError, decode

PROPERTIES = "__properties_version1.0"  # the stream that holds those of a fixed size
_SUBJECT, _BODY, _HTML, _RTF, _SENT = 0x0037, 0x1000, 0x1013, 0x1009, 0x0039
_SENDER, _SENDER_SMTP, _SENDER_ADDRESS = 0x0C1A, 0x5D01, 0x0C1F
_NAME, _SMTP, _ADDRESS, _ROLE = 0x3001, 0x39FE, 0x3003, 0x0C15
_CONTENT, _LONG_NAME, _SHORT_NAME, _CONTENT_ID = 0x3701, 0x3707, 0x3704, 0x3712
_ONLY_RTF = "[The text is in Outlook's rich text only, which cannot be read. Ask for it as a PDF.]"


def is_message(data: bytes) -> bool:
    """False for a Word document that only has a message pasted into it."""
    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as file:
        return file.exists(PROPERTIES)


def as_email(data: bytes) -> bytes:
    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as file:
        return _message(_Folder(file, file.root, [])).as_bytes()


class _Folder:
    def __init__(self, file: Any, entry: Any, path: list[str]) -> None:
        self._file, self._path = file, path
        self._entries = {each.name.lower(): each for each in entry.kids}

    def folders(self, start: str) -> list["_Folder"]:
        found = (each for name, each in sorted(self._entries.items()) if name.startswith(start))
        return [_Folder(self._file, each, [*self._path, each.name]) for each in found]

    def stream(self, name: str) -> bytes:
        return self._file.openstream([*self._path, name]).read() if name in self._entries else b""

    def binary(self, number: int) -> bytes:
        return self.stream(f"__substg1.0_{number:04x}0102")

    def text(self, *numbers: int) -> str:
        """The first of these properties that it has."""
        for number in numbers:
            if wide := self.stream(f"__substg1.0_{number:04x}001f"):
                return wide.decode("utf-16-le", "replace").rstrip("\0")
            if narrow := self.stream(f"__substg1.0_{number:04x}001e") or self.binary(number):
                with suppress(NotTextError):
                    return decode(narrow.rstrip(b"\0"), label="").text
        return ""

    def integer(self, number: int, kind: int, form: str) -> int:
        table = self.stream(PROPERTIES)
        # Its entries have 16 bytes each, after a head whose length depends on the kind of folder.
        for at in range(len(table) % 16, len(table), 16):
            if table[at : at + 4] == struct.pack("<HH", kind, number):
                return struct.unpack_from(form, table, at + 8)[0]
        return 0


def _message(folder: _Folder) -> Message:
    message = MIMEMultipart()
    people = {"From": [_person(folder.text(_SENDER), folder.text(_SENDER_SMTP, _SENDER_ADDRESS))]}
    for each in folder.folders("__recip"):
        role = {2: "Cc", 3: "Bcc"}.get(each.integer(_ROLE, 0x03, "<I") & 3, "To")
        people.setdefault(role, []).append(_person(each.text(_NAME), each.text(_SMTP, _ADDRESS)))
    headers = {role: ", ".join(names) for role, names in people.items()}
    for key, value in (headers | {"Subject": folder.text(_SUBJECT)}).items():
        message[key] = Header(" ".join(value.split()), "utf-8").encode()
    if ticks := folder.integer(_SENT, 0x40, "<Q"):
        sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
        message["Date"] = format_datetime(sent)
    plain, html = folder.text(_BODY), folder.text(_HTML)
    if not (plain or html) and folder.binary(_RTF):
        plain = _ONLY_RTF
    versions = [MIMEText(plain, "plain", "utf-8"), MIMEText(html, "html", "utf-8")]
    message.attach(MIMEMultipart("alternative", None, versions))
    for each in folder.folders("__attach"):
        message.attach(_attachment(each))
    return message


def _person(name: str, address: str) -> str:
    return f"{name} <{address}>" if name and "@" in address and name != address else name or address


def _attachment(folder: _Folder) -> Message:
    name = folder.text(_LONG_NAME, _SHORT_NAME, _NAME) or "attachment"
    inner = folder.folders(f"__substg1.0_{_CONTENT:04x}000d")
    if inner and inner[0].stream(PROPERTIES):
        part = MIMEMessage(_message(inner[0]))
    else:
        part = MIMEApplication(folder.binary(_CONTENT))
        kind = mimetypes.guess_type(name)[0]
        if kind and not kind.startswith(("message/", "multipart/")):
            part.replace_header("Content-Type", kind)
    part.add_header("Content-Disposition", "attachment", filename=("utf-8", "", name))
    if known_as := "".join(folder.text(_CONTENT_ID).split()):
        part["Content-ID"] = known_as
    return part
