"""Rows of cells as a Markdown table."""

from collections.abc import Sequence

from ..text import LINE_END


def table(rows: Sequence[Sequence[str]]) -> str:
    escaped = (" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows)
    lines = [f"| {LINE_END.sub('<br>', row)} |" for row in escaped]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]) if rows else ""
