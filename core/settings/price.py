"""The table `price`."""

from pydantic import Field

from .base import Table


class Price(Table):
    """In dollars a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)  # input that a cache served; None: as other input
