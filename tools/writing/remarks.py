"""Telling the model what was written and what went wrong, without filling its window."""

from ...core.text import count
from .markdown.nodes import Document, find

_MAX_LISTED = 10


def at_most_ten(remarks: list[str], noun: str) -> list[str]:
    """The first few remarks of one kind, and how many more there are."""
    more = len(remarks) - _MAX_LISTED
    return remarks[:_MAX_LISTED] + [f"And {more} more {noun}."] * (more > 0)


def summary(document: Document) -> str:
    """What a document holds, for a kind of file that has no pages to count."""
    nouns = {"heading": "heading", "table": "table", "image": "picture"}
    counts = {noun: len(list(find(document.body, kind))) for kind, noun in nouns.items()}
    return (
        ", ".join(count(number, noun) for noun, number in counts.items() if number) or "text only"
    )
