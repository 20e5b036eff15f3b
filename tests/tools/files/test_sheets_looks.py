"""All that a person sees on a sheet besides the values."""

import io
import itertools
import re
import zipfile

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from amanu.tools.files.documents.sheets.text import workbook_text


def built(fill):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        fill(book, book.add_worksheet("Plan"))
    return data.getvalue()


def text_of(fill):
    return workbook_text(built(fill), "a.xlsx")


def changed(data, change):
    """The workbook, after `change` has been given its parts as a dict."""
    with zipfile.ZipFile(io.BytesIO(data)) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    change(parts)
    with zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        for name, content in parts.items():
            new.writestr(name, content)
    return result.getvalue()


def picture(**options):
    Image.new("RGB", (9, 9), "red").save(data := io.BytesIO(), "png")
    return {"image_data": data, **options}


def add_chart(book, sheet, y, word):
    sheet.write_row(y, 0, [word(), 5])
    chart = book.add_chart({"type": "column"})
    cells = {"categories": [sheet.name, y, 0, y, 0], "values": [sheet.name, y, 1, y, 1]}
    chart.add_series({"name": word(), **cells})
    chart.set_title({"name": word()})
    chart.set_y_axis({"name": word()})
    sheet.insert_chart(y, 4, chart)


# Each puts new words on row y of a sheet, in another way.
FEATURES = [
    lambda b, s, y, w: s.write(y, 0, w()),
    lambda b, s, y, w: s.write(y, 0, 5, b.add_format({"num_format": f'0 "{w()}"'})),
    lambda b, s, y, w: s.write_rich_string(y, 0, w(), b.add_format({"font_strikeout": 1}), w()),
    lambda b, s, y, w: s.write_formula(y, 0, "=B1", None, w()),
    lambda b, s, y, w: s.write_formula(y, 0, f'=HYPERLINK("http://x/{w()}","a")', None, w()),
    lambda b, s, y, w: s.merge_range(y, 0, y, 2, w()),
    lambda b, s, y, w: s.write_comment(y, 3, w(), {"author": w()}),
    lambda b, s, y, w: s.write_url(y, 1, f"https://example.org/{w()}#{w()}", None, w(), w()),
    lambda b, s, y, w: (s.set_row(y, None, None, {"hidden": 1}), s.write(y, 0, w())),
    lambda b, s, y, w: s.insert_textbox(y, 5, f"{w()}\n{w()}"),
    lambda b, s, y, w: s.insert_image(y, 5, "a.png", picture(description=w())),
    lambda b, s, y, w: s.embed_image(y, 0, "a.png", picture(description=w())),
    lambda b, s, y, w: s.insert_button(y, 5, {"caption": w()}),
    lambda b, s, y, w: s.data_validation(
        y, 0, y, 0, {"validate": "list", "source": [w(), w()], "input_message": w()}
    ),
    lambda b, s, y, w: b.add_worksheet(w()).set_header(f'&L{w()}&R&"Arial,Bold"&12{w()}'),
    lambda b, s, y, w: b.add_worksheet(w()).set_footer(f"&C{w()} &P"),
    add_chart,
]


@settings(max_examples=12)
@given(st.permutations(FEATURES), st.integers(0, len(FEATURES) - 1))
def test_every_text_in_the_file_is_in_the_reading(features, left_out):
    words = (f"词{n}q" for n in itertools.count())

    def fill(book, sheet):
        for y, feature in enumerate(features[left_out:]):
            feature(book, sheet, y, lambda: next(words))

    data = built(fill)
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        source = b"".join(map(file.read, file.namelist())).decode(errors="replace")
        pictures = [name for name in file.namelist() if name.startswith("xl/media/")]
    text = workbook_text(data, "a.xlsx")
    assert set(re.findall(r"词\d+q", text)) == set(re.findall(r"词\d+q", source)) != set()
    assert all(f'part="{name}"' in text for name in pictures)


def test_merged_cells_differ_from_empty_ones():
    def fill(book, sheet):
        sheet.merge_range("A1:B1", "Sales")
        sheet.merge_range("A2:A3", "North")
        sheet.write_column("B2", [1, 2, 3])

    assert text_of(fill).splitlines()[3:] == [
        *("| 1 | Sales [merged A1:B1] | ← |", "| 2 | North [merged A2:A3] | 1 |"),
        *("| 3 | ↑ North | 2 |", "| 4 |  | 3 |"),
    ]


def test_notes_links_and_type_stand_in_their_cells():
    def fill(book, sheet):
        sheet.write_url("A1", "https://example.org/t", string="Terms")
        sheet.write("B1", 5, book.add_format({"font_strikeout": True}))
        sheet.write_comment("B1", "Ann:\nWas 4", {"author": "Ann"})
        sheet.write_rich_string("C1", "10", book.add_format({"font_script": 1}), "6")
        sheet.write_rich_string("D1", "5 ", book.add_format({"font_name": "Symbol"}), "m", "g")
        sheet.write("E1", "ü", book.add_format({"font_name": "Wingdings"}))
        sheet.write("F1", "Part", book.add_format({"indent": 1}))
        sheet.set_column("B:B", None, None, {"hidden": True})
        sheet.set_row(0, None, None, {"hidden": True})

    *_, head, _, row = text_of(fill).splitlines()
    assert head.startswith("|  | A | B (hidden) | C |")
    assert row.split(" | ") == [
        *("| 1 (hidden)", "[Terms](https://example.org/t)", "~~5~~ [Note by Ann: Was 4]"),
        *("10^6", "5 μg", "✓", "  Part |"),
    ]


def test_colours_are_told_once_where_they_are_shared():
    def fill(book, sheet):
        yellow, red = book.add_format({"bg_color": "#FFFF00"}), book.add_format({"color": "red"})
        sheet.write_row("A1", ["late", 1], yellow)
        sheet.write_row("A2", ["paid", 2], book.add_format({"bg_color": "white"}))
        sheet.write_blank("A3", None, yellow)
        sheet.write("B3", 3, red)
        rule = {"type": "cell", "criteria": ">", "value": 2, "format": yellow}
        sheet.conditional_format("B1:B3", rule)
        striped = book.add_worksheet()
        for y in range(10):
            striped.write_row(y, 0, [y, y], yellow if y % 2 else None)

    text = text_of(fill)
    assert "| 1 (yellow fill) | late | 1 |\n| 2 | paid | 2 |" in text
    assert "| 3 | [yellow fill] | 3 [red text] |" in text
    assert "[Conditional format of B1:B3: yellow fill if greaterThan 2]" in text
    assert text.partition("## Sheet: Sheet2")[2].count("yellow") == 1
    assert "[Every other row from 2 on has yellow fill]" in text


def test_a_thread_is_read_once_with_its_replies():
    def add_thread(parts):
        def relate(part, kind, target):
            new = f'<Relationship Id="new" Type="http://x/{kind}" Target="{target}"/></Rel'
            parts[part] = parts[part].replace(b"</Rel", new.encode())

        relate("xl/worksheets/_rels/sheet1.xml.rels", "threadedComment", "../thread.xml")
        relate("xl/_rels/workbook.xml.rels", "person", "people.xml")
        parts["xl/people.xml"] = '<personList><person id="p" displayName="Li"/></personList>'
        parts["xl/thread.xml"] = (
            '<all><threadedComment ref="A1" personId="p" done="1"><text>Why?</text>'
            '</threadedComment><threadedComment ref="A1" parentId="1"><text>Tax</text>'
            "</threadedComment></all>"
        )

    data = built(lambda book, sheet: sheet.write_comment("A1", "[Threaded comment] Why? Tax"))
    text = workbook_text(changed(data, add_thread), "a.xlsx")
    assert text.endswith("| 1 | [Comment by Li (resolved): Why?] [Reply: Tax] |")


def test_a_check_box_shows_whether_it_is_ticked():
    def fill(book, sheet):
        sheet.insert_button("B2", {"caption": "Approved"})
        sheet.insert_button("B4", {"caption": "Rejected"})

    def make_boxes(parts):
        drawing = parts["xl/drawings/vmlDrawing1.vml"].replace(b'"Button">', b'"Checkbox">')
        ticked = drawing.replace(b'"Checkbox">', b'"Checkbox"><x:Checked>1</x:Checked>', 1)
        parts["xl/drawings/vmlDrawing1.vml"] = ticked

    assert workbook_text(changed(built(fill), make_boxes), "a.xlsx").splitlines()[1:] == [
        "[Check box at B2: ☒ Approved]",
        "[Check box at B4: ☐ Rejected]",
    ]


def test_a_style_that_is_saved_in_two_versions_keeps_the_later_ones_in_place():
    def fill(book, sheet):
        sheet.write("A1", 1, book.add_format({"num_format": "0%"}))
        sheet.write("B1", 2, book.add_format({"num_format": '0" kg"'}))

    def wrap(parts):
        (style,) = re.findall(rb'<xf numFmtId="164"[^>]*/>', parts["xl/styles.xml"])
        both = b"<AlternateContent><Choice>%s</Choice><Fallback>%s</Fallback></AlternateContent>"
        parts["xl/styles.xml"] = parts["xl/styles.xml"].replace(style, both % (style, style))

    assert workbook_text(changed(built(fill), wrap), "a.xlsx").endswith("| 1 | 100% | 2 kg |")


def test_a_slicer_is_named_in_place_of_its_notice_for_old_programs():
    def make_slicer(parts):
        slicer = b'<graphicFrame><graphicData><slicer name="Region"/></graphicData></graphicFrame>'
        both = b"<AlternateContent><Choice>%s</Choice><Fallback>" % slicer
        drawing = parts["xl/drawings/drawing1.xml"].replace(b"<xdr:sp ", both + b"<xdr:sp ")
        ending = b"</xdr:sp></Fallback></AlternateContent>"
        parts["xl/drawings/drawing1.xml"] = drawing.replace(b"</xdr:sp>", ending)

    data = built(lambda book, sheet: sheet.insert_textbox("B2", "Get a newer Excel"))
    assert workbook_text(changed(data, make_slicer), "a.xlsx").endswith("\n[Slicer Region at B2]")


def with_backslashes(parts):
    for name in list(parts):
        parts[name.replace("/", "\\")] = parts.pop(name)


def in_another_folder(parts):
    for name in list(parts):
        parts[name.replace("xl/", "book/")] = parts.pop(name)
    parts["_rels/.rels"] = parts["_rels/.rels"].replace(b"xl/", b"book/")


@pytest.mark.parametrize("change", [lambda _: None, with_backslashes, in_another_folder])
def test_a_picture_can_be_read_by_the_part_that_its_mark_names(use_tool, work, change):
    data = built(lambda book, sheet: sheet.insert_image("C3", "a.png", picture(description="Logo")))
    (work / "a.xlsx").write_bytes(changed(data, change))
    text = use_tool("read_file", path="a.xlsx").output
    (part,) = re.findall(r'\[Picture at C3: Logo; part="(.*)"\]', text)
    assert "9 x 9" in use_tool("read_file", {"vision": True}, path="a.xlsx", part=part).output
