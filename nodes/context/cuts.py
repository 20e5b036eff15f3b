"""Noticing that a server has cut a request in silence.

Ollama drops whole messages, the oldest first, until the rest fit. So its count of the prompt can
sit anywhere under its window, and an estimate can only raise a doubt. A second request settles it:
the same one with a longer first message. If the count does not grow, that message was not read.
"""

import re
from typing import NamedTuple

from langchain_core.messages import AIMessage, AnyMessage

from ...core.history import marks
from .fitting import Draft
from .tokens import tokens_in, total
from .window import SMALLEST, Measure, Window

_DEFAULT = 4096  # Ollama's
_PADDING = "(Ignore this line. It only checks that this message is read.) " * 3
_PADDING_TOKENS = 10  # any tokeniser counts at least so many for it
_MAX_FALSE_DOUBTS = 4  # after these, an unknown server is taken to count in some other way
# Each of these may be a token by itself, where the estimate has a quarter of one.
_DENSE = re.compile(r"[0-9!-/:-@\[-`{-~]|(?<=[0-9])[A-Za-z]|(?<=[a-z])[A-Z]")


class _Forecast(NamedTuple):
    """What the server's count of a request should be, in its tokens."""

    tokens: float
    noise: float  # how far off that is for ordinary text
    new: list[AnyMessage]  # what the last count did not cover

    @classmethod
    def of(cls, draft: Draft, last: Measure) -> "_Forecast":
        last = last if last.estimate else Measure()
        new = _since_last_count(draft.history) if last.estimate else draft.history
        growth = (draft.tokens - last.estimate - _unsure(new)) * _ratio(draft.messages, last)
        return cls(last.counted + growth, abs(growth) * 0.1, new)

    def dense(self) -> float:
        """How much more figures and symbols may add. It reads all of the new text."""
        return 0.75 * sum(len(_DENSE.findall(_text(message))) for message in self.new)


def is_in_doubt(window: Window, draft: Draft, now: Measure) -> bool:
    """Whether a self-hosted server may have read less than all of `draft`."""
    server, last = window.server, window.last
    if not server or (server.name and not server.drops):
        return False
    if not now.counted:  # nothing can settle it, so the estimate decides
        return window.drops and draft.tokens > window.size
    due = _Forecast.of(draft, last)
    shortfall = due.tokens - now.counted
    edge = server.window or _power_of_two(max(now.counted, last.counted, _DEFAULT))
    if window.drops:
        may_be_over = due.tokens + due.dense() + 2 * due.noise + 50 > edge
        if server.window or (may_be_over and abs(shortfall) > due.noise / 2 + 10):
            return may_be_over
    has_sign = _seems_short(window, draft, due, now, edge)
    return has_sign and (window.drops or _is_worth_checking(draft, due, now, last))


def _seems_short(window: Window, draft: Draft, due: _Forecast, now: Measure, edge: int) -> bool:
    """The window is not known, so there must be a sign that the first message is missing."""
    shortfall = due.tokens - now.counted
    if shortfall > max(4 * due.noise, 60):
        return True
    is_reworded = window.model.prompted or window.model.small  # so the estimate is too rough
    if is_reworded or shortfall < min(total(draft.history[:1]) / 2, 50):
        return False
    # If little was dropped, the count is just under the window, which people set to round figures.
    is_round = -now.counted % 1000 < min(shortfall + due.noise, 100)
    is_near = edge - now.counted < shortfall + min(due.noise, 50)
    return is_near or (is_round and draft.view.get("false_doubts", 0) < _MAX_FALSE_DOUBTS / 2)


def _is_worth_checking(draft: Draft, due: _Forecast, now: Measure, last: Measure) -> bool:
    """For a server that is not known to cut. It may be a gateway, where a request costs money."""
    could_fill = min(due.tokens, draft.tokens * 1.5) + due.dense() + due.noise > _DEFAULT
    # A cut never takes the prompt and tools, and hardly leaves the very same count as before.
    is_real = now.counted >= draft.frame_tokens * 0.6 and last.counted <= last.estimate * 4
    return (
        could_fill
        and is_real
        and now.counted != last.counted
        and now.estimate > last.estimate
        and draft.view.get("false_doubts", 0) < _MAX_FALSE_DOUBTS
    )


def padded(history: list[AnyMessage]) -> list[AnyMessage]:
    content = history[0].content
    longer = f"{content}\n{_PADDING}" if isinstance(content, str) else [*content, _PADDING]
    return [history[0].model_copy(update={"content": longer}), *history[1:]]


def was_read(now: Measure, reply_to_padded: AIMessage) -> bool:
    counts = reply_to_padded.usage_metadata
    return bool(counts and counts["input_tokens"] >= now.counted + _PADDING_TOKENS)


def window_after_cut(window: Window, draft: Draft, now: Measure) -> int:
    """The likeliest size: no less than any count so far, and no more than what was cut."""
    if window.server and window.server.window:
        return window.server.window
    read = max(now.counted, window.last.counted)
    usual = _power_of_two(max(read, _DEFAULT))
    fits = usual == _DEFAULT or usual <= draft.tokens * window.last.scale * 1.1
    return usual if fits else read


def stops_at(window: Window, now: Measure) -> int | None:
    """The window of an endpoint whose count has stopped just under a power of two."""
    size, last = _power_of_two(max(now.counted, SMALLEST)), window.last
    has_stopped = now.estimate > last.estimate and abs(now.counted - last.counted) <= size / 100
    # Nearer than a round 4,000, which a gateway may make up.
    is_cut = has_stopped and 0.98 * size <= now.counted < now.estimate / 1.25
    return size if is_cut and size < window.size else None


def _ratio(messages: list[AnyMessage], last: Measure) -> float:
    """The server's tokens to one of the estimate, without what one dense text has added."""
    first = next((each for each in messages if marks(each).get("estimate")), None)
    measures = (last, Measure.latest([first] if first else []))
    ratio = min(each.counted / each.estimate if each.estimate else 1 for each in measures)
    return 1 if 0.9 < ratio < 1.1 else min(max(ratio, 0.5), 3)


def _since_last_count(history: list[AnyMessage]) -> list[AnyMessage]:
    counted = (i for i in reversed(range(len(history))) if marks(history[i]).get("estimate"))
    return history[next(counted, 0) :]


def _text(message: AnyMessage) -> str:
    return message.text + "".join(str(call["args"]) for call in getattr(message, "tool_calls", ()))


def _unsure(messages: list[AnyMessage]) -> int:
    """The part of their estimate that a server may rightly not count: reasoning and images."""
    bare = {"content": "", "additional_kwargs": {}, "artifact": None}
    sure = total(message.model_copy(update=bare) for message in messages)
    return total(messages) - sure - sum(tokens_in(message.text) for message in messages)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
