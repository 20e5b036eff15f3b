"""The zip that a .docx is: its parts, their types and the links between them."""

import io
import zipfile
from datetime import UTC, datetime
from pathlib import PurePosixPath

import lxml.etree as etree

from .xml import OFFICE

_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_BY_ENDING = {
    "rels": "application/vnd.openxmlformats-package.relationships+xml",
    "xml": "application/xml",
    "png": "image/png",
    "jpeg": "image/jpeg",
}
_PROPERTIES = {
    "cp": f"{_PACKAGE}/metadata/core-properties",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "xsi": "http://www.w3.org/2001/XMLSchema-instance",
}


class Package:
    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._types: dict[str, str] = {}
        # For each part, the id of its link of a kind to a target.
        self._links: dict[str, dict[tuple[str, str], str]] = {}

    def link(self, part: str, kind: str, target: str) -> str:
        """The id by which a part, such as "document", names a picture, a URL or another part."""
        links = self._links.setdefault(f"word/_rels/{part}.xml.rels", {})
        return links.setdefault((f"{OFFICE}/relationships/{kind}", target), f"rId{len(links) + 1}")

    def add_picture(self, part: str, name: str, data: bytes) -> str:
        self._files[f"word/media/{name}"] = data
        return self.link(part, "image", f"media/{name}")

    def add_part(self, name: str, data: bytes) -> str:
        """Adds a part that the document depends on, such as "styles", and returns its id."""
        self._add(f"word/{name}.xml", _WORD_TYPE.format(name), data)
        return self.link("document", name, f"{name}.xml")

    def zipped(self, document: bytes, title: str, language: str) -> bytes:
        self._add("word/document.xml", _WORD_TYPE.format("document.main"), document)
        kind = "application/vnd.openxmlformats-package.core-properties+xml"
        self._add("docProps/core.xml", kind, _properties(title, language))
        self._links["_rels/.rels"] = {
            (f"{OFFICE}/relationships/officeDocument", "word/document.xml"): "rId1",
            (f"{_PACKAGE}/relationships/metadata/core-properties", "docProps/core.xml"): "rId2",
        }
        links = {name: _relationships(each) for name, each in self._links.items()}
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in {
                "[Content_Types].xml": self._listed(),
                **links,
                **self._files,
            }.items():
                is_packed = PurePosixPath(name).suffix in (".png", ".jpeg")
                archive.writestr(name, data, zipfile.ZIP_STORED if is_packed else None)
        return file.getvalue()

    def _add(self, name: str, kind: str, data: bytes) -> None:
        self._files[name], self._types[name] = data, kind

    def _listed(self) -> bytes:
        rows = [("Default", {"Extension": e, "ContentType": t}) for e, t in _BY_ENDING.items()]
        for name, kind in self._types.items():
            rows.append(("Override", {"PartName": f"/{name}", "ContentType": kind}))
        return _list("content-types", "Types", rows)


def _relationships(links: dict[tuple[str, str], str]) -> bytes:
    rows = []
    for (kind, target), name in links.items():
        outside = {"TargetMode": "External"} if kind.endswith("/hyperlink") else {}
        rows.append(("Relationship", {"Id": name, "Type": kind, "Target": target, **outside}))
    return _list("relationships", "Relationships", rows)


def _list(space: str, name: str, rows: list[tuple[str, dict[str, str]]]) -> bytes:
    address = f"{_PACKAGE}/{space}"
    root = etree.Element(f"{{{address}}}{name}", nsmap={None: address})
    for row, attributes in rows:
        etree.SubElement(root, f"{{{address}}}{row}", attributes)
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def _properties(title: str, language: str) -> bytes:
    root = etree.Element(f"{{{_PROPERTIES['cp']}}}coreProperties", nsmap=_PROPERTIES)
    for name, text in {"title": title[:255], "language": language}.items():
        etree.SubElement(root, f"{{{_PROPERTIES['dc']}}}{name}").text = text
    for name in ("created", "modified"):
        date = etree.SubElement(root, f"{{{_PROPERTIES['dcterms']}}}{name}")
        date.set(f"{{{_PROPERTIES['xsi']}}}type", "dcterms:W3CDTF")
        date.text = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
