"""The part of a page that a person would see, or could bring into view with a click."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import turbohtml
from turbohtml import Document, Element, Text

from .formulas import formula, is_drawn_copy
from .styles import Styles
from .widgets import widget_text

_NEVER_SHOWN = {
    *("head", "title", "meta", "link", "script", "style", "template", "datalist"),
    *("noembed", "noframes", "rp", "source", "track", "param"),
}
_OPENS = "aria-controls", "data-target", "data-bs-target", "popovertarget", "commandfor"
_FOLDED = re.compile(
    r"(?<![a-z])(tabs?|tabbed|tab(content|pane|panel)|panes?|panel|accordion|collaps[a-z]*|"
    r"expand[a-z]*|toggle[a-z]*|spoiler|faq|answer|slide|carousel|(read|show)?more)(?![a-z])"
)
# Control characters show as nothing, and `blocks` uses some of them as its own marks.
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\xad\u200b\ufeff]")
_NO_SIZE = re.compile(r"font-size\s*:\s*0(?![.\d])", re.I)
_NO_OPACITY = re.compile(r"(?<!-)opacity\s*:\s*0(?![.\d])", re.I)
_OFF_SCREEN = re.compile(r"(?<![-\w])(left|top)\s*:\s*-(999|\d{4})", re.I)
_COPY = re.compile(r"copy( code| to clipboard)?|复制(代码)?", re.I)
_WHOLE_PAGE_CHARS = 400


@dataclass(slots=True, eq=False)
class Node:
    tag: str
    attrs: dict[str, str]
    parent: "Node | None" = None
    children: "list[Node | str]" = field(default_factory=list)
    style: dict[str, str] = field(default_factory=dict)
    depth: int = 0
    chars: int = 0  # of all the text in it
    has_layout: bool = False  # it holds a table, a main heading or code, as no plain cell does

    def elements(self, *tags: str) -> "list[Node]":
        return [each for each in self.children if isinstance(each, Node) and each.tag in tags]

    def walk(self) -> "Iterator[Node]":
        """Itself and all below it, parents first. A page may be too deep for recursion."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += [each for each in reversed(node.children) if isinstance(each, Node)]


def parse(html: str) -> Document:
    """As browsers do, the parser stops nesting at 512 levels and keeps the text."""
    return turbohtml.parse(html.encode(errors="replace").decode(), positions=False)


def visible_tree(document: Document, base: str) -> Node:
    root = _Copier(document, base).copy()
    for node in reversed(list(root.walk())):
        node.chars += sum(len(each.strip()) for each in node.children if isinstance(each, str))
        if parent := node.parent:
            parent.chars += node.chars
            parent.has_layout |= node.has_layout or node.tag in ("table", "pre", "h1", "h2", "h3")
    return root


class _Copier:
    def __init__(self, document: Document, base: str) -> None:
        self._document, self._base = document, base
        self._styles, self._opened = Styles(document), _opened_by_controls(document)
        self._is_scripted = document.select_one("script") is not None
        self._has_tex_scripts = document.select_one("script[type^='math/tex']") is not None

    def copy(self) -> Node:
        root = Node("root", {})
        hidden = self._fill(root, list(self._document.children))
        # Some pages hide all that they have until a script has run, or keep it in <noscript>.
        shown = sum(_own_chars(node) for node in root.walk())
        for node, element in hidden:
            is_fallback = node.tag == "noscript" and element.select_one("p, div, br, li, td")
            if self._is_scripted or node.tag == "noscript":
                trial = Node(node.tag, node.attrs, depth=node.depth)
                self._fill(trial, element.flattened_children)
                chars = sum(_own_chars(each) for each in trial.walk())
                if chars > max(_WHOLE_PAGE_CHARS, 0 if is_fallback else shown):
                    node.tag = "div"
                    self._fill(node, element.flattened_children)
        return root

    def _fill(self, top: Node, sources: list[turbohtml.Node]) -> list[tuple[Node, Element]]:
        """Copy `sources` into `top`. Hidden elements are left empty, and returned."""
        hidden, waiting = [], [(top, sources)]
        while waiting:
            parent, children = waiting.pop()
            for child in children:
                if isinstance(child, Text):
                    parent.children.append(_INVISIBLE.sub("", child.data))
                elif isinstance(child, Element) and (node := self._node(child, parent)):
                    parent.children.append(node)
                    if self._is_hidden(child, node):
                        node.tag = "noscript" if node.tag == "noscript" else "hidden"
                        node.style = {}
                        hidden.append((node, child))
                    elif (text := self._stand_in(child, node)) is not None:
                        node.children = [_INVISIBLE.sub("", text)]
                    elif node.tag == "iframe":
                        waiting.append((node, list(parse(node.attrs["srcdoc"]).children)))
                    else:
                        waiting.append((node, child.flattened_children))
        return hidden

    def _node(self, element: Element, parent: Node) -> Node | None:
        tag = element.tag
        attrs = {name: element.attr(name) or "" for name in element.attrs}
        if tag in _NEVER_SHOWN and not attrs.get("type", "").startswith("math/tex"):
            return None
        if self._has_tex_scripts and is_drawn_copy(attrs):
            return None
        if tag == "button" and parent.tag == "pre" and _COPY.fullmatch(element.text.strip()):
            return None  # it would read as a part of the code
        style = self._styles.of(element, attrs)
        return Node(tag, attrs, parent, style=style, depth=parent.depth + 1)

    def _stand_in(self, element: Element, node: Node) -> str | None:
        """The text for an element that is read as a whole, such as a formula or a field."""
        if (text := formula(element, node.attrs)) is not None:
            node.tag = "math"
            return text
        return widget_text(element, node.attrs, self._base)

    def _is_hidden(self, element: Element, node: Node) -> bool:
        attrs, style = node.attrs, node.style
        if node.tag == "noscript":
            return True
        if node.tag in ("html", "body") or not (
            attrs.get("hidden", "until-found") != "until-found"
            or style.get("display") == "none"
            or style.get("visibility") in ("hidden", "collapse")
            or self._is_out_of_sight(element, attrs.get("style", ""))
            or (node.tag == "dialog" and "open" not in attrs)
        ):
            return False
        names = re.sub("(?<=[a-z])(?=[A-Z])", "-", f"{attrs.get('class')} {attrs.get('id')}")
        return not (
            attrs.get("role") == "tabpanel"
            or attrs.get("id") in self._opened
            or attrs.get("id", "").startswith("S:")  # React streams finished parts this way
            or _FOLDED.search(names.lower())
            or ("hidden" not in attrs and self._styles.may_reveal(element, attrs))
            or _follows_its_switch(node)
        )

    def _is_out_of_sight(self, element: Element, style: str) -> bool:
        if not style:
            return False
        # Boxes have no font size to close the gaps in them, and scripts fade text in.
        is_tiny = _NO_SIZE.search(style) and not any(isinstance(e, Element) for e in element)
        is_clear = _NO_OPACITY.search(style) and not self._is_scripted
        return bool(is_tiny or is_clear or _OFF_SCREEN.search(style))


def _opened_by_controls(document: Document) -> set[str]:
    """The ids that a link, a button or a click handler names."""
    ids = set()
    for name in _OPENS:
        for control in document.select(f"[{name}]"):
            ids.update((control.attr(name) or "").replace("#", "").split())
    ids.update((link.attr("href") or "")[1:] for link in document.select("a[href^='#']"))
    for control in document.select("[onclick]"):
        ids.update(re.findall(r"""['"]#?([\w-]+)['"]""", control.attr("onclick") or ""))
    return ids - {""}


def _follows_its_switch(node: Node) -> bool:
    before = node.parent.children[-3:-1] if node.parent else []
    return any(isinstance(each, Node) and "aria-expanded" in each.attrs for each in before)


def _own_chars(node: Node) -> int:
    return sum(len(each.strip()) for each in node.children if isinstance(each, str))
