"""Sizes in tokens. They are estimates: every provider counts in its own way."""

from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AnyMessage

_A_MESSAGE = 12  # its role, ids and brackets
_A_CALL = 24
_AN_IMAGE = 1000
_LEAST = 16  # a shorter piece of a text says nothing


def tokens_in(text: str) -> int:
    """Four ASCII characters make a token, and so does one Chinese character."""
    if text.isascii():
        return len(text) // 4
    wide = (len(text.encode(errors="replace")) - len(text)) // 2
    return (len(text) - wide) // 4 + wide


def tokens_of(message: AnyMessage) -> int:
    content = message.content
    count = _A_MESSAGE + (tokens_in(content) if isinstance(content, str) else _in_blocks(content))
    if message.type == "ai":
        for call in message.tool_calls:
            count += _A_CALL + tokens_in(str(call["args"]))
        if message.additional_kwargs:
            count += tokens_in(str(message.additional_kwargs))
    elif message.type == "tool" and isinstance(message.artifact, dict):
        count += _AN_IMAGE * len(message.artifact.get("images", ()))
    return count


def _in_blocks(blocks: list[Any]) -> int:
    return sum(
        _AN_IMAGE if isinstance(b, dict) and "image" in b.get("type", "") else tokens_in(str(b))
        for b in blocks
    )


def total(messages: Iterable[AnyMessage]) -> int:
    return sum(map(tokens_of, messages))


def shortened(text: str, tokens: int) -> str:
    """`text`, or as much of its head and tail as `tokens` hold."""
    if (whole := tokens_in(text)) <= max(tokens, 0):
        return text
    half = len(text) * tokens // whole // 2 - 2
    return f"{text[:half]} […] {text[-half:]}" if half > 0 else ""


def within(texts: list[str], tokens: int) -> list[str]:
    """`texts` in about `tokens`. The longest are shortened; then all but the ends are left out."""
    most = max(tokens // _LEAST, 2)
    if len(texts) > most and sum(map(tokens_in, texts)) > tokens:
        texts = [texts[0], f"[{len(texts) - most} more]", *texts[1 - most :]]
    sizes, share = sorted(map(tokens_in, texts)), tokens
    for index, size in enumerate(sizes):
        share = max(tokens // (len(sizes) - index), _LEAST)
        if size > share:
            break
        tokens -= size
    return [shortened(text, share) for text in texts]
