"""Email and SMS."""

from ..base import Tool

TOOLS: list[Tool] = []
