"""The parts of a zipped workbook, and the relationships between them."""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from .....core.errors import ToolError
from .....core.text import size

MAX_OTHER_BYTES = 50_000_000


class Target(NamedTuple):
    kind: str  # the last word of the relationship's type, such as "worksheet"
    name: str  # of a part, or an address outside the file


class Package:
    """Names of parts ignore case, and a part that is missing reads as an empty one."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive, self._name, self._left = archive, name, MAX_OTHER_BYTES
        self._parts = {_key(each.filename): each for each in archive.infolist()}

    def __contains__(self, part: str) -> bool:
        return _key(part) in self._parts

    def size(self, part: str) -> int:
        return self._parts[_key(part)].file_size if part in self else 0

    def read(self, part: str) -> bytes:
        """Each use counts toward the limit, since one chart may be placed a thousand times."""
        if part not in self:
            return b""
        self._left -= self.size(part)
        if self._left < 0:
            raise ToolError(
                f"The styles, notes and drawings of {self._name} are over the limit of "
                f"{size(MAX_OTHER_BYTES)} of XML. Work on it with code."
            )
        with self._archive.open(self._parts[_key(part)]) as file:
            return file.read(self.size(part))

    def root(self, part: str) -> Any:
        """A small part, whole. Excel's own drawings of notes are often not well-formed XML."""
        from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

        data = self.read(part).replace(b"<br>", b"\n").lstrip()
        parser = etree.XMLParser(resolve_entities=False, recover=part.endswith(".vml"))
        root = etree.fromstring(data, parser) if data else None
        return etree.Element("missing") if root is None else root

    def elements(self, part: str, *tags: str) -> Iterator[Any]:
        """A large part's elements of these names. Each is dropped when the next is read."""
        from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

        if part not in self:
            return
        with self._archive.open(self._parts[_key(part)]) as file:
            names = [f"{{*}}{tag}" for tag in tags]
            for _, element in etree.iterparse(file, tag=names, resolve_entities=False):
                yield element
                element.clear()
                if (previous := element.getprevious()) is not None and not len(previous):
                    element.getparent().remove(previous)

    def targets(self, part: str) -> dict[str, Target]:
        """What a part refers to, by the id that it uses."""
        folder, file = posixpath.split(part)
        found = {}
        for each in self.root(posixpath.join(folder, "_rels", f"{file}.rels")):
            name = each.get("Target", "")
            if each.get("TargetMode") != "External":
                name = posixpath.normpath(posixpath.join("/", folder, unquote(name))).lstrip("/")
                name = self._parts[_key(name)].filename if name in self else name
            found[each.get("Id")] = Target(each.get("Type", "").rpartition("/")[2], name)
        return found


def _key(part: str) -> str:
    return part.replace("\\", "/").lstrip("/").lower()


def tag(element: Any) -> str:
    """An element's name without its namespace, which differs in strict files."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """An attribute that has a namespace, such as `r:id`."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def is_on(value: str | None) -> bool:
    return value in ("1", "true")


def has(element: Any, flag: str) -> bool:
    """Whether a font has a property such as `<strike/>`."""
    found = None if element is None else element.find(f"{{*}}{flag}")
    return found is not None and is_on(found.get("val", "1"))


def setting(element: Any, name: str) -> str:
    """The value of a property such as `<rFont val="Arial"/>`."""
    found = None if element is None else element.find(f"{{*}}{name}")
    return "" if found is None else found.get("val", "")
