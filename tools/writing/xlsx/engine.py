"""Computing formulas, in a process that ends itself when they take too much time or memory.

The engine has a time limit of its own, but looks at it only between cells, and has none on memory.
"""

import os
import re
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import formualizer
import psutil
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from ....core.errors import FixableError
from .outside import unquoted

MAX_SECONDS = 10  # of the processor's time, so that a busy machine refuses nothing more
MAX_MEMORY = 1_000_000_000
MAX_RESULTS = 200_000  # cells, with those that array formulas spill into
MAX_RESULT_CHARACTERS = 5_000_000

FIFTEEN_DIGITS = "FIFTEEN_DIGITS"  # a function of our own, which rounds as Excel does

Place = tuple[str, int, int]  # a sheet's name, and a row and a column from 0


@dataclass
class Results:
    # An error is {"kind": "Div"} or the like.
    values: dict[Place, Any] = field(default_factory=dict)
    spills: dict[Place, tuple[int, int]] = field(default_factory=dict)  # rows and columns
    unknown: set[Place] = field(default_factory=set)  # not computed, or resting on one that is not


def evaluate(
    sheets: list[str],
    values: dict[Place, Any],
    formulas: dict[Place, str],
    unknown: set[Place],
    seconds: float,
    memory: int,
) -> Results:
    done = threading.Event()
    threading.Thread(target=_watch, args=(done, seconds, memory), daemon=True).start()
    try:
        return _evaluate(sheets, values, formulas, unknown)
    finally:
        done.set()


def _watch(done: threading.Event, seconds: float, memory: int) -> None:
    process, started = psutil.Process(), time.process_time()
    before = process.memory_info().rss
    while not done.wait(0.01):
        if time.process_time() - started > seconds or process.memory_info().rss - before > memory:
            os._exit(1)


def _evaluate(
    sheets: list[str], values: dict[Place, Any], formulas: dict[Place, str], unknown: set[Place]
) -> Results:
    book, results = _book(sheets), Results(unknown=set(unknown))
    _fill(book, values)
    for place, formula in formulas.items():
        sheet, row, column = place
        try:
            book.set_formula(sheet, row + 1, column + 1, formula)
        except RuntimeError as error:
            if "#CIRC" in str(error):
                results.values[place] = {"kind": "Circ"}
            results.unknown.add(place)
    book.evaluate_all()
    characters = 0
    for place in formulas:
        sheet, row, column = place
        if place in results.unknown:
            continue
        rows, columns = _extent(book, place)
        if (rows, columns) != (1, 1):
            results.spills[place] = rows, columns
        for y in range(row, row + rows):
            for x in range(column, column + columns):
                value = results.values[sheet, y, x] = book.get_value(sheet, y + 1, x + 1)
                characters += len(value) if isinstance(value, str) else 0
        if len(results.values) > MAX_RESULTS or characters > MAX_RESULT_CHARACTERS:
            raise FixableError(
                f"Nothing was written: the formulas' results pass the limit of {MAX_RESULTS:,} "
                f"cells or {MAX_RESULT_CHARACTERS:,} characters."
            )
        value = results.values[place]
        if isinstance(value, dict) and value["kind"] in ("Circ", "NImpl"):
            results.unknown.add(place)
    _spread_doubt(book, results.unknown)
    return results


def _book(sheets: list[str]) -> formualizer.Workbook:
    settings = formualizer.EvaluationConfig()
    settings.enable_parallel = False
    settings.cycle_detection = "runtime"  # as in Excel, a branch that is not taken is no circle
    mode = formualizer.WorkbookMode.Ephemeral
    book = formualizer.Workbook(config=formualizer.WorkbookConfig(mode=mode, eval_config=settings))
    book.set_temporal_egress("serial")
    book.register_function(FIFTEEN_DIGITS, _rounded, min_args=1, max_args=1)
    for sheet in sheets:
        book.add_sheet(sheet)
    return book


def _fill(book: formualizer.Workbook, values: dict[Place, Any]) -> None:
    """A sheet at a time, since each single value takes longer to set the more there are."""
    grids: dict[str, list[list[Any]]] = {}
    for (sheet, row, column), value in values.items():
        grid = grids.setdefault(sheet, [])
        grid += [[] for _ in range(row + 1 - len(grid))]
        grid[row] += [None] * (column + 1 - len(grid[row]))
        grid[row][column] = value
    for sheet, grid in grids.items():
        width = max(map(len, grid))
        book.set_values_batch(sheet, 1, 1, [row + [None] * (width - len(row)) for row in grid])


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(each) for each in value]
    return float(f"{value:.15g}") if isinstance(value, float) else value


def _address(place: Place) -> str:
    sheet, row, column = place
    return "'{}'!{}".format(sheet.replace("'", "''"), xl_rowcol_to_cell(row, column))


def _place(address: str) -> Place:
    sheet, _, cell = address.rpartition("!")
    return unquoted(sheet), *xl_cell_to_rowcol(cell)


def _extent(book: formualizer.Workbook, place: Place) -> tuple[int, int]:
    spill = book.inspect_cell(_address(place), include_values=False).cell.spill
    if not spill or not spill.extent:
        return 1, 1
    row, column = xl_cell_to_rowcol(re.split("[:!]", spill.extent)[-1])
    return row - place[1] + 1, column - place[2] + 1


def _spread_doubt(book: formualizer.Workbook, unknown: set[Place]) -> None:
    """An IFERROR further on would turn what was not computed into a believable value."""
    waiting = list(unknown)
    while waiting:
        limits = {"max_results": MAX_RESULTS, "max_work": 100 * MAX_RESULTS}
        for each in book.dependents(_address(waiting.pop()), **limits).dependents:
            if (place := _place(each.cell)) not in unknown:
                unknown.add(place)
                waiting.append(place)
