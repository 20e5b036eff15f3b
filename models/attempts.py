"""One reply from any chat model, however many requests that takes."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage

from ..core.errors import ModelError, NoToolsError, TooLongError
from ..core.settings import Settings
from .completions.quirks import Quirk, quirk_of
from .completions.reasoning import has_reasoning
from .failures.overflow import window_of
from .failures.report import PASSING, Kind, Report, classify, explain, read
from .failures.retries import asked_wait, next_wait
from .pool import Model, Models
from .providers import local_choice
from .replies import assemble

# An address that has never answered in this process is more likely wrong than down for a moment.
_UNPROVEN_SECONDS = 2
_OPTIONAL_SECONDS = 1
_answered: set[str | int] = set()
_TIMEOUTS_A_REPLY, _LEAST_SECONDS = 12, 60  # how long one reply may take in all
_FORCED = {"required": Quirk.NO_REQUIRED, "none": Quirk.NO_NONE}


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[AnyMessage]
    schemas: list[dict[str, Any]]
    tool_choice: str = "auto"
    tags: Sequence[str] = ()  # for LangChain's callbacks
    optional: bool = False  # the caller can do without the reply, so an outage is not waited out


class Listener:
    """Hears how a reply is coming along. This one does nothing about it."""

    def piece(self, piece: AIMessage) -> None:
        """Another piece of the reply has come."""

    def failed(self, notice: str | None) -> None:
        """The pieces so far are void. `notice` says what happens next, unless that is an error."""


async def request_with_retries(
    models: Models,
    model: Model,
    request: ModelRequest,
    settings: Settings,
    listener: Listener,
    redact: Callable[[str], str],
) -> AIMessage:
    """The reply, or a `ModelError`. What passes is waited out, and what is refused is left out."""
    tries, since = 0, None
    while True:
        known = frozenset(model.learned.quirks)
        try:
            return await _attempt(model, request, settings, listener)
        except Exception as error:
            report = read(error, [request.messages, request.schemas, model.name])
            kind, cause = classify(report), redact(explain(report, model.endpoint))
            if report.status:
                _answered.add(_address(model))
            if kind == "refused" and (quirk := quirk_of(report, _possible(model, request) - known)):
                model.learned.quirks.add(quirk)
                listener.failed(f"The model {quirk.notice}.")
                continue
            if kind not in PASSING:
                raise _final(report, cause, model, request, settings, listener) from error
            tries, since = tries + 1, since or time.monotonic()
            asked = asked_wait(report, datetime.now(UTC))
            patience = _patience(kind, asked, model, request, settings)
            wait = next_wait(tries, time.monotonic() - since, patience, asked, random.random())
            if wait is None:
                listener.failed(None)
                raise ModelError(cause + _why_no_more(tries, patience, asked)) from error
        listener.failed(f"{cause} Trying again in {wait:.1f} s (try {tries + 1}).")
        await asyncio.sleep(wait)
        if local_choice(settings.model) is not None:  # its process may have to be started again
            model = await models.get(settings, listener.failed)


async def _attempt(
    model: Model, request: ModelRequest, settings: Settings, listener: Listener
) -> AIMessage:
    forced = _FORCED.get(request.tool_choice)
    options: dict[str, Any] = {}
    if forced and forced not in model.learned.quirks:
        options["tool_choice"] = request.tool_choice
    config: Any = {"tags": [*request.tags]} if request.tags else None
    if not request.schemas:
        stream = model.chat.astream(request.messages, config)
    elif model.endpoint and not model.small:  # Amanu's own client, for which a binding is only cost
        stream = model.chat.astream(request.messages, config, tools=request.schemas, **options)
    else:
        stream = model.chat.bind_tools(request.schemas, **options).astream(request.messages, config)
    pieces: list[AIMessage] = []
    longest = max(settings.request_timeout * _TIMEOUTS_A_REPLY, _LEAST_SECONDS)
    # Amanu's own client times the wire, where it also sees the chunks that hold nothing to show.
    silence = None if model.endpoint else settings.request_timeout
    async with aclosing(cast(AsyncGenerator[AIMessage], stream)), _ending_within(longest):
        while True:
            async with asyncio.timeout(silence):
                piece = await anext(stream, None)
            if piece is None:
                return assemble(pieces, model.name)
            _answered.add(_address(model))
            pieces.append(piece)
            listener.piece(piece)


@asynccontextmanager
async def _ending_within(seconds: float) -> AsyncGenerator[None]:
    """A model that repeats itself streams for ever, if its server sets no limit."""
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            yield
    except TimeoutError:
        if not limit.expired():
            raise
        advice = "Set max_tokens to end it, or request_timeout to give it longer"
        raise ModelError(f"its reply had not ended after {seconds:g} s. {advice}") from None


def _address(model: Model) -> str | int:
    return model.endpoint.url if model.endpoint else id(model.learned)


def _patience(
    kind: Kind, asked: float | None, model: Model, request: ModelRequest, settings: Settings
) -> float:
    """For how many seconds to go on trying."""
    if request.optional and kind != "throttle" and not asked:
        return 0 if kind == "stall" else min(settings.retry_seconds, _OPTIONAL_SECONDS)
    if kind == "unreachable" and _address(model) not in _answered:
        return min(settings.retry_seconds, _UNPROVEN_SECONDS)
    return settings.retry_seconds


def _possible(model: Model, request: ModelRequest) -> set[Quirk]:
    """The quirks that would change this request. Of a user's own model we set only the tools."""
    forced = _FORCED.get(request.tool_choice)
    possible = {forced} if forced and request.schemas and not model.small else set()
    if model.endpoint is None:
        return possible
    possible.add(Quirk.NO_USAGE)
    body = getattr(getattr(model.chat, "inner", model.chat), "extra_body", None) or {}
    if "temperature" in body:
        possible.add(Quirk.NO_TEMPERATURE)
    if model.endpoint.limit_field in body:
        possible |= {Quirk.OTHER_CAP_NAME, Quirk.NO_CAP}
    replies = [message for message in request.messages if isinstance(message, AIMessage)]
    if replies or model.small:  # the worked examples are replies too
        possible |= {Quirk.NEEDS_REASONING, Quirk.NEEDS_SIGNATURE}
    if any(map(has_reasoning, replies)):
        possible.add(Quirk.NO_REASONING)
    return possible


def _final(
    report: Report,
    cause: str,
    model: Model,
    request: ModelRequest,
    settings: Settings,
    listener: Listener,
) -> ModelError:
    """The error for a failure that waiting cannot mend."""
    kind = classify(report)
    may_switch = request.schemas and settings.tool_calling == "auto" and not model.small
    if kind == "no_tools" and may_switch:
        model.learned.no_tools = True
        listener.failed(
            f"{model.name} has no tool calls of its own ({report.detail}). "
            "Switching to prompted tool calls."
        )
        return NoToolsError(cause)
    listener.failed(None)
    return TooLongError(cause, window_of(report.words)) if kind == "overflow" else ModelError(cause)


def _why_no_more(tries: int, patience: float, asked: float | None) -> str:
    if patience and asked and asked > patience:
        return f" It asks for a wait of {asked:.0f} s, more than retry_seconds. Resume after that."
    return f" Gave up after {tries} tries." if tries > 1 else ""
