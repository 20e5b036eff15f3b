"""Building Word's XML. Text only ever goes in through lxml, so it stays text."""

from typing import TypeAlias

import lxml.etree as etree

Element: TypeAlias = etree._Element

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
NAMESPACES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": f"{OFFICE}/math",
    "r": f"{OFFICE}/relationships",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "pic": "http://schemas.openxmlformats.org/drawingml/2006/picture",
}
for _prefix, _address in NAMESPACES.items():
    etree.register_namespace(_prefix, _address)

# Word calls a file damaged if its properties are not in the order of the schema.
_OF_PARAGRAPHS = "pStyle keepNext keepLines pageBreakBefore numPr spacing ind jc sectPr"
_OF_RUNS = "rStyle rFonts b bCs i iCs strike color sz szCs highlight u vertAlign rtl"
_ORDER = {name: n for n, name in enumerate(f"{_OF_PARAGRAPHS} {_OF_RUNS}".split())}


def qualified(name: str) -> str:
    prefix, _, local = name.rpartition(":")
    return f"{{{NAMESPACES[prefix or 'w']}}}{local}"


def tag(name: str, /, *children: Element | str, **attributes: object) -> Element:
    """An element such as `m:f`, or Word's own if there is no prefix. A string is its text."""
    made, prefix = etree.Element(qualified(name)), name.rpartition(":")[0]
    for key, value in attributes.items():
        # The attributes of drawings have no namespace.
        made.set(qualified(f"{prefix}:{key}") if prefix in ("", "m") else key, str(value))
    for child in children:
        if isinstance(child, str):
            made.text = child
            made.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        else:
            made.append(child)
    return made


def is_a(element: Element, name: str) -> bool:
    return element.tag == qualified(name)


def give(owner: Element, *properties: Element) -> Element:
    """Sets properties of a paragraph or a run, in place of any that it has of the same names."""
    if not properties:
        return owner
    holder = "pPr" if is_a(owner, "p") else "rPr"
    if not len(owner) or not is_a(owner[0], holder):
        owner.insert(0, tag(holder))
    named = {etree.QName(each).localname: each for each in (*owner[0], *properties)}
    owner[0][:] = [named[name] for name in sorted(named, key=_ORDER.__getitem__)]
    return owner


def twips(points: float) -> int:
    return round(points * 20)


def serialised(root: Element) -> bytes:
    etree.cleanup_namespaces(root, top_nsmap=NAMESPACES)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
