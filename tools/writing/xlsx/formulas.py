"""A formula as the model typed it, checked and put in the form in which Excel stores one."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import formualizer
from xlsxwriter.utility import quote_sheetname
from xlsxwriter.worksheet import FUTURE_FUNCTIONS

from ....core.text import one_line
from .arguments import COUNTS, ERROR, Tree, function_name, is_array, operands
from .outside import unquoted

MAX_LENGTH = 8000  # Excel allows 8,192 characters, and the prefixes of newer functions count

# Excel's older functions that the engine lacks. xlsxwriter lists the newer ones.
_NOT_IN_ENGINE = re.compile(
    r"AMOR(DEGRC|LINC)|AREAS|BAHTTEXT|COUP(DAYBS|DAYS|DAYSNC|NCD|NUM|PCD)|DISC|M?DURATION|FVSCHEDULE"
    r"|INTRATE|MDETERM|MINVERSE|MMULT|ODD[FL](PRICE|YIELD)|(PRICE|YIELD)(DISC|MAT)|PROB|RECEIVED|VDB"
)
_QUOTED = r""""(?:[^"]|"")*"|'(?:[^']|'')*'"""
_CELL = r"\$?(?:[A-W][A-Z]{2}|X[A-E][A-Z]|XF[A-D]|[A-Z]{1,2})"
_ROW = r"\$?(?:[1-9][0-9]{0,5}|10[0-4][0-9]{4})"
_RANGE = re.compile(rf"{_CELL}{_ROW}(:{_CELL}{_ROW})?|{_CELL}:{_CELL}|{_ROW}:{_ROW}")
_FULL_WIDTH = str.maketrans("（），：；！＋－＊／×÷−", "(),:;!+-*/*/-")


class NotAFormulaError(Exception):
    """Excel could not read it, and would call the whole file damaged."""


@dataclass(frozen=True)
class Formula:
    stored: str  # xlsxwriter adds the prefixes of the newer functions
    tree: Tree
    is_array: bool
    recent: str  # a function in it that came with Excel 2021 or later
    uncomputed: str  # a function in it that Excel has and the engine lacks


def tidied(typed: str, sheets: dict[str, str]) -> str:
    """Mends the slips that have one meaning. `sheets` maps lower-case headings to sheets' names."""

    def sheet(found: re.Match[str]) -> str:
        name = sheets.get(unquoted(found[1]).lower()) if found[1] else None
        return f"{quote_sheetname(name)}!" if name else found[0]

    if typed.startswith("{"):
        typed = typed[1:-1]
    if "!" in typed or "！" in typed:
        typed = _sheet_pattern(tuple(sheets)).sub(sheet, typed)
    pieces = re.split(rf"({_QUOTED}|[\w.]+!)", typed)
    pieces[::2] = [
        re.sub(r"\\(?=[*_$<>&^!])", "", each).translate(_FULL_WIDTH) for each in pieces[::2]
    ]
    if not any("," in each or "{" in each for each in pieces[::2]):
        pieces[::2] = [each.replace(";", ",") for each in pieces[::2]]
    return "".join(pieces)


def read_formula(text: str) -> Formula:
    try:
        tokens = [(each.value, str(each.subtype)) for each in formualizer.tokenize(text) if each]
        marked = (f'{ERROR}("{value}")' if kind == "Error" else value for value, kind in tokens)
        tree = formualizer.parse("=" + "".join(marked)).to_dict()
    except (formualizer.ParserError, formualizer.TokenizerError) as error:
        reason = re.sub(r"^\w+ at position \d+: |(:|, got)? TokenSpan.*", "", str(error))
        raise NotAFormulaError(one_line(reason, 80)) from None
    _check_parts(tree)
    variables = set(_variables(tree))
    stored: list[str] = []
    for value, kind in tokens:
        if kind == "Open" and value not in "({":
            value = _function(value[:-1], variables) + "("
        elif kind == "Range":
            value = _reference(value, variables)
        elif kind == "Text" and len(value) > 257:
            raise NotAFormulaError("Excel allows 255 characters between quotes")
        elif value == "#" and stored:
            value = f"ANCHORARRAY({stored.pop()})"
        elif value == "@":
            continue  # to take one cell of a range is what a plain formula does anyway
        stored.append(value)
    calls = [each[:-1] for each in stored if re.fullmatch(r"[A-Z][A-Z0-9.]*\(", each)]
    lacking = next((name for name in calls if not _engine_has(name)), "")
    recent = next((name for name in calls if _is_recent(name)), "")
    formula = "=" + "".join(stored).strip()
    return Formula(formula, tree, is_array(tree), recent, lacking)


def branches(tree: Tree) -> Iterator[Tree]:
    """The tree, and every tree within it."""
    waiting: list[Any] = [tree]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            if "node_type" in each:
                yield each
            waiting += reversed(each.values())
        elif isinstance(each, list):
            waiting += reversed(each)


@lru_cache(1)
def _sheet_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """Finds a sheet's name before its `!`, also where the quotes that it needs were left off."""
    bare = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(
        rf""""(?:[^"]|"")*"|('(?:[^']|'')*'|(?<![\w.\]:])(?:{bare}))[!！]|'(?:[^']|'')*'""",
        re.IGNORECASE,
    )


def _is_recent(name: str) -> bool:
    """xlsxwriter marks those that can spill, and nearly all of them are recent."""
    others = ("LET", "XMATCH", "TEXTAFTER", "TEXTBEFORE")
    return name in others or (FUTURE_FUNCTIONS.get(name, 0) > 0 and name != "SWITCH")


def _check_parts(tree: Tree) -> None:
    """The engine's parser is more forgiving than Excel's."""
    for each in branches(tree):
        sign, sides = each.get("operator"), operands(each)
        if sign in (",", " ", "#") and any(side["node_type"] != "Reference" for side in sides):
            raise NotAFormulaError(f"there is a stray {sign!r}")  # as in =1,200*B2
        if each.get("value") == math.inf:
            raise NotAFormulaError("a number is too large")
        name = function_name(each.get("name", ""))
        if name in COUNTS and not COUNTS[name][0] <= len(each["args"]) <= COUNTS[name][1]:
            wanted = " to ".join(map(str, dict.fromkeys(COUNTS[name])))
            raise NotAFormulaError(f"{name} takes {wanted} arguments, not {len(each['args'])}")


def _variables(tree: Tree) -> Iterator[str]:
    for each in branches(tree):
        step = {"LET": 2, "LAMBDA": 1}.get(function_name(each.get("name", "")))
        for argument in each["args"][:-1:step] if step else ():
            name = function_name(argument.get("reference", ""))
            if not re.fullmatch(r"[^\W\d]\w*", name) or _RANGE.fullmatch(name):
                raise NotAFormulaError(f"{name or 'a value'} cannot be a variable's name")
            yield name


def _function(spelt: str, variables: set[str]) -> str:
    name = function_name(spelt)
    if name in variables and not _engine_has(name):
        return f"_xlpm.{name.lower()}"
    is_known = name in FUTURE_FUNCTIONS or _NOT_IN_ENGINE.fullmatch(name) or _engine_has(name)
    if not is_known:
        raise NotAFormulaError(f"there is no function {one_line(name, 40)}")
    return name


def _reference(spelt: str, variables: set[str]) -> str:
    if (name := function_name(spelt)) in variables:
        return f"_xlpm.{name.lower()}"
    sheet, mark, cells = spelt.rpartition("!")
    if not _RANGE.fullmatch(cells.upper()) or (mark and not re.fullmatch(r"[^\[\]/\\]+", sheet)):
        raise NotAFormulaError(f"{one_line(spelt, 40)} is not an address such as B2 or Sales!B2:B9")
    return sheet + mark + cells.upper()


@lru_cache(1000)
def _engine_has(name: str) -> bool:
    if not re.fullmatch(r"[A-Z][A-Z0-9.]*", name):
        return False
    book = formualizer.Workbook(mode=formualizer.WorkbookMode.Ephemeral)
    book.add_sheet("Probe")
    book.set_formula("Probe", 1, 1, f"={name}()")
    answer = book.evaluate_cell("Probe", 1, 1)
    return not (isinstance(answer, dict) and answer["kind"] == "Name")
