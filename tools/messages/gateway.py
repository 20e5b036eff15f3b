"""Handing a text to the SMS provider, and knowing whether it was taken."""

import asyncio
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from ...core.errors import ToolError, UncertainError
from ...core.settings.messages import Sms
from ...core.text import one_line
from ...safety.secrets import HIDDEN
from .providers import PROVIDERS, credential

# httpx logs every URL, and Aliyun's has the text or the code in it.
logging.getLogger("httpx").addFilter(lambda record: "TemplateParam=" not in record.getMessage())


async def deliver(settings: Sms, to: str, value: str, *, is_code: bool = False) -> str:
    """Send it once. Returns the provider's receipt."""

    def safe(text: str) -> str:
        text = text.replace(credential(settings), HIDDEN)
        # Providers quote the message in their replies, sometimes with its digits spaced out.
        return one_line(re.sub(r"\W{0,3}".join(value), HIDDEN, text) if is_code else text)

    provider = PROVIDERS[settings.provider or ""]
    response = await _post(settings, provider.request(settings, to, value, is_code), safe)
    fields: Any = None
    with suppress(ValueError):
        fields = response.json()
    accepted, detail = provider.read(fields if isinstance(fields, dict) else {})
    detail = safe(detail)
    if response.is_success and accepted:
        return detail
    detail = f"HTTP {response.status_code} {detail}".strip()
    # A gateway's 5xx says nothing of what the service behind it did.
    if response.is_server_error or (response.is_success and accepted is None):
        raise _uncertain(detail)
    hint = " The user should check the [sms] settings."
    raise ToolError(
        f"Nothing was sent. {settings.provider} refused it: {detail}."
        + (hint if response.status_code != httpx.codes.TOO_MANY_REQUESTS else "")
    )


async def _post(
    settings: Sms, request: httpx.Request, safe: Callable[[str], str]
) -> httpx.Response:

    client = await asyncio.to_thread(httpx.AsyncClient, timeout=settings.timeout)  # reads files
    try:
        # Longer than the client's limit for connecting, which tells that nothing has left.
        async with client, asyncio.timeout(settings.timeout * 3):
            return await client.send(request)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise ToolError(
            f"Nothing was sent. {settings.provider} cannot be reached ({safe(repr(error))}). "
            "The user should check the network and sms.base_url."
        ) from None
    except (httpx.HTTPError, TimeoutError) as error:
        raise _uncertain(type(error).__name__) from None


def _uncertain(why: str) -> UncertainError:
    return UncertainError(
        f"The message may have been sent: the provider did not confirm it ({why}). "
        "Do not send it again unless the user says so."
    )
