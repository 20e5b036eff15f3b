"""Formulas rewritten for the engine, where it would give a believable value that is not Excel's.

- Given a range in place of one value, most of its functions look at the first cell alone. So each
  such call is spelt out cell by cell on a scratch sheet, and the formula refers to those cells.
- It compares and prints numbers with 17 digits, where Excel uses 15 and so has 0.1+0.2 equal 0.3.
- It takes the criterion ">20%" for text, and `ROWS(A$2:A2)` in A2 for a circle.

The workbook itself holds the formulas as the model wrote them.
"""

import re

from xlsxwriter.utility import quote_sheetname, xl_cell_to_rowcol, xl_range, xl_rowcol_to_cell

from .arguments import ERROR, OF_ARRAYS, RANGE_PLACES, Tree, function_name, operands
from .engine import FIFTEEN_DIGITS, Place
from .values import typed

# No sheet of a workbook can have these names.
BLANK_SHEET, SCRATCH_SHEET = "?", "??"
_MAX_SCRATCH_CELLS = 100_000
_MAX_SCRATCH_CHARACTERS = 5_000_000

Shape = tuple[int, int]  # rows and columns
_ONE, _UNKNOWN = (1, 1), (0, 0)
_COMPARISONS = ("=", "<>", "<", ">", "<=", ">=")
_WORKS_ON_ARRAYS = ("IF", "IFERROR", "CHOOSE", "LET", "LAMBDA")  # the engine gets these right


class NotComputableError(Exception):
    """Its argument names what the engine cannot compute."""


class Rewriter:
    def __init__(self) -> None:
        self.scratch: dict[Place, str] = {}
        self._spelt: dict[tuple[str, str, Shape], str] = {}
        self._characters = self._next_row = 0
        self._home: Place = ("", 0, 0)
        self._variables: dict[str, Shape] = {}
        self._done: dict[int, str] = {}  # by a call's id, or each level of nesting would multiply

    def rewrite(self, tree: Tree, home: Place) -> str:
        self._home, self._variables, self._done = home, {}, {}
        return "=" + self._text(tree)

    def _text(self, tree: Tree, at: Shape | None = None) -> str:
        """`at` asks for only the value in that row and column of an array."""
        kind = tree["node_type"]
        if kind == "Reference":
            return self._reference(tree["reference"], at)
        if kind == "Array":
            rows = tree["rows"]
            if at:
                return self._text(rows[min(at[0], len(rows) - 1)][min(at[1], len(rows[0]) - 1)])
            return "{" + ";".join(",".join(map(self._text, row)) for row in rows) + "}"
        if kind == "Function":
            return self._function(tree, at)
        if kind == "Call":
            arguments = ",".join(self._text(each) for each in tree["args"])
            return f"{self._text(tree['callee'])}({arguments})"
        if kind == "UnaryOp":
            sign, inner = tree["operator"], self._operand(tree["operand"], at)
            return inner + sign if sign in "%#" else sign + inner
        if kind == "BinaryOp":
            return self._operation(tree, at)
        return _literal(tree.get("value"))

    def _operand(self, tree: Tree, at: Shape | None) -> str:
        text = self._text(tree, at)
        return f"({text})" if operands(tree) else text

    def _operation(self, tree: Tree, at: Shape | None) -> str:
        sign, sides = tree["operator"], operands(tree)
        # A long chain such as A1+B1-C1 must stay flat, since the engine limits nesting.
        before = sides[0].get("operator") if sides[0]["node_type"] == "BinaryOp" else ""
        is_chain = before == sign or {before, sign} in ({"+", "-"}, {"*", "/"})
        texts = [(self._text if is_chain else self._operand)(sides[0], at)]
        texts.append(self._operand(sides[1], at))
        for place, side in enumerate(sides) if sign in (*_COMPARISONS, "&") else ():
            is_plain = side["node_type"] == "Literal" or side.get("operator") == "&"
            if not is_plain and (at or self._shape(side) == _ONE):
                texts[place] = f"{FIFTEEN_DIGITS}({texts[place]})"
        return f"({','.join(texts)})" if sign == "," else sign.join(texts)

    def _function(self, tree: Tree, at: Shape | None) -> str:
        name, arguments = function_name(tree["name"]), tree["args"]
        if name in ("ROW", "COLUMN") and not arguments:
            return str((self._home[1] if name == "ROW" else self._home[2]) + 1)
        if name == ERROR:
            return arguments[0]["value"]
        if name == "INDIRECT":  # outside.py has seen to it that the address is spelt out
            return self._reference(arguments[0]["value"], at)
        if name in ("LET", "LAMBDA"):
            self._learn_variables(name, arguments)
        ranges = RANGE_PLACES.get(name)
        if not at and name not in _WORKS_ON_ARRAYS and not OF_ARRAYS.fullmatch(name):
            shape = self._shape_of_values(name, arguments)
            if shape != _ONE and (shape == _UNKNOWN or ranges is None):
                raise NotComputableError(f"{name} over a range")
            if shape != _ONE:
                if id(tree) not in self._done:
                    self._done[id(tree)] = self._spelt_out(tree, shape)
                return self._done[id(tree)]
        texts = [
            self._text(each, None if place in (ranges or ()) else at)
            for place, each in enumerate(arguments)
        ]
        if re.fullmatch("(ROW|COLUMN)S?", name) and re.fullmatch(r"[^(]+![$\w:]+", ",".join(texts)):
            texts[0] = f"'{BLANK_SHEET}'!{texts[0].rpartition('!')[2]}"
        if re.fullmatch("[A-Z]+IFS?", name):
            texts = list(map(_criterion, texts))
        return f"{name}({','.join(texts)})"

    def _spelt_out(self, call: Tree, shape: Shape) -> str:
        """The scratch cells that hold the call's values. Formulas with the same call share them."""
        rows, columns = shape
        key = self._text(call, (0, 0)), self._text(call, (rows - 1, columns - 1)), shape
        if key not in self._spelt:
            characters = self._characters + rows * columns * len(key[1])
            is_full = len(self.scratch) + rows * columns > _MAX_SCRATCH_CELLS
            if is_full or characters > _MAX_SCRATCH_CHARACTERS:
                raise NotComputableError(f"{function_name(call['name'])} over so many cells")
            top, self._next_row = self._next_row, self._next_row + rows
            self._characters = characters
            for y in range(rows):
                for x in range(columns):
                    self.scratch[SCRATCH_SHEET, top + y, x] = "=" + self._text(call, (y, x))
            self._spelt[key] = f"'{SCRATCH_SHEET}'!{xl_range(top, 0, top + rows - 1, columns - 1)}"
        return self._spelt[key]

    def _reference(self, reference: str, at: Shape | None) -> str:
        if function_name(reference) in self._variables:
            if at:
                raise NotComputableError("a variable in a function over a range")
            return function_name(reference)
        sheet, _, cells = reference.rpartition("!")
        if at and (corners := _corners(cells)):
            top, left, bottom, right = corners
            cells = xl_rowcol_to_cell(min(top + at[0], bottom), min(left + at[1], right))
        return f"{sheet or quote_sheetname(self._home[0])}!{cells}"

    def _learn_variables(self, name: str, arguments: list[Tree]) -> None:
        for place in range(0, len(arguments) - 1, 2 if name == "LET" else 1):
            variable = function_name(arguments[place]["reference"])
            if variable not in self._variables:
                is_one = name == "LAMBDA" or self._shape(arguments[place + 1]) == _ONE
                self._variables[variable] = _ONE if is_one else _UNKNOWN

    def _shape(self, tree: Tree) -> Shape:
        kind = tree["node_type"]
        if kind == "Reference":
            cells = tree["reference"].rpartition("!")[2]
            if corners := _corners(cells):
                return corners[2] - corners[0] + 1, corners[3] - corners[1] + 1
            return self._variables.get(function_name(cells), _UNKNOWN)  # such as a whole column
        if kind == "Array":
            return len(tree["rows"]), len(tree["rows"][0])
        if kind != "Function":
            is_range = tree.get("operator") in ("#", ":", " ", ",")
            return _UNKNOWN if is_range else _common(list(map(self._shape, operands(tree))))
        name, arguments = function_name(tree["name"]), tree["args"]
        if name == "INDIRECT":
            return self._shape({"node_type": "Reference", "reference": arguments[0]["value"]})
        if name in ("LET", "LAMBDA"):
            self._learn_variables(name, arguments)
            return self._shape(arguments[-1]) if arguments else _ONE
        whole_line = name == "INDEX" and any(
            each["node_type"] == "Omitted" or each.get("value") == 0 for each in arguments[1:]
        )
        if OF_ARRAYS.fullmatch(name) or whole_line or (name == "OFFSET" and arguments[3:]):
            return _UNKNOWN
        return self._shape_of_values(name, arguments)

    def _shape_of_values(self, name: str, arguments: list[Tree]) -> Shape:
        ranges = RANGE_PLACES.get(name, ())
        return _common([self._shape(each) for at, each in enumerate(arguments) if at not in ranges])


def _common(shapes: list[Shape]) -> Shape:
    """A single row or column is repeated to match the others. Any other mismatch we leave alone."""
    rows, columns = ({shape[side] for shape in shapes} - {1} for side in (0, 1))
    if _UNKNOWN in shapes or len(rows) > 1 or len(columns) > 1:
        return _UNKNOWN
    return max(rows, default=1), max(columns, default=1)


def _corners(cells: str) -> tuple[int, int, int, int] | None:
    ends = cells.upper().replace("$", "").split(":")
    if not all(re.fullmatch("[A-Z]{1,3}[0-9]+", end) for end in ends):
        return None
    rows, columns = zip(*map(xl_cell_to_rowcol, ends), strict=True)
    return min(rows), min(columns), max(rows), max(columns)


def _literal(value: object) -> str:
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else repr(value).upper().removesuffix(".0")


def _criterion(text: str) -> str:
    found = re.fullmatch(r'"([<>]=?|<>|=)([^"]+)"', text)
    value = typed(found[2])[0] if found else None
    return f'"{found[1]}{value!r}"' if found and isinstance(value, float) else text
