"""A workbook's cells, and the limits on reading them."""

import datetime
import io
import re
import subprocess
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from amanu import ToolError
from amanu.tools.files.documents.sheets.text import workbook_text
from amanu.tools.files.tables.answers import answer

ID = "110101199003074518"


@pytest.fixture
def read(use_tool, work):
    """What read_file says of these bytes, without the line numbers. The name gives no hint."""

    def read(data, **args):
        (work / "file.txt").write_bytes(data)
        done = use_tool("read_file", path="file.txt", **args)
        return f"ERROR {done.error}" if done.error else re.sub(r"(?m)^\d+\| ", "", done.output)

    return read


def saved(book):
    book.save(data := io.BytesIO())
    return data.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def first_column(book):
    return re.findall(r"(?m)^\| \d+ \| (.*) \|$", workbook_text(saved(book), "a.xlsx"))


def ods(rows):
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"'
        for each in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="S">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<m/>")
        file.writestr("content.xml", content)
    return data.getvalue()


def test_cells_read_as_they_were_typed():
    accounting = '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)'
    cells = [
        ("007", None, "007"),
        (ID, None, ID),
        (3, None, "3"),
        (13800138000, None, "13800138000"),
        (0.1 + 0.2, None, "0.3"),
        (0.00001, None, "0.00001"),
        (1234.567, "#,##0.00", "1234.567"),
        (1234.5, "0.00E+00", "1234.5"),
        (0.5, "# ?/16", "0.5"),
        (7, "000", "007"),
        (7, '"INV-"0000', "INV-0007"),
        (1, r"\1\.0#", "1.01"),
        (2025550100, "[<=9999999]###-####;(###) ###-####", "(202) 555-0100"),
        (0.075, "0.0%", "7.5%"),
        (5, '0"%"', "5%"),
        (100, '"$"#,##0.00', "$100"),
        (100, "#,##0.00 [$€-407]", "100 €"),
        (100, "[$¥-804]#,##0", "¥100"),
        (100, "0.00 USD", "100 USD"),
        (-5, accounting, "-$5"),
        (0, accounting, "$0"),
        (-5, "0;[Red]-0", "-5"),
        (2.5, 'General" kg"', "2.5 kg"),
        (12500, '#,##0,"K"', "12.5K [value 12500]"),
        (12500, r'0\.0,"万"', "12500"),
        (1, '[=1]"男";[=0]"女"', "男 [value 1]"),
        (42, ";;;", "42"),
        ("box", '@" only"', "box only"),
        (False, None, "FALSE"),
        (datetime.date(2026, 1, 2), None, "2026-01-02"),
        (46024, 'yyyy"年"m"月"d"日"', "2026-01-02"),
        (46024, "[$-F800]dddd, mmmm dd, yyyy", "2026-01-02"),
        (59, "d-mmm-yy", "1900-02-28"),
        (datetime.datetime(2026, 1, 2, 3, 4, 5), None, "2026-01-02 03:04:05"),
        (datetime.time(9, 30), None, "09:30:00"),
        (61.5 / 86400, "mm:ss.0", "00:01:01.5"),
        (datetime.timedelta(hours=26), None, "26:00:00"),
        ("#DIV/0!", None, "#DIV/0!"),
        ("two\nlines | one cell", None, "two<br>lines \\| one cell"),
        ("=SUM(A3:A4)", None, "=SUM(A3:A4)"),
    ]
    book = workbook(*([value] for value, _, _ in cells))
    for row, (_, number_format, _) in enumerate(cells, 1):
        if number_format:
            book.active.cell(row, 1).number_format = number_format
    assert first_column(book) == [shown for *_, shown in cells]


@settings(max_examples=10)
@given(st.lists(st.decimals(-(10**9), 10**9, places=4), min_size=1, max_size=30))
def test_no_number_is_rounded_or_padded(numbers):
    assert first_column(workbook(*([n] for n in numbers))) == [
        f"{(n + 0).normalize():f}" for n in numbers
    ]


@settings(max_examples=10)
@given(st.lists(st.dates(datetime.date(1904, 1, 1)), min_size=1, max_size=20), st.booleans())
def test_dates_are_right_in_both_calendars(dates, is_mac):
    book = workbook(*([date] for date in dates))
    if is_mac:
        book.epoch = CALENDAR_MAC_1904
    assert first_column(book) == list(map(str, dates))


@pytest.mark.parametrize(("result", "shown"), [(None, "=A1*2 | =A1*0"), (6, "6 | 0")])
def test_the_zero_that_a_script_saves_is_not_taken_for_a_result(result, shown):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [3, "=A1*2", "=A1*0"])
        if result:
            sheet.write_formula("B1", "=A1*2", None, result)
    assert workbook_text(data.getvalue(), "a.xlsx").endswith(f"| 1 | 3 | {shown} |")


def test_every_sheet_is_named_with_its_place(read):
    book = workbook()
    other = book.create_sheet("成绩")
    other["AA3"], other["AC5"], other.sheet_state = "a", 1, "hidden"
    other["XFD1048576"].number_format = "0.00"
    assert read(saved(book)).splitlines()[1:] == [
        *('- "Sheet": empty', '- "成绩" (hidden): AA3:AC5, 2 rows x 2 columns', ""),
        *("## Sheet: Sheet, empty", "", "## Sheet: 成绩 (hidden), AA3:AC5"),
        *("|  | AA | AC |", "|---|---|---|", "| 3 | a |  |", "| 5 |  | 1 |"),
    ]


def test_a_sheet_behind_a_long_one_is_listed_and_can_be_chosen(read):
    book = workbook(*([n, "filler " * 9] for n in range(5000)))
    book.create_sheet("Rules")["A1"] = "Refunds need a receipt"
    first = read(data := saved(book))
    assert "Refunds" not in first
    assert all(each in first for each in ('part="', '"Rules": A1', "5,000 rows", "query_table"))
    assert read(data, part="rules").endswith("| 1 | Refunds need a receipt |")
    assert 'It has "Sheet", "Rules"' in read(data, part="Terms")


def test_what_is_past_the_limit_is_left_to_query_table(read):
    book = workbook(["corner"])
    book.active["XFD1048576"] = "corner"
    assert re.match("ERROR .*500,000 cells.*query_table", read(saved(book)))
    assert "| 2 |" in answer(saved(book), "a.xlsx", "select count(*) from Sheet_raw", 999)
    book.create_sheet("Small")["A1"] = "still here"
    assert re.search(r"(?s)\[Left out: .*query_table.*still here", read(saved(book)))


def test_one_long_text_in_many_cells_is_refused():
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 2000)
    with pytest.raises(ToolError, match="over 50 MB of text"):
        workbook_text(data.getvalue(), "a.xlsx")


def test_a_workbook_that_could_unpack_to_any_size_is_refused():
    source = zipfile.ZipFile(io.BytesIO(saved(workbook([1]))))
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as file:
        for name in source.namelist():
            file.writestr(name, source.read(name))
    with pytest.raises(ToolError, match="packed in a way that Office does not open"):
        workbook_text(data.getvalue(), "a.xlsx")


def test_ods_is_read_unless_it_repeats_too_much(read):
    row = (
        '<table:table-row table:number-rows-repeated="{0}"><table:table-cell office:value="3" '
        'office:value-type="float" table:number-columns-repeated="{0}"/></table:table-row>'
    )
    assert read(ods(row.format(2))).endswith("| 1 | 3 | 3 |\n| 2 | 3 | 3 |")
    assert "500,000 cells" in read(ods(row.format(16000)))


def test_xls_is_read_and_says_what_it_leaves_out(read, program, tmp_path):
    book = workbook(["Region", "id", "day"], ["North", "007", datetime.date(2026, 1, 2)], [None, 8])
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program("soffice"), profile, "--headless", "--convert-to", "xls", "a.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    text = read(data := (tmp_path / "a.xls").read_bytes())
    assert re.match(r"\[Of an \.xls file .* notes, links", text)
    assert text.endswith("| 2 | North [merged A2:A3] | 007 | 2026-01-02 |\n| 3 | ↑ North | 8 |  |")
    assert "| 2 |" in answer(data, "a.xls", "select count(*) from t where Region = 'North'", 999)


def test_a_damaged_or_locked_workbook_is_named_for_what_it_is(read):
    assert re.match("ERROR file.txt .*damaged", read(saved(workbook([1]))[:900]))
    old = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1152, b"\0") + "Workbook\0".encode("utf-16-le")
    assert "damaged" in read(old)
    assert "encrypted" in read(old + b"\x09\x08\x10\0\0\x06\x05\0" + bytes(12) + b"\x2f\0")
