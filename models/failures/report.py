"""A failed request: what kind of failure it is, and one line that says what to do.

Providers share no error format, and their statuses mislead: a 429 may be an empty balance and a
500 an overflow. So an error is read into a `Report`, and `classify` goes by its words as well.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ...core.errors import ModelError
from ...core.text import one_line
from ..providers import Endpoint
from .echoes import own_words
from .overflow import OVERFLOW

Link = Literal["unreachable", "stall", "cut"]
Passing = Link | Literal["throttle", "server"]
Kind = Passing | Literal["balance", "quota", "key", "moderation", "overflow", "no_tools", "refused"]
PASSING: set[Kind] = {"unreachable", "stall", "cut", "throttle", "server"}

_MAX_WORDS = 4000  # characters
_MAX_FIELDS = 50
# These fields quote the request, whose words must not be taken for the provider's.
_ECHOES = {"input", "flagged_input", "failed_generation", "request", "messages", "value"}
# These say what in the request is wrong. They are read as if they were in quotation marks.
_POINTERS = {"param", "loc", "field", "name", "tool", "function", "property", "path"}
# By the name of an exception or of its cause, since any SDK may have raised it. The first wins.
_LINKS: list[tuple[Link, str]] = [
    ("unreachable", "ConnectError|ConnectTimeout|ConnectionRefused|gaierror"),
    ("stall", "Timeout"),
    ("cut", "Incomplete|RemoteProtocol|ReadError|WriteError|ConnectionReset|Disconnected"),
    ("cut", "JSONDecodeError"),  # half of an event
    ("unreachable", "Connection"),
]
_PER_DAY = re.compile(r"per.?day|\([tr]pd\)|\btpd\b|daily|monthly|今日|使用上限")
_PER_MINUTE = re.compile(r"per.?min|token-limit|allocated quota")
_THROTTLE = re.compile(r"rate.?limit|throttl|too many requests|resource.?exhausted")
_BALANCE = re.compile(
    r"insufficient.(user.)?(quota|balance|credit|funds)|exceeded_current_quota|arrearage"
    r"|credit balance|billing_(hard_limit|not_active)|balance exhausted|freetieronly"
    r"|余额不足|余额已用完|欠费|套餐已到期"
)
_KEY = re.compile(r"api.key.(not valid|invalid|expired)|(invalid|incorrect|valid).api.?key")
_MODERATION = re.compile(
    r"content.?(filter|policy|management policy)|content exists risk|data.?inspection.?failed"
    r"|inappropriate content|requires moderation|was flagged|considered high risk|敏感内容"
)
_NO_TOOLS = re.compile(
    r"(not|n't) support (tools?|function)(?![ _]choice|_)|support tool use|auto-tool-choice"
    r"|tool-call-parser|tools param requires --jinja|(unsupported|unrecognized) [a-z ]+: .?tools\b"
    r"|(\btools|tool.(use|call\w*)|function.call\w*)\W? (is |are )?(not (supported|enabled)|unsupp)"
)


class LateError(Exception):
    """A reply that began with a 200 and then failed. It has a `body`, as the SDKs' errors do."""

    def __init__(self, body: Any) -> None:
        super().__init__(_message(body))
        self.body = body


@dataclass(frozen=True)
class Report:
    """What an exception tells, whichever library raised it."""

    status: int | None
    detail: str  # the provider's message, for a person
    words: str  # all of the body's codes and messages, in lower case
    headers: Mapping[str, str] = field(default_factory=dict)
    link: Link | None = None
    passing: bool = False  # it has no status, and is marked as worth another try or came late


def read(error: BaseException, request: Any = None) -> Report:
    """`request` holds the messages, tools and names that were sent, in any nesting."""
    chain = [error]
    while chain[-1].__cause__ and len(chain) < 10:
        chain.append(chain[-1].__cause__)
    names = " ".join(cls.__name__ for each in chain for cls in type(each).__mro__)
    source = next((each for each in chain if _status(each) or _body(each) is not None), error)
    marked = any(getattr(each, "is_retryable", None) is True for each in chain)
    status, body = _status(source), _body(source)
    link: Link | None = next((k for k, name in _LINKS if re.search(name, names)), None)
    detail = _message(body) or str(source) or type(source).__name__
    if link == "unreachable":
        detail = str(error.__cause__ or "") or detail
    # The advice in one of Amanu's own errors says nothing about the provider.
    texts = [] if isinstance(source, ModelError) else list(_texts(body)) or [str(source)]
    texts = [text[:_MAX_WORDS].lower() for text in texts[:_MAX_FIELDS]]
    words = " ".join(own_words(texts, request))
    # LangChain goes by the words of the body too, but takes no care over what they quote.
    if "ContextOverflowError" in names and body is None:
        words = f"context_length_exceeded {words}"
    headers = getattr(getattr(source, "response", None), "headers", None) or {}
    return Report(
        status=status,
        detail=one_line(detail).rstrip("."),
        words=words[:_MAX_WORDS],
        headers={name.lower(): value for name, value in headers.items()},
        link=None if status else link,
        passing=not status and (body is not None or marked),
    )


def classify(report: Report) -> Kind:
    status, words = report.status, report.words
    if report.link:
        return report.link
    if status == 402 or (_BALANCE.search(words) and not _PER_MINUTE.search(words)):
        return "balance"
    if status == 401 or _KEY.search(words):
        return "key"
    if status in (413, 429) or _THROTTLE.search(words):
        if _PER_DAY.search(words):
            return "quota"
        # One request that is more than a minute's allowance will not pass, however long we wait.
        return "overflow" if status == 413 or "request too large" in words else "throttle"
    if OVERFLOW.search(words):
        return "overflow"
    if _MODERATION.search(words):
        return "moderation"
    if _NO_TOOLS.search(words):
        return "no_tools"
    if status == 403:
        return "key"
    if "tool_use_failed" in words:  # Groq's 400 for a call that the model garbled
        return "server"
    if report.passing or status in (408, 409) or (status and status >= 500 and status != 501):
        return "refused" if "invalid_request_error" in words and not status else "server"
    return "refused"


_ADVICE: dict[Kind, str] = {
    "balance": "The account is out of credit. Add some, then resume.",
    "quota": "The quota is used up. Resume when it is renewed, or with another model.",
    "moderation": "The provider's moderation refused it. Use another model, or a new thread.",
    "overflow": "The request is too long for the model.",
    "no_tools": "Try --tool-calling prompted.",
}


def explain(report: Report, endpoint: Endpoint | None) -> str:
    kind, status, detail = classify(report), report.status, report.detail
    # Without the user and the query, which may hold a key.
    source = re.sub(r"(?<=//)[^/?#]*@|[?#].*", "", endpoint.url) if endpoint else "the model"
    subject = source if endpoint else "The model"
    if kind == "unreachable":
        where = f"the model at {source}" if endpoint else source
        return f"Cannot reach {where} ({detail}). Check that it is up, and --base-url."
    if kind == "stall":
        return f"{subject} did not answer in time. The setting request_timeout gives it longer."
    if kind == "cut":
        return f"The reply from {source} was cut off."
    if kind == "key":
        advice = f" Check {endpoint.key_variable}." if endpoint else ""
        return f"{subject} refused the API key ({f'{status}: ' if status else ''}{detail}).{advice}"
    advice = _ADVICE.get(kind, "")
    if status == 404 and endpoint and not advice:
        advice = f"Check --model {endpoint.model} and --base-url."
    happened = f"answered {status}" if status else "failed"
    return f"{subject} {happened}: {detail}. {advice}".rstrip()


def _body(error: BaseException) -> Any:
    """Where OpenAI's and Anthropic's SDKs keep it, then Google's."""
    body = getattr(error, "body", None)
    return getattr(error, "details", None) if body is None else body


def _status(error: BaseException) -> int | None:
    response, body = getattr(error, "response", None), _body(error)
    places = [
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        getattr(response, "status_code", None),
        body.get("code") if isinstance(body, dict) else None,  # an error inside a stream
    ]
    if isinstance(response, dict):  # botocore
        places.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((int(each) for each in places if re.fullmatch(r"[45]\d\d", str(each))), None)


def _message(body: Any) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if not isinstance(body, dict):
        return body if isinstance(body, str) else ""
    # OpenRouter's own message is only "Provider returned error".
    metadata = body.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    found = (_message(body.get(name)) for name in ("error", "message", "detail", "msg"))
    return ": ".join(filter(None, [next(filter(None, found), ""), _message(upstream)]))


def _texts(body: Any) -> Iterator[str]:
    if isinstance(body, dict):
        for name, value in body.items():
            if name in ("retryDelay", "n_ctx"):  # a number, which means nothing without its name
                yield f"{name}={value}"
            elif name in _POINTERS:
                yield from (f"{name} '{text}'" for text in _texts(value))
            elif name not in _ECHOES:
                yield from _texts(value)
    elif isinstance(body, list):
        for value in body:
            yield from _texts(value)
    elif isinstance(body, str):
        yield body
