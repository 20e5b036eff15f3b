"""Checking a workbook's cells before calamine reads them.

calamine allocates the whole rectangle around a sheet's values, and a failed allocation ends the
process. It also has no word of error values, formulas never calculated, or number formats.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ....core.errors import ToolError
from ....core.text import size
from .pdf import encrypted

MAX_CELLS = 500_000
MAX_XML_BYTES = 50_000_000
_REFERENCE = re.compile(r"([A-Za-z]{1,3})(\d+)")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Place = tuple[int, int]  # row and column, from 0


@dataclass
class Survey:
    texts: dict[Place, str] = field(default_factory=dict)
    formats: dict[Place, str] = field(default_factory=dict)  # "%", or zeros to pad to


def check_size(cells: int, name: str) -> None:
    if cells > MAX_CELLS:
        raise ToolError(
            f"{name} spans over {MAX_CELLS:,} cells, which is the limit. Work on it with code."
        )


def column_name(index: int) -> str:
    return (column_name(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def survey_xlsx(archive: zipfile.ZipFile, name: str) -> dict[str, Survey]:
    _check_markup(archive, name)
    targets = {
        each.get("Id"): posixpath.join("/xl", each.get("Target")).lstrip("/")
        for each in _elements(archive, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    }
    formats = _formats(archive)
    surveys: dict[str, Survey] = {}
    cells = 0
    for sheet in _elements(archive, "xl/workbook.xml", "{*}sheet"):
        part = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
        survey = surveys[sheet.get("name")] = Survey()
        top = left = 2**32
        bottom = right = area = 0
        for (y, x), cell in _filled_cells(archive, part):
            if not (top <= y <= bottom and left <= x <= right):
                top, left, bottom, right = min(top, y), min(left, x), max(bottom, y), max(right, x)
                area = (bottom - top + 1) * (right - left + 1)
                check_size(cells + area, name)
            if number_format := formats.get(cell.get("s")):
                survey.formats[y, x] = number_format
            if text := _unvalued(cell):
                survey.texts[y, x] = text
        cells += area
    return surveys


def _unvalued(cell: Any) -> str | None:
    if cell.get("t") == "e":
        return cell.findtext("{*}v")
    # Programs that write workbooks leave the calculating to whoever opens them.
    if cell[0].tag.endswith("}f") and cell.get("t") != "str" and not cell.findtext("{*}v"):
        return f"={cell[0].text or '(shared formula)'}"
    return None


def _filled_cells(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[Place, Any]]:
    y = -1
    for row in _elements(archive, part, "{*}row"):
        y, x = int(row.get("r", y + 2)) - 1, -1
        for cell in row:
            at = _REFERENCE.fullmatch(cell.get("r", ""))
            digits = enumerate(ord(letter) - 64 for letter in at[1].upper()[::-1]) if at else ()
            y, x = (int(at[2]) - 1, sum(d * 26**n for n, d in digits) - 1) if at else (y, x + 1)
            if len(cell):
                yield (y, x), cell


def _formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """For each style, a format that changes how a number reads: `007` and `15%`."""
    part = "xl/styles.xml"
    codes = {"9": "0%", "10": "0.00%"}
    for each in _elements(archive, part, "{*}numFmt"):
        codes.setdefault(each.get("numFmtId"), each.get("formatCode", ""))
    formats: dict[str, str] = {}
    for styles in _elements(archive, part, "{*}cellXfs"):
        for index, style in enumerate(styles):
            code = re.sub(r'"[^"]*"|[\\_].|;.*', "", codes.get(style.get("numFmtId"), ""))
            if "%" in code or re.fullmatch("00+", code):
                formats[str(index)] = "%" if "%" in code else code
    return formats


def survey_ods(archive: zipfile.ZipFile, name: str) -> None:
    """Checks only the size, since a few bytes may repeat a cell a million times."""
    _check_markup(archive, name)
    if list(_elements(archive, "META-INF/manifest.xml", "{*}encryption-data")):
        raise encrypted(name)
    cells = area = width = y = 0
    for row in _elements(archive, "content.xml", ("{*}table-row", "{*}table")):
        if row.tag.endswith("}table"):
            cells, area, width, y = cells + area, 0, 0, 0
            continue
        x, y = 0, y + int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))
        for cell in row:
            x += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            if len(cell) or any(key.endswith(("value", "}formula")) for key in cell.attrib):
                width = max(width, x)
                area = y * width
        check_size(cells + area, name)


def _check_markup(archive: zipfile.ZipFile, name: str) -> None:
    markup = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
    if markup > MAX_XML_BYTES:
        raise ToolError(
            f"{name} holds {size(markup)} of XML, over the limit of {size(MAX_XML_BYTES)}. "
            "Work on it with code."
        )


def _elements(archive: zipfile.ZipFile, part: str, tag: str | tuple[str, ...]) -> Iterator[Any]:
    """A part's elements, each emptied when the next is read. The part's name ignores case."""
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    found = next((each for each in archive.namelist() if each.lower() == part.lower()), None)
    if found is None:
        return
    with archive.open(found) as file:
        for _, element in etree.iterparse(file, tag=tag, resolve_entities=False):
            yield element
            element.clear()
