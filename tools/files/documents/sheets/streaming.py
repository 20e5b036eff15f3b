"""The parts of a workbook that are too large to hold as a tree: its cells and its strings.

They are read with lxml, which is faster than `ooxml.package.parse` but keeps the namespaces. So
these elements are searched with `{*}` before each name.
"""

from collections.abc import Iterator
from typing import Any

from ..ooxml.package import Package


def elements(package: Package, part: str, *tags: str) -> Iterator[Any]:
    """The part's elements of these names. Each is dropped when the next is read."""
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    if not package.member(part):
        return
    with package.open(part) as file:
        names = [f"{{*}}{tag}" for tag in tags]
        for _, element in etree.iterparse(file, tag=names, resolve_entities=False):
            yield element
            element.clear()
            if (previous := element.getprevious()) is not None and not len(previous):
                element.getparent().remove(previous)


def tag(element: Any) -> str:
    """An element's name without its namespace, which differs in strict files."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """An attribute that has a namespace, such as `r:id`."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")
