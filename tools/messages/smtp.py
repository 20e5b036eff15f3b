"""Handing a message to an SMTP server, and knowing whether it was taken."""

import asyncio
import socket
import ssl
from contextlib import suppress

import aiosmtplib
from aiosmtplib import SMTP, SMTPException, SMTPResponseException

from ...core.errors import ToolError, UncertainError
from ...core.settings.messages import Email
from ...core.text import one_line
from ...safety.secrets import HIDDEN

_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_TLS_PORTS = (465, 994)
_SLOWEST_UPLOAD = 50_000  # bytes a second


async def deliver(settings: Email, sender: str, to: list[str], message: bytes) -> dict[str, str]:
    """Send it once. Returns the recipients that the server refused, with its reasons."""
    client = await asyncio.to_thread(_client, settings)
    try:
        try:
            refused = await _open_envelope(client, settings, sender, to, len(message))
        except (SMTPException, OSError, ValueError) as error:
            raise ToolError(f"Nothing was sent. {_explain(error, client, settings)}") from None
        if len(refused) == len(to):
            raise ToolError(f"Nothing was sent. Every recipient was refused: {listed(refused)}.")
        await _hand_over(client, settings, message)
        with suppress(SMTPException, OSError):  # it is sent, however the goodbye goes
            await client.quit(timeout=2)
        return refused
    finally:
        if isinstance(client.transport, asyncio.WriteTransport):
            client.transport.abort()  # `close` would go on sending what is buffered
        client.close()


def listed(refused: dict[str, str]) -> str:
    return "; ".join(f"{address} ({reason})" for address, reason in refused.items())


def _client(settings: Email) -> SMTP:
    security = settings.security or ("tls" if settings.port in _TLS_PORTS else "starttls")
    try:
        trust = None if security == "none" else ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise ToolError(f"Nothing was sent. email.ca_file cannot be used: {error}") from None
    name = socket.gethostname()  # not `getfqdn`, which can wait long for DNS
    return SMTP(
        hostname=settings.host,
        port=settings.port or _PORTS[security],
        use_tls=security == "tls",
        start_tls=security == "starttls",
        tls_context=trust,
        local_hostname=name if name.isascii() and " " not in name else "localhost",
        timeout=settings.timeout,
    )


async def _open_envelope(
    client: SMTP, settings: Email, sender: str, to: list[str], size: int
) -> dict[str, str]:
    await client.connect()
    if settings.password:
        await client.login(settings.username or sender, settings.password.get_secret_value())
    await client.mail(sender, options=[f"SIZE={size}"] if client.supports_extension("size") else [])
    refused = {}
    for address in to:
        try:
            await client.rcpt(address)
        except aiosmtplib.SMTPRecipientRefused as error:
            refused[address] = _words(error, settings)
    return refused


async def _hand_over(client: SMTP, settings: Email, message: bytes) -> None:
    try:
        await client.data(message, timeout=settings.timeout + len(message) / _SLOWEST_UPLOAD)
    except (SMTPException, OSError) as error:
        words = _words(error, settings)
        if isinstance(error, SMTPResponseException) and 400 <= error.code < 600:
            raise ToolError(f"Nothing was sent. The server refused the message: {words}") from None
        raise UncertainError(
            f"The email may have been sent: the server did not confirm it ({words}). "
            "Do not send it again unless the user says so."
        ) from None


def _explain(error: Exception, client: SMTP, settings: Email) -> str:
    words = _words(error, settings)
    if isinstance(error, aiosmtplib.SMTPAuthenticationError):
        return (
            f"The server refused the login ({words}). The user should check email.username and "
            "email.password; many providers want an app password or authorisation code."
        )
    if isinstance(error, aiosmtplib.SMTPSenderRefused):
        return f"The server refused the sender or the size ({words}). Check email.sender."
    if "CERTIFICATE_VERIFY_FAILED" in words:
        return f"The server's certificate is not trusted ({words}). Check email.host and ca_file."
    return (
        f"Talking to {settings.host}:{client.port} failed ({words}). "
        "The user should check email.host, email.port and email.security."
    )


def _words(error: Exception, settings: Email) -> str:
    is_reply = isinstance(error, SMTPResponseException)
    text = f"{error.code} {error.message}" if is_reply else str(error) or type(error).__name__
    # The general redaction passes over short values, and passwords are often short.
    if settings.password:
        text = text.replace(settings.password.get_secret_value(), HIDDEN)
    return one_line(text)
