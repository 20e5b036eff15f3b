"""Reading the cells of an xlsx file.

calamine, which reads the other formats, has no word of number formats, error values or formulas
that were never calculated. Finding those takes a pass over every cell, so that pass does it all.
"""

import re
from collections.abc import Iterator
from typing import Any

from ..ooxml.package import Package, child, is_true
from ..ooxml.symbols import as_drawn
from .cells import Cell, Limits, Place, Sheet, column_index, range_of
from .objects import SETTINGS, SheetObjects, pictures_in_cells
from .streaming import elements, tag
from .strings import string, unescaped
from .styles import Style, Styles

_LINK = re.compile(r'(?i)HYPERLINK\("([^"]+)" *[,)]')
_MAX_COLUMNS = 16_384
_PLAIN = Style()


class Xlsx:
    """With `looks`, all that a person would see is read. Without, only what a query needs."""

    def __init__(self, package: Package, limits: Limits, looks: bool) -> None:
        self._package, self._looks = package, looks
        self._cells_left, self._bytes_left = limits.cells, limits.xml_bytes
        self._main = main = package.main("xl/workbook.xml")
        self._parts = {
            **{"styles": "xl/styles.xml", "sharedStrings": "xl/sharedStrings.xml"},
            **{each.kind: each.name for each in main.targets.values() if package.member(each.name)},
        }
        styles, theme = (package.root(self._parts.get(kind, "")) for kind in ("styles", "theme"))
        is_1904 = is_true(child(main.root, "workbookPr").get("date1904"))
        self._styles = Styles(styles, theme, is_1904)
        self._is_stale = is_true(child(main.root, "calcPr").get("fullCalcOnLoad"))
        self._zeros: dict[Place, str] | None = None
        self._pictures = pictures_in_cells(package)
        self._bytes_left -= package.size(self._parts["sharedStrings"])
        shared = elements(package, self._parts["sharedStrings"], "si")
        self._strings = [string(each, looks) for each in shared] if self._bytes_left > 0 else []

    def names(self) -> list[str]:
        return [each.get("name", "") for each in self._main.root.iterfind("sheets/sheet")]

    def sheets(self, only: str | None = None) -> Iterator[Sheet]:
        for each in self._main.root.iterfind("sheets/sheet"):
            if only in (None, each.get("name")):
                sheet = Sheet(each.get("name", ""), each.get("state", "visible") != "visible")
                target = self._main.targets.get(each.get("r:id", ""))
                if target and not self._package.member(target.name):
                    raise KeyError(target.name)
                yield self._read(sheet, target.name) if target else sheet

    def _read(self, sheet: Sheet, part: str) -> Sheet:
        objects = SheetObjects(self._package, part, sheet, self._styles.of_rules)
        tags = ("dimension", "col", "row", "mergeCell", *(SETTINGS if self._looks else ()))
        # XlsxWriter saves 0 as every result. Such formulas are gathered until one has another.
        self._zeros = {} if self._is_stale else None
        fits = self._package.size(part) <= self._bytes_left
        y, cells, top, left, right = -1, 0, None, _MAX_COLUMNS, 0
        for element in elements(self._package, part, *tags):
            if (name := tag(element)) == "row" and element.getparent().tag.endswith("sheetData"):
                y = int(element.get("r") or y + 2) - 1
                if fits and (row := self._row(sheet, y, element)):
                    sheet.rows[y], top = row, y if top is None else top
                    left = min(left, next(x for x, cell in enumerate(row) if cell != ""))
                    right = max(right, len(row))
                    # A reading shows a rectangle, while a query only loads what each row holds.
                    cells = (y - top + 1) * (right - left) if self._looks else cells + len(row)
                if not fits or cells > self._cells_left:
                    return Sheet(sheet.name, sheet.hidden, too_large=True, extent=sheet.extent)
            elif name == "dimension":
                sheet.extent = element.get("ref", "")
            elif name == "mergeCell":
                sheet.merged.append(range_of(element.get("ref", "")))
            elif name == "col" and (is_true(element.get("hidden")) or element.get("width") == "0"):
                last = min(int(element.get("max", 0)), _MAX_COLUMNS)
                sheet.hidden_columns.update(range(int(element.get("min", 1)) - 1, last))
            elif name in SETTINGS:
                objects.add_setting(element)
        for (y, x), formula in (self._zeros or {}).items():
            sheet.rows[y][x] = f"={formula}"
        self._cells_left -= cells
        self._bytes_left -= self._package.size(part)
        if self._looks:
            objects.add_parts(self._parts.get("person", ""))
        return sheet

    def _row(self, sheet: Sheet, y: int, element: Any) -> list[Cell]:
        if is_true(element.get("hidden")) or element.get("ht") == "0":
            sheet.hidden_rows.add(y)
        row: list[Cell] = []
        x, styles = -1, self._styles.of_cells
        for cell in element:
            letters = cell.get("r", "").rstrip("0123456789")
            x = column_index(letters) if letters else x + 1
            if not 0 <= x < _MAX_COLUMNS:
                raise ValueError(f"there is no column {letters}")
            style = styles.get(cell.get("s", "0"), _PLAIN)
            value = self._value(sheet, (y, x), cell, style) if len(cell) else ""
            if value != "":
                if x == len(row):
                    row.append(value)
                else:
                    row += [""] * (x + 1 - len(row))
                    row[x] = value
                if style.struck:
                    sheet.struck.add((y, x))
            if style.colours and self._looks and (value != "" or style.is_filled):
                sheet.colours[y, x] = style.colours
        return row

    def _value(self, sheet: Sheet, place: Place, cell: Any, style: Style) -> Cell:
        kind, stored, formula = cell.get("t", "n"), None, None
        for each in cell:
            name = each.tag[-2:]  # this runs for every cell, and is quicker than `tag`
            if name == "}v":
                stored = each.text
            elif name == "}f":
                formula = each.text or "(shared formula)"
            elif name == "is":
                return _formatted(string(each, self._looks), style)
        if formula and (link := _LINK.search(formula)):
            sheet.links[place] = link[1]
        if kind in ("e", "str") and (picture := self._pictures.get(cell.get("vm") or stored or "")):
            return picture
        if not stored:
            # Programs that write workbooks leave the calculating to whoever opens them.
            return f"={formula}" if formula and kind != "str" else ""
        if formula and self._zeros is not None:
            if stored == "0":
                self._zeros[place] = formula
            else:
                self._zeros = None
        if kind == "s":
            return _formatted(self._strings[int(stored)], style)
        if kind == "n":
            try:
                return style.read(float(stored))
            except ValueError:  # some programs leave out the type of a text
                return stored
        if kind == "b":
            return "TRUE" if is_true(stored) else "FALSE"
        if kind == "d":
            return stored.replace("T", " ").removesuffix("Z").removesuffix(" 00:00:00").strip()
        return unescaped(stored)


def _formatted(text: str, style: Style) -> str:
    # In longer text, the font is usually only that of the first letter.
    if style.symbol_font and len(text.strip()) == 1:
        text = as_drawn(text, style.symbol_font)
    return text if style.around_text == "@" or not text else style.around_text.replace("@", text)
