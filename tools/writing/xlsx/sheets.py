"""A document's tables as sheets of typed cells, and what stands around them as notes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell

from ....core.errors import FixableError
from ....core.text import one_line
from ..markdown.nodes import Branch, Document, Node, find, header_rows, plain
from ..paragraphs import Paragraph, Run, as_lines, flatten, text_of
from .values import GENERAL, TEXT, Value, holds_codes, typed

MAX_SHEETS = 200
_MAX_NAME = 31
_MAX_TRAIL = 120  # what fits at the top of a printed page
_IN_BOLD = re.compile(r"(\*{1,3}|_{1,3})((?:\\?')?=.*)\1")


@dataclass
class Cell:
    runs: tuple[Run, ...] = ()
    value: Value | None = None  # of a formula too, once it is computed
    number_format: str = GENERAL
    formula: str = ""
    spill: tuple[int, int] | None = None  # the rows and columns that an array formula fills
    rows: int = 1
    columns: int = 1
    align: str = ""
    head: bool = False
    comment: str = ""


@dataclass
class Sheet:
    name: str
    heading: str = ""  # the name that the model asked for
    trail: list[Branch] = field(default_factory=list)  # the headings above it, outermost first
    cells: dict[tuple[int, int], Cell] = field(default_factory=dict)  # by row and column, from 0
    header_rows: int = 0
    images: list[Branch] = field(default_factory=list)

    def address(self, row: int, column: int) -> str:
        return f"{quote_sheetname(self.name)}!{xl_rowcol_to_cell(row, column)}"


def read_sheets(document: Document) -> tuple[list[Sheet], list[Paragraph | Branch]]:
    """The sheets, and the paragraphs, listings and pictures that belong to none of them."""
    if sum(1 for _ in find(document.body, "table")) > MAX_SHEETS:
        raise FixableError(f"There are over {MAX_SHEETS} tables, the limit. Split the workbook.")
    sheets: list[Sheet] = []
    notes: list[Paragraph | Branch] = []
    trail: list[Branch] = []
    noted: set[str] = set()
    names = _Names()
    sections = _sections(document.body)
    for index, (heading, blocks) in enumerate(sections):
        if heading:
            trail = [each for each in trail if each["level"] < heading["level"]] + [heading]
        made, rest = _section(blocks, trail, names)
        sheets += made
        following = sections[index + 1][0] if index + 1 < len(sections) else None
        is_parent = heading and following and following["level"] > heading["level"]
        fits_page = sum(len(plain(each["body"])) for each in trail) <= _MAX_TRAIL
        # A sheet prints the headings above it. Any other heading has only the notes to go to.
        if rest or not fits_page or not (made or is_parent):
            notes += flatten([each for each in trail if each["label"] not in noted])
            noted.update(each["label"] for each in trail)
        notes += rest
    if not sheets:
        raise FixableError(
            "A workbook is made of tables, and `content` has none. Give each sheet as a heading "
            "and a Markdown table: `| A | B |`, then `| --- | --- |`, then the rows."
        )
    return sheets, notes + _footnotes(document.body)


def notes_name(sheets: list[Sheet], language: str) -> str:
    return _Names({sheet.name.lower() for sheet in sheets}).add(
        {"zh": "说明", "ja": "メモ", "ko": "메모"}.get(language, "Notes")
    )


@dataclass
class _Names:
    taken: set[str] = field(default_factory=set)

    def add(self, wanted: str) -> str:
        """The nearest name that Excel allows and that no other sheet has."""
        allowed = re.sub(r"[/\\]", "-", wanted).translate(str.maketrans("[]:*?", "()   "))
        allowed = " ".join(allowed.split()).strip("' ") or f"Sheet{len(self.taken) + 1}"
        name, number = _cut(allowed, _MAX_NAME), 1
        while name.lower() in self.taken or name.lower() == "history":  # Excel reserves that one
            number += 1
            name = f"{_cut(allowed, _MAX_NAME - len(str(number)) - 1)} {number}"
        self.taken.add(name.lower())
        return name


def _cut(text: str, limit: int) -> str:
    """Excel counts in UTF-16, where an emoji is two."""
    return text.encode("utf-16-le")[: 2 * limit].decode("utf-16-le", "ignore").rstrip("' ")


def _sections(body: list[Node]) -> list[tuple[Branch | None, list[Node]]]:
    sections: list[tuple[Branch | None, list[Node]]] = [(None, [])]
    for block in body:
        if not isinstance(block, str) and block["kind"] == "heading":
            sections.append((block, []))
        else:
            sections[-1][1].append(block)
    return sections


def _section(
    blocks: list[Node], trail: list[Branch], names: _Names
) -> tuple[list[Sheet], list[Paragraph | Branch]]:
    parts = list(flatten(blocks))
    tables = [part for part in parts if not isinstance(part, Paragraph) and part["kind"] == "table"]
    sheets: list[Sheet] = []
    rest: list[Paragraph | Branch] = []
    for before, part in zip([None, *parts], parts, strict=False):
        if isinstance(part, Paragraph) or part["kind"] != "table":
            rest.append(part)
            continue
        heading = one_line(plain(trail[-1]["body"])) if trail else ""
        # Where the heading cannot tell the tables apart, a bold line above each one does.
        if isinstance(before, Paragraph) and before.role == "lead" and (tables[1:] or not trail):
            heading = one_line(text_of(before.runs)).rstrip(":：")
            if len(heading) <= _MAX_NAME:
                rest.pop()
        sheets.append(_sheet(part, names.add(heading), heading, trail))
    if sheets:
        sheets[0].images += [p for p in rest if isinstance(p, dict) and p["kind"] == "image"]
        rest = [p for p in rest if isinstance(p, Paragraph) or p["kind"] != "image"]
    return sheets, rest


def _sheet(table: Branch, name: str, heading: str, trail: list[Branch]) -> Sheet:
    sheet = Sheet(name, heading, trail, images=list(find(table["body"], "image")))
    sheet.header_rows = header_rows(table)
    columns: dict[int, list[Cell]] = defaultdict(list)
    for node in table["body"]:
        cell = sheet.cells[node["y"], node["x"]] = _cell(node)
        if not cell.formula and node["y"] >= sheet.header_rows:
            columns[node["x"]].append(cell)
    for x, cells in columns.items():
        header = text_of(sheet.cells.get((sheet.header_rows - 1, x), Cell()).runs)
        if holds_codes(header, [text_of(cell.runs) for cell in cells]):
            for cell in cells:
                if (text := text_of(cell.runs)).isdigit():
                    cell.value, cell.number_format = text, TEXT
    return sheet


def _cell(node: Branch) -> Cell:
    cell = Cell(rows=node["rows"], columns=node["columns"], align=node["align"], head=node["head"])
    runs = as_lines(node["body"])
    notes = [each["note"] for each in find(node["body"], "footnote")]
    cell.comment = "\n".join(text_of(as_lines(note)) for note in notes)
    source, styles = node["source"].strip(), frozenset[str]()
    if notes:  # the mark would turn a number into text, so the note goes beside the cell
        runs = tuple(run for run in runs if "footnote" not in run.styles)
        source = re.sub(r"(\[\^[^\]]+\])+$", "", source)
    if bold := _IN_BOLD.fullmatch(source):
        source, styles = bold[2], frozenset({"emphasis" if len(bold[1]) == 1 else "strong"})
    is_code = bool(runs) and "code" in runs[0].styles
    if re.match(r"=.*\w|=.*\"|\{=.+\}$", source, re.DOTALL) and not is_code:
        return replace(cell, runs=(Run(source, styles),), formula=source)
    if source.startswith(("'=", "\\=")):  # as typed, since Markdown would eat the stars of A*B*C
        runs = (Run(source[1:], styles),)
        return replace(cell, runs=runs, value=source[1:])
    text = text_of(runs)
    if source.startswith("'") and re.fullmatch(r"'([-+@].*|[0-9][-0-9.,:/ ]*)", text, re.DOTALL):
        runs = (runs[0]._replace(text=runs[0].text[1:]), *runs[1:])
        return replace(cell, runs=runs, value=text[1:], number_format=TEXT)
    cell.runs, cell.value = runs, text or None
    # 10<sup>6</sup> is not 106.
    if text and not cell.head and not any(run.styles & {"code", "sub", "sup"} for run in runs):
        cell.value, cell.number_format = typed(text)
    return cell


def _footnotes(body: list[Node]) -> list[Paragraph | Branch]:
    """Those that are referred to from outside the tables."""
    in_cells = {id(each) for table in find(body, "table") for each in find([table], "footnote")}
    marks = {each["number"]: each for each in find(body, "footnote") if id(each) not in in_cells}
    return [
        Paragraph((Run(f"[{number}] "), *as_lines(mark["note"])), role="footnote")
        for number, mark in marks.items()
    ]
