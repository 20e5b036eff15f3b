"""Opening a workbook of any format, within limits."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .....core.errors import ToolError
from .....core.text import suggest
from ..ooxml.package import Package
from ..reading import encrypted
from .cells import Cell, Limits, Sheet, shown
from .streaming import attribute, elements
from .xlsx import Xlsx

READ_LIMITS = Limits(cells=500_000, xml_bytes=50_000_000)
QUERY_LIMITS = Limits(cells=3_000_000, xml_bytes=200_000_000)
# The record that starts a workbook, and then one with a password. calamine calls that damage.
_LOCKED_XLS = re.compile(rb"(?s)\x09\x08\x10\0\0\x06\x05\0.{12}(\x86\0\0\0)?\x2f\0")
# Each row that is kept starts in column A, however far off its values are.
_MAX_EMPTY_CELLS = 10_000_000
_MAX_OTHER_BYTES = 50_000_000  # of styles, notes and drawings


@dataclass
class Workbook:
    format: str  # xlsx, xlsb, xls or ods
    sheets: list[Sheet]


def read_workbook(
    data: bytes, name: str, limits: Limits, *, looks: bool = False, only: str | None = None
) -> Workbook:
    """All sheets, or `only` one. One that does not fit the limits is marked `too_large`."""
    if not data.startswith(b"PK"):
        if _LOCKED_XLS.search(data):
            raise encrypted(name)
        return Workbook("xls", list(_with_calamine(data, name, limits, only)))
    package = Package(data, name, _MAX_OTHER_BYTES)
    if package.member("content.xml"):
        if large := _oversized_ods(package, name, limits):
            return Workbook("ods", [large])
        return Workbook("ods", list(_with_calamine(data, name, limits, only)))
    if package.member("xl/workbook.bin"):
        return Workbook("xlsb", list(_with_calamine(data, name, limits, only)))
    book = Xlsx(package, limits, looks)
    return Workbook("xlsx", list(book.sheets(_chosen(only, book.names(), name))))


def _chosen(wanted: str | None, names: list[str], name: str) -> str | None:
    if wanted is None or wanted in names:
        return wanted
    for each in names:
        if each.strip().casefold() == wanted.strip().casefold():
            return each
    listed = ", ".join(f'"{each}"' for each in names)
    raise ToolError(f"{name} has no sheet {wanted!r}.{suggest(wanted, names)} It has {listed}.")


def _with_calamine(data: bytes, name: str, limits: Limits, only: str | None) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    left = limits.cells
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
        only = _chosen(only, workbook.sheet_names, name)
        for about in workbook.sheets_metadata:
            if only not in (None, about.name):
                continue
            sheet = Sheet(about.name, about.visible != SheetVisibleEnum.Visible)
            if about.typ == SheetTypeEnum.ChartSheet:
                sheet.objects.append("[A chart, not read]")
            elif about.typ == SheetTypeEnum.WorkSheet:
                found = workbook.get_sheet_by_name(about.name)
                right = (found.end or (0, 0))[1]
                cells = found.height * found.width
                sheet.too_large = cells > left or found.height * right > _MAX_EMPTY_CELLS
                if not sheet.too_large:
                    left -= cells
                    _fill(sheet, found)
            yield sheet


def _fill(sheet: Sheet, found: Any) -> None:
    top, left = found.start or (0, 0)
    sheet.merged = found.merged_cell_ranges or []
    for y, values in enumerate(found.to_python(), top):
        row: list[Cell] = [float(v) if type(v) in (int, float) else shown(v) for v in values]
        while row and row[-1] == "":
            row.pop()
        if row:
            sheet.rows[y] = [*[""] * left, *row]


def _oversized_ods(package: Package, name: str, limits: Limits) -> Sheet | None:
    """calamine unpacks an ods file whole, and a few bytes may repeat a cell a million times."""
    if list(elements(package, "META-INF/manifest.xml", "encryption-data")):
        raise encrypted(name)
    if package.size("content.xml") > limits.xml_bytes:
        return Sheet("all", too_large=True)
    cells = area = width = y = 0
    for row in elements(package, "content.xml", "table-row", "table"):
        if row.tag.endswith("}table"):
            cells, area, width, y = cells + area, 0, 0, 0
            continue
        x, y = 0, y + int(attribute(row, "number-rows-repeated") or 1)
        for cell in row:
            x += int(attribute(cell, "number-columns-repeated") or 1)
            if len(cell) or any(key.endswith(("value", "}formula")) for key in cell.attrib):
                width = max(width, x)
                area = y * width
        if cells + area > limits.cells:
            return Sheet("all", too_large=True)
    return None
