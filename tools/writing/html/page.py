"""The HTML writer. The page is made from nodes, so none of the model's own markup gets into it."""

import base64
import re
from html import escape
from pathlib import Path

from ....core.errors import ToolError
from ....core.text import size
from ..highlighting import coloured
from ..layout.columns import align_numbers, is_whole, narrowest
from ..markdown.languages import RIGHT_TO_LEFT, language_tag
from ..markdown.nodes import Branch, Document, Node, Written, find, plain
from ..remarks import summary

# A second guard: the browser itself would refuse to run or fetch anything.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
MAX_PICTURE_BYTES = 100_000_000  # a picture counts each time that it is shown
_PIXELS_A_POINT = 4 / 3
_SHORT_CELL = 4  # characters; a browser would set such Chinese one character to a line
_TYPES = {".png": "image/png", ".jpeg": "image/jpeg"}
# The kinds that are only a tag, and a class, around their body.
_TAGS = {
    **{name: (name, "") for name in ("strong", "mark", "sub", "sup", "code")},
    "emphasis": ("em", ""),
    "strike": ("del", ""),
    "underline": ("u", ""),
    "absent": ("span", "absent"),
    "paragraph": ("p", ""),
    "lead": ("p", "lead"),
    "figure": ("figure", ""),
    "caption": ("div", "caption"),
    "centre": ("div", "center"),
    "indent": ("div", "indent"),
    "pagebreak": ("div", "pagebreak"),
}


def write(document: Document) -> Written:
    files = (document.folder / each["file"] for each in find(document.body, "image"))
    if sum(each.stat().st_size for each in files) > MAX_PICTURE_BYTES:
        raise ToolError(
            f"The pictures come to over {size(MAX_PICTURE_BYTES)}, the limit for a page. Use fewer."
        )
    page = _Page(document)
    body = page.of(document.body)
    style = Path(__file__).with_name("page.css").read_text("utf-8")
    direction = "rtl" if document.language in RIGHT_TO_LEFT else "ltr"
    lines = [
        "<!DOCTYPE html>",
        f'<html lang="{language_tag(document)}" dir="{direction}">',
        '<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(document.title)}</title>\n<style>\n{style}</style>\n</head>",
        f"<body>\n<main>\n{body}{page.notes()}</main>\n</body>\n</html>\n",
    ]
    return Written("\n".join(lines).encode(), summary(document))


def _tag(name: str, inside: str | None, /, **attributes: object) -> str:
    """`inside` is HTML, or None for a tag with no end. Attributes with no value are left out."""
    given = (
        f' {k.rstrip("_")}="{escape(str(v))}"' for k, v in attributes.items() if v or k == "alt"
    )
    start = f"<{name}{''.join(given)}>"
    return start if inside is None else f"{start}{inside}</{name}>"


class _Page:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._ids: dict[str, str] = {}
        counts: dict[str, int] = {}
        for heading in find(document.body, "heading"):
            name = "-".join(re.findall(r"[^\W_]+", plain(heading["body"]).lower())) or "section"
            counts[name] = counts.get(name, 0) + 1
            self._ids[heading["label"]] = name + f"_{counts[name]}" * (counts[name] > 1)

    def of(self, nodes: list[Node]) -> str:
        return "".join(escape(n, False) if isinstance(n, str) else self._node(n) for n in nodes)

    def notes(self) -> str:
        items = []
        for mark in (each for each in find(self._document.body, "footnote") if each["first"]):
            back = _tag("a", "↩\ufe0e", href=f"#mark:{mark['number']}", class_="back")
            note = self.of(mark["note"])
            start = note.removesuffix("</p>\n")  # so that the arrow ends the last line
            items.append(_tag("li", start + back + note[len(start) :], id=f"note:{mark['number']}"))
        listed = _tag("ol", "\n".join(items))
        return _tag("section", listed, class_="notes", role="doc-endnotes") * bool(items)

    def _node(self, node: Branch) -> str:
        kind = node["kind"]
        if kind in _TAGS:
            name, class_ = _TAGS[kind]
            return _tag(name, self.of(node["body"]), class_=class_) + "\n" * (name in ("p", "div"))
        if kind in ("break", "rule"):
            return "<br>\n" if kind == "break" else "<hr>\n"
        if kind == "link":
            return _tag("a", self.of(node["body"]), href=node["url"], rel="noreferrer")
        if kind == "jump":
            return _tag("a", self.of(node["body"]), href=f"#{self._ids.get(node['label'], '')}")
        if kind == "footnote":
            name = f"mark:{node['number']}" * node["first"]
            link = _tag("a", str(node["number"]), href=f"#note:{node['number']}", id=name)
            return _tag("sup", "," * node["follows"] + link, class_="mark")
        if kind == "formula":
            return node["mathml"]
        return self._image(node) if kind == "image" else self._block(node) + "\n"

    def _block(self, block: Branch) -> str:
        kind, body = block["kind"], block["body"]
        if kind == "heading":
            options = {"id": self._ids[block["label"]], "class_": "center" * block["centred"]}
            return _tag(f"h{block['level']}", self.of(body), **options)
        if kind == "quote":
            return _tag("blockquote", self.of(body), class_=block["tone"])
        if kind == "equation":
            return _tag("div", block["mathml"], class_="equation")
        if kind == "listing":
            pieces = (
                _tag("span", escape(text), style=f"color:#{colour}") if colour else escape(text)
                for colour, text in coloured(body[0], block["language"])
            )
            return _tag("pre", _tag("code", "".join(pieces)))
        if kind == "list":
            items = "\n".join(map(self._item, body))
            start = str(block["start"]) * (block["ordered"] and block["start"] != 1)
            return _tag("ol" if block["ordered"] else "ul", items, start=start)
        return self._table(block)

    def _item(self, item: Branch) -> str:
        inside, marker = self._tight(item["body"]), item["marker"]
        if marker in ("done", "todo"):
            box = _tag(
                "input",
                None,
                type="checkbox",
                disabled="disabled",
                checked="checked" * (marker == "done"),
            )
            return _tag("li", box + inside, class_="task")
        return _tag("li", inside, class_="" if marker else "unmarked")

    def _tight(self, blocks: list[Node]) -> str:
        """An item's or a cell's only paragraph needs no tag."""
        only = blocks[0] if len(blocks) == 1 else ""
        if isinstance(only, dict) and only["kind"] == "paragraph":
            return self.of(only["body"])
        return self.of(blocks)

    def _table(self, table: Branch) -> str:
        align_numbers(table)
        rows: list[list[str]] = [[] for _ in range(table["rows"])]
        for cell in table["body"]:
            side = cell["align"] if cell["align"] in ("center", "right") else ""
            text = plain(cell["body"]).strip()
            classes = f"{side} {'whole' * (is_whole(text) or len(text) <= _SHORT_CELL)}".strip()
            spans = {"colspan": cell["columns"], "rowspan": cell["rows"]}
            options = {"class_": classes} | {key: n for key, n in spans.items() if n > 1}
            name = "th" if cell["head"] else "td"
            rows[cell["y"]].append(_tag(name, self._tight(cell["body"]), **options))
        lines = [_tag("tr", "".join(row)) + "\n" for row in rows]
        head = max((c["y"] + c["rows"] for c in table["body"][: table["header"]]), default=0)
        inside = _tag("thead", "".join(lines[:head])) * bool(head)
        inside += _tag("tbody", "".join(lines[head:]))
        # From this the style sheet works out its width on a screen, and its type on paper.
        style = f"--ems:{sum(narrowest(table)):.0f}"
        return _tag("div", _tag("table", inside), class_="table", style=style)

    def _image(self, image: Branch) -> str:
        # An SVG is shown by its PNG, since it may hold a script that runs if it is opened alone.
        file = self._document.folder / image["file"]
        source = f"data:{_TYPES[file.suffix]};base64,{base64.b64encode(file.read_bytes()).decode()}"
        width = f"min({image['points'] * _PIXELS_A_POINT:.0f}px,{image['share']:.0%})"
        return _tag("img", None, src=source, alt=image["alt"], style=f"width:{width}")
