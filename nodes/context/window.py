"""How large a request may be: what is set, what is known, and what the endpoint lets slip."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, AnyMessage

from ...core.history import MARK
from ...core.settings import Settings
from ...core.state import View
from ...models.pool import Model

USUAL = 128_000
_SMALLEST = 2048
_FOR_THE_REPLY = 0.2


@dataclass(frozen=True)
class Measure:
    """One request, as Amanu estimated it and as the endpoint counted it."""

    estimate: int = 0
    counted: int = 0

    @classmethod
    def latest(cls, history: Sequence[AnyMessage]) -> "Measure":
        for message in reversed(history):
            if isinstance(message, AIMessage) and message.usage_metadata:
                estimate = message.response_metadata.get(MARK, {}).get("estimate", 0)
                return cls(estimate, message.usage_metadata["input_tokens"])
            if isinstance(message, AIMessage) and message.tool_calls:
                break  # this endpoint does not count
        return cls()

    @property
    def scale(self) -> float:
        """Never below 1: some endpoints leave out what they had cached."""
        return min(max(self.counted / self.estimate, 1), 3) if self.estimate else 1


def _key(settings: Settings, model: Model) -> str:
    """With the setting in it, so that changing that forgets what was learnt."""
    name = model.endpoint.model if model.endpoint else type(settings.model).__name__
    return f"{name} {settings.context_window or ''}".strip()


def window_of(settings: Settings, model: Model, view: View) -> int:
    learnt = view.get("windows", {}).get(_key(settings, model))
    return learnt or settings.context_window or model.window or USUAL


def allowance(settings: Settings, window: int, last: Measure) -> int:
    """The largest request to send, in estimated tokens."""
    reply = max(window * _FOR_THE_REPLY, min(settings.max_tokens or 0, window / 2))
    return int((window - reply) / last.scale)


def learn(settings: Settings, model: Model, view: View, window: int) -> View:
    window = min(max(window, _SMALLEST), window_of(settings, model, view))
    return {**view, "windows": {**view.get("windows", {}), _key(settings, model): window}}


def guess_window(refused: int, last: Measure) -> int:
    """For an overflow that names no limit. The request before this one did fit."""
    return int(max(refused * 0.7, min(last.estimate, refused)) * last.scale)


def truncated_at(now: Measure, last: Measure, model: Model, settings: Settings) -> int | None:
    """The window of an endpoint that cuts a long prompt and says nothing, as Ollama does.

    Its count then stops just under a power of two, far below the estimate.
    """
    window = max(1 << (now.counted - 1).bit_length(), _SMALLEST)
    url = model.endpoint.url if model.endpoint else ""
    if str(settings.model).startswith("ollama:") or ":11434" in url:
        near, short = 0.8, 1.5
    elif now.estimate > last.estimate and abs(now.counted - last.counted) <= window / 100:
        near, short = 0.97, 1.25
    else:
        return None
    return window if near * window <= now.counted < now.estimate / short else None
