"""Choosing a page's main content.

Every page loses its frame: the menus, banners and footers. A manual, an index, a listing or a
product keeps all the rest. Only an article is narrowed further.
"""

import re

from turbohtml import Document

from .article import article_blocks
from .blocks import Block
from .parts import Outline, around, is_main, names, prose, unlinked
from .tree import Node

_FRAME_ROLES = {"banner", "contentinfo", "search", "menu", "menubar", "dialog", "alertdialog"}
_FRAME_WORDS = re.compile(
    r"\b(footer|masthead|consent|gdpr|cookie (banner|notice|bar|law)|ads?|advert\w*|adsense|"
    r"newsletter|popup|modal)\b"
)
# A restaurant has a menu too, and a company a share price. So these count only on a box of links.
_MENU_WORDS = re.compile(
    r"\b(nav|navbar|navigation|(main|top|sub|site)?menu|breadcrumbs?|\w*sidebar|skip|social|"
    r"share|sharing)\b"
)
_MANUAL_MAKERS = re.compile(
    r"sphinx|docutils|docbook|mkdocs|docusaurus|mdbook|doxygen|javadoc|rustdoc|asciidoc|antora|"
    r"texinfo|makeinfo|vitepress|vuepress|gitbook|starlight|docfx|pandoc",
    re.I,
)
_PRODUCT = "meta[property='og:type'][content*=product], body [itemtype$='/Offer']"
_INDEX_LINKS = 5
_INDEX_PROSE = 600


def main_blocks(document: Document, root: Node, blocks: list[Block]) -> list[Block]:
    outline = Outline(root)
    is_manual = _is_manual(document, blocks)
    kept = _without_frame(outline, blocks, is_manual)
    if not any(block.chars for block in kept if block.kind != "heading"):
        return blocks
    if is_manual or document.select_one(_PRODUCT):
        return kept
    return article_blocks(outline, kept) or kept


def _without_frame(outline: Outline, blocks: list[Block], is_manual: bool) -> list[Block]:
    chars = outline.totals(blocks, lambda block: block.chars)
    own = outline.totals(blocks, unlinked)
    in_main = outline.within(is_main)
    in_content = in_main | outline.within(lambda node: node.tag in ("article", "section"))
    titles = [block for block in blocks if block.text.startswith("# ")]
    titled = around(block.node for block in titles)

    def is_menu(node: Node) -> bool:
        if node.tag == "nav" or node.attrs.get("role") == "navigation":
            return True
        words = names(node)
        is_links = 2 * own[node] <= chars[node] and _MENU_WORDS.search(words)
        return bool(is_links) or words.strip() in ("navheader", "navfooter")  # DocBook's

    def is_frame(node: Node) -> bool:
        if node.tag in ("header", "footer", "aside") and node not in in_content:
            return node.tag != "header" or node not in titled
        is_named = node not in in_main and _FRAME_WORDS.search(names(node))
        return bool(is_named) or node.attrs.get("role") in _FRAME_ROLES

    menus = {node for node in outline.nodes if node in chars and is_menu(node)}
    frame = menus | {node for node in outline.nodes if node in chars and is_frame(node)}
    # Names mislead, and an unclosed tag can swallow the page. So what holds <main>, or far more
    # prose than there is outside the frame, is no frame.
    held = outline.totals(blocks, prose, apart=frame)
    largest = max(outline.nodes, key=lambda node: held[node] * (node in frame))
    spared = around(node for node in outline.nodes if is_main(node))
    if held[largest] > 2 * held[None] + 300:
        spared |= around([largest])
    kept = _in_main(outline, outline.without(blocks, frame, spared), in_main)
    if sum(map(prose, kept)) < _INDEX_PROSE or (is_manual and in_main):
        index = _index_menus(blocks, menus, in_main)
        kept = _in_main(outline, outline.without(blocks, frame - index, spared), in_main)
    return kept


def _in_main(outline: Outline, blocks: list[Block], in_main: set[Node]) -> list[Block]:
    """What is in <main>, and the title, unless most of the text is elsewhere."""
    inside = [block for block in blocks if block.node in in_main]
    if not inside or 2 * sum(b.chars for b in inside) < sum(map(unlinked, blocks)):
        return blocks
    has_title = any(block.text.startswith("# ") for block in inside)
    return [b for b in blocks if b.node in in_main or (b.text.startswith("# ") and not has_title)]


def _index_menus(blocks: list[Block], menus: set[Node], in_main: set[Node]) -> set[Node]:
    """In a manual or on a page with little else, the links under the title are content."""
    start = next((at for at, block in enumerate(blocks) if block.text.startswith("# ")), None)
    after = blocks[start or 0 :] if in_main or start is not None else []
    links = [b for b in after if b.linked and (b.node in in_main or not in_main)]
    is_index = sum(block.text.count("\x01") for block in links) >= _INDEX_LINKS
    return menus & around(block.node for block in links) if is_index else set()


def _is_manual(document: Document, blocks: list[Block]) -> bool:
    makers = (each.attr("content") or "" for each in document.select("meta[name=generator i]"))
    if any(map(_MANUAL_MAKERS.search, makers)):
        return True
    if document.select_one("link[rel=up], a.headerlink, a.hash-link, a.header-anchor"):
        return True
    # A blog shows code too, but has its readers' comments below.
    has_comments = document.select_one("div#comments, .comments, #respond, #disqus_thread")
    technical = sum(block.kind == "code" or "`" in block.text for block in blocks)
    return technical >= 3 and not has_comments
