"""The fields that a provider adds to a reply and insists on having back.

A stored reply keeps the message's fields in `additional_kwargs`, under the provider's names. The
fields of each call are in Amanu's own metadata.
"""

from collections.abc import Collection, Iterable
from typing import Any

from langchain_core.messages import AIMessage

from ...core.history import marks
from ..failures.quirks import Quirk

TEXTS = ("reasoning_content", "reasoning")
FIELDS = (*TEXTS, "reasoning_details", "extra_content")
# A chunk's structured fields travel in a list under this key, where LangChain merges nothing.
RAW = "provider_fields"
# What Gemini documents for a call that it did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def joined_details(fragments: Iterable[Any]) -> list[Any]:
    """OpenRouter streams a block in fragments, and its signature holds only for the whole."""
    blocks: list[Any] = []
    for fragment in fragments:
        if not blocks or not _continues(blocks[-1], fragment):
            blocks.append(dict(fragment) if isinstance(fragment, dict) else fragment)
            continue
        block = blocks[-1]
        for name, value in fragment.items():
            if name in ("text", "summary") and isinstance(value, str):
                block[name] = (block.get(name) or "") + value
            elif value or name not in block:
                block[name] = value
    return blocks


def _continues(block: Any, fragment: Any) -> bool:
    return (
        isinstance(block, dict)
        and isinstance(fragment, dict)
        and block.get("type") in ("reasoning.text", "reasoning.summary")
        and all(block.get(name) == fragment.get(name) for name in ("type", "index"))
        and not (block.get("signature") and fragment.get("text"))
    )


def kept_fields(
    message: AIMessage, quirks: Collection[Quirk]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The fields to send back: the message's own, and each call's by its id."""
    extras = message.additional_kwargs
    fields = {name: extras[name] for name in FIELDS if name in extras}
    calls = marks(message).get("calls", {})
    if Quirk.NEEDS_REASONING in quirks and not fields.get("reasoning_content"):
        fields["reasoning_content"] = " "  # Kimi refuses an empty one
    signed = any("extra_content" in call for call in calls.values())
    if Quirk.NEEDS_SIGNATURE in quirks and message.tool_calls and not signed:
        signature = {"extra_content": fields.get("extra_content", _NO_SIGNATURE)}
        calls = {**calls, message.tool_calls[0]["id"] or "": signature}
    return fields, calls
