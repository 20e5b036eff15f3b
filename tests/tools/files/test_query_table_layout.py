"""How query_table finds a table in a file, and types its columns."""

import csv
import datetime
import io
import re
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from amanu import ToolError
from amanu.tools.files.tables.answers import answer
from amanu.tools.files.tables.database import table_columns

ID = "110101199003074518"
CLEAN = ["item|qty|price", "tea|2|1.5", "rice|3|20", "salt|4|0.25"]
BODY = "tea,2,1.5\nrice,3,20\nsalt,4,0.25\n"
HEAD = "item,qty,price\n"


def ask(data, sql="select * from t"):
    """The lines of the result, with `|` between cells, and its notes."""
    text = answer(data.encode() if isinstance(data, str) else data, "a.csv", sql, 8000)
    lines = text.splitlines()
    rows = [line[2:-2].replace(" | ", "|") for line in lines if line.startswith("| ")]
    return rows, " ".join(line for line in lines if line.startswith("["))


def saved(*rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (HEAD + BODY, ""),
        ((HEAD + BODY).replace("\n", "\r"), ""),
        ((HEAD + BODY).replace("\n", "\r\r\n"), ""),
        ((HEAD + BODY).replace(",", "\t"), ""),
        ((HEAD + BODY).replace(",", " | "), ""),
        ((HEAD + BODY).replace("\n", ",,\n") + ",,,,\n", ""),
        ("sep=:\n" + (HEAD + BODY).replace(",", ":"), ""),
        ((HEAD + BODY).replace(",", ";").replace(".", ","), "decimal commas"),
        ("Stock list\n\n" + HEAD + BODY, "row 1 (Stock list)"),
        ("Stock list,,\nas of May,,\n" + HEAD + BODY, "2 (as of May)"),
        ("Stock, by item\n" + HEAD + BODY, "row 1 (Stock | by item)"),
        ("# made by a program, version 2\n" + HEAD + BODY, "Skipped above"),
        ("Shop,North\nDate,2024-01-31\n" + HEAD + BODY, "Skipped above"),
        ("Shop,North\nDate,2024-01-31\nTill,3\n\n" + HEAD + BODY, "3 (Till | 3)"),
        ("Shop:,North,Till:,3\n\n" + HEAD + BODY, "Skipped above"),
        (HEAD + ",(bags),(EUR)\n" + BODY, "row 2 ((bags) | (EUR))"),
        (HEAD + BODY.replace("salt", HEAD + "salt"), "repeats of the header"),
        (HEAD + BODY + "\nChecked by Ann\n", "row 6 (Checked by Ann)"),
        (HEAD + BODY + "Source: the till,,\n", "Skipped below"),
        (HEAD + BODY + "Total,9,21.75\nNote: estimates\n", "totals: row 5 (Total | 9 | 21.75)"),
        (HEAD + BODY + "合计,,21.75\n", "totals: row 5"),
        (HEAD + BODY + "TOTAL:,8,21\n", "totals: row 5"),
        (HEAD + BODY + "\nGrand total,9,\nAverage,3,7.25\n", "totals: rows 6"),
        (HEAD + BODY + ",9,21.75\n", "totals: row 5"),
        (HEAD + BODY + "All goods,9,21.75\n", "totals: row 5"),
        (HEAD + "England,9,21.75\n\n" + BODY, "totals: row 2"),
        (HEAD + BODY.replace("salt", ",5,21.5\nsalt") + "Total,9,21.75", "totals: rows 4"),
        (HEAD + "Total,9,21.75\n" + BODY, "totals: row 2"),
        (
            HEAD + BODY.replace("salt", "Food total,5,21.5\nsalt") + "Subtotal,4,0.25\nSum,9,21.75",
            "totals: rows 4",
        ),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, note):
    rows, notes = ask(text)
    assert rows == CLEAN
    assert note in notes if note else not notes


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig", "utf-16-be"])
def test_encodings(encoding):
    text = f"编号,姓名,身份证号,金额\n007,张三,{ID},12.5\n008,李四,{ID[:-1]}X,3\n"
    rows, _ = ask(text.encode(encoding), "select 编号, 姓名, 身份证号 from t where 金额 > 9")
    assert rows[1:] == [f"007|张三|{ID}"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",a,A,a\n0,1,2,3\n1,4,5,6", ["A|a_2|A_3|a_4", "0|1|2|3", "1|4|5|6"]),
        (",value\nx,1\ny,2", ["A|value", "x|1", "y|2"]),
        ("tea,2\nrice,3", ["A|B", "tea|2", "rice|3"]),
        ("land,2023,2024\nx,1,2\ny,3,5", ["land|2023|2024", "x|1|2", "y|3|5"]),
        ("land,2024\nx,1\ny,3", ["land|2024", "x|1", "y|3"]),
        ("day,1,2,3\nx,7,5,9\ny,3,5,1", ["day|1|2|3", "x|7|5|9", "y|3|5|1"]),
        ("shop,Sales,,Cost,\n,Q1,Q2,Q1,Q2\nx,1,2,3,4", ["shop|Sales Q1|Sales Q2|Cost Q1|Cost Q2"]),
        (
            ",Sales,,Cost,\nshop,2023,2024,2023,2024\nx,1,2,3,4",
            ["shop|Sales 2023|Sales 2024|Cost 2023|Cost 2024"],
        ),
        ("name,qty\nAl,TBD\nBo,3\nCy,4", ["name|qty|qty_text", "Al|NULL|TBD"]),
        (
            "name,a,b\nAl,TBD,TBD\nBo,3,1\nCy,4,2",
            ["name|a|b|a_text|b_text", "Al|NULL|NULL|TBD|TBD"],
        ),
        ("name,town,note\nAl,,\nBo,Rome,x", ["name|town|note", "Al|NULL|NULL", "Bo|Rome|x"]),
        ("name,qty\nAl,1\nBo,", ["name|qty", "Al|1", "Bo|NULL"]),
        ("name,qty\nAl,1\n\nBo,2\n\nCy,4", ["name|qty", "Al|1", "Bo|2", "Cy|4"]),
        ("price\n1,5\n2,25", ["price", "1.5", "2.25"]),
        (
            "film,gross\nUp,5\nHeat,9\nTotal Recall,20",
            ["film|gross", "Up|5", "Heat|9", "Total Recall|20"],
        ),
        ("mark,n\nGood,5\nPoor,9\nAverage,3", ["mark|n", "Good|5", "Poor|9", "Average|3"]),
        ("n,x\n1,1\n2,2\n3,3\n6,7", ["n|x", "1|1", "2|2", "3|3", "6|7"]),
    ],
)
def test_headers_and_data_are_told_apart(text, expected):
    assert ask(text)[0][: len(expected)] == expected
    assert table_columns(text.encode(), "a.csv")["a"] == [
        name for name in expected[0].split("|") if not name.endswith("_text")
    ]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("firm,x\nShell,30\nTotal,20\nBP,15", "65"),
        ("who,x\nTotal over 16,9\nMines,2\nShops,4\nFarms,1", "16"),
        ("who,x\na,1\nb,2\nc,4\nEveryone,7", "14"),
        ("who,x\na,10\nb,20\n,30", "60"),
    ],
)
def test_a_row_that_only_may_be_a_total_is_counted_and_named(text, total):
    rows, notes = ask(text, "select sum(x) from t")
    assert rows[1] == total
    assert "Counted, but maybe a total" in notes


def test_what_was_skipped_can_still_be_queried():
    text = "Stock\n" + HEAD + BODY + "Total,9,21.75"
    assert "a_raw" in ask(text)[1]
    assert ask(text, "select * from a_raw where A = 'Total'")[0][1] == "6|Total|9|21.75"
    assert ask(text, "select item from a where rowid = 3")[0][1] == "tea"


def test_subtotals_and_a_total_without_labels():
    text = "k,x,y\na,1,5\nb,2,6\n,3,11\nc,4,7\nd,8,9\n,12,16\n,15,27"
    assert ask(text, "select sum(x) from t")[0][1] == "15"


def test_tables_side_by_side_are_parted_but_a_spacer_column_parts_nothing():
    text = "item,qty,,name,pay\ntea,2,,Al,100\nrice,3,,Bo,200\nsalt,4,,Total,300\noil,5"
    assert ask(text, "select sum(qty), (select sum(pay) from a_2) from a")[0][1] == "14|300"
    spaced = "item,qty,,cost,tax\ntea,2,,7,1\nrice,3,,9,2\nsalt,4,,5,1\noil,5"
    assert ask(spaced)[0][0] == "item|qty|cost|tax"


def test_two_tables_on_one_sheet_are_two_tables():
    text = HEAD + BODY + "\nStaff\nname,pay\nAl,100\nBo,200"
    rows, notes = ask(text)
    assert rows == CLEAN
    assert "a_2 (2 rows)" in notes
    assert ask(text, "select sum(pay) from a_2")[0][1] == "300"


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["1,234.50", "12", "(3.5)"], ["1234.5", "12", "-3.5"], ""),
        (["1.234,50 €", "1.000 €", "-2 €"], ["1234.5", "1000", "-2"], "is in €"),
        (["1\xa0234,5", "2’000,5"], ["1234.5", "2000.5"], "decimal commas"),
        (["1,23,456", "−4", "5-", "１２"], ["123456", "-4", "-5", "12"], ""),
        (["$1,200.00", "-$5", "($7)"], ["1200", "-5", "-7"], "is in $"),
        (["15%", "7.5 %"], ["0.15", "0.075"], "15% is 0.15"),
        (["$5", "€5"], ["5", "5"], "mixes units ('$', '€')"),
        (["1.5E+3", "2e-2"], ["1500", "0.02"], ""),
        (["1", "N/A", "-", "#DIV/0!"], ["1", "NULL", "NULL", "NULL"], "NULL stands for 3 cells"),
        (["1", "2", "ask Ann"], ["1", "2", "NULL"], "'ask Ann'"),
        (["NA", "DE"], ["NA", "DE"], "kept as text"),
        (["12", "007"], ["12", "007"], "'007'"),
        (['="007"', "'08"], ["007", "08"], "'007'"),
        ([ID, "+4915112345678"], [ID, "+4915112345678"], "is text"),
        (["101", "102", "12B"], ["101", "102", "12B"], "is text"),
        (["9 kg", "12 kg"], ["9 kg", "12 kg"], "arithmetic mislead"),
        (["1,234", "500"], ["1234", "500"], "ambiguous: '1,234' was read as 1234"),
        (["1.234", "2.500"], ["1.234", "2.5"], "If it means 1234"),
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"], "ISO"),
        (
            ["1/2/24 3:05 PM", "2/13/24 12:00 AM"],
            ["2024-01-02 15:05:00", "2024-02-13 00:00:00"],
            "ISO",
        ),
        (
            ["01.02.2024", "2024/3/4", "2024年5月6日"],
            ["2024-02-01", "2024-03-04", "2024-05-06"],
            "ISO",
        ),
        (["5-Jan-24", "March 3rd, 2024", "n/a"], ["2024-01-05", "2024-03-03", "NULL"], "no date"),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"], "day or month first"),
    ],
)
def test_cells_are_typed_or_the_doubt_is_named(cells, values, note):
    csv.writer(text := io.StringIO()).writerows([("k", "x"), *zip("abcd", cells, strict=False)])
    rows, notes = ask(text.getvalue(), "select x from t")
    assert rows[1:] == values
    assert note in notes if note else not notes


def test_the_other_reading_of_an_ambiguous_value_can_be_had():
    text = "day,x\n01/02/2024,1.234\n03/04/2024,500"
    sql = "select dmy(min(day)), mdy(min(day)), sum(number(x_text, ',')) from t"
    assert ask(text, sql)[0][1] == "2024-02-01|2024-01-02|1734"


def test_another_column_settles_an_ambiguity():
    text = "a\tb\tc\td\n1.234\t2,5\t01/02/2024\t31/01/2024"
    rows, notes = ask(text, "select a, c from t")
    assert rows[1] == "1234|2024-02-01"
    assert "ambiguous" not in notes


def test_broken_rows_are_named():
    assert "shifted: row 3" in ask("name,x\nAl,1\nLi, Wei,2\nBo,3")[1]
    with pytest.raises(ToolError, match="row 3 opens a quotation mark"):
        ask('name,x\nAl,1\n"Li,2\nBo,3\n')


@given(
    st.lists(st.decimals(-(10**7), 10**7, places=2), min_size=1, max_size=12),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_amounts_add_up_however_they_are_written(amounts, marks, delimiter, has_total):
    def written(amount):
        return f"{amount:,.2f}".translate(str.maketrans(",.", marks))

    rows = [["Ledger"], ["item", "amount"], *([f"i{n}", written(x)] for n, x in enumerate(amounts))]
    rows += [["Total", written(sum(amounts))]] * has_total
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    count, total = ask(text.getvalue(), "select count(*), round(sum(amount), 2) from t")[0][
        1
    ].split("|")
    assert (int(count), Decimal(total)) == (len(amounts), sum(amounts))


def test_merged_headers_and_merged_labels():
    def merge(sheet):
        for cells in ("A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5"):
            sheet.merge_cells(cells)

    rows = [["Report"], ["Region", "Sales", None, "Staff"], [None, 2023, 2024]]
    rows += [["North", 1, 2, 3], [None, 4, 5, 6], [None, 7, 8, 1], ["Total", "=SUM(B4:B6)"]]
    assert ask(saved(*rows, change=merge))[0] == [
        "Region|Sales 2023|Sales 2024|Staff",
        *("North|1|2|3", "North|4|5|6", "NULL|7|8|1"),
    ]


def test_a_workbook_keeps_its_formats_and_says_what_is_hidden():
    def dress(sheet):
        for row, currency in ((2, '"$"0'), (3, "0 [$€-407]")):
            for column, code in (("A", "000"), ("B", currency), ("C", "0%")):
                sheet[f"{column}{row}"].number_format = code
        sheet.row_dimensions[3].hidden = True

    day = datetime.date(2024, 1, 2)
    rows = [
        ["id", "paid", "tax", "day", "twice"],
        [7, 10, 0.2, day, "=B2*2"],
        [8, 5, 0.1, day, "=B3*2"],
    ]
    rows, notes = ask(saved(*rows, change=dress))
    assert rows == [
        "id|paid|tax|day|twice|paid_unit|row_hidden",
        *("007|10|0.2|2024-01-02|=B2*2|$|0", "008|5|0.1|2024-01-02|=B3*2|€|1"),
    ]
    assert all(
        each in notes for each in ("mixes units", "never calculated", "1 row with row_hidden")
    )


def test_names_come_from_the_start_of_a_file():
    text = "销售记录\n编号,备注\n" + '1,"第一行\n第二行"\n' * 9000
    assert table_columns(text.encode("gbk")[:8001], "data/s.csv") == {"s": ["编号", "备注"]}
    assert table_columns(saved(["Title"], ["a", "b"], [1, 2]), "b.xlsx") == {"Sheet": ["a", "b"]}


CELLS = [
    "",
    "",
    "a",
    "b",
    "Total",
    "Note: x",
    "1",
    "2",
    "3",
    "1,5",
    "2024",
    "1/2/2024",
    "NA",
    "007",
]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=6), max_size=9))
def test_no_row_is_left_out_in_silence(rows):
    assume(filled := sum(map(any, rows)))
    data = "\n".join(["sep=;", *map(";".join, rows)]).encode()
    result, notes = ask(data, "select count(*) from a")
    assert int(result[1]) >= filled - 1 or re.search("Skipped|Left out|header is|Apart from", notes)
