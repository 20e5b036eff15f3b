import base64
import datetime
import io
import json
import re
import zipfile

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from amanu.testing import call
from amanu.tools.files.read_file import read_file

ID = "110101199003074518"


@pytest.fixture
def read(use_tool, work):
    """What read_file says of these bytes, without the line numbers. The name gives no hint."""

    def read(data, **args):
        (work / "file.txt").write_bytes(data)
        done = use_tool("read_file", path="file.txt", **args)
        return f"ERROR {done.error}" if done.error else re.sub(r"(?m)^\d+\| ", "", done.output)

    return read


def saved(document, *args, **options):
    document.save(data := io.BytesIO(), *args, **options)
    return data.getvalue()


def zipped(parts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return data.getvalue()


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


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
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<m/>", "content.xml": content})


def old_office(stream):
    return b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1152, b"\0") + f"{stream}\0".encode(
        "utf-16-le"
    )


def scan(*colours):
    first, *others = (Image.new("RGB", (60, 80), colour) for colour in colours)
    return saved(first, "pdf", save_all=True, append_images=others)


def images_sent(endpoint):
    urls = re.findall(r"data:image/\w+;base64,([^\"]+)", json.dumps(endpoint.requests[-1]))
    return [Image.open(io.BytesIO(base64.b64decode(url))) for url in urls]


def test_pdfs_are_read_by_page_and_side_by_side(use_tool, make_agent, work):
    content = f'<h1>合同</h1><p style="break-before: page">编号 007，{ID}</p>'
    use_tool("generate_pdf", path="a.pdf", content=content)
    for number in range(12):
        (work / f"{number}.pdf").write_bytes((work / "a.pdf").read_bytes())
    calls = [call("read_file", path=f"{number}.pdf") for number in range(12)]
    (output,) = {each.output for each in make_agent(calls, "Done.").run("Read").calls}
    assert re.search(rf"(?s)\[Page 1\].*合同.*\[Page 2\].*编号 ?007，{ID}", output)


def test_a_page_without_text_is_marked(use_tool, read, work):
    use_tool("generate_pdf", path="a.pdf", content="Cover")
    with pypdfium2.PdfDocument((work / "a.pdf").read_bytes()) as document:
        document.new_page(100, 100)
        assert "[Page 2]\n[No text" in read(saved(document))


def test_docx_keeps_its_structure(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Contract 0042"
    document.add_heading("年度报告", 0)
    document.add_heading("Staff", 2)
    paragraph = document.add_paragraph("Use List<String> and a_b * 2, ")
    paragraph.add_run("really").bold = True
    document.add_comment(paragraph.runs, "Check this")
    document.add_paragraph("First", "List Bullet")
    document.add_picture(io.BytesIO(saved(Image.new("RGB", (9, 9)), "png")))
    table = document.add_table(2, 2)
    for index, text in enumerate(["No", "Id", "007", ID]):
        table.cell(*divmod(index, 2)).text = text
    text = read(saved(document))
    expected = ["# 年度报告", "## Staff", "List<String> and a_b * 2, **really**", "- First"]
    expected += [f"| 007 | {ID} |", "Check this", "[Page header: Contract 0042]"]
    assert [each for each in expected if each not in text] == []
    assert "base64" not in text


def test_pptx_keeps_titles_tables_groups_charts_and_notes(read):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "季度计划"
    slide.placeholders[1].text = "Point"
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_group_shape().shapes.add_textbox(0, 900, 9, 9).text = "Grouped"
    table = shapes.add_table(1, 2, 0, 0, 90, 90).table
    table.cell(0, 0).text, table.cell(0, 1).text = "007", "a|b"
    numbers = CategoryChartData()
    numbers.categories = ["Q1", "Q2"]
    numbers.add_series("Sales", [3, 4.5])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 2000, 90, 90, numbers)
    assert read(saved(deck)).split("\n\n") == [
        "## Slide 1: 季度计划",
        "Point",
        "Speaker notes: Speak slowly",
        "## Slide 2",
        "| 007 | a\\|b |\n|---|---|",
        "Grouped",
        "[Chart]\n|  | Q1 | Q2 |\n|---|---|---|\n| Sales | 3 | 4.5 |",
    ]


def test_cells_read_as_they_were_typed(read):
    cells = [
        ("007", None, "007"),
        (ID, None, ID),
        (3, None, "3"),
        (13800138000, None, "13800138000"),
        (0.1 + 0.2, None, "0.3"),
        (0.00001, None, "0.00001"),
        (1234.567, "#,##0.00", "1234.567"),
        (7, "000", "007"),
        (0.075, "0.0%", "7.5%"),
        (5, '0"%"', "5"),
        (False, None, "FALSE"),
        (datetime.date(2026, 1, 2), None, "2026-01-02"),
        (46024, 'yyyy"年"m"月"d"日"', "2026-01-02"),
        (datetime.datetime(2026, 1, 2, 3, 4, 5), None, "2026-01-02 03:04:05"),
        (datetime.time(9, 30), None, "09:30:00"),
        (datetime.timedelta(hours=26), None, "26:00:00"),
        ("#DIV/0!", None, "#DIV/0!"),
        ("two\nlines", None, "two<br>lines"),
        ("=SUM(A3:A4)", None, "=SUM(A3:A4)"),
    ]
    book = workbook(*([value] for value, _, _ in cells))
    for row, (_, number_format, _) in enumerate(cells, 1):
        if number_format:
            book.active.cell(row, 1).number_format = number_format
    assert re.findall(r"(?m)^\| (.*) \|$", read(saved(book))) == [shown for *_, shown in cells]


@settings(max_examples=6)
@given(st.lists(st.decimals(-(10**9), 10**9, places=4), min_size=1, max_size=30))
def test_no_number_is_rounded_or_padded(read, numbers):
    shown = re.findall(r"(?m)^\| (.*) \|$", read(saved(workbook(*([n] for n in numbers)))))
    assert shown == [f"{(n + 0).normalize():f}" for n in numbers]


def test_every_sheet_is_named_with_its_place(read):
    book = workbook()
    other = book.create_sheet("成绩")
    other["AA3"], other["AB5"], other.sheet_state = "a", 1, "hidden"
    other["XFD1048576"].number_format = "0.00"
    assert read(saved(book)) == (
        "## Sheet: Sheet, empty\n\n## Sheet: 成绩 (hidden), AA3:AB5\n"
        "| a |  |\n|---|---|\n|  |  |\n|  | 1 |"
    )


def test_ods_is_read_unless_it_repeats_too_much(read):
    row = (
        '<table:table-row table:number-rows-repeated="{0}"><table:table-cell office:value="3" '
        'office:value-type="float" table:number-columns-repeated="{0}"/></table:table-row>'
    )
    assert read(ods(row.format(2))).endswith("A1:B2\n| 3 | 3 |\n|---|---|\n| 3 | 3 |")
    assert "500,000 cells" in read(ods(row.format(16000)))


def test_what_is_too_large_is_refused_before_it_is_unpacked(read):
    book = workbook(["corner"])
    book.active["XFD1048576"] = "corner"
    assert "500,000 cells" in read(saved(book))
    assert "limit of 10 MB" in read(zipped({"word/document.xml": b" " * 11_000_000}))
    bomb = bytearray(zipped({"ppt/presentation.xml": "x"}))
    at = bomb.index(b"PK\x01\x02") + 24  # where the directory gives the unpacked size
    bomb[at : at + 4] = (3 * 10**9).to_bytes(4, "little")
    assert "unpacks to 3.0 GB" in read(bytes(bomb))


def test_what_cannot_be_read_is_named_for_what_it_is(read):
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/Root" % (b"o" * 32, b"u" * 32)
    pictures = docx.Document()
    pictures.add_picture(io.BytesIO(saved(Image.new("RGB", (9, 9)), "png")))
    files = [
        (scan("red"), "scanned"),
        (saved(pictures), "only pictures"),
        (scan("red").replace(b"/Root", lock), "encrypted"),
        (old_office("EncryptedPackage"), "encrypted"),
        (old_office("WordDocument"), "(.doc)"),
        (old_office("PowerPoint Document"), "(.ppt)"),
        (old_office("Workbook"), "damaged"),
        (b"%PDF-1.7\nnonsense", "damaged"),
        (saved(workbook([1]))[:900], "damaged"),
        (zipped({"word/document.xml": "<broken"}), "damaged"),
        (saved(Image.effect_noise((99, 99), 50), "png")[:200], "damaged"),
        (zipped({"a.txt": "a"}), "zip archive"),
        (b"\x7fELF\2\1\1" + bytes(200), "binary"),
    ]
    for data, told in files:
        assert re.match(f"ERROR file.txt .*{re.escape(told)}", read(data))


@pytest.mark.parametrize("text", ["BMW,Audi", "GIF89a is a format", "Files start %PDF-1.7", "PK"])
def test_text_is_not_mistaken_for_a_format(use_tool, work, text):
    (work / "a.xlsx").write_text(text)
    assert use_tool("read_file", path="a.xlsx").output == f"1| {text}"


@pytest.mark.parametrize("padding", [1, 40])
def test_text_padded_with_nuls_is_not_taken_for_utf16(read, padding):
    text = "编号,姓名,城市\n007,张三" + "\0" * padding + ",北京\n008,李四,上海"
    assert read(text.encode()).startswith(text.replace("\0", "␀"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_chinese_utf16_needs_no_mark(read, encoding):
    text = "一心一意，上下一致\n第一名是张三"
    assert read(text.encode(encoding)).startswith(text)


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp", "bmp", "tiff"])
def test_a_model_that_sees_is_sent_the_image(read, endpoint, kind):
    text = read(saved(Image.new("RGB", (2000, 100), "red"), kind), settings={"vision": True})
    assert f"{kind.upper()} image, 2000 x 100 pixels" in text
    (sent,) = images_sent(endpoint)
    assert sent.width == 1568
    assert sent.getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=3)


def test_a_model_that_does_not_see_is_told_so(read, endpoint):
    assert "cannot see" in read(saved(Image.new("RGB", (9, 9)), "png"))
    assert images_sent(endpoint) == []


def test_a_model_that_sees_pages_through_a_scan(read, endpoint):
    data, seeing = scan(*["red"] * 4, "blue"), {"vision": True}
    assert "Pages 1-4 of 5 follow as images. Continue with offset=5." in read(data, settings=seeing)
    assert len(images_sent(endpoint)) == 4
    read(data, settings=seeing, offset=5)
    (sent,) = images_sent(endpoint)
    assert sent.getpixel((99, 99)) == pytest.approx((0, 0, 255), abs=5)


def test_the_schema_is_small():
    assert len(json.dumps(read_file.schema, separators=(",", ":"))) <= 480
