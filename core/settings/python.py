"""The table [python] of the settings."""

from pydantic import Field

from .base import Table


class Python(Table):
    interpreter: str | None = None  # a path or a name on PATH; None: the one that runs Amanu
    memory_mb: int = Field(default=2048, ge=64)
