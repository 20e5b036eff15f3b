import re
from collections import Counter

import pytest
import typst
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu.testing import call
from amanu.tools.files.documents.kinds import document_text
from amanu.tools.writing.fonts import fonts

HEADINGS = ["Date", "Details", "Paid out", "Paid in", "Balance"]
XS = [40, 110, 330, 420, 510]
RENT = ["1 Mar", "Rent", "250.00", "", "750.00"]
REFUND = ["2 Mar", "Refund", "", "250.00", "1000.00"]


def lines(data):
    return document_text(data, "a.pdf").split("\n")[1:]


def cells(data):
    rows = (line for line in lines(data) if line.startswith("| "))
    return [[cell.strip() for cell in row[1:-1].split("|")] for row in rows]


def test_pdfs_are_read_by_page_and_side_by_side(use_tool, make_agent, work):
    content = '<h1>合同</h1><p style="break-before: page">编号 007，110101199003074518</p>'
    use_tool("generate_pdf", path="a.pdf", content=content)
    for number in range(3):
        (work / f"{number}.pdf").write_bytes((work / "a.pdf").read_bytes())
    calls = [call("read_file", path=f"{number}.pdf") for number in range(3)]
    (output,) = {each.output for each in make_agent(calls, "Done.").run("Read").calls}
    assert re.search(r"(?s)\[Page 1\].*合同.*\[Page 2\].*编号 ?007，110101199003074518", output)


@pytest.mark.parametrize(
    ("turn", "page"),
    [
        ("", ""),
        ("", "/Rotate 90"),
        ("0 1 -1 0 800 0 cm ", "/Rotate 90"),
        ("-1 0 0 -1 600 800 cm ", ""),
    ],
)
def test_an_amount_stays_under_its_heading_however_the_page_is_turned(make, turn, page):
    content = turn + make.table(XS, 700, HEADINGS, RENT, REFUND)
    assert cells(make.pdf(content, page=page)) == [HEADINGS, RENT, REFUND]


def test_a_table_that_is_drawn_column_by_column_keeps_its_rows(make):
    rows = [HEADINGS, *[["1 Mar", "Rent for the flat in March", "250.00", "", "1.00"]] * 9, REFUND]
    columns = (make.table([x], 700, *([row[n]] for row in rows)) for n, x in enumerate(XS))
    assert cells(make.pdf("".join(columns))) == rows


def test_amounts_at_the_right_belong_to_headings_at_the_left(make):
    content = make.table([40, 200, 350], 700, ["Item", "Out", "In"])
    content += make.table([40, 310, 460], 684, ["Rent", "9.00", ""], ["Pay", "", "7.00"])
    expected = [["Item", "Out", "In"], ["Rent", "9.00", ""], ["Pay", "", "7.00"]]
    assert cells(make.pdf(content)) == expected


def test_a_table_keeps_its_columns_past_a_long_line_and_on_the_next_page(make):
    note = make.text(40, 668, "A note that is so long that it runs across several of the columns")
    first = make.table(XS, 700, HEADINGS, RENT) + note + make.table(XS, 652, REFUND)
    found = cells(make.pdf(first, make.table(XS, 700, REFUND, REFUND)))
    assert [row for row in found if row[0] == "2 Mar"] == [REFUND] * 3


def test_a_row_with_wrapped_cells_is_not_taken_for_columns_of_prose(make):
    content = make.table([40, 220, 420, 500], 700, ["Work", "Terms", "Out", "In"])
    content += make.table([40], 684, ["Repair of the kitchen roof"], ["and of both the gutters"])
    content += make.table(
        [220], 684, ["Payable within thirty days"], ["of the date of this letter"]
    )
    assert cells(make.pdf(content + make.text(500, 684, "90")))[1][2:] == ["", "90"]


def test_a_rule_parts_cells_that_nearly_touch(make):
    content = make.table([40, 64], 700, ["100", "200"], ["300", "400"]) + "62 670 m 62 720 l S"
    assert cells(make.pdf(content)) == [["100", "200"], ["300", "400"]]


def test_cells_as_close_as_words_are_parted_by_the_rows_around(make):
    rows = [["Date", "Out", "In"], ["1 Mar", "250", ""], ["2 Mar", "", "9"], ["3 Mar", "100", "7"]]
    assert cells(make.pdf(make.table([40, 74, 97], 700, *rows))) == rows


def test_vertical_writing_is_read_from_the_right():
    columns = ["春眠不觉晓", "处处闻啼鸟", "夜来"]
    source = '#set text(10pt, font: "Noto Sans CJK SC")\n' + "".join(
        f"#place(dx: {90 - 20 * x}pt, dy: {10 * y}pt)[{letter}]"
        for x, column in enumerate(columns)
        for y, letter in enumerate(column)
    )
    assert lines(typst.compile(source.encode(), font_paths=fonts(system=False))) == columns


def test_cells_that_are_written_as_one_spaced_out_word_are_parted(make):
    content = make.table([40, 87, 134], 700, "ABC") + "40 Tc " + make.text(40, 684, "123")
    assert cells(make.pdf(content)) == [["A", "B", "C"], ["1", "2", "3"]]


@pytest.mark.parametrize("by_rows", [False, True])
@pytest.mark.parametrize("xs", [[40, 310], [20, 215, 410]])
def test_columns_of_prose_are_read_one_after_the_other(make, xs, by_rows):
    columns = [[f"the story goes on in line {n} of {x}" for n in range(9)] for x in xs]
    title = "A title that is wide enough to stand over all of the columns below it, as titles do"
    if by_rows:
        body = make.table(xs, 700, *zip(*columns, strict=True))
    else:
        body = "".join(make.table([x], 700, *zip(c)) for x, c in zip(xs, columns, strict=True))
    expected = [title, *(line for column in columns for line in column)]
    if not by_rows:
        body, expected = body + make.text(xs[0], 500, "The end"), [*expected, "The end"]
    assert lines(make.pdf(make.text(40, 730, title) + body)) == expected


@pytest.mark.parametrize(
    ("base", "script", "size", "rise", "after", "expected"),
    [
        ("10", "6", 8, 4, " cells", "10^6 cells"),
        ("10", "-3", 12, 5, "", "10^-3"),
        ("It cost 120", "1", 7, 5, ".", "It cost 120^1."),
        ("H", "2", 8, -2, "O", "H_2O"),
        ("2", "3", 8, 4, "4", "2^(3)4"),
        ("", "1", 8, 4, " A note", "^1 A note"),
        ("the 21", "st", 8, 4, " day", "the 21st day"),
        ("S", "MALL", 9, 0, "", "SMALL"),
    ],
)
def test_raised_and_lowered_text_is_marked(make, base, script, size, rise, after, expected):
    content = (
        f"BT /F 12 Tf 40 700 Td ({base}) Tj /F {size} Tf {rise} Ts ({script}) Tj "
        f"/F 12 Tf 0 Ts ({after}) Tj ET"
    )
    assert lines(make.pdf(content)) == [expected]


def test_a_fonts_own_raised_and_lowered_forms_are_marked():
    source = "10#super[6] cells, 120#footnote[Net] of H#sub[2]O, x#super[n], 10#super[12]. "
    old_style = '#text(number-type: "old-style")[1234567890 a g]'
    shown = "\n".join(lines(typst.compile((source + old_style).encode())))
    assert shown.startswith("10^6 cells, 120^1 of H_2O, x^n, 10^12. 1234567890 a g")
    assert shown.endswith("^1Net")


def test_amanus_own_pdf_reads_back_with_its_scripts(use_tool):
    use_tool("generate_pdf", path="a.pdf", content="10<sup>6</sup> and 120[^1]\n\n[^1]: Net")
    assert "10^6 and 120^1" in use_tool("read_file", path="a.pdf").output


def test_a_superscript_that_is_drawn_last_finds_its_number(make):
    content = make.text(40, 700, "10") + make.text(40, 600, "End") + make.text(53.4, 704, "6", 8)
    assert lines(make.pdf(content)) == ["10^6", "End"]


def test_fonts_of_signs_read_as_they_look(make):
    content = "BT /F 12 Tf 40 700 Td (5 ) Tj /S 12 Tf (m) Tj /F 12 Tf (g ) Tj /W 12 Tf (\xfe) Tj ET"
    assert lines(make.pdf(content))[0] in ("5 μg ☑", "5 µg ☑")


def test_a_line_through_a_price_is_told_and_one_under_it_is_not(make):
    content = make.text(40, 700, "30 90") + "40 703.5 m 53 703.5 l S 57 698 m 70 698 l S"
    assert lines(make.pdf(content)) == ["30 90", '[Struck out: "30"]']


SCATTERED = st.tuples(
    st.integers(0, 11).map(lambda n: 20 + 45 * n),
    st.integers(0, 40).map(lambda n: 760 - 7 * n),
    st.sampled_from([6, 9, 12, 30]),
    st.sampled_from(["1 0 0 1", "1 0 0 1", "1 0 0 1", "0 1 -1 0", ".7 .7 -.7 .7"]),
    st.sampled_from(["", " 12.50", " and some more words after it"]),
)


@settings(max_examples=60)
@given(st.lists(SCATTERED, min_size=1, max_size=50, unique_by=lambda each: each[:2]))
def test_no_text_is_lost_or_doubled_wherever_it_stands(make, bits):
    texts = [f"Q{n}Z{tail}" for n, (*_, tail) in enumerate(bits)]
    content = "".join(
        f"BT /F {size} Tf {turn} {x} {y} Tm ({text}) Tj ET "
        for (x, y, size, turn, _), text in zip(bits, texts, strict=True)
    )
    text = "".join(line for line in lines(make.pdf(content)) if not line.startswith("["))
    assert Counter(re.findall(r"Q\d+Z", text)) == Counter(each.split()[0] for each in texts)
    assert Counter(re.findall(r"[^\W_]", text)) == Counter(re.findall(r"\w", "".join(texts)))
