"""Driving a real browser."""

from ..base import Tool
from .browse import browse

TOOLS: list[Tool] = [browse]
