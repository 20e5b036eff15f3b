"""What a formula's result is measured in, from the cells that it uses.

A sum of prices is shown as a price, and a date plus 30 as a date. Excel does the like as one types.
"""

import re
from bisect import bisect_left
from collections import defaultdict

from xlsxwriter.utility import xl_cell_to_rowcol

from ..paragraphs import text_of
from .arguments import Tree, function_name
from .engine import Place
from .formulas import Formula, branches
from .outside import unquoted
from .sheets import Cell, Sheet
from .values import DATE, GENERAL, TEXT, TIME, is_date

_PERCENT, _TWO_PLACES = "0.0%", "#,##0.00"
_OWN_FORMAT = {
    **dict.fromkeys(("DATE", "TODAY", "EDATE", "EOMONTH", "WORKDAY", "DATEVALUE"), DATE),
    **dict.fromkeys(("TIME", "TIMEVALUE"), TIME),
    **dict.fromkeys(("IRR", "XIRR", "RATE"), _PERCENT),
    "NOW": f"{DATE} {TIME}",
}
_TOTALS = ("SUM", "AVERAGE", "MIN", "MAX", "MEDIAN")
# The arguments whose unit a function's result has.
_SAME_UNIT = {
    name: arguments
    for names, arguments in (
        (" ".join(_TOTALS) + " IFERROR IFNA", slice(None)),
        ("ROUND ROUNDUP ROUNDDOWN ABS INT CEILING FLOOR LARGE SMALL INDEX STDEV STDEV.S", slice(1)),
        ("SUMIFS AVERAGEIFS MAXIFS MINIFS FILTER SORT UNIQUE", slice(1)),
        ("IF CHOOSE SUBTOTAL NPV", slice(1, None)),
        ("XLOOKUP PMT FV PV", slice(2, 3)),
    )
    for name in names.split()
}
_SHARE = re.compile(
    r"(?i)[%％率]|占比|[同环]比|比例|\b(percent|pct|share|margin|growth|change|rate)"
)
_LAST_ROW = 1_048_575
_MOST_LOOKED_AT = 5  # cells of a range, since the first may be its header or empty


def give_formats(sheets: dict[str, Sheet], formulas: dict[Place, Formula]) -> None:
    # A summary comes before the sheets that it sums up, so it takes several passes.
    for _ in range(3):
        for (name, row, column), formula in formulas.items():
            sheet = sheets[name]
            cell = sheet.cells[row, column]
            found = _References(sheets, sheet).format(formula.tree)
            if found == GENERAL and _is_share(sheet, row, column, formula.tree):
                found = _PERCENT
            rows, columns = cell.spill or (1, 1)
            for y in range(row, row + rows):
                for x in range(column, column + columns):
                    sheet.cells[y, x].number_format = found
    _show_fractions(sheets, formulas)


def text_in_sums(sheets: dict[str, Sheet], formulas: dict[Place, Formula]) -> list[str]:
    """Remarks on cells such as `12 kg`, which a total passes over without any error."""
    suspects: dict[tuple[str, int], list[int]] = defaultdict(list)
    for sheet in sheets.values():
        for (row, column), cell in sorted(sheet.cells.items()):
            is_text = isinstance(cell.value, str) and not cell.formula and not cell.head
            if is_text and re.match(r"\W{0,3}[0-9]", str(cell.value)):
                suspects[sheet.name, column].append(row)
    remarks: list[str] = []
    for (name, *place), formula in formulas.items() if suspects else ():
        calls = [b for b in branches(formula.tree) if function_name(b.get("name", "")) in _TOTALS]
        for argument in (each for call in calls for each in call["args"]):
            if not (area := _References(sheets, sheets[name]).area(argument)):
                continue
            sheet, top, left, bottom, right = area
            for column in range(left, min(right, left + 1000) + 1):
                rows = suspects.get((sheet.name, column), [])
                taken = slice(bisect_left(rows, top), bisect_left(rows, bottom + 1))
                remarks += [
                    f"{sheet.address(row, column)} `{str(sheet.cells[row, column].value)[:30]}` is "
                    f"text, so {sheets[name].address(*place)} leaves it out. "
                    "A number is written like -1,234.5, with its unit in the header."
                    for row in rows[taken]
                ]
                del rows[taken]
    return remarks


def _is_share(sheet: Sheet, row: int, column: int, tree: Tree) -> bool:
    labels = [sheet.cells.get(place, Cell()) for place in ((0, column), (row, 0))]
    operators = {each.get("operator") for each in branches(tree)}
    value = sheet.cells[row, column].value
    is_ratio = "/" in operators and "*" not in operators and isinstance(value, float)
    return is_ratio and any(_SHARE.search(text_of(label.runs)) for label in labels)


def _show_fractions(sheets: dict[str, Sheet], formulas: dict[Place, Formula]) -> None:
    """Two decimals, where a result would otherwise be shown with ten of them or with none."""
    alike: dict[tuple[str, int, str, str], list[Cell]] = defaultdict(list)
    for name, row, column in formulas:
        cell = sheets[name].cells[row, column]
        if isinstance(cell.value, float) and not is_date(cell.number_format):
            # Cells that are filled down look alike, but a count above an average stays a count.
            pattern = re.sub(r"[0-9]+", "", cell.formula)
            alike[name, column, pattern, cell.number_format].append(cell)
    for (*_, shown), cells in alike.items():
        scale = 100 if "%" in shown else 1
        values = [scale * cell.value for cell in cells if isinstance(cell.value, float)]
        if shown == GENERAL:
            is_long = any(abs(value - round(value, 2)) > 1e-9 or value >= 1e11 for value in values)
            is_small = any(0 < abs(value) < 0.1 for value in values)
            shown = shown if not is_long or is_small else _TWO_PLACES
        elif "." not in shown and any(abs(value - round(value)) > 1e-6 for value in values):
            shown = re.sub(r"0(?!0)", "0.0" if scale == 100 else "0.00", shown)
        for cell in cells:
            cell.number_format = shown


def _is_money(number_format: str) -> bool:
    return '"' in number_format and not is_date(number_format)


class _References:
    """Follows the references of a formula on one sheet."""

    def __init__(self, sheets: dict[str, Sheet], home: Sheet) -> None:
        self._sheets = sheets
        self._home = home

    def area(self, tree: Tree) -> tuple[Sheet, int, int, int, int] | None:
        """The sheet, and the top, left, bottom and right of a reference."""
        name, _, cells = tree.get("reference", "").rpartition("!")
        cells = cells.replace("$", "").upper()
        sheet = self._sheets.get(unquoted(name)) if name else self._home
        found = re.fullmatch(r"([A-Z]{1,3})(\d*)(?::([A-Z]{1,3})(\d*))?", cells)
        if not sheet or not found or not (found[2] or found[3]):
            return None
        top, left = xl_cell_to_rowcol(found[1] + (found[2] or "1"))
        if not found[3]:
            return sheet, top, left, top, left
        return sheet, top, left, *xl_cell_to_rowcol(found[3] + (found[4] or str(_LAST_ROW)))

    def format(self, tree: Tree) -> str:
        kind = tree["node_type"]
        if kind == "Reference":
            return self._of_range(tree)
        if kind == "UnaryOp":
            return self.format(tree["operand"])
        if kind == "BinaryOp":
            return _combined(
                tree["operator"], self.format(tree["left"]), self.format(tree["right"])
            )
        if kind != "Function":
            return GENERAL
        name, arguments = function_name(tree["name"]), tree["args"]
        if name == "VLOOKUP" and len(arguments) > 2:
            number = arguments[2].get("value")
            return self._of_range(arguments[1], int(number) - 1 if isinstance(number, float) else 0)
        if name == "SUMPRODUCT":
            return next(filter(_is_money, map(self.format, arguments)), GENERAL)
        if name in ("SUMIF", "AVERAGEIF"):
            return self.format(arguments[2 if len(arguments) > 2 else 0]) if arguments else GENERAL
        found = map(self.format, arguments[_SAME_UNIT.get(name, slice(0))])
        return next((each for each in found if each != GENERAL), _OWN_FORMAT.get(name, GENERAL))

    def _of_range(self, tree: Tree, across: int = 0) -> str:
        if not (area := self.area(tree)):
            return GENERAL
        sheet, top, left, bottom, right = area
        down = [(y, left + across) for y in range(top, min(bottom + 1, top + _MOST_LOOKED_AT))]
        along = [(top, x) for x in range(left, min(right + 1, left + _MOST_LOOKED_AT))]
        cells = [sheet.cells.get(place) for place in (along if top == bottom else down)]
        found = [cell.number_format for cell in cells if cell and cell.number_format != TEXT]
        return max(found, key=_rank, default=GENERAL)


def _rank(number_format: str) -> tuple[bool, bool, bool, int]:
    """Of two formats, the one that says more."""
    is_plain = number_format == GENERAL
    return is_date(number_format), _is_money(number_format), not is_plain, len(number_format)


def _combined(operator: str, left: str, right: str) -> str:
    if operator in "+-":
        if operator == "-" and left.startswith("y") and right.startswith("y"):
            return GENERAL  # a number of days
        return max(left, right, key=_rank)
    amounts = [each for each in (left, right) if "%" not in each and not is_date(each)]
    if operator == "*":
        return max(amounts, key=_rank, default=left if "%" in left else GENERAL)
    if operator == "/" and _is_money(left) and not _is_money(right):
        return left
    if operator == "/" and "%" in left and right == GENERAL:
        return left
    return GENERAL
