"""An Office file's zip: its XML parts, and the relationships that lead from one to the next."""

import io
import posixpath
import zipfile
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from .....core.errors import ToolError
from .....core.text import size

MAX_DEPTH = 150
_READABLE = {"t", "delText", "sym", "blip", "chart", "oleObj", "relIds", "txbxContent"}


def parse(xml: bytes) -> Element:
    """The tree, with plain names such as `p` and `val`, and with `r:id` for a relationship.

    Dropping the namespaces makes the strict and the transitional form of the standard read alike.
    """
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator=" ")
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_DEPTH:
            raise ToolError(f"The document nests over {MAX_DEPTH} levels of XML, the limit.")
        builder.start(_plain(tag), {_attribute(key): text for key, text in attributes.items()})

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        element = builder.end(_plain(tag))
        if element.tag == "AlternateContent":
            element[:] = _one_branch(element)

    def refuse(*_: object) -> None:
        raise ValueError("Office never writes a DOCTYPE, whose entities could be of any size.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse
    parser.Parse(xml, True)
    return builder.close()


@lru_cache(maxsize=2000)
def _plain(name: str) -> str:
    return name.rpartition(" ")[2]


@lru_cache(maxsize=2000)
def _attribute(name: str) -> str:
    return "r:" * ("/relationships " in name) + _plain(name)


def _one_branch(alternatives: Element) -> list[Element]:
    """Office saves a new feature twice, for new programs and for old. Only one copy is shown."""
    readable = (b for b in alternatives if any(each.tag in _READABLE for each in b.iter()))
    return list(next(readable, alternatives[0])) if len(alternatives) else []


def child(element: Element, *path: str) -> Element:
    """The element down that path, or an empty one, so that look-ups can be chained."""
    for tag in path:
        found = element.find(tag)
        if found is None:
            return Element("")
        element = found
    return element


def first(element: Element, tag: str) -> Element:
    """The first such element at any depth, or an empty one."""
    return next(element.iter(tag), Element(""))


def value(element: Element, *path: str) -> str:
    return child(element, *path).get("val", "")


def integer(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def is_true(text: str | None) -> bool:
    return text in ("1", "true", "on")


def is_on(element: Element, *path: str) -> bool:
    """Whether a switch such as `<w:b/>` is there, and not turned off by its value."""
    switch = child(element, *path)
    return bool(switch.tag) and is_true(switch.get("val", "1"))


class Package:
    def __init__(self, data: bytes, name: str, limit: int, outer: "Package | None" = None) -> None:
        self.name, self._outer = name, outer
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {each.filename.lower(): each for each in self._archive.infolist()}
        self._limit = self._left = limit
        self.anchors: dict[str, str] = {}  # what a link to a part is shown as, such as "#slide-3"

    def main(self, usual: str) -> "Part":
        named = Part(self, "").related("officeDocument")
        return named[0] if named else Part(self, self.member(usual) or usual)

    def inner(self, data: bytes) -> "Package":
        """A file within this one, which counts toward the same limit."""
        return Package(data, self.name, self._limit, self)

    def member(self, path: str) -> str:
        """The zip's own spelling of a part's name, or "" if there is no such part."""
        found = self._members.get(path.lower()) or self._members.get(unquote(path).lower())
        return found.filename if found else ""

    def read(self, path: str) -> bytes:
        entry = self._archive.getinfo(path)
        self.spend(entry.file_size)
        # Python holds to the size that an entry declares only when it is read in this way.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ToolError(f"{self.name} is packed in a way that Office does not open.")
        with self._archive.open(entry) as file:
            return file.read(entry.file_size)

    def spend(self, count: int) -> None:
        """Counts text toward the limit each time it is used, so repeats cannot multiply it."""
        if self._outer:
            self._outer.spend(count)
        self._left -= count
        if self._left < 0:
            raise ToolError(
                f"{self.name} holds XML over the limit of {size(self._limit)}. "
                "Split it, or have it saved as a PDF."
            )


@dataclass
class Part:
    package: Package
    path: str

    @cached_property
    def root(self) -> Element:
        return parse(self.package.read(self.path))

    @cached_property
    def _relationships(self) -> dict[str, Element]:
        folder, name = posixpath.split(self.path)
        path = self.package.member(posixpath.join(folder, "_rels", f"{name}.rels"))
        return {each.get("Id", ""): each for each in Part(self.package, path).root} if path else {}

    def part(self, key: str | None) -> "Part | None":
        """The part that a relationship's id stands for, if it is in this file."""
        found = self._relationships.get(key or "")
        if found is None or found.get("TargetMode") == "External":
            return None
        path = posixpath.join("/", posixpath.dirname(self.path), found.get("Target", ""))
        member = self.package.member(posixpath.normpath(path).lstrip("/"))
        return Part(self.package, member) if member else None

    def address(self, key: str | None) -> str:
        """The web address or outside file that a relationship's id stands for, or ""."""
        found = self._relationships.get(key or "")
        if found is None or found.get("TargetMode") != "External":
            return ""
        self.package.spend(len(address := found.get("Target", "")))
        return address

    def related(self, kind: str) -> list["Part"]:
        keys = (k for k, r in self._relationships.items() if r.get("Type", "").endswith(f"/{kind}"))
        parts = [part for key in keys if (part := self.part(key))]
        # A script may add a part such as numbering.xml, and forget the relationship to it.
        usual = self.package.member(posixpath.join(posixpath.dirname(self.path), f"{kind}.xml"))
        return parts or ([Part(self.package, usual)] if usual else [])

    def related_root(self, kind: str) -> Element:
        return next((part.root for part in self.related(kind)), Element(""))
