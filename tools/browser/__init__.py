"""Driving a real browser."""

from ..base import Tool

TOOLS: list[Tool] = []
