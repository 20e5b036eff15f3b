"""Making PDF documents."""

from ..base import Tool

TOOLS: list[Tool] = []
