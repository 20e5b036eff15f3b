"""Sheets, their names, typed cells and the look of a workbook."""

import zipfile
from datetime import datetime, time

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from amanu.core.errors import ToolError
from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make


@pytest.fixture
def book(work, home, tmp_path):
    """The workbook, and what the model is told."""

    def write(content):
        written = make(content, ".xlsx", work / "a.xlsx", Workspace(work, home), tmp_path)
        (work / "a.xlsx").write_bytes(written.data)
        return openpyxl.load_workbook(work / "a.xlsx"), "\n".join(written.remarks)

    return write


def column(*cells, header="Value"):
    return f"|{header}|\n|-|\n" + "".join(f"| {cell} |\n" for cell in cells)


def values(sheet):
    return [list(row) for row in sheet.values]


def test_the_model_gets_a_sheet_for_each_table(use_tool, work):
    content = "# Shop\n## Sales\n|Item|Price|\n|-|-|\n|Tea|$3.50|\n|Total|=SUM(B2:B2)|\n## 库存\n"
    call = use_tool("generate_document", path="shop.xlsx", content=content + column(4))
    assert "2 sheets (Sales, 库存), 1 formula" in call.output
    assert "Sales!B3 = 3.5" in call.output
    made = openpyxl.load_workbook(work / "shop.xlsx", data_only=True)
    sales = made["Sales"]
    assert made.sheetnames == ["Sales", "库存"]
    assert values(sales) == [["Item", "Price"], ["Tea", 3.5], ["Total", 3.5]]
    assert [sales[name].font.b for name in ("A1", "A2", "B3")] == [True, False, True]
    assert (sales.freeze_panes, sales.auto_filter.ref) == ("A2", "A1:B2")
    assert (sales.print_title_rows, sales.oddHeader.left.text) == ("$1:$1", "Shop › Sales")
    assert sales.sheet_properties.pageSetUpPr.fitToPage


TYPED = [
    ("42", 42, "General"),
    ("-3.50", -3.5, "0.00"),
    ("−7", -7, "General"),
    ("1,234,567.89", 1234567.89, "#,##0.00"),
    ("(1,200)", -1200, "#,##0;(#,##0)"),
    ("123456789012345", 123456789012345, "0"),
    ("0.30000000000000004", 0.3, "0.000000000000000"),
    ("1.5e-3", 0.0015, "0.0E+00"),
    ("12.5%", 0.125, "0.0%"),
    ("+8%", 0.08, "+0%;-0%;0%"),
    ("**$1,200**", 1200, '"$"#,##0'),
    ("-€5.00", -5, '"€"#,##0.00'),
    ("300元", 300, '0"元"'),
    ("2025-03-01", datetime(2025, 3, 1), "yyyy-mm-dd"),
    ("2025-03-01T09:30:15", datetime(2025, 3, 1, 9, 30, 15), "yyyy-mm-dd hh:mm:ss"),
    ("2025年3月1日", datetime(2025, 3, 1), 'yyyy"年"m"月"d"日"'),
    ("09:30", time(9, 30), "hh:mm"),
    ("true", True, "General"),
]
TEXT = [
    *["007", "1234567890123456", "+8613800138000", "555-0100", "(555) 010-0100", "12E3", "1,23"],
    *[
        "1.2.3",
        "2025-02-30",
        "1850-01-01",
        "03/04/2025",
        "2025-03-01T09:30:00+02:00",
        "(1)",
        "16:9",
    ],
    *["+1", "-x", "@a", "=", "==>", "nan", "inf", "１２", "#N/A", "{a}"],
]


def test_cells_are_typed_and_shown_as_they_were_written(book):
    made, _ = book(column(*(text for text, *_ in TYPED)))
    found = [(cell.value, cell.number_format) for cell in made.active["A"][1:]]
    assert found == [(value, shown) for _, value, shown in TYPED]


def test_what_only_looks_like_a_value_stays_text(book):
    made, _ = book(column(*TEXT, 42))
    cells = made.active["A"][1:]
    assert [cell.value for cell in cells] == [*TEXT, 42]
    assert {cell.data_type for cell in cells[:-1]} == {"s"}


@pytest.mark.parametrize(
    ("header", "cells", "kind"),
    [
        ("Code", ["007", "123"], str),
        ("Phone number", ["2025550100"], str),
        ("联系人", ["13800138000", "15912345678"], str),
        ("Revenue", ["13800138000", "9100200300"], int),
        ("Mobile revenue", ["12000"], int),
        ("Code", ["`12`", "'34", "10<sup>6</sup>"], str),
    ],
)
def test_a_column_of_codes_is_text_throughout(book, header, cells, kind):
    made, _ = book(column(*cells, header=header))
    assert {type(cell.value) for cell in made.active["A"][1:]} == {kind}


@settings(max_examples=25)
@given(st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=20))
def test_any_amount_comes_back_as_itself(book, amounts):
    made, _ = book(column(*(f"{amount:,}" for amount in amounts)))
    assert [cell.value for cell in made.active["A"][1:]] == [float(each) for each in amounts]


@settings(max_examples=25)
@given(
    st.lists(st.text("aA 销😀'[]:?/&", max_size=40) | st.just("History"), min_size=1, max_size=4)
)
def test_any_headings_give_valid_names_that_differ(book, headings):
    made, _ = book("".join(f"## {each}\n{column(1)}\n" for each in headings * 2))
    names = made.sheetnames
    assert len({name.lower() for name in names} - {"history"}) == len(names) >= 2 * len(headings)
    for name in names:
        assert 0 < len(name.encode("utf-16-le")) <= 62
        assert not set(name) & set("[]:*?/\\")
        assert name == name.strip("'")


def test_a_changed_name_is_reported_and_a_bold_line_names_a_table(book):
    made, remarks = book(
        f"## Q1/Q2\n{column(1)}\n## Both\n**In**\n\n{column(1)}\n**Out**\n\n{column(2)}"
    )
    assert made.sheetnames == ["Q1-Q2", "In", "Out"]
    assert "'Q1/Q2' is named 'Q1-Q2'" in remarks


def test_text_around_the_tables_is_kept_and_reported(book):
    long = "Many words. " * 300
    content = f"# T\nSee [it](https://a.example).[^1]\n## A\n{column(1)}\n- One\n\n{long}\n"
    made, remarks = book(content + "## Empty\n\n[^1]: Why.")
    assert values(made["A"]) == [["Value"], [1]]
    lines = [cell.value for cell in made["Notes"]["A"]]
    assert lines[:4] == ["T", "See it (https://a.example).[1]", "A", "• One"]
    assert "".join(lines[4:-2]) == long.strip()
    assert lines[-2:] == ["Empty", "[1] Why."]
    assert "on a last sheet, Notes" in remarks


def test_columns_are_as_wide_as_their_cells_need(book):
    made, _ = book(f"|a|b|c|d|\n|-|-|-|-|\n|1|{'汉' * 12}|$1,234,567,890.12|{'word ' * 60}|")
    sheet = made.active
    a, b, c, d = (sheet.column_dimensions[letter].width for letter in "ABCD")
    assert a < 12 < 19 < c < 24 < b < d < 62
    assert sheet["D2"].alignment.wrap_text
    assert sheet.row_dimensions[2].height > 5 * 15


def test_spans_are_merged(book):
    head = "<tr><th rowspan=2>Who<th colspan=2>Year<tr><th>H1<th>H2"
    made, _ = book(f"<table>{head}<tr><td>Ann<td colspan=2>5</table>")
    sheet = made.active
    assert sorted(map(str, sheet.merged_cells.ranges)) == ["A1:A2", "B1:C1", "B3:C3"]
    assert (sheet["B3"].value, sheet.freeze_panes) == (5, "A3")


def test_links_and_footnotes_leave_a_cell_its_value(book):
    two = "[a](https://a.example/) [b](https://b.example/)"
    cells = column("[12](https://a.example/x)", "[go](#b)", two, "30[^1]")
    made, remarks = book(f"## A\n{cells}\n## B\n{column(1)}\n[^1]: A guess.")
    sheet = made["A"]
    assert (sheet["A2"].value, sheet["A2"].hyperlink.target) == (12, "https://a.example/x")
    assert sheet["A3"].hyperlink.location == "B!A1"
    assert sheet["A4"].comment.text == "https://b.example/"
    assert "A!A4 has a link" in remarks
    assert (sheet["A5"].value, sheet["A5"].comment.text) == (30, "A guess.")


def test_a_picture_stands_beside_its_table(book, work):
    Image.new("RGB", (1200, 600), "teal").save(work / "chart.png")
    book(f"## A\n{column(1)}\n![Sales](chart.png)")
    with zipfile.ZipFile(work / "a.xlsx") as file:
        drawing = file.read("xl/drawings/drawing1.xml").decode()
    assert "<xdr:from><xdr:col>2</xdr:col>" in drawing
    assert 'descr="Sales"' in drawing
    assert f'cx="{640 * 9525}" cy="{320 * 9525}"' in drawing


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Only\nwords", "has none"),
        (column("x" * 40_000), "Sheet1!A2 is over Excel's limit"),
        (f"{column(1)}\n" * 201, "over 200 tables"),
    ],
    ids=["no table", "long cell", "many tables"],
)
def test_what_cannot_be_a_workbook_is_refused(book, content, cause):
    with pytest.raises(ToolError, match=cause):
        book(content)
