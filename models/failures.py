"""A failed request, as one line that says what happened and what to do."""

from typing import Any
from urllib.parse import urlsplit

from ..core.text import one_line
from .providers import Endpoint


def explain(error: Exception, endpoint: Endpoint | None) -> str:
    detail = one_line(_message(getattr(error, "body", None)) or str(error)).rstrip(".")
    if endpoint is None:
        return f"The model failed: {type(error).__name__}: {detail}."
    parts = urlsplit(endpoint.url)
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    status = getattr(error, "status_code", None)
    kinds = " ".join(cls.__name__ for cls in type(error).__mro__)
    if status in (401, 403):
        return f"{url} refused the API key ({status}: {detail}). Check {endpoint.key_variable}."
    if status == 404:
        return f"{url} answered 404: {detail}. Check --model {endpoint.model} and --base-url."
    if status == 400 and ("support tools" in detail or "auto-tool-choice" in detail):
        return f"{url} answered 400: {detail}. Try --tool-calling prompted."
    if status:
        return f"{url} answered {status}: {detail}."
    if "Timeout" in kinds:
        return f"{url} did not answer in time. The setting request_timeout gives it longer."
    if "Incomplete" in kinds or "RemoteProtocol" in kinds or "ReadError" in kinds:
        return f"The reply from {url} was cut off, so it was discarded."
    if "Connection" in kinds:
        cause = one_line(str(error.__cause__ or error)).rstrip(".")
        return f"Cannot reach the model at {url} ({cause}). Check that it is up, and --base-url."
    if "No generation chunks" in detail:
        return f"{url} sent no Chat Completions stream. Check --base-url, which often ends in /v1."
    return f"The request to {url} failed: {detail}."


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, dict):
        return _message(body.get("error") or body.get("message") or body.get("detail"))
    return body if isinstance(body, str) else ""
