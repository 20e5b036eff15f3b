"""Giving each formula its value, so that a preview or a program that reads the file sees it too."""

import asyncio
import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from ....core.errors import FixableError, ToolError
from ....core.text import one_line
from ...apart import close_idle_workers, run_apart
from ..remarks import at_most_ten
from . import engine
from .engine import Place, Results
from .formulas import MAX_LENGTH, Formula, NotAFormulaError, read_formula, tidied
from .outside import reaches_outside
from .rewriting import BLANK_SHEET, SCRATCH_SHEET, NotComputableError, Rewriter
from .sheets import Cell, Sheet
from .units import give_formats, text_in_sums
from .values import in_words

# A file has no code for the last two, and Excel stores them as #VALUE!.
_ERRORS = {
    "Div": "#DIV/0!",
    "Na": "#N/A",
    "Name": "#NAME?",
    "Null": "#NULL!",
    "Num": "#NUM!",
    "Ref": "#REF!",
    "Value": "#VALUE!",
    "Spill": "#SPILL!, since its results need empty cells",
    "Calc": "#CALC!",
}
_MAX_SHOWN = 8


def calculate(sheets: list[Sheet]) -> list[str]:
    """Fills in the cells that hold formulas, and returns remarks for the model."""
    named = {sheet.name: sheet for sheet in sheets}
    formulas, problems = _read(sheets)
    remarks: list[str] = []
    if formulas:
        results = _compute(sheets, formulas)
        problems += _store(named, formulas, results)
        give_formats(named, formulas)
        remarks = at_most_ten(text_in_sums(named, formulas), "such cells") + _sample(
            named, formulas
        )
    if recent := sorted({formula.recent for formula in formulas.values()} - {""}):
        remarks.append(f"Excel 2019 and older lack {', '.join(recent)}, and will show #NAME?.")
    if problems:
        problems = [*at_most_ten(problems, "formulas with problems"), "Row 1 is the header."]
    return problems + remarks


def _read(sheets: list[Sheet]) -> tuple[dict[Place, Formula], list[str]]:
    names = {sheet.name.lower(): sheet.name for sheet in sheets}
    # The model knows a sheet by its heading, which may not have been allowed as a name.
    aliases = {each.heading.lower(): each.name for each in reversed(sheets) if each.heading} | names
    formulas: dict[Place, Formula] = {}
    refused: list[str] = []
    problems: list[str] = []
    for sheet in sheets:
        for place, cell in sheet.cells.items():
            if not (typed := cell.formula):
                continue
            if len(typed) > MAX_LENGTH:
                raise FixableError(
                    f"Nothing was written: the formula in {sheet.address(*place)} is over the "
                    f"limit of {MAX_LENGTH:,} characters."
                )
            text = tidied(typed, aliases)
            if how := reaches_outside(text, names):
                refused.append(f"{sheet.address(*place)} {how}.")
                continue
            try:
                formula = formulas[sheet.name, *place] = read_formula(text)
            except NotAFormulaError as error:
                cell.formula, cell.value = "", typed
                problems.append(
                    f"{sheet.address(*place)} `{one_line(typed, 60)}` is kept as text: {error}."
                )
                continue
            if how := reaches_outside(formula.stored, names):  # it is this that Excel will read
                refused.append(f"{sheet.address(*place)} {how}.")
            cell.formula = formula.stored
            cell.spill = (1, 1) if formula.is_array or typed.startswith("{") else None
    if refused:
        lines = [
            "Nothing was written: a formula may not reach outside the workbook.",
            *at_most_ten(refused, "such formulas"),
            f"The sheets are {one_line(', '.join(names.values()), 500)}. "
            "To keep a cell as text, begin it with `'=`.",
        ]
        raise FixableError("\n".join(lines))
    return formulas, problems


def _compute(sheets: list[Sheet], formulas: dict[Place, Formula]) -> Results:
    values = {
        (sheet.name, *place): cell.value
        for sheet in sheets
        for place, cell in sheet.cells.items()
        if cell.value is not None
    }
    rewriter, texts = Rewriter(), dict[Place, str]()
    for place, formula in formulas.items():
        try:
            texts[place] = "=0" if formula.uncomputed else rewriter.rewrite(formula.tree, place)
        except NotComputableError as error:
            texts[place], formulas[place] = "=0", replace(formula, uncomputed=str(error))
    work = run_apart(
        engine.evaluate,
        [*(sheet.name for sheet in sheets), BLANK_SHEET, SCRATCH_SHEET],
        values,
        texts | rewriter.scratch,
        {place for place, formula in formulas.items() if formula.uncomputed},
        engine.MAX_SECONDS,
        engine.MAX_MEMORY,
    )
    try:
        return asyncio.run(work)
    except FixableError:
        raise
    except ToolError:
        raise FixableError(
            f"Nothing was written: the formulas could not be computed within the limits of "
            f"{engine.MAX_SECONDS} seconds and {engine.MAX_MEMORY // 10**6:,} MB. "
            "Use smaller ranges, or give the values."
        ) from None
    finally:
        close_idle_workers()  # the engine does not give its memory back


def _store(sheets: dict[str, Sheet], formulas: dict[Place, Formula], results: Results) -> list[str]:
    problems: dict[bool, list[str]] = defaultdict(list)  # causes first, then what follows from them
    merged = {name: _merged(sheet) for name, sheet in sheets.items()}
    for place, formula in formulas.items():
        name, row, column = place
        sheet, value = sheets[name], results.values.get(place)
        cell, kind = sheet.cells[row, column], value["kind"] if isinstance(value, dict) else ""
        said = f"{sheet.address(row, column)} `{one_line(cell.formula, 60)}`"
        if kind == "Circ":
            problems[True].append(f"{said} is circular: it depends on its own result.")
        elif place in results.unknown:
            why = formula.uncomputed or "it, or a cell that it uses,"
            problems[bool(formula.uncomputed)].append(
                f"{said} has no value until Excel opens it: {why} cannot be computed here."
            )
        else:
            rows, columns = results.spills.get(place, (1, 1))
            filled = [(row + y, column + x) for y in range(rows) for x in range(columns)]
            if filled[1:] and not merged[name].isdisjoint(filled):
                cell.value = "#VALUE!"
                problems[True].append(f"{said} gives {_ERRORS['Spill']}.")
                continue
            cell.spill = results.spills.get(place, cell.spill)
            for each in filled:
                found = results.values[name, *each]
                sheet.cells.setdefault(each, Cell()).value = _storable(found)
                kind = kind or (found["kind"] if isinstance(found, dict) else "")
            if kind:
                problems[True].append(f"{said} gives {_ERRORS.get(kind, 'an error')}.")
    return problems[True] + problems[False]


def _merged(sheet: Sheet) -> set[tuple[int, int]]:
    """The places that merged cells cover. The engine takes them for empty."""
    return {
        (row + y, column + x)
        for (row, column), cell in sheet.cells.items()
        if cell.rows * cell.columns > 1
        for y in range(cell.rows)
        for x in range(cell.columns)
    }


def _storable(value: Any) -> str | float | bool:
    if isinstance(value, dict):
        kind = value["kind"]
        return "#VALUE!" if kind in ("Spill", "Calc") else _ERRORS.get(kind, "#VALUE!")
    if isinstance(value, float) and not math.isfinite(value):
        return "#NUM!"
    if isinstance(value, str):  # CHAR(1) would make the file's XML invalid
        return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", value)
    return 0 if value is None else value


def _sample(sheets: dict[str, Sheet], formulas: dict[Place, Formula]) -> list[str]:
    """The last result of each column, mostly its total, saves the model from reading the file."""
    last = {(name, column): row for name, row, column in formulas}
    shown: list[str] = []
    for (name, column), row in last.items():
        cell = sheets[name].cells[row, column]
        if cell.value is not None and len(shown) < _MAX_SHOWN:
            value = one_line(in_words(cell.value, cell.number_format), 40)
            shown.append(f"{sheets[name].address(row, column)} = {value}")
    return [f"Computed, for example: {'; '.join(shown)}."] if shown else []
