"""Putting cells on a worksheet: their look, the widths and heights, and the printed page."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from typing import Any

from PIL import Image
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from ....core.errors import FixableError
from ....core.text import one_line
from ..markdown.nodes import Branch, Document, plain
from ..paragraphs import text_of
from .sheets import Cell, Sheet
from .values import GENERAL, is_date

MAX_TEXT = 32_767  # Excel's limit for a cell
_ACCENT, _WASH, _HAIRLINE = "#1D4E89", "#EAF0F7", "#D5DBE3"
# Widths are counted in digits, as Excel counts them, and heights in points.
_NARROWEST, _WIDEST, _FILTER_BUTTON = 9, 60, 3
_LINE, _TALLEST = 16, 409
_PORTRAIT_WIDTH = 95
_PICTURE_PIXELS = 640
_MAX_URL = 2079
_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "emphasis": {"italic": True},
    "strike": {"font_strikeout": True},
    "underline": {"underline": 1},
    "sup": {"font_script": 1},
    "sub": {"font_script": 2},
    "code": {"font_name": "Consolas"},
}
_HEADER = {"bold": True, "font_color": "#FFFFFF", "bg_color": _ACCENT}
_TOTAL = {"bold": True, "bg_color": _WASH, "top": 1, "top_color": _ACCENT}
_RULED = {"bottom": 1, "bottom_color": _HAIRLINE}
_LINK = {"font_color": "#0B63C5", "underline": 1}
_TOTAL_LABEL = re.compile(
    r"(?i)((grand |sub-?)?totals?|sum|合计|总计|小计|总和|合計|總計|합계)\s*([:：]|[(（].*)?"
)


class Painter:
    def __init__(self, book: Workbook, document: Document, sheets: list[Sheet]) -> None:
        self.remarks: list[str] = []
        self._book = book
        self._document = document
        self._formats: dict[tuple[tuple[str, Any], ...], Format] = {}
        self._jumps = {
            f"#{heading['label']}": f"internal:{sheet.address(0, 0)}"
            for sheet in reversed(sheets)
            for heading in sheet.trail
        }

    def table(self, sheet: Sheet) -> None:
        page = self._book.add_worksheet(sheet.name)
        bottom = max(row + cell.rows for (row, _), cell in sheet.cells.items()) - 1
        right = max(column + cell.columns for (_, column), cell in sheet.cells.items()) - 1
        totals, sides = _total_rows(sheet), _sides(sheet)
        for (row, column), cell in sorted(sheet.cells.items()):
            look = _HEADER if row < sheet.header_rows else _TOTAL if row in totals else _RULED
            side = cell.align if cell.align in ("left", "center", "right") else ""
            if row < sheet.header_rows or not isinstance(cell.value, float):
                side = side or ("center" if cell.columns > 1 and cell.head else sides[column])
            # On the right, only a header is set in, to clear its filter's button.
            indent = {"left": 1, "right": 2 * (row < sheet.header_rows)}.get(side, 0)
            look = look | {"align": side or "right", "valign": "vcenter", "indent": indent}
            self._cell(page, sheet, row, column, look | ({"bold": True} if cell.head else {}))
        widths = _widths(sheet, right + 1)
        self._fit(page, sheet, widths)
        if sheet.header_rows:
            page.freeze_panes(sheet.header_rows, int(sum(widths) > 2 * _PORTRAIT_WIDTH))
            page.repeat_rows(0, sheet.header_rows - 1)
            while bottom in totals:  # sorting must not move a total in among its rows
                bottom -= 1
            if bottom >= sheet.header_rows:
                page.autofilter(sheet.header_rows - 1, 0, bottom, right)
        page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self._pictures(page, sheet.images, sheet.header_rows, right + 2)
        self._set_up_printing(page, sheet, sum(widths) > _PORTRAIT_WIDTH or bool(sheet.images))

    def notes(self, sheet: Sheet) -> None:
        page = self._book.add_worksheet(sheet.name)
        for (row, column), cell in sheet.cells.items():
            look = {"bold": True, "font_color": _ACCENT, "valign": "bottom"} if cell.head else {}
            self._cell(page, sheet, row, column, {"valign": "top", "text_wrap": True} | look)
        self._fit(page, sheet, [_PORTRAIT_WIDTH])
        self._pictures(page, sheet.images, len(sheet.cells) + 1, 0)
        self._set_up_printing(page, sheet, is_wide=False)

    def _format(self, look: dict[str, Any]) -> Format:
        key = tuple(sorted(look.items()))
        if key not in self._formats:
            self._formats[key] = self._book.add_format(look)
        return self._formats[key]

    def _cell(
        self, page: Worksheet, sheet: Sheet, row: int, column: int, look: dict[str, Any]
    ) -> None:
        cell = sheet.cells[row, column]
        value, link = cell.value, self._link(cell, sheet, row, column)
        if link and look.get("bg_color") != _ACCENT:
            look = look | _LINK
        runs = [run for run in cell.runs if run.text]
        shared = frozenset.intersection(*(run.styles for run in runs)) if runs else frozenset[str]()
        whole = look | _font(shared)
        if cell.number_format != GENERAL:
            whole["num_format"] = cell.number_format
        if isinstance(value, str):
            if len(value.encode("utf-16-le")) > 2 * MAX_TEXT:
                raise FixableError(
                    f"Nothing was written: {sheet.address(row, column)} is over Excel's limit of "
                    f"{MAX_TEXT:,} characters in a cell. Split it."
                )
            whole["text_wrap"] = True
            # The prefix keeps it text when someone edits the cell and presses Enter.
            whole["quote_prefix"] = not cell.formula and value.startswith(("=", "+", "-", "@"))
        style = self._format(whole)
        # Excel allows no array formula in a merged cell.
        if (cell.rows > 1 or cell.columns > 1) and not cell.spill:
            page.merge_range(row, column, row + cell.rows - 1, column + cell.columns - 1, "", style)
        if link:
            page.write_url(row, column, link, style, " ")  # its text is written over below
        if cell.comment:
            page.write_comment(row, column, cell.comment[:MAX_TEXT], {"x_scale": 2, "y_scale": 2})
        if cell.formula:
            _formula(page, row, column, cell, style)
        elif isinstance(value, str) and any(_font(run.styles - shared) for run in runs):
            font = {key: look[key] for key in ("bold", "font_color", "underline") if key in look}
            pieces = [(self._format(font | _font(run.styles)), run.text) for run in runs]
            page.write_rich_string(row, column, *(each for two in pieces for each in two), style)
        elif isinstance(value, str):
            page.write_string(row, column, value, style)
        else:
            page.write(row, column, value, style)

    def _link(self, cell: Cell, sheet: Sheet, row: int, column: int) -> str:
        """A cell has one link. Any other goes into its note."""
        links = list(dict.fromkeys(run.link for run in cell.runs if run.link))
        usable = [
            each
            for each in links
            if each in self._jumps
            or (re.match("https?:|mailto:", each) and len(each) < _MAX_URL / 3)
        ]
        text = text_of(cell.runs)
        lost = [each for each in links if each not in usable[:1] and each[0] != "#"]
        if lost := [each for each in lost if each.removeprefix("tel:") not in text]:
            cell.comment = "\n".join(filter(None, [cell.comment, *lost]))
            self.remarks.append(
                f"{sheet.address(row, column)} has a link that a cell cannot hold, so it is in the "
                f"cell's note: {one_line(lost[0], 60)}"
            )
        return self._jumps.get(usable[0], usable[0]) if usable else ""

    def _fit(self, page: Worksheet, sheet: Sheet, widths: list[int]) -> None:
        """Excel fits no row to a merged cell, and a preview fits none at all."""
        page.hide_gridlines(2)
        for column, width in enumerate(widths):
            page.set_column(column, column, width)
        lines: dict[int, float] = defaultdict(int)
        for (row, column), cell in sheet.cells.items():
            room = sum(widths[column : column + cell.columns]) - 2
            text = cell.value if isinstance(cell.value, str) else ""
            # Lines end between words, so the text of a wrapped cell fills less than its width.
            sizes = map(_width, text.split("\n"))
            needed = sum(1 if size <= room else math.ceil(1.1 * size / room) for size in sizes)
            for each in range(row, row + cell.rows):
                lines[each] = max(lines[each], needed / cell.rows, 1)
        for row, count in lines.items():
            is_head = row < sheet.header_rows or sheet.cells.get((row, 0), Cell()).head
            page.set_row(row, min(count * _LINE + (10 if is_head else 4), _TALLEST))

    def _pictures(self, page: Worksheet, images: list[Branch], row: int, column: int) -> None:
        down = 4.0
        for image in images:
            path = self._document.folder / image["file"]
            with Image.open(path) as picture:
                pixels, dpi = picture.width, picture.info.get("dpi", (96, 96))[0] or 96
            width = min(image["points"] / 0.75, _PICTURE_PIXELS * image["share"])
            width = min(width, _PICTURE_PIXELS / image["ratio"])
            scale = width / pixels * dpi / 96
            # Position 3 keeps a picture where it is when a filter hides the rows beside it.
            options = {
                "x_scale": scale,
                "y_scale": scale,
                "y_offset": int(down),
                "object_position": 3,
            }
            page.insert_image(row, column, path, options | {"description": image["alt"]})
            down += width * image["ratio"] + 16

    def _set_up_printing(self, page: Worksheet, sheet: Sheet, is_wide: bool) -> None:
        page.set_paper(9)  # A4
        page.set_margins(left=0.5, right=0.5)
        if is_wide:
            page.set_landscape()
        columns = max((column for _, column in sheet.cells), default=0) + 1
        page.fit_to_pages(math.ceil(columns / 20), 0)
        trail = " › ".join(plain(heading["body"]) for heading in sheet.trail) or sheet.name
        page.set_header("&L" + one_line(trail, 125).replace("&", "&&"))  # one & begins a code
        page.set_footer("&C&P / &N")


def _font(styles: frozenset[str]) -> dict[str, Any]:
    return {key: value for style in styles for key, value in _STYLES.get(style, {}).items()}


def _formula(page: Worksheet, row: int, column: int, cell: Cell, style: Format) -> None:
    value: Any = "" if cell.value is None else cell.value  # not xlsxwriter's believable 0
    if cell.spill:
        bottom, right = row + cell.spill[0] - 1, column + cell.spill[1] - 1
        page.write_dynamic_array_formula(row, column, bottom, right, cell.formula, style, value)
    else:
        page.write_formula(row, column, cell.formula, style, value)


def _total_rows(sheet: Sheet) -> set[int]:
    """The rows that are labelled as totals, and a last row that sums those above it."""
    first: dict[int, Cell] = {}
    for (row, _), cell in sorted(sheet.cells.items()):
        if cell.runs and row >= sheet.header_rows:
            first.setdefault(row, cell)
    totals = {row for row, cell in first.items() if _TOTAL_LABEL.fullmatch(text_of(cell.runs))}
    last = max(first, default=0)
    sums = [c for (row, _), c in sheet.cells.items() if row == last and c.formula]
    above = re.compile(rf"=(SUM\(|SUBTOTAL\(\d+, ?)\$?([A-Z]+)\$?\d+:\$?\2\$?{last}\)")
    return totals | ({last} if any(above.fullmatch(cell.formula) for cell in sums) else set())


def _sides(sheet: Sheet) -> dict[int, str]:
    """A column of numbers has its header, and the odd dash among them, on the right."""
    votes: Counter[int] = Counter()
    for (row, column), cell in sheet.cells.items():
        if row >= sheet.header_rows and cell.value not in (None, ""):
            votes[column] += 1 if isinstance(cell.value, float) else -1
    return defaultdict(lambda: "left", {x: "right" for x, vote in votes.items() if vote > 0})


def _widths(sheet: Sheet, count: int) -> list[int]:
    widths = [float(_NARROWEST)] * count
    for (row, column), cell in sheet.cells.items():
        need = max(map(_width, _roughly_shown(cell).split("\n"))) + 3
        if row < sheet.header_rows:
            need = min(need + _FILTER_BUTTON, _WIDEST / 2)  # a long header wraps
        for each in range(column, column + cell.columns):
            widths[each] = max(widths[each], min(need / cell.columns, _WIDEST))
    return [math.ceil(width) for width in widths]


def _roughly_shown(cell: Cell) -> str:
    """At least as wide as what Excel shows, since a number that does not fit becomes ####."""
    value, shown = cell.value, cell.number_format.split(";")[-1].replace('"', "")
    if isinstance(value, str | bool) or value is None:
        return str(value).upper() if isinstance(value, bool) else value or ""
    if is_date(cell.number_format):
        return re.sub("[a-z]", "0", shown) + "00" * ("年" in shown)
    if shown == GENERAL or "E+" in shown:
        return f"{value:.11g}" + shown * ("E+" in shown)
    places = len(re.sub(r"^[^.]*|[^0]", "", shown))
    return f"{value * (100 if '%' in shown else 1):,.{places}f}" + re.sub("[0#,.]", "", shown)


def _width(text: str) -> float:
    return sum(
        2.1 if unicodedata.east_asian_width(each) in "WF" else 1.25 if each.isupper() else 1.05
        for each in text
    )
