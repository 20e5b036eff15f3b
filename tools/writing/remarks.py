"""Telling the model what went wrong, without filling its window."""

_MAX_LISTED = 10


def at_most_ten(remarks: list[str], noun: str) -> list[str]:
    """The first few remarks of one kind, and how many more there are."""
    more = len(remarks) - _MAX_LISTED
    return remarks[:_MAX_LISTED] + [f"And {more} more {noun}."] * (more > 0)
