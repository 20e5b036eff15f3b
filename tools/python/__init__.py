"""Running Python in a worker that keeps its variables."""

from ..base import Tool

TOOLS: list[Tool] = []
