"""Nested nodes as flat paragraphs of styled runs, which is all that a slide or a cell can hold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

from .markdown.nodes import Branch, Node
from .one_line_maths import on_one_line

CHECK_BOXES = {"done": "☑", "todo": "☐"}


class Run(NamedTuple):
    text: str  # a line break is a run of its own, "\n"
    styles: frozenset[str] = frozenset()  # the kinds of the inline nodes around it
    link: str = ""  # a URL, or "#" and a heading's label


@dataclass(frozen=True)
class Paragraph:
    runs: tuple[Run, ...] = ()
    role: str = "text"  # or "lead", "caption", "code" or "footnote"
    depth: int = 0  # how many lists it is in
    marker: str = ""  # as a list's item has it
    quoted: bool = False
    align: str = ""


BREAK = Run("\n")
_PLAIN = Paragraph()


def text_of(runs: Iterable[Run]) -> str:
    return "".join(run.text for run in runs)


def flatten(blocks: list[Node], around: Paragraph = _PLAIN) -> Iterator[Paragraph | Branch]:
    """Paragraphs, and the `image`, `table` and `listing` nodes that stand between them."""
    for block in blocks:
        assert not isinstance(block, str)
        kind, body = block["kind"], block["body"]
        if kind in ("table", "listing"):
            yield block
        elif kind == "item":
            yield from _item(block, replace(around, depth=around.depth + 1))
        elif kind == "quote":
            yield from flatten(body, replace(around, quoted=True))
        elif kind == "caption":
            yield from flatten(body, replace(around, role="caption", align="center"))
        elif kind == "centre":
            yield from flatten(body, replace(around, align="center"))
        elif kind == "indent":
            yield from flatten(body, replace(around, depth=around.depth + 1))
        elif kind == "list":
            yield from flatten(body, around)
        elif kind == "equation":
            runs = tuple(runs_of([{**block, "kind": "formula"}]))
            yield replace(around, runs=runs, align="center")
        else:
            runs = tuple(runs_of(body))
            if text_of(runs).strip():
                role = "lead" if kind in ("heading", "lead") else around.role
                yield replace(around, runs=runs, role=role)
            yield from _images(body)


def runs_of(
    nodes: list[Node], styles: frozenset[str] = frozenset(), link: str = ""
) -> Iterator[Run]:
    for each in nodes:
        if isinstance(each, str):
            yield Run(each.replace("\n", " "), styles, link)
        elif each["kind"] == "break":
            yield BREAK
        elif each["kind"] == "footnote":
            yield Run(f"[{each['number']}]", styles | {"sup", "footnote"})
        elif each["kind"] == "formula" and (pieces := on_one_line(each["mathml"])):
            for text, place in pieces:
                slant = "emphasis" if len(text) == 1 and text.isalpha() and text < "\u0400" else ""
                yield Run(text, styles | ({slant, place} - {""}), link)
        elif each["kind"] in ("link", "jump"):
            yield from runs_of(each["body"], styles, each.get("url") or f"#{each['label']}")
        else:
            yield from runs_of(each["body"], styles | {each["kind"]}, link)


def as_lines(blocks: list[Node]) -> tuple[Run, ...]:
    """All of their text as one paragraph with line breaks, for where lists and tables cannot go."""
    runs: list[Run] = []
    for part in flatten(blocks):
        if isinstance(part, Paragraph):
            runs += [*with_marker(part), BREAK]
        elif part["kind"] == "listing":
            for line in part["body"][0].split("\n"):
                runs += [Run(line, frozenset({"code"})), BREAK]
        elif part["kind"] == "table":
            for _, row in groupby(part["body"], lambda cell: cell["y"]):
                for cell in row:
                    runs += [*as_lines(cell["body"]), Run(" | ")]
                runs[-1] = BREAK
    return tuple(run for run in runs[:-1] if run.text)


def with_marker(paragraph: Paragraph) -> tuple[Run, ...]:
    """Its runs, after its bullet or number as typed text."""
    if not paragraph.marker:
        return paragraph.runs
    marker = CHECK_BOXES.get(paragraph.marker, paragraph.marker)
    return (Run(f"{'    ' * (paragraph.depth - 1)}{marker} "), *paragraph.runs)


def with_addresses(runs: Iterable[Run]) -> tuple[Run, ...]:
    """The runs without their links, each of which is written out after its text."""
    written: list[Run] = []
    for link, group in groupby(runs, lambda run: run.link):
        own = [run._replace(link="") for run in group]
        is_said = link.startswith("#") or link.removeprefix("mailto:") in ("", text_of(own))
        written += own if is_said else [*own, Run(f" ({link})")]
    return tuple(written)


def _item(item: Branch, around: Paragraph) -> Iterator[Paragraph | Branch]:
    parts = list(flatten(item["body"], around))
    first = parts[0] if parts else None
    if isinstance(first, Paragraph) and first.depth == around.depth:
        parts[0] = replace(first, marker=item["marker"], role=around.role)
    elif item["marker"][:1].isdigit():  # a step that is only code or a picture keeps its number
        parts.insert(0, replace(around, runs=(Run("\u00a0"),), marker=item["marker"]))
    yield from parts


def _images(nodes: list[Node]) -> Iterator[Branch]:
    for each in nodes:
        if not isinstance(each, str):
            yield from [each] if each["kind"] == "image" else _images(each["body"])
