"""What each SMS provider wants in a request, and what its replies mean."""

import base64
import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

import httpx
from pydantic import SecretStr

from ...core.settings.messages import Sms

# Whether the message was taken, or None if the reply does not say, and the details.
SmsReply = tuple[bool | None, str]


class Provider(NamedTuple):
    needs: tuple[str, ...]  # settings; a template is needed only by the tools that use it
    # It takes the settings, the number, the text or the code, and whether it is a code.
    request: Callable[[Sms, str, str, bool], httpx.Request]
    read: Callable[[dict[str, Any]], SmsReply]


def credential(settings: Sms) -> str:
    secret = settings.auth_token if settings.provider == "twilio" else settings.access_key_secret
    return (secret or SecretStr("")).get_secret_value().strip()


def _twilio_request(settings: Sms, to: str, value: str, is_code: bool) -> httpx.Request:
    sender = settings.sender or ""
    if re.fullmatch(r"\d{9,15}", sender):
        sender = f"+{sender}"  # TOML reads an unquoted +1555… as a number; short codes are shorter
    origin = "MessagingServiceSid" if re.fullmatch(r"MG[0-9a-fA-F]{32}", sender) else "From"
    text = settings.code_text.replace("{code}", value) if is_code else value
    login = base64.b64encode(f"{settings.account_sid}:{credential(settings)}".encode()).decode()
    base = (settings.base_url or "https://api.twilio.com").rstrip("/").removesuffix("/2010-04-01")
    url = f"{base}/2010-04-01/Accounts/{quote(settings.account_sid or '', safe='')}/Messages.json"
    form = {"To": to, origin: sender, "Body": text}
    return httpx.Request("POST", url, data=form, headers={"authorization": f"Basic {login}"})


def _twilio_answer(reply: dict[str, Any]) -> SmsReply:
    if reply.get("status") in ("failed", "undelivered"):
        return False, f"{reply.get('error_code')}: {reply.get('error_message')}"
    if reply.get("sid"):
        return True, f"id {reply['sid']}"
    return None, f"{reply.get('code', '')} {reply.get('message', '')}"


def _aliyun_request(settings: Sms, to: str, value: str, is_code: bool) -> httpx.Request:
    variable = settings.code_variable if is_code else settings.text_variable
    parameters = {
        "PhoneNumbers": to.removeprefix("+86").removeprefix("+"),
        "SignName": settings.sign_name or "",
        "TemplateCode": (settings.code_template if is_code else settings.text_template) or "",
        "TemplateParam": json.dumps({variable: value}, ensure_ascii=False),
    }
    url = (settings.base_url or "https://dysmsapi.aliyuncs.com").rstrip("/") + "/"
    headers = {
        "host": urlsplit(url).netloc,
        "x-acs-action": "SendSms",
        "x-acs-version": "2017-05-25",
        "x-acs-date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "x-acs-signature-nonce": secrets.token_hex(16),
    }
    return sign_aliyun(url, parameters, headers, settings.access_key_id or "", credential(settings))


def sign_aliyun(
    url: str, parameters: dict[str, str], headers: dict[str, str], key_id: str, secret: str
) -> httpx.Request:
    """A POST with no body, under Alibaba Cloud's signature V3."""
    algorithm, no_body = "ACS3-HMAC-SHA256", hashlib.sha256().hexdigest()
    query = urlencode(sorted(parameters.items()), quote_via=quote)
    signed = dict(sorted({**headers, "x-acs-content-sha256": no_body}.items()))
    lines = "".join(f"{name}:{value}\n" for name, value in signed.items())
    names = ";".join(signed)
    canonical = "\n".join(["POST", urlsplit(url).path, query, lines, names, no_body])
    to_sign = f"{algorithm}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
    signature = hmac.new(secret.encode(), to_sign.encode(), "sha256").hexdigest()
    proof = f"{algorithm} Credential={key_id},SignedHeaders={names},Signature={signature}"
    return httpx.Request("POST", f"{url}?{query}", headers={**signed, "authorization": proof})


def _aliyun_answer(reply: dict[str, Any]) -> SmsReply:
    # A refusal comes with HTTP 200 too.
    if reply.get("Code") == "OK":
        return True, f"id {reply.get('BizId')}"
    detail = f"{reply.get('Code', '')} {reply.get('Message', '')}"
    return False if reply.get("Code") else None, detail


PROVIDERS = {
    "twilio": Provider(("account_sid", "auth_token", "sender"), _twilio_request, _twilio_answer),
    "aliyun": Provider(
        ("access_key_id", "access_key_secret", "sign_name"), _aliyun_request, _aliyun_answer
    ),
}
