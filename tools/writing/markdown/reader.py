"""An HTML tree as the nodes of a document."""

import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import unquote

from lxml.html import HtmlElement

from ....core.errors import ToolError
from ....core.text import one_line
from ..maths.mathml import Converter
from ..remarks import at_most_ten
from .nodes import Node, find, node
from .paragraphs import SPACE, paragraph, trimmed, with_captions
from .pictures import Pictures
from .tables import PAGE_LIMITS, SHEET_LIMITS, number, source_of, table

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
_NEW_PAGE = (r"\newpage", r"\pagebreak", r"\clearpage")
_DIAGRAMS = ("mermaid", "plantuml", "puml", "dot", "graphviz", "tikz", "vega-lite", "echarts")


class Reader:
    def __init__(self, root: HtmlElement, pictures: Pictures, *, workbook: bool) -> None:
        self._workbook = workbook
        self._maths = Converter()
        self._problems: dict[str, dict[str, None]] = {}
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
        if self._root.xpath("//script|//style|//iframe|//canvas|//video|//audio|//object|//embed"):
            advice = "A web page that needs them is a job for write_file."
            self._report("tags", f"Scripts, style sheets and embedded media are left out. {advice}")
        return self._blocks(self._root, 0)

    def remarks(self) -> list[str]:
        kinds = self._problems.items()
        return [line for noun, lines in kinds for line in at_most_ten(list(lines), noun)]

    def _report(self, noun: str, remark: str) -> None:
        self._problems.setdefault(noun, {})[remark] = None

    def _blocks(self, parent: HtmlElement, depth: int) -> list[Node]:
        if depth > MAX_DEPTH:
            raise ToolError(_TOO_DEEP)
        blocks: list[Node] = []
        for is_block, run in groupby(_contents(parent), _is_block):
            if not is_block:
                blocks += paragraph([n for each in run for n in self._inline(each, 0)])
                continue
            for each in run:
                assert not isinstance(each, str)
                sides = _PAGE_BREAK.findall(each.get("style", "")) if depth == 0 else []
                if depth == 0 and not len(each) and each.tag == "p" and each.text in _NEW_PAGE:
                    blocks.append(node("pagebreak"))
                    continue
                blocks += [node("pagebreak")] * ("before" in sides)
                blocks += self._block(each, depth)
                blocks += [node("pagebreak")] * ("after" in sides)
        return with_captions(blocks)

    def _block(self, element: HtmlElement, depth: int) -> list[Node]:
        if depth > MAX_DEPTH:
            raise ToolError(_TOO_DEEP)
        tag, classes = element.tag, element.get("class", "")
        if tag in _HEADINGS:
            body = trimmed(self._inside(element, 0))
            options = {"label": self._labels[element], "centred": _is_centred(element)}
            return [node("heading", body, level=int(tag[1]), **options)] if body else []
        if tag in ("ul", "ol"):
            return self._list(element, depth)
        if tag == "pre":
            return self._listing(element)
        if "data-tex" in element.attrib:
            return self._formula(element.get("data-tex"), element.text_content(), "equation")
        if "data-note" in element.attrib:
            label = element.get("data-note")
            return [node("definition", self._blocks(element, depth + 1), label=label)]
        if tag == "table":
            limits = SHEET_LIMITS if self._workbook else PAGE_LIMITS
            grid = table(element, lambda cell: self._cell(cell, depth + 2), limits)
            # As in a browser, the caption and anything outside the cells come first.
            return self._blocks(element, depth + 1) + grid
        if tag == "hr":
            return [node("rule")]
        alert = re.search(r"markdown-alert-(note|tip|important|warning|caution)", classes)
        if tag == "blockquote" or alert:
            return [node("quote", self._blocks(element, depth + 1), tone=alert[1] if alert else "")]
        if tag in ("dt", "summary", "caption") or "markdown-alert-title" in classes:
            return [node("lead", trimmed(self._inside(element, 0)))]
        if tag in ("dd", "figcaption") or _is_centred(element):
            kind = {"dd": "indent", "figcaption": "caption"}.get(tag, "centre")
            return [node(kind, self._blocks(element, depth + 1))]
        return self._blocks(element, depth)

    def _cell(self, cell: HtmlElement, depth: int) -> list[Node]:
        if self._workbook and (source := source_of(cell)).startswith(("=", "'=")):
            return [node("paragraph", [source])]
        return self._blocks(cell, depth)

    def _listing(self, element: HtmlElement) -> list[Node]:
        for line_break in element.iter("br"):
            line_break.tail = "\n" + (line_break.tail or "")
        named = re.search(r"lang(?:uage)?-([\w+#-]+)", " ".join(element.xpath(".//@class")))
        language = named[1].lower() if named else "txt"
        language = {"shell": "bash", "console": "bash", "csharp": "cs"}.get(language, language)
        code = element.text_content().strip("\n")
        if language == "math":
            return self._formula(code, code, "equation")
        if language in _DIAGRAMS:
            self._report(
                "diagrams",
                f"A {language.capitalize()} diagram cannot be drawn, so its source is shown. "
                "Draw it as a PNG or SVG file and use ![](path), or tell the user.",
            )
        return [node("listing", [code], language=language)]

    def _formula(self, tex: str, typed: str, kind: str) -> list[Node]:
        try:
            mathml = self._maths.mathml(tex, display=kind == "equation")
        except ValueError as error:
            shown, why = one_line(typed, 80), one_line(str(error), 150)
            self._report("formulas", f"Formula shown as its source: {shown} ({why})")
            if kind == "equation":
                return [node("listing", [typed], language="txt")]
            return [node("code", [SPACE.sub(" ", typed)])]
        return [node(kind, [typed], tex=tex, mathml=mathml)]

    def _list(self, element: HtmlElement, depth: int) -> list[Node]:
        items: list[Node] = []
        start = count = number(element.get("start"), 1, 0, 10**9)
        for child in _contents(element):
            if isinstance(child, str) or child.tag != "li":
                # Browsers show a list or text that stands between the items.
                if isinstance(child, str) or not _is_block(child):
                    body = paragraph(self._inline(child, 0))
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
            pieces = enumerate(_URL.split(SPACE.sub(" ", element)))
            return [n for i, text in pieces for n in self._link(text if i % 2 else "", [text])]
        tag = element.tag
        if tag == "br":
            return [node("break")]
        if "data-tex" in element.attrib:
            return self._formula(element.get("data-tex"), element.text_content(), "formula")
        if "data-footnote" in element.attrib:
            return [node("reference", label=element.get("data-footnote"))]
        if tag == "img":
            width, title = element.get("width", ""), element.get("title", "")
            image = self._pictures.add(element.get("src", ""), element.get("alt", ""), width)
            return [image, node("break"), node("emphasis", [title])] if title else [image]
        if tag in ("code", "kbd", "tt", "samp"):
            return [node("code", [SPACE.sub(" ", element.text_content())])]
        if tag == "svg":
            return [self._pictures.left_out("an inline <svg>", "", "Save it as a file.")]
        if styles < _MAX_STYLES and tag in _STYLES:
            return [node(_STYLES[tag], self._inside(element, styles + 1))]
        if styles < _MAX_STYLES and tag == "a":
            body = self._inside(element, styles + 1)
            linked = self._link(element.get("href", "").strip(), _unlinked(body))
            return [*linked, *find(body, "reference")]
        return self._inside(element, styles) + [" "] * _is_block(element)

    def _link(self, target: str, body: list[Node]) -> list[Node]:
        if re.match(r"(?i)(https?://|mailto:|tel:).", target) and len(target) < _MAX_URL:
            return [node("link", body, url=target)]
        if target.startswith("#") and (slug := _slug(unquote(target))) and slug in self._anchors:
            return [node("jump", body, label=self._labels[self._anchors[slug]])]
        if target.strip("#"):
            self._report(
                "links",
                f"The link to {one_line(unquote(target), 80)} is plain text: "
                "only http, https, mailto, tel and a heading's #name can be linked.",
            )
        return body


def _contents(parent: HtmlElement) -> Iterator[HtmlElement | str]:
    if parent.text:
        yield parent.text
    for child in parent:
        if child.tag not in _UNSEEN:
            yield child
        if child.tail:
            yield child.tail


def _unlinked(nodes: list[Node]) -> list[Node]:
    """A link can hold neither another link nor a footnote's mark."""
    kept: list[Node] = []
    for each in nodes:
        if isinstance(each, str):
            kept.append(each)
        elif each["kind"] in ("link", "jump", "reference"):
            kept += _unlinked(each["body"])
        else:
            kept.append(each | {"body": _unlinked(each["body"])})
    return kept


def _is_block(element: HtmlElement | str) -> bool:
    if isinstance(element, str):
        return False
    if "data-display" in element.attrib:
        return True
    wraps_blocks = element.tag not in ("a", "svg", *_STYLES) and any(map(_is_block, element))
    return bool(_BLOCKS.fullmatch(element.tag)) or wraps_blocks


def _is_centred(element: HtmlElement) -> bool:
    centred = re.search(r"text-align\s*:\s*center", element.get("style", ""))
    return element.tag == "center" or element.get("align") == "center" or bool(centred)


def _slug(text: str) -> str:
    """Letters and digits only, since each Markdown tool treats the rest in its own way."""
    return "".join(filter(str.isalnum, text.lower()))
