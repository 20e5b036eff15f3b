"""How large a request may be: what is set, what is known, and what the endpoint lets slip."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from langchain_core.messages import AIMessage, AnyMessage

from ...core.history import mark, marks
from ...core.settings import Settings
from ...core.state import View
from ...models.pool import Model

_USUAL = 128_000
_SMALLEST = 2048  # no guess goes below it
_FOR_THE_REPLY = 0.2
_MAX_SCALE = 3  # no tokeniser counts more than this for each token of the estimate


class Measure(NamedTuple):
    """One request, as Amanu estimated it and as the endpoint counted it. 0 is not known."""

    estimate: int = 0
    counted: int = 0

    @classmethod
    def record(cls, reply: AIMessage, estimate: int) -> "Measure":
        """Keeps the estimate in the reply, where `latest` finds it."""
        if not reply.usage_metadata:
            return cls()
        mark(reply, estimate=estimate)
        return cls(estimate, reply.usage_metadata["input_tokens"])

    @classmethod
    def latest(cls, history: Sequence[AnyMessage]) -> "Measure":
        for message in reversed(history):
            if isinstance(message, AIMessage) and message.usage_metadata:
                estimate = marks(message).get("estimate", 0)
                return cls(estimate, message.usage_metadata["input_tokens"])
            if isinstance(message, AIMessage) and message.tool_calls:
                break  # this endpoint does not count
        return cls()

    @property
    def scale(self) -> float:
        """Never below 1: some endpoints leave out what they had cached."""
        return min(max(self.counted / self.estimate, 1), _MAX_SCALE) if self.estimate else 1


@dataclass(frozen=True)
class Window:
    settings: Settings
    model: Model
    size: int  # in tokens
    last: Measure  # of the latest request that was answered

    @classmethod
    def of(
        cls, settings: Settings, model: Model, view: View, history: Sequence[AnyMessage]
    ) -> "Window":
        learnt = view.get("windows", {}).get(_key(settings, model))
        size = learnt or settings.context_window or model.window or _USUAL
        return cls(settings, model, size, Measure.latest(history))

    @property
    def allowance(self) -> int:
        """The largest request to send, in estimated tokens."""
        reply = max(self.size * _FOR_THE_REPLY, min(self.settings.max_tokens or 0, self.size / 2))
        return int((self.size - reply) / self.last.scale)

    def after_overflow(self, named: int | None, refused: int) -> "Window":
        """What a refusal of about `refused` tokens shows, with the limit that it `named`."""
        if not named:  # the request before this one did fit
            fits = max(refused * 0.7, min(self.last.estimate, refused))
            size = max(int(fits * self.last.scale), _SMALLEST)
        elif named >= self.size:  # the limit was known, so it is the estimates that are low
            size = max(int(refused * self.last.scale), named // _MAX_SCALE)
        else:
            size = named
        return replace(self, size=min(size, self.size))

    def noted_in(self, view: View) -> View:
        """So that the thread remembers it."""
        learnt = {**view.get("windows", {}), _key(self.settings, self.model): self.size}
        return {**view, "windows": learnt}

    def truncated_at(self, now: Measure) -> int | None:
        """The smaller window of an endpoint that cuts a long prompt in silence, as Ollama does.

        Its count then stops just under a power of two, far below the estimate.
        """
        size, last = max(1 << (now.counted - 1).bit_length(), _SMALLEST), self.last
        url = self.model.endpoint.url if self.model.endpoint else ""
        if str(self.settings.model).startswith("ollama:") or ":11434" in url:
            near, short = 0.8, 1.5
        elif now.estimate > last.estimate and abs(now.counted - last.counted) <= size / 100:
            near, short = 0.98, 1.25  # nearer than a round 4,000, which a gateway may make up
        else:
            return None
        is_cut = near * size <= now.counted < now.estimate / short
        return size if is_cut and size < self.size else None


def _key(settings: Settings, model: Model) -> str:
    """With the setting in it, so that changing that forgets what was learnt."""
    name = model.endpoint.model if model.endpoint else type(settings.model).__name__
    return f"{name} {settings.context_window or ''}".strip()
