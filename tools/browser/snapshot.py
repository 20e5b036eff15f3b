"""A tab as text: Playwright's accessibility tree, with lasting refs and without passwords."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from ...core.errors import ToolError
from ...core.text import one_line, to_json
from ...safety.secrets import HIDDEN
from . import probe
from .outline import Line
from .passwords import Passwords
from .tree import DETAILS, FIELDS, TEXT_FIELDS, Node, add_extras, walk, without_repeats

if TYPE_CHECKING:
    from playwright.async_api import Frame, Locator, Page

_STATES = ("checked", "disabled", "expanded", "invalid", "level", "pressed", "required", "selected")
_LEFT_OUT = {
    "canvas": "(a drawing, which screenshot shows)",
    "embed": "(an embedded file, which download saves)",
    "iframe": "(empty, or not loaded yet)",
}


def site_of(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def stale(ref: str) -> ToolError:
    return ToolError(
        f"{ref} is not on the page as it is now, so nothing was done. "
        "Take a snapshot and use a ref from it."
    )


@dataclass(frozen=True)
class Element:
    selector: str
    says: str  # part of its identity: a button that now says something else is another button
    label: str = field(compare=False)
    role: str = field(compare=False)
    name: str = field(compare=False)
    takes_files: bool = field(compare=False)
    frame: "Frame" = field(compare=False)

    @property
    def locator(self) -> "Locator":
        is_ours = self.selector.startswith("amanu=")
        return (self.frame if is_ours else self.frame.page).locator(self.selector)

    def foreign_frame(self, page: str) -> str:
        """The address of its frame if that is from another site than the page, and otherwise ""."""
        url = self.frame.url
        return url if url.startswith("http") and site_of(url) != site_of(page) else ""


class Snapshot:
    """One tab's refs. Playwright's start afresh in each tab; these never name a second element."""

    def __init__(self, page: "Page", passwords: Passwords, numbers: Iterator[int]) -> None:
        self.page, self._passwords, self._numbers = page, passwords, numbers
        self.lines: list[Line] = []
        self.elements: dict[str, Element] = {}  # by ref, as they were last read
        self.links: list[str] = []  # as the lines show them
        self.document: str | None = None  # changes when the tab loads another page
        self._refs: dict[Element, str] = {}  # also of those that are out of sight for now
        self._secret: list[Element] = []

    async def take(self) -> None:
        document, tree = await self._read(self.page.main_frame, await self._tree())
        if document != self.document:
            self.document, self._refs, self.elements = document, {}, {}
        tree = [without_repeats(node) for node in tree]
        nodes = list(walk(tree))
        for node in nodes:
            if "selector" in node:
                node["element"] = _element(node)
        await self._hide_passwords(nodes)
        self._follow_redrawn([node["element"] for node in nodes if "element" in node])
        self.lines, self.elements = [], {}
        self.links = list(dict.fromkeys(node["url"] for node in nodes if node.get("url")))
        for node in tree:
            self._write(node, None, 0)

    async def locate(self, ref: str, label: str) -> "Locator":
        """The element, if it still has the label that was shown and approved."""
        await self.take()
        if ref not in self.elements or self.elements[ref].label != label:
            raise stale(ref)
        return self.elements[ref].locator

    def masks(self) -> "list[Locator]":
        """What a screenshot must cover, going by the last `take`."""
        return [each.locator for each in self._secret] + self._passwords.repeats(self.page)

    async def _tree(self) -> list[Node]:
        from playwright.async_api import TimeoutError as PlaywrightTimeout

        # Playwright waits all of its time for a frame that has not loaded, and then leaves it out.
        if not all(frame.url for frame in self.page.frames):
            with suppress(PlaywrightTimeout):
                return await self.page.aria_snapshot_json(mode="ai", boxes=True, timeout=1000)
        return await self.page.aria_snapshot_json(mode="ai", boxes=True)

    async def _read(self, frame: "Frame", tree: list[Node]) -> tuple[str | None, list[Node]]:
        """The frame's token and nodes. The main frame's tree already holds those of the others."""
        from playwright.async_api import Error

        report = await probe.report(frame)
        root: Node = {"children": tree}
        nodes = list(walk([root], into_frames=False))
        for node in nodes:
            children = node.get("children", [])
            node["children"] = [
                {"role": "text", "text": each} if isinstance(each, str) else each
                for each in children
            ]
            node["frame"] = frame
            if "ref" in node:
                node["selector"] = f"aria-ref={node['ref']}"
        add_extras(root, nodes, report.extras, frame)
        for node in nodes:
            if node.get("role") == "iframe" and "ref" in node:
                inner, address = None, ""
                with suppress(Error):
                    holder = await self.page.locator(node["selector"]).element_handle(timeout=1000)
                    inner, address = await holder.content_frame(), await holder.get_attribute("src")
                if inner and node["children"]:
                    _, node["children"] = await self._read(inner, node["children"])
                else:
                    node["children"] = []
                node["url"] = address if address and not address.startswith("data:") else None
        for node in walk([root], into_frames=False):
            if node.get("url"):
                node["url"] = _address(node["url"], report.base or frame.url, self.page.url)
        return report.token, root["children"]

    async def _hide_passwords(self, nodes: list[Node]) -> None:
        fields = [node for node in nodes if node["role"] in TEXT_FIELDS and node.get("text")]
        filled = [node for node in fields if "element" in node]
        found = await asyncio.gather(*(self._passwords.is_in(n["element"].locator) for n in filled))
        secret = [node for node, is_secret in zip(filled, found, strict=True) if is_secret]
        self._secret = [node["element"] for node in secret]
        # A field with no ref cannot be asked what it is, so it may be a password field too.
        for node in (*secret, *(node for node in fields if "element" not in node)):
            node["text"] = HIDDEN

    def _follow_redrawn(self, now: list[Element]) -> None:
        """A field that the page has drawn anew keeps its ref, if its label leaves no doubt.

        A button does not: the one "Delete" on the page may now belong to another row.
        """
        labels = Counter(each.label for each in (*self.elements.values(), *now))
        before = {each.label: each for each in self.elements.values()}
        for each in now:
            old = before.get(each.label)
            is_twin = old and old.frame is each.frame and labels[each.label] == 2
            is_field = each.name and (each.role in FIELDS or each.takes_files)
            if old and is_twin and is_field and each not in self._refs:
                self._refs[each] = self._refs.pop(old)

    def _write(self, node: Node, parent: int | None, depth: int) -> None:
        hide, role, ref = self._passwords.hide, node["role"], ""
        name, text = hide(node.get("name", "")), hide(node.get("text", ""))
        if element := node.get("element"):
            ref = self._refs.get(element) or f"e{next(self._numbers)}"
            self._refs[element], self.elements[ref] = ref, element
        children = node.get("children", [])
        head = [f"{'  ' * depth}- {role}", *([to_json(name)] if name else [])]
        head += [*_marks(node, _STATES), *([f"[ref={ref}]"] if ref else [])]
        head += map(hide, _marks(node, (*DETAILS, "placeholder", "url")))
        content = text or ("" if children else _LEFT_OUT.get(role, ""))
        tail = f": {content}" if content else ":" if children else ""
        self.lines.append(Line(" ".join(head) + tail, parent, ref, f"{name} {text}".strip()))
        index = len(self.lines) - 1
        for child in children:
            self._write(child, index, depth + 1)


def _marks(node: Node, keys: tuple[str, ...]) -> list[str]:
    given = [(key, node[key]) for key in keys if node.get(key)]
    return [f"[{key}]" if on is True else f"[{key}={one_line(str(on), 2000)}]" for key, on in given]


def _element(node: Node) -> Element:
    """Its label is what a person would call it: its role, and its name or else the text in it."""
    role, name = node["role"], node.get("name") or node.get("placeholder", "")
    if name or role in FIELDS or node.get("type"):
        label = says = f"{role} {to_json(name) if name else 'with no label'}"
    else:
        inside = (each.get("name") or each.get("text") for each in islice(walk([node]), 4))
        label = f"{role} ({' '.join(filter(None, inside)) or 'with no label'})"
        # What merely holds other things keeps its ref, whatever becomes of them.
        says = label if "cursor" in node or role in ("button", "link") else role
    takes_files = node.get("type") == "file"
    return Element(node["selector"], says, label, role, name, takes_files, node["frame"])


def _address(link: str, base: str, page: str) -> str:
    """A link as `open` takes it: whole, or from the root of the page's own site."""
    with suppress(ValueError):
        link = urljoin(base, link)
    root = site_of(page)
    return link.removeprefix(root) if link.startswith(f"{root}/") else link
