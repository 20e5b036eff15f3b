"""The tables [email] and [sms] of the settings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr

from .base import Location, Table, WebUrl


def _digits_as_text(value: Any) -> Any:
    """People type a numeric password or account without quotes, and TOML makes a number of it."""
    return str(value) if type(value) is int else value


def _security(value: Any) -> Any:
    """Mail providers' instructions say "SSL" for TLS from the first byte."""
    return value.lower().replace("ssl", "tls") if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_digits_as_text)]
Secret = Annotated[SecretStr, BeforeValidator(_digits_as_text)]
Security = Annotated[Literal["tls", "starttls", "none"], BeforeValidator(_security)]


class Email(Table):
    host: str | None = None
    port: int | None = Field(default=None, gt=0, lt=65536)  # None: the usual one for `security`
    security: Security | None = None  # None: tls on ports 465 and 994, else starttls
    username: Text | None = None  # None: the sender's address, if there is a password
    password: Secret | None = None
    sender: str | None = None  # None: the username, if that is an address
    ca_file: Location | None = None  # for a server with a private certificate authority
    timeout: float = Field(default=60, gt=0)


class Sms(Table):
    provider: Literal["twilio", "aliyun"] | None = None
    base_url: WebUrl | None = None
    timeout: float = Field(default=30, gt=0)

    account_sid: str | None = None
    auth_token: Secret | None = None
    sender: Text | None = None  # a number, a sender id, or a messaging service's sid

    access_key_id: str | None = None
    access_key_secret: Secret | None = None
    sign_name: str | None = None
    text_template: str | None = None
    text_variable: str = "content"
    code_template: str | None = None
    code_variable: str = "code"

    code_text: str = Field(default="Your verification code is {code}.", pattern=r"\{code\}")
    code_seconds: float = Field(default=300, gt=0, le=3600)
    code_tries: int = Field(default=5, gt=0)
    codes_per_hour: int = Field(default=5, gt=0)
