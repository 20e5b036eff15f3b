"""What a page says of its own parts, by tags, roles and class names."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from .blocks import HEADINGS, Block
from .tree import Node

_PROSE_BYTES = 70
# `tag-ads` and `has-sidebar` describe an element. They do not say what it is.
_DESCRIBES = re.compile(r"(tag|category|topic|has|with|no|format)[-_]|author-(?!bio|box|info)")


def prose(block: Block) -> int:
    """Its length if it reads like running text, else 0."""
    if block.kind == "heading" or 2 * block.linked > block.chars:
        return 0
    # In bytes, because a Chinese character says about as much as three letters.
    size = sum(len(text.strip().encode()) for text in block.words)
    return size if size >= _PROSE_BYTES or block.kind == "code" else 0


def unlinked(block: Block) -> int:
    return block.chars - block.linked


def is_main(node: Node) -> bool:
    return node.tag == "main" or node.attrs.get("role") == "main"


def names(node: Node) -> str:
    """The words of its class and its id."""
    if not node.attrs or node.tag in ("html", "body", "main", "tr", "pre", "code", *HEADINGS):
        return ""
    found = node.attrs.get("class", "").split()
    # A manual makes a section's id from its heading, which may well be "Comments" or "Cookies".
    is_section = node.tag == "section" or any(name.startswith("sect") for name in found)
    if not (is_section and node.has_layout) and node.tag not in ("dt", "li", "a"):
        found.append(node.attrs.get("id", ""))
    text = " ".join(name for name in found if not _DESCRIBES.match(name))
    return re.sub(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])", " ", text).lower()


def around(nodes: Iterable[Node | None]) -> set[Node]:
    """These elements, and all that hold them."""
    found: set[Node] = set()
    for node in nodes:
        while node and node not in found:
            found.add(node)
            node = node.parent
    return found


class Outline:
    """Questions about all of a page's elements at once, each answered in a single pass."""

    def __init__(self, root: Node) -> None:
        self.root, self.nodes = root, list(root.walk())

    def totals(
        self, blocks: list[Block], of: Callable[[Block], int], apart: set[Node] | None = None
    ) -> Counter[Node | None]:
        """For each element, the sum over its blocks. Those `apart` add nothing to their parent."""
        totals: Counter[Node | None] = Counter()
        for block in blocks:
            totals[block.node] += of(block)
        for node in reversed(self.nodes):
            if node in totals and not (apart and node in apart):
                totals[node.parent] += totals[node]
        return totals

    def within(self, is_top: Callable[[Node], object]) -> set[Node]:
        found: set[Node] = set()
        for node in self.nodes:
            if node.parent in found or is_top(node):
                found.add(node)
        return found

    def without(self, blocks: list[Block], suspects: set[Node], spared: set[Node]) -> list[Block]:
        dropped = self.within((suspects - spared).__contains__)
        return [block for block in blocks if block.node not in dropped]
