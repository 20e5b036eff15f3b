"""The table `price`."""

from pydantic import Field

from .base import Table


class Price(Table):
    """In dollars a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)  # input from a cache; None: as other input
