"""Searching, reading and downloading from the web."""

from ..base import Tool

TOOLS: list[Tool] = []
