"""The parts of a .docx and the links between them. python-docx packs them into the zip."""

import io
from datetime import UTC, datetime

from docx.opc.package import OpcPackage
from docx.opc.packuri import PackURI
from docx.opc.part import Part

from .xml import OFFICE

_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"


class Package:
    """A part may be linked to or from before it is added, so all is put together at the end."""

    def __init__(self) -> None:
        self._parts: dict[str, Part] = {}  # by their names in the folder `word`
        # For each part, the id of its link of a kind to a target.
        self._links: dict[str, dict[tuple[str, str], str]] = {}

    def link(self, part: str, kind: str, target: str) -> str:
        """The id by which a part, such as "document", names a picture, a URL or another part."""
        links = self._links.setdefault(f"{part}.xml", {})
        return links.setdefault((kind, target), f"rId{len(links) + 1}")

    def add_picture(self, part: str, name: str, data: bytes) -> str:
        self._add(f"media/{name}", f"image/{name.rpartition('.')[2]}", data)
        return self.link(part, "image", f"media/{name}")

    def add_part(self, name: str, data: bytes) -> str:
        """Adds a part that the document depends on, such as "styles", and returns its id."""
        self._add(f"{name}.xml", _WORD_TYPE.format(name), data)
        return self.link("document", name, f"{name}.xml")

    def zipped(self, document: bytes, title: str, language: str) -> bytes:
        self._add("document.xml", _WORD_TYPE.format("document.main"), document)
        for part, links in self._links.items():
            for (kind, target), key in links.items():
                is_url = kind == "hyperlink"
                end = target if is_url else self._parts[target]
                self._parts[part].load_rel(f"{OFFICE}/relationships/{kind}", end, key, is_url)
        package = OpcPackage()
        package.relate_to(self._parts["document.xml"], f"{OFFICE}/relationships/officeDocument")
        about = package.core_properties
        about.title, about.language, about.last_modified_by = title[:255], language, ""
        about.created = datetime.now(UTC)
        package.save(file := io.BytesIO())
        return file.getvalue()

    def _add(self, name: str, kind: str, data: bytes) -> None:
        self._parts[name] = Part(PackURI(f"/word/{name}"), kind, data)
