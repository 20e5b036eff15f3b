"""A document as an Excel workbook: a sheet for each table, and one for the text around them."""

import re
from io import BytesIO

from xlsxwriter import Workbook

from ....core.text import count, one_line
from ..markdown.languages import EAST_ASIAN_FONTS
from ..markdown.nodes import Branch, Document, Written
from ..one_line_maths import left_as_source
from ..paragraphs import Paragraph, Run, as_lines, text_of, with_addresses, with_marker
from ..remarks import at_most_ten
from .calculate import calculate
from .drawing import Painter
from .sheets import Cell, Sheet, notes_name, read_sheets

_NOTE_CHARACTERS = 1000  # a row cannot be made tall enough to show much more
_PIECE = re.compile(rf".{{1,{_NOTE_CHARACTERS}}}(?:(?<=[ 。])|$)|.{{1,{_NOTE_CHARACTERS}}}")


def write(document: Document) -> Written:
    sheets, notes = read_sheets(document)
    remarks = at_most_ten(_renamed(sheets), "sheets with other names") + calculate(sheets)
    file = BytesIO()
    family = EAST_ASIAN_FONTS.get(document.language)
    font = {"font_name": family, "font_size": 10} if family else {}
    options = {"in_memory": True, "use_future_functions": True, "default_format_properties": font}
    book = Workbook(file, options)
    book.set_properties({"title": one_line(document.title, 250)})
    painter = Painter(book, document, sheets)
    for sheet in sheets:
        painter.table(sheet)
    if notes:
        name = notes_name(sheets, document.language)
        painter.notes(_notes_sheet(name, notes))
        remarks.append(f"What stands outside the tables is on a last sheet, {name}.")
    book.close()
    remarks += at_most_ten(painter.remarks, "such links") + _formulas_as_code(sheets)
    remarks += left_as_source(document.body)
    return Written(file.getvalue(), _summary(sheets, bool(notes)), remarks)


def _summary(sheets: list[Sheet], has_notes: bool) -> str:
    names = one_line(", ".join(sheet.name for sheet in sheets), 200)
    formulas = sum(bool(cell.formula) for sheet in sheets for cell in sheet.cells.values())
    summary = f"{count(len(sheets), 'sheet')} ({names})" + " and the notes" * has_notes
    return summary + f", {count(formulas, 'formula')}" * bool(formulas)


def _renamed(sheets: list[Sheet]) -> list[str]:
    return [
        f"The sheet for {one_line(sheet.heading, 60)!r} is named {sheet.name!r}, as Excel requires."
        for sheet in sheets
        if sheet.heading and sheet.heading != sheet.name
    ]


def _formulas_as_code(sheets: list[Sheet]) -> list[str]:
    """Models put formulas in backticks out of habit, and would believe them computed."""
    found = [
        sheet.address(*place)
        for sheet in sheets
        for place, cell in sheet.cells.items()
        if cell.runs and "code" in cell.runs[0].styles and cell.runs[0].text.startswith("=")
    ]
    more = f" and {len(found) - 1} more" * (len(found) > 1)
    return [f"{each}{more}: in backticks, `=…` is text, not a formula." for each in found[:1]]


def _notes_sheet(name: str, notes: list[Paragraph | Branch]) -> Sheet:
    sheet = Sheet(name)
    for note in notes:
        if isinstance(note, dict) and note["kind"] == "image":
            sheet.images.append(note)
            continue
        runs = with_marker(note) if isinstance(note, Paragraph) else as_lines([note])
        if len({run.link for run in runs}) > 1:  # a cell is a link as a whole, or not at all
            runs = with_addresses(runs)
        is_heading = isinstance(note, Paragraph) and note.role == "lead"
        for row in _rows(runs):
            sheet.cells[len(sheet.cells), 0] = Cell(row, text_of(row), head=is_heading)
    return sheet


def _rows(runs: tuple[Run, ...]) -> list[tuple[Run, ...]]:
    """A row for each line, and several for a line that is very long."""
    rows: list[list[Run]] = [[]]
    size = 0
    for run in runs:
        if run.text == "\n":
            rows.append([])
            size = 0
            continue
        for piece in _PIECE.findall(run.text):
            if size + len(piece) > _NOTE_CHARACTERS:
                rows.append([])
                size = 0
            rows[-1].append(run._replace(text=piece))
            size += len(piece)
    return [tuple(row) for row in rows if row]
