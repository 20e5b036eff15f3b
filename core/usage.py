"""Adding up what requests used.

A tally holds the sums of these:

- `input_tokens`, `output_tokens` and `cached_tokens`, as the endpoint reported them;
- `estimated`, the tokens of requests for which it reported none;
- `dollars`, with estimates in it, so that a budget holds;
- `priced`, the tokens whose cost is known. The cost is shown only if that is all of them.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage

from .results import Usage
from .state import Tally

DIGITS = 10  # of a dollar; more would show the noise of adding floats


def added(*tallies: Mapping[str, float]) -> Tally:
    total: Tally = {}
    for tally in tallies:
        for name, amount in tally.items():
            total[name] = total.get(name, 0) + amount
    return total


def reported(reply: AIMessage) -> Tally:
    if not (counts := reply.usage_metadata):
        return {}
    cached = detail(counts.get("input_token_details", {}), "cache_read")
    sent, made = counts["input_tokens"], counts["output_tokens"]
    return {"input_tokens": sent, "output_tokens": made, "cached_tokens": cached}


def detail(details: Mapping[str, Any], name: str) -> int:
    """LangChain puts the name of OpenAI's service tier in front, as in `flex_cache_read`."""
    return sum(count or 0 for key, count in details.items() if key.endswith(name))


def tokens_spent(tally: Tally) -> int:
    return int(sum(tally.get(name, 0) for name in ("input_tokens", "output_tokens", "estimated")))


def usage_of(tally: Tally) -> Usage:
    is_known = tally.get("priced") == tokens_spent(tally)
    return Usage(
        input_tokens=int(tally.get("input_tokens", 0)),
        output_tokens=int(tally.get("output_tokens", 0)),
        cached_tokens=int(tally.get("cached_tokens", 0)),
        cost=round(tally.get("dollars", 0), DIGITS) if is_known else None,
    )
