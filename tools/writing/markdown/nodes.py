"""A document as plain data: what the parser gives, and what each writer gives back.

A node is a string, which is always literal text, or `{"kind": ..., "body": [nodes]}` with the
options of its kind. Each writer is a function `write(document: Document) -> Written`.

Blocks that hold inline nodes:
    heading     `level` (1 to 6), `label` (unique, such as "h3"; what a `jump` names), `centred`
    paragraph
    lead        a short bold line that belongs with what follows it, such as a table's caption
    figure      its body is one `image` that stood alone

Blocks that hold blocks:
    list        its body is `item`s; `ordered`, and `start`, the first item's number
    item        `marker`: "3.", "•", "◦", "done" or "todo" (check boxes), or "" for no marker
    quote       `tone`: "", "note", "tip", "important", "warning" or "caution"
    table       its body is `cell`s, row by row; `columns` and `rows` count them, and the first
                `header` cells are the header that may be repeated on each page
    cell        `x` and `y` from 0; the `columns` and `rows` that it spans; `head`; `align` ("left",
                "center", "right" or ""); `source`, the cell as it was typed, with no Markdown read
    centre, indent, caption (a figure's)

Other blocks:
    listing     its body is one string of code; `language`, which is "txt" if none was named
    equation    a formula on a line of its own, with the options of `formula`
    rule        a line across the page (`---`)
    pagebreak   only at the top level

Inline nodes:
    strong, emphasis, strike, underline, mark, sub, sup
    code        its body is one string
    break       the end of a line
    link        `url`, which is http, https, mailto or tel
    jump        a link to the heading with this `label`
    image       `file`, a PNG or JPEG in the document's folder; `svg`, the drawing that it was made
                from, or ""; `alt`; `ratio`, its height over its width. It is `points` wide, but at
                most `share` (0 to 1) of the room.
    absent      its body stands in for a picture that was left out, which is already reported
    formula     `tex` is its LaTeX, `mathml` the same as MathML, and its body is one string: the
                formula as typed, with the `$`s. A writer that cannot set it shows the body, and
                says so in its remarks. LaTeX that is wrong never gets here: it becomes code.
    footnote    a mark with no body: `number` from 1, and `note`, the blocks of its text, which
                hold no footnote. `first` is False where the same note is referred to again, and
                `follows` is True right after another mark, where 1 and 2 would read as 12.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Branch = dict[str, Any]
Node = str | Branch


@dataclass(frozen=True)
class Document:
    title: str  # an HTML <title>, else the first heading, else the file's name
    body: list[Node]  # blocks, and at least one
    folder: Path  # holds the pictures; a writer may keep scratch files there
    language: str  # "en" for any Latin script, "zh", "ja", "ko", "ar" or "he"


@dataclass(frozen=True)
class Written:
    data: bytes
    summary: str  # such as "12 slides"
    # Whole sentences for the model, on what could not be written as it was asked for.
    remarks: list[str] = field(default_factory=list)


def node(kind: str, body: list[Node] | None = None, **options: Any) -> Branch:
    return {"kind": kind, "body": body or [], **options}


def plain(nodes: list[Node]) -> str:
    """The text alone, with a line for each paragraph, and without the footnotes."""
    return "".join(
        each if isinstance(each, str) else plain(each["body"]) + "\n" * (each["kind"] in _ENDS_LINE)
        for each in nodes
    )


def find(nodes: list[Node], *kinds: str) -> Iterator[Branch]:
    """The nodes of these kinds at any depth, in reading order, those in footnotes too."""
    for each in nodes:
        if isinstance(each, str):
            continue
        if each["kind"] in kinds:
            yield each
        yield from find(each["note"] if each.get("first") else each["body"], *kinds)


def header_rows(table: Branch) -> int:
    """How many rows its header has, counting a first row that is too long to be repeated."""
    first = [cell for cell in table["body"] if cell["y"] == 0 and cell["head"]]
    return max((cell["y"] + 1 for cell in table["body"][: table["header"]] or first), default=0)


_ENDS_LINE = {"paragraph", "break", "listing", "equation", "heading", "lead"}
