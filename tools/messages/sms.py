"""send_sms, send_sms_code and check_sms_code."""

import re
import unicodedata
from functools import partial

from ...core.errors import ToolError
from ...core.settings import Settings
from ...core.settings.messages import Sms, Text
from ...core.text import encodable, one_line
from ..base import Args, Preview, ToolContext
from ..functions import NO_TIMEOUT, builtin
from .codes import DIGITS, Codes
from .gateway import deliver
from .providers import PROVIDERS

MAX_TEXT_CHARS = 1600


def _unavailable(template: str, settings: Settings) -> str | None:
    sms = settings.sms
    if sms.provider is None:
        return "set sms.provider to twilio or aliyun, with its credentials"
    # Aliyun sends nothing but templates that it has approved.
    needs = [*PROVIDERS[sms.provider].needs, *([template] if sms.provider == "aliyun" else [])]
    missing = [f"sms.{name}" for name in needs if not getattr(sms, name)]
    return f"set {', '.join(missing)}" if missing else None


_no_texts = partial(_unavailable, "text_template")
_no_codes = partial(_unavailable, "code_template")


def _plain(typed: str) -> str:
    """Without the separators and full-width digits that people type."""
    return re.sub(r"[\s().-]", "", unicodedata.normalize("NFKC", typed))


def _number(settings: Sms, typed: str) -> str:
    """In E.164, so that one phone has one set of limits however it is written."""
    # The 0 of +44 (0)20 … is dialled only from inside the country.
    number = re.sub(r"^00", "+", _plain(re.sub(r"[(（]0[)）]", "", typed)))
    mainland = re.fullmatch(r"(?:\+?86)?(1[3-9][0-9]{9})", number)
    if settings.provider == "aliyun" and mainland:
        number = f"+86{mainland[1]}"
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", number):
        raise ToolError(
            f"{one_line(typed, 40)!r} is not one phone number with its country code, "
            "such as +8613800138000."
        )
    return number


def _text_preview(context: ToolContext, args: Args) -> Preview:
    sms, text = context.settings.sms, args["text"]
    if not text.strip():
        raise ToolError("The text is blank, so nothing was sent.")
    if len(text) > MAX_TEXT_CHARS:
        raise ToolError(f"The text is over {MAX_TEXT_CHARS} characters. Shorten it.")
    how = f", in template {sms.text_template} of {sms.sign_name}" * (sms.provider == "aliyun")
    return Preview(f"Send this SMS to {_number(sms, args['to'])}{how}?\n{text}")


def _code_preview(context: ToolContext, args: Args) -> Preview:
    sms = context.settings.sms
    text = sms.code_text.replace("{code}", "*" * DIGITS)
    if sms.provider == "aliyun":
        text = f"Template {sms.code_template} of {sms.sign_name}"
    return Preview(f"Send a verification code to {_number(sms, args['to'])}?\n{text}")


# The gateway has its own time limit, because only it knows whether the message may have left.
_sender = partial(builtin, "ask", changes_files=False, timeout=NO_TIMEOUT)


@_sender(preview=_text_preview, unavailable=_no_texts)
async def send_sms(context: ToolContext, to: Text, text: str) -> str:
    """Send an SMS to a +country number."""
    sms = context.settings.sms
    number = _number(sms, to)
    receipt = await deliver(sms, number, encodable(text))
    return f"{sms.provider} accepted the SMS to {number} ({receipt})."


@_sender(preview=_code_preview, unavailable=_no_codes)
async def send_sms_code(context: ToolContext, to: Text) -> str:
    """Text a secret verification code."""
    sms = context.settings.sms
    number = _number(sms, to)
    async with Codes(context, number).issuing() as code:
        await deliver(sms, number, code, is_code=True)
    return (
        f"A code was sent to {number}, valid for {sms.code_seconds:g} s. "
        "Ask the user for it, then call check_sms_code."
    )


@builtin("write", changes_files=False, unavailable=_no_codes)
async def check_sms_code(context: ToolContext, to: Text, code: Text) -> str:
    """Check the code that the user got."""
    number, digits = _number(context.settings.sms, to), _plain(code)
    if not re.fullmatch(rf"[0-9]{{{DIGITS}}}", digits):
        raise ToolError(f"Not verified: a code is {DIGITS} digits. Ask the user for it.")
    if problem := await Codes(context, number).check(digits):
        raise ToolError(f"Not verified: {problem}")
    return f"The code is correct. {number} is verified."
