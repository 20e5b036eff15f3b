"""A model's Markdown as lines for a terminal, with nothing hidden.

rich's own renderer drops HTML (`List<String>`), puts a link's target out of sight, and crops cells.
"""

import re
from collections import Counter

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.syntax import Syntax
from rich.text import Text

from ...core.emphasis import emphasis
from ...core.text import printable
from .layout import indented, styled, table, wrap


class _Parser(MarkdownIt):
    """A link is only ever shown, so its target stays as it was written."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


# Without `reference`, a block means the same whatever follows it, so it can be printed at once.
_PARSER = (
    _Parser("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["reference", "text_join"])
)
_PARSER.inline.ruler.at("emphasis", emphasis)
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}

_MARKUP_WORDS = re.compile(r"&#?\w+;|<br>")
_MAX_HIGHLIGHTED_CHARS = 50_000


def render(source: str, width: int) -> list[Text]:
    source = printable(source)
    try:
        return _document(source, width)
    except RecursionError:  # a model that repeats itself can nest emphasis without end
        return wrap(styled(source), width)


def _document(source: str, width: int) -> list[Text]:
    lines, written = [], source.split("\n")
    for block in Node(_PARSER.parse(source)).children:
        start, end = block.map or (0, 0)
        original, shown = "\n".join(written[start:end]), _block(block, width)
        # The parser drops a row's extra cells, and what is nested too deeply.
        if _letters(_MARKUP_WORDS.sub("", original)) - _letters("".join(map(str, shown))):
            shown = wrap(styled(original.rstrip()), width)
        lines += [Text(), *shown]
    return lines[1:]


def split_finished(source: str) -> tuple[str, str]:
    """The blocks that no more text can change, and the rest."""
    *whole, _ = lines = source.split("\n")
    tokens = _PARSER.parse(printable("".join(f"{line}\n" for line in whole)))
    start = max((token.map[0] for token in tokens if token.level == 0 and token.map), default=0)
    return "".join(f"{line}\n" for line in lines[:start]), "\n".join(lines[start:])


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text))


def _blocks(nodes: list[Node], width: int) -> list[Text]:
    lines: list[Text] = []
    for index, node in enumerate(nodes):
        if index and not nodes[index - 1].hidden and not node.type.endswith("_list"):
            lines.append(Text())
        lines += _block(node, width)
    return lines or [Text()]


def _block(node: Node, width: int) -> list[Text]:
    match node.type:
        case "heading":
            return wrap(_inline(node, "bold cyan" if node.tag in ("h1", "h2") else "bold"), width)
        case "bullet_list" | "ordered_list":
            return _list(node, width)
        case "blockquote":
            bar = styled("▎ ", "dim")
            return indented(_blocks(node.children, width - 2), bar, bar)
        case "fence" | "code_block":
            return _code(node.content.removesuffix("\n"), node.info.strip())
        case "table":
            return _table(node, width)
        case "hr":
            return [styled("─" * min(width, 40), "dim")]
    return wrap(_inline(node), width)


def _list(node: Node, width: int) -> list[Text]:
    marks = [f"{item.info}. " if item.info else "• " for item in node.children]
    room, lines = max(map(len, marks)), []
    for mark, item in zip(marks, node.children, strict=True):
        lines += indented(_blocks(item.children, width - room), styled(mark.rjust(room), "cyan"))
    return lines


def _code(code: str, label: str) -> list[Text]:
    """Draw code unwrapped and unindented, so that what is copied from the screen runs."""
    text = styled(code)
    if label and len(code) < _MAX_HIGHLIGHTED_CHARS:
        # This theme uses the terminal's own colours, which suit its background.
        coloured = Syntax("", label.split()[0], theme="ansi_light").highlight(text.plain)
        coloured.remove_suffix("\n")
        text = coloured if coloured.plain == text.plain else text
    lines = text.split("\n", allow_blank=True)
    return [styled(f"┌─ {label}".rstrip(), "dim"), *lines, styled("└─", "dim")]


def _table(node: Node, width: int) -> list[Text]:
    header, *body = (row for part in node.children for row in part.children)
    rows = [[_inline(cell, "bold") for cell in header.children]]
    rows += [[_inline(cell) for cell in row.children] for row in body]
    broken = [[Text("\n").join(cell.split("<br>", allow_blank=True)) for cell in r] for r in rows]
    right = ["right" in str(cell.attrs.get("style")) for cell in header.children]
    return table(broken, right, width)


def _inline(parent: Node, style: str = "") -> Text:
    text = Text()
    for node in parent.children:
        text.append_text(_span(node))
    if style:
        text.stylize(style)
    return text


def _span(node: Node) -> Text:
    match node.type:
        case "text":
            return styled(node.content)
        case "text_special":
            # The backslash in `C:\Users\.amanu` is meant to be seen.
            is_markup = node.info == "entity" or node.content in "*_`|[]#"
            return styled(node.content if is_markup else node.markup)
        case "softbreak" | "hardbreak":
            return Text("\n")
        case "code_inline":
            return styled(node.content, "cyan")
        case "link" | "image":
            return _link(node)

    return _inline(node, _STYLES.get(node.type, ""))


def _link(node: Node) -> Text:
    label, target = _inline(node), str(node.attrs.get("href") or node.attrs.get("src") or "")
    address = styled(target, "underline")
    if title := node.attrs.get("title"):
        address.append_text(styled(f" {title}"))
    return address if label.plain in ("", target) else Text.assemble(label, " (", address, ")")
