"""One reply from any chat model, however many requests that takes."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langchain_core.exceptions import IncompleteStreamError
from langchain_core.messages import AIMessage, AnyMessage

from ..core.errors import ModelError, NoToolsError, TooLongError
from ..core.history import last_reply, mark, marks
from ..core.settings import Settings
from .failures.overflow import window_of
from .failures.quirks import LEFT_OUT, Quirk, quirk_of
from .failures.report import PASSING, Kind, Report, classify, explain, read
from .failures.retries import asked_wait, next_wait
from .pool import Model, Models
from .providers import CACHE, local_choice
from .replies import assemble

# An address that has never answered in this process is more likely wrong than down for a moment.
_UNPROVEN_SECONDS = 2
_OPTIONAL_SECONDS = 1
_answered: set[str | int] = set()
_TIMEOUTS_A_REPLY, _LEAST_SECONDS = 12, 60  # how long one reply may take in all
_FORCED = {"required": Quirk.NO_REQUIRED, "none": Quirk.NO_NONE}
# ChatAnthropic would take either word for the name of a tool.
_CLAUDES_CHOICES = {"required": "any", "none": {"type": "none"}}
_MOVES = {Quirk.NEEDS_RESPONSES, Quirk.OTHER_API}


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[AnyMessage]
    schemas: list[dict[str, Any]]
    tool_choice: str = "auto"
    tags: Sequence[str] = ()  # for LangChain's callbacks
    optional: bool = False  # the caller can do without the reply, so an outage is not waited out


@dataclass
class Attempts:
    """Asks one model. What passes is waited out, and what the endpoint refuses is left out."""

    models: Models
    model: Model
    settings: Settings
    redact: Callable[[str], str]
    on_piece: Callable[[AIMessage], None] = lambda _: None
    # The pieces so far are void. It is told what happens next, unless that is an error.
    on_failure: Callable[[str | None], None] = lambda _: None

    async def reply(self, request: ModelRequest) -> AIMessage:
        """The reply, or a `ModelError`."""
        tries, since, fresh = 0, None, False
        while True:
            if self.model.learned.quirks & _MOVES:  # the pool now gives it over its other API
                self.model = await self.models.get(self.settings, self.on_failure)
            model, known = self.model, frozenset(self.model.learned.quirks)
            try:
                return await self._attempt(request, fresh=fresh)
            except Exception as error:
                report = read(error, [request.messages, request.schemas, model.name])
                kind, cause = classify(report), self.redact(explain(report, model.endpoint))
                if report.status:
                    _answered.add(_address(model))
                possible = _possible(model, request, fresh=fresh) - known
                if kind == "no_tools":  # it may have them over Responses
                    possible &= _MOVES
                quirk = kind in ("refused", "no_tools") and quirk_of(report, possible)
                if quirk is Quirk.NO_REASONING and _may_start_afresh(model, request):
                    fresh = True
                    self.on_failure("The model refuses its reasoning so far, so that is left out.")
                    continue
                if quirk:
                    model.learned.quirks.add(quirk)
                    self.on_failure(f"The model {quirk.notice}.")
                    continue
                if kind not in PASSING:
                    raise self._final(report, cause, request) from error
                tries, since = tries + 1, since or time.monotonic()
                asked = asked_wait(report, datetime.now(UTC))
                patience = self._patience(kind, asked, request)
                wait = next_wait(tries, time.monotonic() - since, patience, asked, random.random())
                if wait is None:
                    self.on_failure(None)
                    raise ModelError(cause + _why_no_more(tries, patience, asked)) from error
            self.on_failure(f"{cause} Trying again in {wait:.1f} s (try {tries + 1}).")
            await asyncio.sleep(wait)
            if local_choice(self.settings.model) is not None:  # its process may have died
                self.model = await self.models.get(self.settings, self.on_failure)

    async def _attempt(self, request: ModelRequest, *, fresh: bool) -> AIMessage:
        """`fresh` leaves out all reasoning so far, here and in the thread's later requests."""
        model, timeout, pieces = self.model, self.settings.request_timeout, []
        messages, (chat, options) = request.messages, _bound(model, request)
        if not model.prompted:  # a prompted model is sent nothing but text
            reasoning = not fresh and Quirk.NO_REASONING not in model.learned.quirks
            messages = model.history.prepare(messages, reasoning=reasoning)
        stream: Any = chat.astream(messages, {"tags": [*request.tags]}, **options)
        # A model that repeats itself streams for ever, if its server sets no limit.
        limit = asyncio.timeout(longest := max(timeout * _TIMEOUTS_A_REPLY, _LEAST_SECONDS))
        try:
            async with aclosing(stream), limit:
                while True:
                    # Amanu's own client times the wire, where it also sees empty chunks.
                    async with asyncio.timeout(None if model.endpoint else timeout):
                        if (piece := await anext(stream, None)) is None:
                            break
                    _answered.add(_address(model))
                    pieces.append(piece)
                    self.on_piece(piece)
        except ValueError as error:
            # LangChain has only these words for a stream that closed before its first event.
            if not pieces and "No generation chunks" in str(error):
                raise IncompleteStreamError from error
            raise
        except TimeoutError:
            if not limit.expired():
                raise
            advice = "Set max_tokens to end it, or request_timeout to give it longer"
            raise ModelError(f"its reply had not ended after {longest:g} s. {advice}") from None
        reply = model.history.sign(assemble(pieces))
        if fresh:
            mark(reply, fresh=True)
        return reply

    def _patience(self, kind: Kind, asked: float | None, request: ModelRequest) -> float:
        """For how many seconds to go on trying."""
        usual = self.settings.retry_seconds
        if request.optional and kind != "throttle" and not asked:
            return 0 if kind == "stall" else min(usual, _OPTIONAL_SECONDS)
        is_unproven = kind == "unreachable" and _address(self.model) not in _answered
        return min(usual, _UNPROVEN_SECONDS) if is_unproven else usual

    def _final(self, report: Report, cause: str, request: ModelRequest) -> ModelError:
        """The error for a failure that waiting cannot mend."""
        kind, model = classify(report), self.model
        may_switch = request.schemas and self.settings.tool_calling == "auto" and not model.prompted
        if kind == "no_tools" and may_switch:
            model.learned.no_tools = True
            lack = f"{model.name} has no tool calls of its own ({report.detail})."
            self.on_failure(f"{lack} Switching to prompted tool calls.")
            return NoToolsError(cause)
        self.on_failure(None)
        is_overflow = kind == "overflow"
        return TooLongError(cause, window_of(report.words)) if is_overflow else ModelError(cause)


def _address(model: Model) -> str | int:
    return model.endpoint.url if model.endpoint else id(model.learned)


def _bound(model: Model, request: ModelRequest) -> tuple[Any, dict[str, Any]]:
    """The chat model with the request's tools, and what else its `astream` takes."""
    chat, choice = model.chat, request.tool_choice
    is_claude = model.history.api == "messages" and not model.prompted
    options: dict[str, Any] = {}
    if request.schemas and choice in _FORCED and _FORCED[choice] not in model.learned.quirks:
        options["tool_choice"] = _CLAUDES_CHOICES[choice] if is_claude else choice
    if request.schemas and model.endpoint and not model.prompted and not is_claude:
        return chat, {**options, "tools": request.schemas}  # here a binding is only cost
    if request.schemas:
        chat = chat.bind_tools(request.schemas, **options)
    return chat, {"cache_control": CACHE} if _adds_cache(model) else {}


def _adds_cache(model: Model) -> bool:
    """Whether this is a user's ChatAnthropic that does not yet ask for its prompt to be cached."""
    if model.endpoint or model.prompted or model.history.api != "messages":
        return False
    chosen = {**getattr(model.chat, "model_kwargs", {}), **getattr(model.chat, "kwargs", {})}
    return "cache_control" not in chosen and Quirk.NO_CACHE not in model.learned.quirks


def _possible(model: Model, request: ModelRequest, *, fresh: bool) -> set[Quirk]:
    """The quirks that would change this request. A user's own model keeps its own fields."""
    forced, endpoint = _FORCED.get(request.tool_choice), model.endpoint
    possible = {forced} if forced and request.schemas and not model.prompted else set()
    if not fresh and not model.prompted and model.history.has_reasoning(request.messages):
        possible.add(Quirk.NO_REASONING)
    if endpoint is None:
        return possible | {Quirk.NO_CACHE} if _adds_cache(model) else possible
    body = getattr(getattr(model.chat, "inner", model.chat), "extra_body", None) or {}
    possible |= {quirk for quirk, fields in LEFT_OUT.items() if body.keys() & fields}
    if endpoint.other_api:
        possible.add(
            Quirk.NEEDS_RESPONSES if endpoint.other_api == "responses" else Quirk.OTHER_API
        )
    if endpoint.api == "chat":
        possible.add(Quirk.NO_USAGE)
        if endpoint.limit_field in body:
            possible.add(Quirk.OTHER_CAP_NAME)
        # The worked examples are replies too.
        if model.small or any(message.type == "ai" for message in request.messages):
            possible |= {Quirk.NEEDS_REASONING, Quirk.NEEDS_SIGNATURE}
    return possible


def _may_start_afresh(model: Model, request: ModelRequest) -> bool:
    """Whether reasoning that is refused now may be only out of date, and newer reasoning do.

    Claude's holds only while nothing before it changes, and OpenAI's only for one account. If
    it is refused at two steps in a row, it will be at every step.
    """
    reply = last_reply(request.messages)
    is_again = reply and reply.tool_calls and marks(reply).get("fresh")
    return model.history.api != "chat" and not is_again


def _why_no_more(tries: int, patience: float, asked: float | None) -> str:
    if patience and asked and asked > patience:
        return f" It asks for a wait of {asked:.0f} s, more than retry_seconds. Resume after that."
    return f" Gave up after {tries} tries." if tries > 1 else ""
