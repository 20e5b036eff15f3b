"""Asking trafilatura which blocks belong to the article."""

import re
import warnings
from html import escape

from .blocks import BLOCK_TAGS, Block
from .parts import Outline, around
from .tree import Node

_TELLING = "class", "id", "role", "itemprop", "href"
_RUN = 20  # letters in a row that show two texts to be the same


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _as_html(outline: Outline, blocks: list[Block]) -> str:
    """Only these blocks, so that a cookie notice or hidden text is not taken for the article."""
    holders = {block.node for block in blocks}
    inline = outline.within(
        lambda node: (
            node.parent in holders and (node.tag not in BLOCK_TAGS or node.tag in ("td", "th"))
        )
    )
    wanted = around(holders) | inline
    pieces: list[str] = []
    waiting: list[Node | str] = [outline.root]
    while waiting:
        if isinstance(node := waiting.pop(), str):
            pieces.append(node)
        elif node in wanted:
            told = (f' {key}="{escape(node.attrs[key])}"' for key in _TELLING if key in node.attrs)
            inner = [escape(each) if isinstance(each, str) else each for each in node.children]
            if node.parent:
                inner = [f"<{node.tag}{''.join(told)}>", *inner, f"</{node.tag}>"]
            waiting += reversed(inner)
    return "".join(pieces)


def votes(outline: Outline, blocks: list[Block]) -> set[Block]:
    """Those of the blocks whose text trafilatura keeps."""
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # about its unused downloader
    import trafilatura

    text = trafilatura.extract(_as_html(outline, blocks), fast=True, include_comments=False) or ""
    lines, text = set(map(letters, text.splitlines())), letters(text)
    runs = {text[at : at + _RUN] for at in range(len(text))}

    def is_chosen(block: Block) -> bool:
        own = letters("".join(block.words))
        found = [own[at : at + _RUN] in runs for at in range(0, len(own) - _RUN, _RUN // 2)]
        return bool(own) and (own in lines or (len(found) > 1 and 2 * sum(found) > len(found)))

    return set(filter(is_chosen, blocks))
