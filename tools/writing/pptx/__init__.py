"""Markdown as a PowerPoint deck."""
