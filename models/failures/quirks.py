"""What an endpoint refuses or insists on, learned from its own errors.

These vary by model and mode within one provider, and hold behind any gateway, so a table of
providers cannot know them. Each costs one refused request, once.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from .report import Report

CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")

_UNWANTED = r"(unsupported|not (supported|allowed|permitted)|unknown|unrecognized|extra|invalid)"
_FIELDS = r"(reasoning|extra_content|thought_signature|signature. in .thinking)"

_STALE = (
    r"encrypted.content.{0,200}could not be|invalid_encrypted_content|without its required"
    r"|bound to a different|thinking.{0,60}cannot be modified|item.{0,20}\brs_.{0,80}not found"
)


class Quirk(Enum):
    """The words that give a quirk away, and what the person is told. The first match wins."""

    NEEDS_RESPONSES = (
        r"\b(use|using|try|only|requires?)\b.{0,40}(v1/responses|\W/responses|responses.(api|endpoint))",
        "asks for the Responses API, so that is used",
    )
    OTHER_API = r"(?!)", "is not served at that path, so Anthropic's other API is used"
    NO_REQUIRED = r"tool.?choice", "refuses tool_choice 'required', so Amanu enforces it itself"
    NO_NONE = r"tool.?choice", "refuses tool_choice 'none', so Amanu enforces it itself"
    NO_USAGE = r"stream_options|include_usage", "refuses stream_options, so it is left out"
    NO_CACHE = r"cache_control", "refuses cache_control, so its prompt is not cached"
    NO_TEMPERATURE = r"temperature", "refuses this temperature, so its own is used"
    OTHER_CAP_NAME = (
        r"max_tokens.*use .max_completion_tokens"
        r"|(unsupported|unknown|unrecognized|extra).{0,40}max_completion_tokens"
        r"|max_completion_tokens.{0,40}(not permitted|unsupported)",
        "knows the output limit by another name, so that is used",
    )
    NO_CAP = (
        r"max_(completion_|output_)?tokens",
        "refuses this max_tokens, so its own limit is used",
    )
    NEEDS_REASONING = (
        r"reasoning_content.{0,60}(missing|passed back|required)|missing.{0,20}reasoning_content",
        "needs reasoning with every earlier reply, so a blank stands in where there is none",
    )
    NEEDS_SIGNATURE = (
        r"missing.{0,20}thought.?signature",
        "needs a signature with every earlier call, so a placeholder stands in where there is none",
    )
    NO_EFFORT = (
        r"effort|output_config|adaptive thinking|(not|n't) support (thinking|reasoning)(?![_.]\w)"
        r"|(parameter|param|argument)\W+reasoning(?![_.]\w)",
        "refuses this reasoning_effort, so it is left out",
    )
    NO_ENCRYPTED = (
        r"encrypted.content.{0,20}(not supported|unsupported)|(parameter|param|field)\W+include\b"
        r"|reasoning\.encrypted_content",
        "refuses to encrypt its reasoning, so that is not carried between steps",
    )
    NO_REASONING = (
        rf"{_UNWANTED}.{{0,80}}{_FIELDS}|{_FIELDS}.{{0,80}}{_UNWANTED}|{_STALE}",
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
    # A 404 that speaks of the model came from the right path.
    is_lost = report.status in (404, 405) and "model" not in report.detail.lower()
    if is_lost and Quirk.OTHER_API in possible:
        return Quirk.OTHER_API
    found = (each for each in Quirk if each in possible and re.search(each.pattern, report.words))
    return next(found, None)


# The fields of a request's body that each quirk takes out.
LEFT_OUT = {
    Quirk.NO_USAGE: ("stream_options",),
    Quirk.NO_CACHE: ("cache_control",),
    Quirk.NO_TEMPERATURE: ("temperature",),
    Quirk.NO_CAP: CAPS,
    Quirk.NO_EFFORT: ("reasoning_effort",),
    Quirk.NO_ENCRYPTED: ("include",),
}


def adapted(body: Mapping[str, Any], quirks: Collection[Quirk]) -> dict[str, Any]:
    """A request's body, in the form that an endpoint with these quirks takes."""
    refused = {name for quirk in quirks for name in LEFT_OUT.get(quirk, ())}
    names = {CAPS[0]: CAPS[1], CAPS[1]: CAPS[0]} if Quirk.OTHER_CAP_NAME in quirks else {}
    return {names.get(name, name): value for name, value in body.items() if name not in refused}
