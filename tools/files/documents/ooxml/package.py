"""An Office file's zip: its XML parts, and the relationships that lead from one to the next."""

import io
import posixpath
import zipfile
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from .....core.errors import ToolError
from .....core.text import size

MAX_DEPTH = 150
_READABLE = {"t", "delText", "sym", "blip", "chart", "oleObj", "relIds", "txbxContent"}
_READABLE |= {"slicer", "timeslicer"}  # their copy for old programs only says to get a newer one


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
    parser.Parse(xml.lstrip(), True)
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


class Target(NamedTuple):
    """Where a relationship leads."""

    kind: str  # the last word of its type, such as "worksheet"
    name: str  # the path of a part, which may be missing, or an address
    is_outside: bool


class Package:
    """The names of parts ignore case. No more than `limit` bytes are read from it in all."""

    def __init__(self, data: bytes, name: str, limit: int, outer: "Package | None" = None) -> None:
        self.name, self._outer = name, outer
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._members = {_key(each.filename): each for each in self._archive.infolist()}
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
        found = self._members.get(_key(path)) or self._members.get(_key(unquote(path)))
        return found.filename.replace("\\", "/") if found else ""

    def size(self, path: str) -> int:
        return self._members[_key(member)].file_size if (member := self.member(path)) else 0

    def open(self, path: str) -> IO[bytes]:
        """For a part that is too large to read whole. It does not count toward the limit."""
        entry = self._members[_key(self.member(path) or path)]
        # Python unpacks the other methods in one go, whatever size the entry declares.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ToolError(f"{self.name} is packed in a way that Office does not open.")
        return self._archive.open(entry)

    def read(self, path: str) -> bytes:
        self.spend(length := self.size(path))
        with self.open(path) as file:
            return file.read(length)

    def root(self, path: str) -> Element:
        """The tree of a part that a file may lack, in which case it is empty."""
        return parse(self.read(path)) if self.size(path) else Element("")

    def targets(self, path: str) -> dict[str, Target]:
        """What a part refers to, by the ids that it uses."""
        folder, file = posixpath.split(path)
        found = {}
        for each in self.root(posixpath.join(folder, "_rels", f"{file}.rels")):
            kind, name = each.get("Type", "").rpartition("/")[2], each.get("Target", "")
            if not (is_outside := each.get("TargetMode") == "External"):
                name = posixpath.normpath(posixpath.join("/", folder, name)).lstrip("/")
                name = self.member(name) or name
            found[each.get("Id", "")] = Target(kind, name, is_outside)
        return found

    def spend(self, count: int) -> None:
        """Counts text toward the limit each time it is used, so repeats cannot multiply it."""
        if self._outer:
            self._outer.spend(count)
        self._left -= count
        if self._left < 0:
            raise ToolError(
                f"{self.name} holds XML over the limit of {size(self._limit)}. "
                "Split it, have it saved as a PDF, or work on it with code."
            )


def _key(path: str) -> str:
    return path.replace("\\", "/").lstrip("/").lower()


@dataclass
class Part:
    package: Package
    path: str

    @cached_property
    def root(self) -> Element:
        return parse(self.package.read(self.path))

    @cached_property
    def targets(self) -> dict[str, Target]:
        return self.package.targets(self.path)

    def part(self, key: str | None) -> "Part | None":
        """The part that a relationship's id stands for, if it is in this file."""
        found = self.targets.get(key or "")
        is_here = found and not found.is_outside and self.package.member(found.name)
        return Part(self.package, found.name) if found and is_here else None

    def address(self, key: str | None) -> str:
        """The web address or outside file that a relationship's id stands for, or ""."""
        found = self.targets.get(key or "")
        address = found.name if found and found.is_outside else ""
        self.package.spend(len(address))
        return address

    def related(self, kind: str) -> list["Part"]:
        keys = (key for key, target in self.targets.items() if target.kind == kind)
        parts = [part for key in keys if (part := self.part(key))]
        # A script may add a part such as numbering.xml, and forget the relationship to it.
        usual = self.package.member(posixpath.join(posixpath.dirname(self.path), f"{kind}.xml"))
        return parts or ([Part(self.package, usual)] if usual else [])

    def related_root(self, kind: str) -> Element:
        return next((part.root for part in self.related(kind)), Element(""))
