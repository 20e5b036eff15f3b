"""The visible tree as Markdown blocks: paragraphs, headings, list items, rows and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .lines import Line, Mark, link, script
from .numbering import markers
from .tables import Grid, holds_data, rows_of
from .tree import Node
from .widgets import absolute, label_of

HEADINGS = {f"h{level}": level for level in range(1, 7)}
_CODE = {"pre", "xmp", "listing", "plaintext"}
BLOCK_TAGS = {
    *HEADINGS,
    *_CODE,
    *("ul", "ol", "li", "dt", "dd", "blockquote"),
    *("address", "article", "aside", "body", "caption", "center", "dialog", "div", "dl"),
    *("details", "fieldset", "figcaption", "figure", "footer", "form", "frame", "header"),
    *("hgroup", "hr", "iframe", "legend", "main", "nav", "p", "search", "section", "summary"),
    *("table", "tbody", "td", "tfoot", "th", "thead", "tr", "root", "noscript"),
}
_EMPHASIS = {
    **dict.fromkeys(("b", "strong"), "**"),
    **dict.fromkeys(("s", "del", "strike"), "~~"),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), "`"),
}
# A web page's italics are not marked, since stars would garble a signature such as f(*args, **kw).
_WITH_ITALICS = {**_EMPHASIS, "i": "*", "em": "*"}
_STAND_INS = {"img", "svg", "input", "select", "textarea", "video", "audio", "canvas", "embed"}
_PERMALINK_SIGNS = {"", "#", "¶", "§", "🔗", "\uf0c1"}
_MAX_INDENTS = 12

Visit = Iterator["Visit"]  # yields the visits of its children, which the caller runs in between


@dataclass(slots=True, eq=False)
class Block:
    text: str = ""
    kind: str = "text"  # or heading, item, term, row, code
    node: Node | None = None  # the innermost element that holds all of it
    words: list[str] = field(default_factory=list)  # its own text, without any markup
    linked: int = 0  # how many characters of that are in links
    chars: int = 0
    anchors: list[str] = field(default_factory=list)
    group: Node | None = None  # blocks of one list or table have no blank line between them


def blocks_of(root: Node, base: str, *, italics: bool = False) -> list[Block]:
    writer = _Writer(base, _WITH_ITALICS if italics else _EMPHASIS)
    # Generators on a stack stand in for recursion, for which a page may be too deep.
    visits = [writer.visit(root)]
    while visits:
        if (inner := next(visits[-1], None)) is None:
            visits.pop()
        else:
            visits.append(inner)
    if writer.blocks:
        writer.blocks[-1].anchors += writer.block.anchors
    return writer.blocks


class _Writer:
    def __init__(self, base: str, emphasis: dict[str, str]) -> None:
        self.blocks: list[Block] = []
        self.block = Block()
        self._base, self._emphasis, self._line = base, emphasis, Line()
        self._indents: list[list[str]] = []  # each: for the next line, and for those after it
        self._group: Node | None = None
        self._within = ""  # "cell", "heading" or "code": there, nothing starts a new block
        self._links = self._preformatted = 0

    def visit(self, node: Node) -> Visit:
        tag, display = node.tag, node.style.get("display")
        is_inline = tag not in BLOCK_TAGS and display not in ("block", "flex", "grid")
        if not is_inline:
            self._end()
        self._note_anchors(node)
        mark = None if self._within == "code" else self._mark(node)
        is_marked = mark is not None and self._line.open(mark)
        is_link, keeps_lines = tag == "a" and "href" in node.attrs, _keeps_lines(node)
        self._links += is_link
        self._preformatted += keeps_lines
        yield from self._content(node)
        self._links -= is_link
        self._preformatted -= keeps_lines
        if is_marked:
            self._line.close()
        if not is_inline:
            self._end()

    def _note_anchors(self, node: Node) -> None:
        names = node.attrs.get("id"), node.tag == "a" and node.attrs.get("name")
        self.block.anchors += [name for name in names if name]

    def _mark(self, node: Node) -> Mark | None:
        tag = node.tag
        if node.style.get("mark") == "line-through":
            return Mark("~~", "~~")
        if (sign := self._emphasis.get(tag)) and not (self._within == "heading" and "*" in sign):
            return Mark(sign, sign)
        if tag in ("sup", "sub"):
            return script("^" if tag == "sup" else "_")
        if tag in ("q", "rt"):
            return Mark("“", "”") if tag == "q" else Mark("(", ")")
        if tag == "a" and (href := node.attrs.get("href", "").strip()) not in ("", "#"):
            is_own_heading = self._within == "heading" and href.startswith("#")
            return link(url) if not is_own_heading and (url := absolute(href, self._base)) else None
        return None

    def _content(self, node: Node) -> Visit:
        match node.tag:
            case "br":
                self._break()
            case "a":
                yield from self._link(node)
            case "ul" | "ol" | "menu" | "dir" | "dl":
                yield from self._list(node)
            case "li":
                yield from self._indented(node, "- ")
            case "dd":
                yield from self._indented(node, ": ")
            case "blockquote":
                yield from self._indented(node, "> ")
            case "dt":
                yield from self._children(node)
                self._end("term")
            case "table" if not self._within and holds_data(node):
                yield from self._table(node)
            case "tr" if self._within == "cell":
                for cell in node.elements("td", "th"):
                    self._note_anchors(cell)
                    yield from self._children(cell)
                    self._line.gap(" / ")
                self._line.write_exactly("")
            case tag if tag in HEADINGS and not self._within:
                yield from self._as_one("heading", node)
                self._add(self._line.take(), "heading", "#" * HEADINGS[tag] + " ")
            case tag if tag in _CODE and not self._within:
                yield from self._code(node)
            case "button" | "label" | "option":
                self._line.gap()
                yield from self._children(node)
                self._line.gap()
            case _:
                yield from self._children(node)

    def _children(self, node: Node) -> Visit:
        is_spread = node.style.get("display", "").endswith(("flex", "grid"))
        for child in node.children:
            if isinstance(child, str):
                self._write(child, node)
            else:
                yield self.visit(child)
            if is_spread:
                self._line.gap()

    def _write(self, text: str, node: Node) -> None:
        if self._within == "code":
            self._line.write_exactly(text)
        elif self._preformatted:
            first, *others = text.split("\n")
            self._line.write(first)
            for line in others:
                self._break()
                self._line.write(line)
        else:
            self._line.write(text)
        if words := text.strip():
            block = self.block
            block.node = _common(block.node, node) if block.node else node
            if node.tag not in _STAND_INS:
                block.words.append(text)
                block.chars += len(words)
                block.linked += len(words) * bool(self._links)

    def _break(self) -> None:
        if self._within == "code":
            self._line.write_exactly("\n")
        else:
            self._line.gap({"cell": "<br>", "heading": " "}.get(self._within, "\n"))

    def _link(self, node: Node) -> Visit:
        text = "".join(each for each in node.children if isinstance(each, str)).strip()
        has_elements = any(isinstance(each, Node) for each in node.children)
        if "#" in node.attrs.get("href", "") and self._within != "code":
            if text in _PERMALINK_SIGNS and node.chars == len(text) and (text or not has_elements):
                return
        elif not node.chars and "href" in node.attrs:
            self._write(label_of(node.attrs), node)  # an icon, whose name shows on pointing at it
        yield from self._children(node)

    def _as_one(self, within: str, node: Node) -> Visit:
        self._within = within
        yield from self._children(node)
        self._within = ""

    def _code(self, node: Node) -> Visit:
        yield from self._as_one("code", node)
        code = self._line.take().replace("\xa0", " ").strip("\n").rstrip()
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
        self._add(code and f"{fence}{_language(node)}\n{code}\n{fence}", "code")

    def _list(self, node: Node) -> Visit:
        self._end()
        outer, self._group = self._group, self._group or node
        numbers = markers(node)
        for child in node.children:
            if isinstance(child, str):
                self._write(child, node)
            else:
                if child.tag == "li" and node.tag == "ol":
                    child.attrs["marker"] = next(numbers)
                yield self.visit(child)
        self._end()
        self._group = outer

    def _indented(self, node: Node, marker: str) -> Visit:
        self._end()
        marker = node.attrs.get("marker", marker)[:24]
        if self._within:
            if node.tag == "li" and self._within == "cell":
                self._line.write(marker)
            yield from self._children(node)
            return
        self._indents.append([marker, marker if marker == "> " else " " * len(marker)])
        yield from self._children(node)
        self._end()
        self._indents.pop()

    def _table(self, table: Node) -> Visit:
        for caption in table.elements("caption"):
            yield self.visit(caption)
        rows = rows_of(table)
        grid, is_first = Grid(rows), True
        outer, self._group = self._group, table
        for row in rows:
            self._note_anchors(row)
            cells = []
            self._within = "cell"
            for cell in row.elements("td", "th"):
                yield self.visit(cell)
                cells.append((cell, self._line.take()))
            self._within = ""
            texts = [text.replace("|", "\\|") for text in grid.place(row, cells)]
            if any(texts):
                rule = "\n|" + " --- |" * len(texts) if is_first else ""
                self.block.node, is_first = row, False
                self._add(f"| {' | '.join(texts)} |{rule}", "row")
        self._group = outer

    def _end(self, kind: str = "text") -> None:
        """End the block, or only the line where a block cannot end."""
        if self._within == "code":
            self._line.gap("\n")
        elif self._within:
            self._break()
        else:
            self._add(self._line.take(), kind)

    def _add(self, text: str, kind: str, prefix: str = "") -> None:
        if not text:
            return
        indents = self._indents[-_MAX_INDENTS:]
        first, rest = ("".join(each[which] for each in indents) for which in (0, 1))
        starts_item = first != rest
        for each in indents:
            each[0] = each[1]
        block, self.block = self.block, Block()
        block.text = first + prefix + text.replace("\n", "\n" + rest)
        block.kind = "item" if starts_item and kind == "text" else kind
        block.group = self._group if block.kind in ("item", "term", "row") else None
        self.blocks.append(block)


def _keeps_lines(node: Node) -> bool:
    return node.tag in _CODE or node.style.get("white-space", "").startswith("pre")


def _common(one: Node, other: Node) -> Node:
    while one is not other and one.parent and other.parent:
        one, other = (one.parent, other) if one.depth >= other.depth else (one, other.parent)
    return one if one.depth <= other.depth else other


def _language(pre: Node) -> str:
    """Highlighters name it on the code, on the <pre> or on a box around that."""
    around = [pre.parent, pre.parent and pre.parent.parent]
    nodes = [*pre.elements("code"), pre, *filter(None, around)]
    classes = " ".join(each.attrs.get("class", "")[:200] for each in nodes)
    found = re.search(r"\b(?:language|lang|highlight(?:-source)?)-([\w+#]+)", classes)
    return found[1] if found and found[1] not in ("default", "none") else ""
