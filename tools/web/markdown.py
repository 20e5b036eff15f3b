"""HTML as Markdown: the whole page, and its main text with a note on what that leaves out."""

import re
from urllib.parse import urldefrag

from turbohtml import Document

from ...core.errors import ToolError
from .page.blocks import Block, blocks_of
from .page.cleaning import main_blocks
from .page.lines import LINK
from .page.tree import Node, parse, visible_tree
from .page.widgets import absolute
from .reading import Page, Reading

_MOUNTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [data-reactroot]"
_WAITING = re.compile(r"(loading|please wait|(正在)?加载|请稍)[\w ]{0,20}(\.\.\.|…)?", re.I)
_SHELL_CHARS = 80
_STUB_CHARS = 1000
_PROMPT_SECONDS = 10
_BROWSE = "Open it with browse, if you have that tool, or try another source."


def read_fragment(html: str) -> str:
    """All the visible text of HTML that has no address of its own, such as an email's."""
    blocks = blocks_of(visible_tree(parse(html), base=""), base="", italics=True)
    return _reading(blocks, set(blocks), title="", url="", notes=[]).text


def read_page(html: str, url: str, *, full: bool) -> Page:
    """With `full`, no time is spent on finding the main text."""
    document = parse(html)
    stated = document.select_one("base[href]")
    base = (absolute(stated.attr("href") or "", url) or url) if stated else url
    root = visible_tree(document, base)
    blocks = blocks_of(root, base)
    chars, notes = sum(block.chars for block in blocks), []
    seconds, target = _refresh(document, url, is_empty=chars < _SHELL_CHARS)
    if target and (seconds <= _PROMPT_SECONDS or chars < _STUB_CHARS):
        return Page(Reading(""), Reading(""), target)
    if target:
        notes.append(f"[After {seconds:g} s this page goes on to {target}]")
    if _awaits_scripts(document, root, blocks):
        if not blocks or (chars < _SHELL_CHARS and all(map(_is_waiting, blocks))):
            raise ToolError(f"{url} has no content until its JavaScript runs. {_BROWSE}")
        notes.append(f"[Part of this page is missing until its JavaScript runs. {_BROWSE}]")
    named = document.select_one("title:not(svg *)")
    title = " ".join(named.text.split()) if named else ""
    whole = _reading(blocks, set(blocks), title, url, notes)
    kept = blocks if full else main_blocks(document, root, blocks)
    if len(kept) == len(blocks):
        return Page(whole, whole)
    lost = chars - sum(block.chars for block in kept)
    what = f"{lost:,} characters of text" if lost else "pictures or controls"
    notes.append(f"[Left out as not the main content: {what}. full=true shows all.]")
    return Page(whole, _reading(blocks, set(kept), title, url, notes))


def _refresh(document: Document, url: str, *, is_empty: bool) -> tuple[float, str]:
    if is_empty:  # then what the page tells a browser without JavaScript is all that there is
        document.strip_tags("noscript:has(> meta)")
    try:
        seconds, target = document.meta_refresh(url) or (0, url)
        return seconds, "" if urldefrag(target).url == urldefrag(url).url else target
    except ValueError:  # a browser stays on the page too
        return 0, ""


def _awaits_scripts(document: Document, root: Node, blocks: list[Block]) -> bool:
    if document.select_one("script:not([type*=json], [type^=math])") is None:
        return False
    if not blocks or any(not each.text.strip() for each in document.select(_MOUNTS)[:9]):
        return True
    if root.chars > 3 * _STUB_CHARS:
        return False  # beside that much text, what is loading is a comment box or the like
    asks = any("javascript" in each.text.lower() for each in document.select("noscript")[:9])
    unfilled = document.select_one("main:empty, tbody[id]:empty, [aria-busy=true]") is not None
    return unfilled or any(map(_is_waiting, blocks)) or (asks and root.chars < _STUB_CHARS)


def _is_waiting(block: Block) -> bool:
    text = "".join(block.words).strip()
    asks = re.search(r"(enable|requires?|turn on|启用|开启) ?javascript", text, re.I)
    return block.kind == "text" and len(text) < 200 and bool(asks or _WAITING.fullmatch(text))


def _reading(
    blocks: list[Block], kept: set[Block], title: str, url: str, notes: list[str]
) -> Reading:
    shown = [block for block in blocks if block in kept]
    is_titled = any(block.text.startswith("# ") for block in shown[:3])
    pieces = [f"# {title}"] if title and shown and not is_titled else []
    length, anchors, last = sum(map(len, pieces)), {}, None
    here, linked = f"{urldefrag(url).url}#", set()
    for block in shown:
        gap = "\n" if last and block.group and block.group is last.group else "\n\n" * bool(pieces)
        for name in block.anchors:
            anchors.setdefault(name, length + len(gap))
        pieces += gap, _with_links(block, here, linked)
        length, last = length + len(gap) + len(pieces[-1]), block
    return Reading("".join(pieces), anchors, "\n".join(notes))


def _with_links(block: Block, here: str, linked: set[tuple[str, str]]) -> str:
    """In a manual's sentences, links within the page and repeated ones would be a third of it."""
    is_prose = block.kind != "row" and 2 * block.linked < block.chars

    def write(found: re.Match[str]) -> str:
        text, url = found.groups()
        is_new = (text, url) not in linked
        linked.add((text, url))
        if is_prose and (not is_new or url.startswith(here)):
            return text
        return f"[{text}]({url})"

    return LINK.sub(write, block.text)
