"""What a run of inline nodes is: a paragraph, a bold lead, a figure or a figure's caption."""

import re
from itertools import groupby

from .nodes import Node, node, plain

SPACE = re.compile(r"[ \t\n]+")
_NUMBERED_FIGURE = re.compile(r"(Figure|Fig\.|Chart) ?\d+[.:] |图 ?\d+([-.]\d+)?[ ：:\u3000]")
_LONGEST_LEAD = 80
_LONGEST_CAPTION = 300


def paragraph(body: list[Node]) -> list[Node]:
    body = trimmed(body)
    kinds = [_kind(each) for each in body[:3]]
    if kinds == ["image"]:
        return [node("figure", body)]
    if kinds[:2] == ["image", "break"] and "image" not in map(_kind, body[2:]):
        return [node("figure", body[:1]), *paragraph(body[2:])]
    if kinds == ["strong"] and len(plain(body)) < _LONGEST_LEAD:
        return [node("lead", body)]
    return [node("paragraph", body)] if body else []


def with_captions(blocks: list[Node]) -> list[Node]:
    """Markdown has no captions, so models write a line in italics, or "Figure 1: ...", below."""
    for index in range(1, len(blocks)):
        block = blocks[index]
        if _kind(blocks[index - 1]) == "figure" and isinstance(block, dict):
            text = plain(block["body"]) if block["kind"] == "paragraph" else ""
            is_italic = [_kind(each) for each in block["body"]] == ["emphasis"]
            if 0 < len(text) < _LONGEST_CAPTION and (is_italic or _NUMBERED_FIGURE.match(text)):
                blocks[index] = node("caption", [block])
    return blocks


def _kind(each: Node) -> str:
    return "text" if isinstance(each, str) else each["kind"]


def trimmed(body: list[Node]) -> list[Node]:
    """Without the spaces that HTML ignores: doubled ones, and those at either end of a line."""
    joined: list[Node] = []
    for is_text, run in groupby(body, lambda each: isinstance(each, str)):
        pieces = list(run)
        joined += [SPACE.sub(" ", plain(pieces))] if is_text else pieces
    edge = node("break")
    for index, each in enumerate(joined):
        if isinstance(each, str):
            if index == 0 or joined[index - 1] == edge:
                each = each.lstrip(" ")
            if index == len(joined) - 1 or joined[index + 1] == edge:
                each = each.rstrip(" ")
            joined[index] = each
    return [each for each in joined if each]
