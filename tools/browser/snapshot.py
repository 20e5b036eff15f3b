"""A page as text: Playwright's accessibility tree, with lasting refs and without passwords."""

import asyncio
import json
import re
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import TYPE_CHECKING, NamedTuple

from ...core.errors import ToolError
from ...safety.secrets import HIDDEN

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page


_SHORTEST = 4  # hiding a shorter password wherever it occurs would garble the page
# Anchored, so that a page cannot forge a ref in its text.
_NODE = re.compile(
    r"""(?P<indent>\ *)-\ '?(?P<role>[\w-]+)(?:\ (?P<name>"(?:[^"\\]|\\.)*"|/.*/))?
    (?:\ \[[^\]]*\])*?\ \[ref=(?P<ref>\w+)\](?:\ \[[^\]]*\])*'?(?P<rest>:.*)?""",
    re.VERBOSE,
)
_FIELDS = ("textbox", "searchbox", "combobox", "spinbutton")
_READ_FIELD = """field => [
    field.type === 'password' || /password/.test(field.autocomplete ?? ''), field.value ?? ''
]"""


def stale(ref: str) -> ToolError:
    return ToolError(
        f"{ref} is not on the page as it is now, so nothing was done. "
        "Take a snapshot and use a ref from it."
    )


class Element(NamedTuple):
    handle: str  # Playwright's ref
    label: str  # part of its identity: a button that now says something else is another button


@dataclass
class Snapshots:
    """Playwright's refs start afresh in each tab. These never name a second element."""

    shown: dict[str, Element] = field(default_factory=dict)  # by ref, in the last snapshot
    _passwords: set[str] = field(default_factory=set, repr=False)
    _password_fields: list[str] = field(default_factory=list)
    _numbers: "count[int]" = field(default_factory=lambda: count(1))

    async def take(self, page: "Page") -> str:
        lines, elements = await self._read(page)
        known = {element: ref for ref, element in self.shown.items()}
        shown = {}
        for index, (node, element) in elements.items():
            ref = known.get(element) or f"e{next(self._numbers)}"
            shown[ref] = element
            rest = lines[index][node.end("ref") :].replace(" [cursor=pointer]", "", 1)
            lines[index] = lines[index][: node.start("ref")] + ref + rest
        self.shown = shown
        return "\n".join(line for line in lines if line)

    async def locate(self, page: "Page", ref: str) -> "Locator | None":
        """The element, if it is still what the last snapshot showed."""
        _, elements = await self._read(page)
        if (wanted := self.shown.get(ref)) and any(wanted == now for _, now in elements.values()):
            return page.locator(f"aria-ref={wanted.handle}")
        return None

    async def masks(self, page: "Page") -> "list[Locator]":
        """What a screenshot must cover."""
        await self._read(page)
        fields = [page.locator(f"aria-ref={handle}") for handle in self._password_fields]
        long = [password for password in self._passwords if len(password.strip()) >= _SHORTEST]
        return fields + [frame.get_by_text(each) for frame in page.frames for each in long]

    def hide(self, text: str) -> str:
        """Pages repeat a password: in a label, in a message, in the URL of a submitted form."""
        for password in sorted(self._passwords, key=len, reverse=True):
            if len(password.strip()) >= _SHORTEST:
                text = re.sub(_spellings(password), HIDDEN, text)
            elif password.strip():
                text = re.sub(rf"([?&][\w.%-]+=){_spellings(password)}(?!\w)", rf"\1{HIDDEN}", text)
        return text

    async def _read(
        self, page: "Page"
    ) -> tuple[list[str], dict[int, tuple[re.Match[str], Element]]]:
        lines = (await page.aria_snapshot(mode="ai")).split("\n")
        nodes = {i: node for i, line in enumerate(lines) if (node := _NODE.fullmatch(line))}
        filled = [i for i, node in nodes.items() if node["role"] in _FIELDS and node["rest"]]
        secret = await asyncio.gather(*(self._is_secret(page, nodes[i]["ref"]) for i in filled))
        hidden = [index for index, is_secret in zip(filled, secret, strict=True) if is_secret]
        self._password_fields = [nodes[index]["ref"] for index in hidden]
        for index in hidden:
            for child in _children(lines, index):
                lines[child] = ""
            lines[index] = f"{lines[index][: nodes[index].start('rest')]}: {HIDDEN}"
        return lines, {
            index: (node, Element(node["ref"], _label(node, lines, index)))
            for index, node in nodes.items()
        }

    async def _is_secret(self, page: "Page", handle: str) -> bool:
        from playwright.async_api import Error

        try:
            element = page.locator(f"aria-ref={handle}")
            is_password, value = await element.evaluate(_READ_FIELD, timeout=3000)
        except Error:
            return True  # gone since the snapshot, so there is no telling
        if is_password and value:
            self._passwords.add(value)
        return value in self._passwords  # also after "show password" has changed the type


def _children(lines: list[str], index: int, most: int = 10) -> list[int]:
    deeper = " " * (lines[index].index("-") + 1)
    following = range(index + 1, min(index + 1 + most, len(lines)))
    return list(takewhile(lambda i: lines[i].startswith(deeper), following))


def _label(node: re.Match[str], lines: list[str], index: int) -> str:
    """What a person would call it: its role, and its name or else the text in it."""
    if node["name"] or node["role"] in _FIELDS:
        return f"{node['role']} {node['name'] or 'with no label'}"
    inside = [(node["rest"] or "")[1:], *(lines[i] for i in _children(lines, index, 3))]
    words = re.sub(r" \[(?:active|\w+=\w+)\]|  - (?:text:)?", "", " ".join(inside)).split()
    return f"{node['role']} ({' '.join(words) or 'with no label'})"


def _spellings(password: str) -> str:
    """A pattern for it as it is, as the snapshot quotes it, and as a URL does."""

    def letter(c: str) -> str:
        in_url = "".join(f"%{byte:02X}" for byte in c.encode(errors="replace"))
        forms = (json.dumps(c, ensure_ascii=False)[1:-1], c.replace("'", "''"), in_url, c)
        return f"(?:{'|'.join(map(re.escape, dict.fromkeys(forms)))})"

    return r"(?:\s|\+|%20)+".join("".join(map(letter, word)) for word in password.split())
