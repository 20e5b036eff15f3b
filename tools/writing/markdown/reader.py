"""An HTML tree as the nodes of a document."""

import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import unquote

from lxml.html import HtmlElement

from ....core.errors import ToolError
from .nodes import Node, node, plain
from .pictures import Pictures
from .tables import PAGE_LIMITS, SHEET_LIMITS, number, table

MAX_DEPTH = 10  # of lists, quotes and tables; Typst's own limit on nested layout is not far above
_MAX_ELEMENT_DEPTH = 100
_TOO_DEEP = (
    f"The content is nested too deep: the limit for lists is {MAX_DEPTH} levels. Flatten it."
)
_MAX_STYLES = 6
_MAX_URL = 4000
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_UNSEEN = {"head", "title", "script", "style", "template"}
_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption|"
    "figure|footer|form|h[1-6r]|header|li|main|nav|[ou]l|p|pre|section|summary|table|t[dhr]"
)
_STYLES = {
    **dict.fromkeys(("b", "strong"), "strong"),
    **dict.fromkeys(("i", "em", "cite"), "emphasis"),
    **dict.fromkeys(("s", "del", "strike"), "strike"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **{name: name for name in ("mark", "sub", "sup")},
}
_URL = re.compile(r"(https?://(?:[!#-'*-;=?-Z_a-z~]|\([\w%-]*\))*(?:[\w/=]|\([\w%-]*\)))", re.ASCII)
_PAGE_BREAK = re.compile(r"break-(before|after)\s*:\s*(?:always|page)")
_SPACE = re.compile(r"[ \t\n]+")


class Reader:
    def __init__(self, root: HtmlElement, pictures: Pictures, *, workbook: bool) -> None:
        self._limits = SHEET_LIMITS if workbook else PAGE_LIMITS
        self._root = root
        self._pictures = pictures
        self._anchors: dict[str, HtmlElement] = {}
        for heading in root.iter(*_HEADINGS):
            for name in (heading.get("id", ""), heading.text_content()):
                self._anchors.setdefault(_slug(name), heading)
        self._labels = {each: f"h{n}" for n, each in enumerate(root.iter(*_HEADINGS))}

    def read(self) -> list[Node]:
        if self._root.xpath("boolean(" + "/*" * _MAX_ELEMENT_DEPTH + ")"):
            raise ToolError(_TOO_DEEP)
        return self._blocks(self._root, 0)

    def _blocks(self, parent: HtmlElement, depth: int) -> list[Node]:
        if depth > MAX_DEPTH:
            raise ToolError(_TOO_DEEP)
        blocks: list[Node] = []
        for is_block, run in groupby(_contents(parent), _is_block):
            if not is_block:
                blocks += _paragraph([n for each in run for n in self._inline(each, 0)])
                continue
            for each in run:
                assert not isinstance(each, str)
                sides = _PAGE_BREAK.findall(each.get("style", "")) if depth == 0 else []
                blocks += [node("pagebreak")] * ("before" in sides)
                blocks += self._block(each, depth)
                blocks += [node("pagebreak")] * ("after" in sides)
        return blocks

    def _block(self, element: HtmlElement, depth: int) -> list[Node]:
        if depth > MAX_DEPTH:
            raise ToolError(_TOO_DEEP)
        tag, classes = element.tag, element.get("class", "")
        if tag in _HEADINGS:
            body = _trimmed(self._inside(element, 0))
            options = {"label": self._labels[element], "centred": _is_centred(element)}
            return [node("heading", body, level=int(tag[1]), **options)] if body else []
        if tag in ("ul", "ol"):
            return self._list(element, depth)
        if tag == "pre":
            return [_listing(element)]
        if tag == "table":
            grid = table(element, lambda cell: self._blocks(cell, depth + 2), self._limits)
            # As in a browser, the caption and anything outside the cells come first.
            return self._blocks(element, depth + 1) + grid
        if tag == "hr":
            return [node("rule")]
        alert = re.search(r"markdown-alert-(note|tip|important|warning|caution)", classes)
        if tag == "blockquote" or alert:
            return [node("quote", self._blocks(element, depth + 1), tone=alert[1] if alert else "")]
        if tag in ("dt", "summary", "caption") or "markdown-alert-title" in classes:
            return [node("lead", _trimmed(self._inside(element, 0)))]
        if tag in ("dd", "figcaption") or _is_centred(element):
            kind = {"dd": "indent", "figcaption": "caption"}.get(tag, "centre")
            return [node(kind, self._blocks(element, depth + 1))]
        return self._blocks(element, depth)

    def _list(self, element: HtmlElement, depth: int) -> list[Node]:
        items: list[Node] = []
        start = count = number(element.get("start"), 1, 0, 10**9)
        for child in _contents(element):
            if isinstance(child, str) or child.tag != "li":
                # Browsers show a list or text that stands between the items.
                if isinstance(child, str) or not _is_block(child):
                    body = _paragraph(self._inline(child, 0))
                else:
                    body = self._block(child, depth + 1)
                items += [node("item", body, marker="")] if body else []
                continue
            marker = f"{count}." if element.tag == "ol" else "•◦"[depth % 2]
            for box in child.xpath("(.|p[1]|label)/input[@type='checkbox']"):
                marker = "done" if "checked" in box.attrib else "todo"
            items.append(node("item", self._blocks(child, depth + 1), marker=marker))
            count += 1
        return [node("list", items, ordered=element.tag == "ol", start=start)] if items else []

    def _inside(self, element: HtmlElement, styles: int) -> list[Node]:
        return [n for each in _contents(element) for n in self._inline(each, styles)]

    def _inline(self, element: HtmlElement | str, styles: int) -> list[Node]:
        if isinstance(element, str):
            pieces = enumerate(_URL.split(_SPACE.sub(" ", element)))
            return [n for i, text in pieces for n in self._link(text if i % 2 else "", [text])]
        tag = element.tag
        if tag == "br":
            return [node("break")]
        if tag == "img":
            width = element.get("width", "")
            return [self._pictures.add(element.get("src", ""), element.get("alt", ""), width)]
        if tag in ("code", "kbd", "tt", "samp"):
            return [node("code", [_SPACE.sub(" ", element.text_content())])]
        if tag == "svg":
            return [self._pictures.left_out("an inline <svg>", "", "Save it as a file.")]
        if styles < _MAX_STYLES and tag in _STYLES:
            return [node(_STYLES[tag], self._inside(element, styles + 1))]
        if styles < _MAX_STYLES and tag == "a":
            body: list[Node] = []
            for each in self._inside(element, styles + 1):  # a link cannot hold another
                body += [each] if isinstance(each, str) or each["kind"] != "link" else each["body"]
            return self._link(element.get("href", "").strip(), body)
        return self._inside(element, styles) + [" "] * _is_block(element)

    def _link(self, target: str, body: list[Node]) -> list[Node]:
        if re.match(r"(?i)(https?://|mailto:|tel:).", target) and len(target) < _MAX_URL:
            return [node("link", body, url=target)]
        if target.startswith("#") and (slug := _slug(unquote(target))) and slug in self._anchors:
            return [node("jump", body, label=self._labels[self._anchors[slug]])]
        return body


def _contents(parent: HtmlElement) -> Iterator[HtmlElement | str]:
    if parent.text:
        yield parent.text
    for child in parent:
        if child.tag not in _UNSEEN:
            yield child
        if child.tail:
            yield child.tail


def _is_block(element: HtmlElement | str) -> bool:
    if isinstance(element, str):
        return False
    wraps_blocks = element.tag not in ("a", "svg", *_STYLES) and any(map(_is_block, element))
    return bool(_BLOCKS.fullmatch(element.tag)) or wraps_blocks


def _is_centred(element: HtmlElement) -> bool:
    centred = re.search(r"text-align\s*:\s*center", element.get("style", ""))
    return element.tag == "center" or element.get("align") == "center" or bool(centred)


def _slug(text: str) -> str:
    """Letters and digits only, since each Markdown tool treats the rest in its own way."""
    return "".join(filter(str.isalnum, text.lower()))


def _listing(element: HtmlElement) -> Node:
    for line_break in element.iter("br"):
        line_break.tail = "\n" + (line_break.tail or "")
    named = re.search(r"lang(?:uage)?-([\w+#-]+)", " ".join(element.xpath(".//@class")))
    language = named[1].lower() if named else "txt"
    language = {"shell": "bash", "console": "bash", "csharp": "cs"}.get(language, language)
    return node("listing", [element.text_content().strip("\n")], language=language)


def _paragraph(body: list[Node]) -> list[Node]:
    body = _trimmed(body)
    if len(body) == 1 and isinstance(body[0], dict) and body[0]["kind"] == "image":
        return [node("figure", body)]
    if len(body) == 1 and isinstance(body[0], dict) and body[0]["kind"] == "strong":
        return [node("lead" if len(plain(body)) < 80 else "paragraph", body)]
    return [node("paragraph", body)] if body else []


def _trimmed(body: list[Node]) -> list[Node]:
    """Without the spaces that HTML ignores: doubled ones, and those at either end of a line."""
    joined: list[Node] = []
    for is_text, run in groupby(body, lambda each: isinstance(each, str)):
        pieces = list(run)
        joined += [_SPACE.sub(" ", plain(pieces))] if is_text else pieces
    edge = node("break")
    for index, each in enumerate(joined):
        if isinstance(each, str):
            if index == 0 or joined[index - 1] == edge:
                each = each.lstrip(" ")
            if index == len(joined) - 1 or joined[index + 1] == edge:
                each = each.rstrip(" ")
            joined[index] = each
    return [each for each in joined if each]
