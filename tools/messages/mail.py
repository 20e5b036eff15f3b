"""Checking an email and writing it out. Sending it is left to `smtp`."""

import mimetypes
import re
from dataclasses import dataclass
from email import policy, utils
from email.header import Header
from email.message import EmailMessage
from html import escape
from pathlib import Path

from ...core.errors import ToolError
from ...core.settings.messages import Email
from ...core.text import encodable, one_line, size
from ...safety.workspace import Workspace
from ..files.documents.html import html_text
from ..files.text import read_bytes

MAX_RECIPIENTS = 50
MAX_SUBJECT_CHARS = 500
MAX_BODY_CHARS = 1_000_000
MAX_ATTACHMENTS = 20
MAX_ATTACHED_BYTES = 18_000_000  # 25 MB once encoded, which is what most servers take

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_ENCODED_WORD = "=?"  # a mail program would decode what follows, and show other text
_NAMED = re.compile(r"([^<>@]*)<([^<>]*)>")
# It begins with a tag, or has one after its greeting.
_HTML_START = re.compile(
    r"\s*(<(!doctype|html|head|body|style|div|p|h[1-6]|table|[uo]l|b|strong|span|img)[\s>]"
    r"|[^<\n]{0,200}\s*<br\s*/?>\s*\S)",
    re.IGNORECASE,
)
_HTML_BLOCK = re.compile(r"^<(p|table|[uo]l|h[1-6])[\s>]", re.IGNORECASE | re.MULTILINE)
_ATOM = r"[a-zA-Z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)*")


@dataclass(frozen=True)
class Mailbox:
    name: str
    address: str

    @classmethod
    def parse(cls, text: str) -> "Mailbox | None":
        """From `a@example.com` or `Name <a@example.com>`, and from nothing looser."""
        if len(text) > 320 or _CONTROL.search(text) or _ENCODED_WORD in text:
            return None
        named = _NAMED.fullmatch(text.strip())
        name, address = named.groups() if named else ("", text)
        local, _, domain = address.strip().rpartition("@")
        try:
            address = f"{local}@{domain.encode('idna').decode()}"
        except UnicodeError:
            return None
        return cls(encodable(name.strip(' "')), address) if _ADDRESS.fullmatch(address) else None

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address


def sender_of(settings: Email) -> Mailbox | None:
    return Mailbox.parse(settings.sender or settings.username or "")


@dataclass(frozen=True)
class Mail:
    sender: Mailbox
    to: list[Mailbox]
    subject: str
    body: str
    attachments: dict[str, Path]  # by their names in the workspace
    cc: list[Mailbox]
    bcc: list[Mailbox]  # they are in no header

    @property
    def addresses(self) -> list[str]:
        return [each.address for each in (*self.to, *self.cc, *self.bcc)]

    @property
    def html(self) -> str:
        """The body as HTML, if it is meant as that, and is not a text that speaks of tags."""
        if _HTML_START.match(self.body):
            return self.body
        block = _HTML_BLOCK.search(self.body)
        if not block or f"</{block[1]}>" not in self.body or "```" in self.body:
            return ""
        above = self.body[: block.start()]  # plain lines, which HTML would run together
        return escape(above, quote=False).replace("\n", "<br>\n") + self.body[block.start() :]

    def describe(self) -> str:
        files = [f"{name} ({size(path.stat().st_size)})" for name, path in self.attachments.items()]
        people = {"From": [self.sender], "To": self.to, "Cc": self.cc, "Bcc": self.bcc}
        lines = [f"{role}: {', '.join(map(str, who))}" for role, who in people.items() if who]
        lines += [f"Subject: {self.subject}", f"Attachments: {', '.join(files) or 'none'}"]
        return "\n".join([*lines, *["Format: HTML"] * bool(self.html), "", self.body])

    def as_bytes(self) -> bytes:
        # Headers are encoded here and set raw: the library's own folding loses spaces, and
        # turns an encoded line break in a value into a real one.
        message = EmailMessage(policy.SMTP.clone(cte_type="7bit", refold_source="none"))
        message.set_raw("From", _mailbox_header(self.sender))
        message.set_raw("To", ",\n ".join(map(_mailbox_header, self.to)))
        if self.cc:
            message.set_raw("Cc", ",\n ".join(map(_mailbox_header, self.cc)))
        is_plain = self.subject.isascii() and _ENCODED_WORD not in self.subject
        encoded = Header(self.subject, "utf-8", header_name="Subject").encode()
        message.set_raw("Subject", self.subject if is_plain else encoded)
        message.set_raw("Date", utils.formatdate(localtime=True))
        message.set_raw("Message-ID", utils.make_msgid(domain=self.sender.address.split("@")[1]))
        message.set_content(html_text(html) if (html := self.html) else self.body)
        if html:
            message.add_alternative(html, subtype="html")
        for name, path in self.attachments.items():
            kind, packing = mimetypes.guess_type(path.name)
            if not kind or packing or kind.startswith(("message/", "multipart/")):
                kind = "application/octet-stream"
            data = read_bytes(path, name)
            message.add_attachment(data, *kind.split("/"), filename=encodable(path.name))
        return message.as_bytes()


def _mailbox_header(mailbox: Mailbox) -> str:
    if mailbox.name.isascii():
        return utils.formataddr((mailbox.name, mailbox.address))
    return f"{Header(mailbox.name, 'utf-8').encode()} <{mailbox.address}>"


def compose(
    settings: Email,
    workspace: Workspace,
    to: list[str],
    subject: str,
    body: str,
    attachments: list[str] | None,
    cc: list[str] | None = None,
    bcc: list[str] | None = None,
) -> Mail:
    """The mail, or a `ToolError` that says what is wrong with it."""
    if _CONTROL.search(subject):
        raise ToolError("The subject must be one line with no control characters.")
    if len(subject) > MAX_SUBJECT_CHARS:
        raise ToolError(f"The subject is over {MAX_SUBJECT_CHARS} characters. Shorten it.")
    if len(body) > MAX_BODY_CHARS:
        raise ToolError(f"The body is over {MAX_BODY_CHARS:,} characters. Attach it as a file.")
    sender = sender_of(settings)
    assert sender  # or the tool would be off
    files = _attachments(workspace, attachments or [])
    total = len([*to, *(cc or ()), *(bcc or ())]) if to else 0
    if not 1 <= total <= MAX_RECIPIENTS:
        raise ToolError(f"An email takes 1 to {MAX_RECIPIENTS} recipients, not {total}.")
    seen: set[str] = set()
    first, *copies = (_recipients(each or [], seen) for each in (to, cc, bcc))
    return Mail(sender, first, encodable(subject.strip()), encodable(body), files, *copies)


def _recipients(given: list[str], seen: set[str]) -> list[Mailbox]:
    """Those whose addresses are not yet in `seen`, which gets them."""
    found = []
    for text in given:
        if not (mailbox := Mailbox.parse(text)):
            raise ToolError(
                f"{one_line(text, 100)!r} is not one email address. Give each as an item of its "
                "own: name@example.com, or Name <name@example.com>."
            )
        if mailbox.address.lower() not in seen:
            seen.add(mailbox.address.lower())
            found.append(mailbox)
    return found


def _attachments(workspace: Workspace, given: list[str]) -> dict[str, Path]:
    if len(given) > MAX_ATTACHMENTS:
        raise ToolError(f"An email takes up to {MAX_ATTACHMENTS} attachments. Zip them.")
    files = {workspace.name(path): path for path in map(workspace.readable, given)}
    for name, path in files.items():
        if not path.is_file():
            raise ToolError(f"{name} is not a file in the workspace. list_files shows what is.")
        if _CONTROL.search(name) or _ENCODED_WORD in path.name:
            raise ToolError(f"{name!r} cannot be the name of an attachment. Rename the file.")
    total = sum(path.stat().st_size for path in files.values())
    if total > MAX_ATTACHED_BYTES:
        raise ToolError(
            f"The attachments are {size(total)}, over the limit of {size(MAX_ATTACHED_BYTES)}. "
            "Compress them, or send several emails."
        )
    return files
