"""Narrowing a page to its article.

trafilatura is good at telling where an article is, but its own output loses headings, tables,
formulas and pictures. So it only votes on the blocks, and what stands among its choices stays.
"""

import re
import warnings

from turbohtml import Document

from .blocks import Block
from .parts import Outline, around, names, prose, unlinked
from .tree import Node

_EXTRA_TAGS = {"aside", "footer", "form", "button"}
_EXTRA_WORDS = re.compile(
    r"\b(comments?|comment(list|form)|disqus|respond|kommentar\w*|related\w*|recommend\w*|"
    r"promo\w*|teasers?|trending|popular|outbrain|taboola|widget|subscri\w+|signup|login|cta|"
    r"donat\w+|tags|tagcloud|categories|meta|metadata|postmeta\w*|byline|author\w*|bio|"
    r"tools|toolbar|actions|print|pagination|pager|prev|next|readmore|banner|credits?|"
    r"copyright|hidden|sr only|screen reader|editsection|navbox|feedback|follow|btn|search|"
    r"aside|rail|sidebar|social|share|sharing|sharedaddy|sponsor\w*|footer|ads?|advert\w*|"
    r"newsletter|popup|modal|cookies?|nav|breadcrumbs?)\b"
)
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
# No article is longer, and trafilatura takes more than linear time.
_MAX_ELEMENTS = 8000
_MAX_CHARS = 300_000
_MIN_PROSE = 300
_RUN = 20  # letters in a row that show two texts to be the same
_CORE_SHARE = 0.85
_LINK_LIST_SHARE = 0.3


def article_blocks(document: Document, outline: Outline, blocks: list[Block]) -> list[Block]:
    """The blocks of the article, or none if the page is not one."""
    if sum(map(prose, blocks)) < _MIN_PROSE or outline.root.chars > _MAX_CHARS:
        return []
    voted = _votes(document, blocks)
    body = _without_extras(outline, blocks, voted)
    core = [block for block in body if block in voted]
    if sum(map(prose, core)) < _MIN_PROSE:
        return []
    weight = outline.totals(core, lambda block: block.chars)
    holders = (node for node in outline.nodes if weight[node] >= _CORE_SHARE * weight[None])
    top = max(holders, key=lambda node: node.depth)
    kept = _among_votes(outline, body, voted, top)
    if _plain_text_lost(outline, body, kept) > sum(map(unlinked, kept)):
        return []  # a listing or a thread, of which trafilatura took one entry
    kept |= _head(blocks, next(filter(prose, core)))
    return [block for block in blocks if block in kept]


def _plain_text_lost(outline: Outline, body: list[Block], kept: set[Block]) -> int:
    """How much would go that nothing marks as clutter. A teaser's text has links close by."""
    lost = [block for block in body if block not in kept]
    chars = outline.totals(lost, lambda block: block.chars)
    linked = outline.totals(lost, lambda block: block.linked)

    def is_plain(node: Node | None) -> bool:
        box = node and node.parent and node.parent.parent
        return linked[box] < 0.1 * chars[box]

    return sum(unlinked(block) for block in lost if is_plain(block.node))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _votes(document: Document, blocks: list[Block]) -> set[Block]:
    document.remove("script, style, svg, template")
    if len(document.select("*")) > _MAX_ELEMENTS or len(document.text) > 10 * _MAX_CHARS:
        return set()
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # about its unused downloader
    import trafilatura

    text = trafilatura.extract(document.html, fast=True, include_comments=False) or ""
    lines, text = set(map(_letters, text.splitlines())), _letters(text)
    runs = {text[at : at + _RUN] for at in range(len(text))}

    def is_chosen(block: Block) -> bool:
        own = _letters("".join(block.words))
        found = [own[at : at + _RUN] in runs for at in range(0, len(own) - _RUN, _RUN // 2)]
        return bool(own) and (own in lines or (len(found) > 1 and 2 * sum(found) > len(found)))

    return set(filter(is_chosen, blocks))


def _without_extras(outline: Outline, blocks: list[Block], voted: set[Block]) -> list[Block]:
    """Without comments, teasers and the like, unless a good part of the article is in them."""
    weight = outline.totals(blocks, lambda block: block.chars * (block in voted))
    extras = {
        node
        for node in outline.nodes
        if node in weight and (node.tag in _EXTRA_TAGS or _EXTRA_WORDS.search(names(node)))
    }
    spared = {node for node in extras if weight[node] > 0.4 * weight[None]}
    body = outline.without(blocks, extras, spared)
    if sum(block.chars for block in body if block in voted) < 0.6 * weight[None]:
        body = outline.without(blocks, extras, around(block.node for block in voted))
    return body


def _among_votes(outline: Outline, body: list[Block], voted: set[Block], top: Node) -> set[Block]:
    inside = set(top.walk())
    places = [at for at, block in enumerate(body) if block in voted and block.node in inside]
    others = [block for block in body if block.node in inside and block not in voted]
    links = {b for b in others if b.kind != "row" and b.linked > unlinked(b)}
    # A few links among the paragraphs are teasers. Many are what the page is for.
    total = sum(body[at].chars for at in places)
    if sum(b.chars for b in links if b.kind == "item") > _LINK_LIST_SHARE * total:
        links = set()
    kept: set[Block] = set()
    follows = False  # whether the next block is kept
    for at in reversed(range(len(body))):
        block = body[at]
        if block.node not in inside:
            keep = block in voted and at < places[0]
        elif block.kind == "heading":
            keep = follows
        elif block in voted or block.kind in ("row", "code", "term"):
            keep = True
        elif not block.chars and block.text.lstrip("\x01").startswith("![]"):
            continue  # a picture with nothing said of it
        elif block in links:
            keep = False
        else:
            keep = places[0] < at < places[-1] or _is_content(block)
        if follows := keep:
            kept.add(block)
    return kept


def _is_content(block: Block) -> bool:
    """What trafilatura passes over at an article's start or end: a figure, a list, a formula."""
    node = block.node
    is_caption = node and "figcaption" in (node.tag, node.parent and node.parent.tag)
    return bool(is_caption) or not block.chars or block.kind == "item" or "$" in block.text


def _head(blocks: list[Block], first: Block) -> set[Block]:
    """The headline, and a short line under it that gives the date."""
    before = blocks[: blocks.index(first)]
    titles = [at for at, block in enumerate(before) if block.text.startswith("# ")]
    if not titles:
        return set()
    dated = (b for b in before[titles[-1] + 1 :] if b.chars < 80 and _YEAR.search("".join(b.words)))
    return {before[titles[-1]], next(dated, before[titles[-1]])}
