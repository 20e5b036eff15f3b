"""One reply from any chat model, however many requests that takes."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from ..core.errors import ModelError, NoToolsError, TooLongError
from ..core.history import marks
from ..core.settings import Settings
from .completions.quirks import Quirk, quirk_of
from .completions.reasoning import FIELDS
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
        tries, since = 0, None
        while True:
            model, known = self.model, frozenset(self.model.learned.quirks)
            try:
                return await self._attempt(request)
            except Exception as error:
                report = read(error, [request.messages, request.schemas, model.name])
                kind, cause = classify(report), self.redact(explain(report, model.endpoint))
                if report.status:
                    _answered.add(_address(model))
                quirk = kind == "refused" and quirk_of(report, _possible(model, request) - known)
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

    async def _attempt(self, request: ModelRequest) -> AIMessage:
        model, timeout, pieces = self.model, self.settings.request_timeout, []
        forced, chat = _FORCED.get(request.tool_choice), model.chat
        is_forced = forced and request.schemas and forced not in model.learned.quirks
        options: dict[str, Any] = {"tool_choice": request.tool_choice} if is_forced else {}
        if request.schemas and model.endpoint and not model.prompted:
            options["tools"] = request.schemas  # for Amanu's own client, a binding is only cost
        elif request.schemas:
            chat, options = chat.bind_tools(request.schemas, **options), {}
        stream: Any = chat.astream(request.messages, {"tags": [*request.tags]}, **options)
        # A model that repeats itself streams for ever, if its server sets no limit.
        limit = asyncio.timeout(longest := max(timeout * _TIMEOUTS_A_REPLY, _LEAST_SECONDS))
        try:
            async with aclosing(stream), limit:
                while True:
                    # Amanu's own client times the wire, where it also sees empty chunks.
                    async with asyncio.timeout(None if model.endpoint else timeout):
                        if (piece := await anext(stream, None)) is None:
                            return assemble(pieces, model.name)
                    _answered.add(_address(model))
                    pieces.append(piece)
                    self.on_piece(piece)
        except TimeoutError:
            if not limit.expired():
                raise
            advice = "Set max_tokens to end it, or request_timeout to give it longer"
            raise ModelError(f"its reply had not ended after {longest:g} s. {advice}") from None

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


def _possible(model: Model, request: ModelRequest) -> set[Quirk]:
    """The quirks that would change this request. Of a user's own model we set only the tools."""
    forced = _FORCED.get(request.tool_choice)
    possible = {forced} if forced and request.schemas and not model.prompted else set()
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
    if any(marks(each).get("calls") or each.additional_kwargs.keys() & FIELDS for each in replies):
        possible.add(Quirk.NO_REASONING)
    return possible


def _why_no_more(tries: int, patience: float, asked: float | None) -> str:
    if patience and asked and asked > patience:
        return f" It asks for a wait of {asked:.0f} s, more than retry_seconds. Resume after that."
    return f" Gave up after {tries} tries." if tries > 1 else ""
