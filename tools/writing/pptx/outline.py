"""A document as topics: a title, what stands under it, and its speaker notes.

A topic becomes one slide, or several if it is long.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ..markdown.nodes import Branch, Node, node, plain

_LABELS = r"(?:speakers?'?s? |presenter )?notes?|(?:演讲者?|讲者)?(?:备注|備註)|讲稿|ノート"
_NOTES = re.compile(rf"(?i)\s*(?:{_LABELS})\s*[:：]\s*")
_NOTES_HEADING = re.compile(rf"(?i)(speaker|presenter) notes|演讲者?备注|(?:{_LABELS})[:：]")
_DIVIDERS = ("rule", "pagebreak")


@dataclass
class Topic:
    heading: Branch | None = None
    blocks: list[Node] = field(default_factory=list)
    notes: list[Node] = field(default_factory=list)
    layout: str = "content"  # or "cover" or "section"

    @property
    def level(self) -> int:
        return self.heading["level"] if self.heading else 0


def outline(body: list[Node]) -> list[Topic]:
    blocks = list(_mended([block for block in body if not isinstance(block, str)]))
    inside = _subheadings(blocks)
    topics = [Topic()]
    is_noting = is_divided = False
    for block in blocks:
        if block["kind"] in _DIVIDERS:
            is_noting, is_divided = False, True
            continue
        starts_slide = block["kind"] == "heading" and not _heads_notes(block)
        if starts_slide and (is_divided or block["label"] not in inside):
            topics.append(Topic(block))
            is_noting = is_divided = False
            continue
        if is_noting and not starts_slide:
            topics[-1].notes.append(block)
            continue
        kept, notes, is_noting = _without_notes(block)
        if kept and is_divided:
            topics.append(Topic())
            is_divided = False
        topics[-1].blocks += kept
        topics[-1].notes += notes
    if not topics[0].blocks and topics[1:]:
        topics[1].notes[:0] = topics[0].notes
        del topics[0]
    return _with_layouts(topics)


def _subheadings(blocks: list[Branch]) -> set[str]:
    """The labels of the headings that stay inside a slide.

    Those are the very small ones and, where `---` divides the slides, any that are smaller than
    the headings that follow a `---`.
    """
    divided = [
        block["level"]
        for before, block in pairwise(blocks)
        if before["kind"] in _DIVIDERS and block["kind"] == "heading"
    ]
    levels = [block["level"] for block in blocks if block["kind"] == "heading"]
    deepest = max(divided) if divided else max(3, min(levels, default=0) + 1)
    # `# Part`, `## One`, `## Two`, `---`, `# Part` divides parts, and not slides.
    if deepest == 1 and levels.count(2) > levels.count(1):
        deepest = 2
    inside: set[str] = set()
    slide_level = 6
    for block in blocks:
        if block["kind"] == "heading" and block["level"] > max(deepest, slide_level):
            inside.add(block["label"])
        elif block["kind"] == "heading":
            slide_level = block["level"]
    return inside


def _mended(blocks: list[Branch]) -> Iterator[Branch]:
    """Markdown makes a heading of a paragraph with `---` right below, meant to end a slide."""
    for block, following in zip(blocks, [*blocks[1:], node("rule")], strict=True):
        text = plain(block["body"]) if block["kind"] == "heading" and block["level"] == 2 else ""
        is_prose = "\n" in text or text.endswith((".", "。")) or _NOTES.match(text)
        if is_prose and following.get("level", 6) <= 2:
            yield from (node("paragraph", block["body"]), node("rule"))
        else:
            yield block


def _heads_notes(block: Branch) -> bool:
    return block["kind"] == "heading" and bool(_NOTES_HEADING.fullmatch(plain(block["body"])))


def _without_notes(block: Branch) -> tuple[list[Node], list[Node], bool]:
    """What stays on the slide, the notes, and whether what follows is notes too."""
    kind, body = block["kind"], block["body"]
    if _heads_notes(block):
        return [], [], True
    if kind in ("paragraph", "lead"):
        # With no blank line before them, notes are a later line of the paragraph or list above.
        starts = [0, *(at + 1 for at, each in enumerate(body) if each == node("break"))]
        for start, end in pairwise([*starts, len(body)]):
            if found := _NOTES.match(plain(body[start:end])):
                notes, _ = _after(body[start:], found.end())
                text = plain(notes).strip()
                kept: list[Node] = [{**block, "body": body[: start - 1]}] if start else []
                return kept, [node("paragraph", notes)], not text or text[-1] in ":："
    if kind in ("quote", "caption", "list", "item"):
        kept, notes, is_noting = [], [], False
        for at, each in enumerate(body):
            if kind == "item" and at == 0 and _NOTES.match(plain([each])):
                return [block], [], False  # a bullet is meant to be seen
            stays, noted, is_noting = _without_notes(each)
            kept += stays
            notes += noted
            if noted and kind == "quote":
                notes += body[at + 1 :]
                is_noting = False
                break
        return [{**block, "body": kept}] if kept or not notes else [], notes, is_noting
    return [block], [], False


def _after(nodes: list[Node], count: int) -> tuple[list[Node], int]:
    """The nodes without their first `count` characters, and how many of those are still to go."""
    rest: list[Node] = []
    for each in nodes:
        if count == 0:
            rest.append(each)
        elif isinstance(each, str):
            rest.append(each[count:])
            count = max(count - len(each), 0)
        elif each["kind"] == "break":
            count -= 1
        else:
            body, count = _after(each["body"], count)
            rest.append({**each, "body": body})
    return rest, count


def _with_layouts(topics: list[Topic]) -> list[Topic]:
    first = topics[0]
    is_top = first.heading and all(
        first.level < topic.level for topic in topics[1:] if topic.heading
    )
    if first.heading and (first.level == 1 or not first.blocks or (is_top and topics[1:])):
        if not first.blocks and _is_subtitle(topics):
            second = topics.pop(1)
            first.blocks += filter(None, [second.heading])
            first.notes += second.notes
        first.layout = "cover"
    for topic, following in zip(topics, [*topics[1:], Topic()], strict=True):
        is_parent = following.level > topic.level and len(topic.blocks) == 1 and topic.level == 1
        if topic.layout == "content" and topic.heading and (not topic.blocks or is_parent):
            topic.layout = "section"
    return topics


def _is_subtitle(topics: list[Topic]) -> bool:
    """A smaller heading with nothing under it, not even the slides of a section."""
    if len(topics) < 2 or topics[1].blocks or topics[1].level <= topics[0].level:
        return False
    following = topics[2] if topics[2:] else None
    return not following or (following.level <= topics[1].level and bool(following.blocks))
