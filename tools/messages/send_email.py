"""send_email: one message through the user's SMTP server."""

import asyncio
from typing import Annotated

from pydantic import BeforeValidator

from ...core.settings import Settings
from ..base import Args, Preview, ToolContext
from ..functions import NO_TIMEOUT, builtin
from .mail import compose, sender_of

# Models often give one item bare.
_Items = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


def _unavailable(settings: Settings) -> str | None:
    email = settings.email
    if not email.host:
        return "set email.host and email.sender"
    if not sender_of(email):
        return "set email.sender to an email address"
    if email.username and not email.password:
        return "set email.password, or leave out email.username"
    return None


def _preview(context: ToolContext, args: Args) -> Preview:
    mail = compose(context.settings.email, context.workspace, **args)
    files = mail.attachments.values()
    return Preview(f"Send this email?\n{mail.describe()}", depends_on=[mail.sender.address, *files])


# Each step has its own time limit, because only the step knows whether the mail may have left.
@builtin("ask", changes_files=False, preview=_preview, timeout=NO_TIMEOUT, unavailable=_unavailable)
async def send_email(
    context: ToolContext,
    to: _Items,
    subject: str,
    body: str,
    attachments: _Items | None = None,
    cc: _Items | None = None,
    bcc: _Items | None = None,
) -> str:
    """Send an email, in plain text or HTML. Attachments are paths."""
    settings = context.settings.email
    parts = (to, subject, body, attachments, cc, bcc)
    mail = await asyncio.to_thread(compose, settings, context.workspace, *parts)
    message = await asyncio.to_thread(mail.as_bytes)
    from . import smtp

    addresses = mail.addresses
    refused = await smtp.deliver(settings, mail.sender.address, addresses, message)
    taken = ", ".join(address for address in addresses if address not in refused)
    attached = f", with {', '.join(mail.attachments)}" if mail.attachments else ""
    rest = f" NOT sent to: {smtp.listed(refused)}." if refused else ""
    return f"Sent to {taken}{attached}.{rest}"
