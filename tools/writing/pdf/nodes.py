"""The plain data that document.typ draws. Text is never Typst source, so it stays text."""

from typing import Any

# Text, or {"kind": ..., "body": [nodes]} with the options of that kind.
Node = str | dict[str, Any]


def node(kind: str, body: list[Node] | None = None, **options: Any) -> dict[str, Any]:
    return {"kind": kind, "body": body or [], **options}


def plain(nodes: list[Node]) -> str:
    """The text alone, with a line for each paragraph."""
    return "".join(
        each if isinstance(each, str) else plain(each["body"]) + "\n" * (each["kind"] in _ENDS_LINE)
        for each in nodes
    )


_ENDS_LINE = {"paragraph", "break", "listing"}
