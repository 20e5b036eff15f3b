"""What an endpoint refuses or insists on, learned from its own errors.

These vary by model and mode within one provider, and hold behind any gateway, so a table of
providers cannot know them. Each costs one refused request, once.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

from ..failures.report import Report

_UNWANTED = r"(unsupported|not (supported|allowed|permitted)|unknown|unrecognized|extra|invalid)"
_FIELDS = r"(reasoning|extra_content|thought_signature|signature. in .thinking)"


class Quirk(Enum):
    """The words that give a quirk away, and what the person is told. The first match wins."""

    NO_REQUIRED = r"tool.?choice", "refuses tool_choice 'required', so Amanu enforces it itself"
    NO_NONE = r"tool.?choice", "refuses tool_choice 'none', so Amanu enforces it itself"
    NO_USAGE = r"stream_options|include_usage", "refuses stream_options, so it is left out"
    NO_TEMPERATURE = r"temperature", "refuses this temperature, so its own is used"
    OTHER_CAP_NAME = (
        r"max_tokens.*use .max_completion_tokens"
        r"|(unsupported|unknown|unrecognized|extra).{0,40}max_completion_tokens"
        r"|max_completion_tokens.{0,40}(not permitted|unsupported)",
        "knows the output limit by another name, so that is used",
    )
    NO_CAP = r"max_(completion_)?tokens", "refuses this max_tokens, so its own limit is used"
    NEEDS_REASONING = (
        r"reasoning_content.{0,60}(missing|passed back|required)|missing.{0,20}reasoning_content",
        "needs reasoning with every earlier reply, so a blank stands in where there is none",
    )
    NEEDS_SIGNATURE = (
        r"missing.{0,20}thought.?signature",
        "needs a signature with every earlier call, so a placeholder stands in where there is none",
    )
    NO_REASONING = (
        rf"{_UNWANTED}.{{0,80}}{_FIELDS}|{_FIELDS}.{{0,80}}{_UNWANTED}",
        "refuses earlier reasoning, so it is left out",
    )

    def __init__(self, pattern: str, notice: str) -> None:
        self.pattern, self.notice = pattern, notice


@dataclass
class Learned:
    """What one model's failures have taught so far. Every thread that uses it shares this."""

    quirks: set[Quirk] = field(default_factory=set)
    no_tools: bool = False


def quirk_of(report: Report, possible: Collection[Quirk]) -> Quirk | None:
    """The quirk, among those that would change the request, that explains a refusal."""
    found = (each for each in Quirk if each in possible and re.search(each.pattern, report.words))
    return next(found, None)
