"""Rows of cells as a Markdown table."""

from collections.abc import Sequence

from ..text import LINE_END


def table(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) if rows else ""


def _cell(text: str) -> str:
    return LINE_END.sub("<br>", text.replace("|", "\\|"))
