"""Narrowing a page to its article.

trafilatura is good at telling where an article is, but its own output loses headings, tables,
formulas and pictures. So it only votes on the blocks, and what stands among its choices stays.
"""

import re

from .blocks import Block
from .parts import Outline, around, names, prose, unlinked
from .tree import Node
from .votes import letters, votes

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
_GALLERY = re.compile(r"\b(gallery|slideshow|carousel)\b")
_FIGURES = re.compile("[$€£¥]|~~")  # a price or a formula
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
# No article is longer, and trafilatura takes more than linear time.
_MAX_ELEMENTS = 15_000
_MAX_CHARS = 300_000
_MIN_PROSE = 300
_WHOLE_STORY = 2000
_CORE_SHARE = 0.85
_LINK_LIST_SHARE = 0.3
_LONG_LIST = 10
_MAX_HEAD_CHARS = 500


def article_blocks(outline: Outline, blocks: list[Block]) -> list[Block]:
    """The blocks of the article, or none if the page is not one."""
    is_huge = outline.root.chars > _MAX_CHARS or len(outline.nodes) > _MAX_ELEMENTS
    if is_huge or sum(map(prose, blocks)) < _MIN_PROSE:
        return []
    blocks = _without_galleries(outline, blocks)
    voted = votes(outline, blocks)
    body = _without_extras(outline, blocks, voted)
    core = [block for block in body if block in voted]
    if sum(map(prose, core)) < _MIN_PROSE:
        return []
    weight = outline.totals(core, lambda block: block.chars)
    holders = (node for node in outline.nodes if weight[node] >= _CORE_SHARE * weight[None])
    top = max(holders, key=lambda node: node.depth)
    kept = _among_votes(outline, body, voted, top)
    if _content_lost(outline, body, kept, top) > sum(map(unlinked, kept)):
        return []  # a listing or a thread, of which trafilatura took one entry
    kept |= _head(blocks, set(body), next(filter(prose, core))) | _contents(body, top)
    return [block for block in blocks if block in kept]


def _without_galleries(outline: Outline, blocks: list[Block]) -> list[Block]:
    """A person sees one slide, but the captions of all of them can outweigh the article."""
    galleries = {node for node in outline.nodes if _GALLERY.search(names(node))}
    sizes = outline.totals(blocks, prose)
    rest = outline.without(blocks, {g for g in galleries if sizes[g] > _WHOLE_STORY}, set())
    return rest if sum(map(prose, rest)) > _WHOLE_STORY else blocks


def _content_lost(outline: Outline, body: list[Block], kept: set[Block], top: Node) -> int:
    """How much would go from tables and definitions, and from boxes like the article's own."""
    chain = around([top])
    looks = {(node.parent, node.tag, node.attrs.get("class")) for node in chain}
    alike = outline.within(
        lambda node: node not in chain and (node.parent, node.tag, node.attrs.get("class")) in looks
    )
    return sum(
        unlinked(block)
        for block in body
        if block not in kept and (block.node in alike or block.kind in ("row", "term", "code"))
    )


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
    links = _teasers([block for block in body if block.node in inside], voted)
    parents = {node.parent for at in places if prose(body[at]) and (node := body[at].node)}
    captions = outline.within(lambda node: node.tag == "figcaption" or "caption" in names(node))
    kept: set[Block] = set()
    follows = False  # whether the next block is kept
    for at, block in reversed(list(enumerate(body))):
        if block.node not in inside:
            keep = block in voted and at < places[0]
        elif block in links:
            keep = False
        elif block.kind == "heading":
            keep = follows
        elif not block.chars and not _adds_something(block, body[at + 1 : at + 2]):
            continue
        elif block in voted or block.kind != "text" or not block.chars or block.node in captions:
            keep = True
        else:
            # trafilatura passes over short lines and formulas, mostly at the start and the end.
            node = block.node or top
            is_beside = node.parent in parents
            is_between = places[0] < at < places[-1] and (node.tag == "p" or prose(block) > 0)
            keep = is_beside or is_between or bool(_FIGURES.search(block.text))
        if follows := keep:
            kept.add(block)
    return kept


def _teasers(blocks: list[Block], voted: set[Block]) -> set[Block]:
    """A few links among the paragraphs lead to other stories. Many are what the page is for."""
    links = {b for b in blocks if b.kind in ("text", "item", "heading") and b.linked > unlinked(b)}
    total = sum(block.chars for block in blocks if block in voted)
    if sum(b.chars for b in links if b.kind == "item" or b in voted) > _LINK_LIST_SHARE * total:
        return set()
    return {block for block in links if block.kind == "text" or block not in voted}


def _adds_something(block: Block, following: list[Block]) -> bool:
    """False for a picture that leads to another page, or that says no more than its caption."""
    found = re.match(r"[-> ]*(\x01?)!\[(.*?)\]\(", block.text)
    if not found:
        return True
    if found[1] and not re.search(r"\.(jpe?g|png|gif|webp|svg)[^\x02]*\x03", block.text, re.I):
        return False
    return letters(found[2]) not in letters("".join(w for each in following for w in each.words))


def _head(blocks: list[Block], body: set[Block], first: Block) -> set[Block]:
    """The headline, and the little that stands under it: a date, a summary or a price."""
    before = blocks[: blocks.index(first)]
    titles = [at for at, block in enumerate(before) if block.text.startswith("# ")]
    if not titles:
        return set()
    title, *under = before[titles[-1] :]
    dated = (b for b in under if b.chars < 80 and _YEAR.search("".join(b.words)))
    plain = [block for block in under if block in body and block.linked < unlinked(block)]
    if not any(_FIGURES.search(block.text) for block in plain):
        plain = list(filter(prose, plain))[:1]
    is_little = sum(block.chars for block in plain) < _MAX_HEAD_CHARS
    return {title, next(dated, title), *(plain if is_little else ())}


def _contents(body: list[Block], top: Node) -> set[Block]:
    """Long lists of links that a preface leads up to."""
    lists: dict[Node, list[Block]] = {}
    for block in body:
        if block.group and block.kind == "item" and block.linked:
            lists.setdefault(block.group, []).append(block)
    inside = set(top.walk())

    def leads_next_door(block: Block) -> bool:
        """A manual links its pages by file name, where a news site gives whole paths."""
        href = block.node.attrs.get("href") if block.node else None
        return bool(href) and not re.match(r"[/?#]|\w+:", href)

    return {
        block
        for group, items in lists.items()
        if len(items) >= _LONG_LIST
        and (
            group in inside
            or re.search(
                r"\b(toc|toctree|contents)\b", names(group.parent or group) + " " + names(group)
            )
            or 2 * sum(map(leads_next_door, items)) > len(items)
        )
        for block in items
    }
