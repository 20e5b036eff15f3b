"""Joining each footnote's mark to its text. What has no partner stays as it was typed."""

import re

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from ..remarks import at_most_ten
from .nodes import Branch, Node, find, node

_MARK = re.compile(r"\[\^([^\s\[\]]{1,100})\]")


def add_footnotes(parser: MarkdownIt) -> None:
    """The plugin would gather the notes at the end, and drop those that nothing refers to."""

    def render(_: object, tokens: list[Token], at: int, *__: object) -> str:
        if tokens[at].type == "footnote_reference_close":
            return "</div>"
        label = escapeHtml(tokens[at].meta["label"])
        if tokens[at].type == "footnote_ref":
            return f'<span data-footnote="{label}">[^{label}]</span>'
        return f'<div data-note="{label}">'

    footnote_plugin(parser, inline=False, move_to_end=False)
    parser.inline.ruler.at("footnote_ref", _reference)
    for name in ("footnote_ref", "footnote_reference_open", "footnote_reference_close"):
        parser.add_render_rule(name, render)


def _reference(state: StateInline, silent: bool) -> bool:
    """Also takes a mark that has no note, so that the model can be told of it."""
    if not (mark := _MARK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("footnote_ref", "", 0).meta["label"] = mark[1]
    state.pos = mark.end()
    return True


class Footnotes:
    """The reader leaves a `reference` for each `[^a]`, and a `definition` for each `[^a]: ...`."""

    def __init__(self, body: list[Node]) -> None:
        self._body = body
        self._definitions: dict[str, Branch] = {}
        for each in find(body, "definition"):
            self._definitions.setdefault(each["label"], each)
        self._used = set(_referred_to(body)) & set(self._definitions)
        self._marks: dict[str, Branch] = {}
        self._problems: dict[str, None] = {}

    def join(self) -> tuple[list[Node], list[str]]:
        """The body with its `footnote`s, and remarks for the model."""
        body = self._joined(self._body, in_note=False)
        return body, at_most_ten(list(self._problems), "footnotes")

    def _joined(self, nodes: list[Node], *, in_note: bool) -> list[Node]:
        joined: list[Node] = []
        for each in nodes:
            if isinstance(each, str):
                joined.append(each)
            elif each["kind"] == "reference":
                mark = self._mark(each["label"], in_note=in_note)
                follows = any(isinstance(n, dict) and "note" in n for n in joined[-1:])
                joined.append(mark if isinstance(mark, str) else mark | {"follows": follows})
            elif each["kind"] == "definition":
                joined += self._unless_used(each)
            else:
                joined.append(each | {"body": self._joined(each["body"], in_note=in_note)})
        return joined

    def _mark(self, label: str, *, in_note: bool) -> Node:
        if in_note or label not in self._used:
            why = (
                "is inside a footnote" if label in self._definitions else f"has no `[^{label}]: …`"
            )
            if label.isalnum() or label in self._definitions:  # `[^a-z]` is a pattern
                self._problems[f"The footnote mark [^{label}] {why}, so it stays text."] = None
            return f"[^{label}]"
        if label in self._marks:
            return self._marks[label] | {"first": False}
        note = self._joined(self._definitions[label]["body"], in_note=True)
        self._marks[label] = node("footnote", number=len(self._marks) + 1, note=note, first=True)
        return self._marks[label]

    def _unless_used(self, definition: Branch) -> list[Node]:
        label = definition["label"]
        if label in self._used and self._definitions[label] is definition:
            return []
        self._problems[f"No mark leads to a footnote [^{label}], so it stays text."] = None
        blocks = self._joined(definition["body"], in_note=True)
        if blocks and isinstance(blocks[0], dict) and blocks[0]["kind"] == "paragraph":
            return [node("paragraph", [f"[^{label}]: ", *blocks[0]["body"]]), *blocks[1:]]
        return [node("paragraph", [f"[^{label}]:"]), *blocks]


def _referred_to(nodes: list[Node]) -> list[str]:
    """The labels of the marks that are outside every note."""
    labels: list[str] = []
    for each in nodes:
        if isinstance(each, dict) and each["kind"] != "definition":
            labels += [each["label"]] if each["kind"] == "reference" else _referred_to(each["body"])
    return labels
