import io
import re

import docx
import pytest

from amanu.core.errors import ToolError
from amanu.tools.files.documents.word import docx_text

ID = "110101199003074518"


@pytest.fixture
def text(make):
    return lambda *blocks, **parts: docx_text(make.docx(*blocks, **parts), "a.docx")


def test_docx_keeps_its_structure(read, make):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Contract 0042"
    document.add_heading("年度报告", 0)
    document.add_heading("Staff", 2)
    paragraph = document.add_paragraph("Use List<String> and a_b * 2, ")
    paragraph.add_run("really").bold = True
    document.add_comment(paragraph.runs[1], "Check this", author="Ann")
    document.add_paragraph("First", "List Bullet")
    document.add_paragraph("Second", "List Number")
    document.add_paragraph("Well said", "Quote")
    document.add_paragraph("    return a")
    document.add_picture(io.BytesIO(make.png()))
    table = document.add_table(2, 2)
    for index, text in enumerate(["No", "Id", "007", ID]):
        table.cell(*divmod(index, 2)).text = text
    assert read(make.saved(document)).split("\n\n") == [
        "[Page header: Contract 0042]",
        "# 年度报告",
        "## Staff",
        "Use List<String> and a_b * 2, **really**",
        '[Comment by Ann on "really": Check this]',
        "- First\n1. Second",
        "> Well said",
        "    return a",
        '[Picture; part="word/media/image1.png"]',
        f"| No | Id |\n|---|---|\n| 007 | {ID} |",
    ]


def test_a_document_of_pictures_lists_them_and_each_can_be_read(read, make):
    document = docx.Document()
    document.add_picture(io.BytesIO(make.png()))
    listing = read(data := make.saved(document))
    assert "only pictures" in listing
    (part,) = re.findall(r'part="(.*?)"', listing)
    assert "9 x 7 pixels" in read(data, part=part, settings={"vision": True})


def test_what_is_too_large_or_broken_is_named(read, make):
    assert "limit of 10 MB" in read(make.zipped({"word/document.xml": b" " * 11_000_000}))
    assert "damaged" in read(make.zipped({"word/document.xml": "<broken"}))
    entity = (
        '<!DOCTYPE d [<!ENTITY e "x">]><document><body><p><r><t>&e;</t></r></p></body></document>'
    )
    assert "damaged" in read(make.zipped({"word/document.xml": entity}))


def test_deep_nesting_is_read_up_to_a_limit(text, make):
    block = make.p("core")
    for _ in range(47):
        block = make.table([block, make.p("x")])
    assert "core" in text(block)
    with pytest.raises(ToolError, match="150 levels"):
        text(make.table([make.table([make.table([block])])]))


def test_a_part_counts_toward_the_limit_each_time_it_is_shown(text, make):
    chart = {"chart.xml": f"<c:chartSpace>{' ' * 1_000_000}</c:chartSpace>"}
    shown = make.p(make.drawing('<c:chart r:id="chart"/>'))
    assert text(shown, files=chart) == "[Chart]"
    with pytest.raises(ToolError, match="limit of 10 MB"):
        text(shown * 11, files=chart)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("m", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>', "μ"),
        ("\uf0b3", '<w:rFonts w:ascii="Symbol"/>', "≥"),
        ("þ¨ü", '<w:rFonts w:ascii="Wingdings"/>', "☑☐✓"),
        ("R£", '<w:rFonts w:ascii="Wingdings 2"/>', "☑☐"),
        ("m", '<w:rStyle w:val="Greek"/>', "μ"),
        ("m", '<w:rStyle w:val="Greek"/><w:rFonts w:asciiTheme="minorHAnsi"/>', "m"),
        ("6", '<w:vertAlign w:val="superscript"/>', "^6^"),
        ("6", '<w:position w:val="8"/>', "^6^"),
        ("2", '<w:vertAlign w:val="subscript"/>', "~2~"),
        ("old ", "<w:strike/>", "~~old~~ "),
        ("old", "<w:dstrike/>", "~~old~~"),
        ("kept", '<w:strike w:val="0"/>', "kept"),
        ("secret", "<w:vanish/>", "[Hidden: secret]"),
        ("secret", '<w:rStyle w:val="Aside"/>', "[Hidden: secret]"),
        ("see", '<w:highlight w:val="yellow"/><w:u w:val="single"/>', "==<u>see</u>=="),
        ("    ", '<w:u w:val="single"/>', "____"),
        ("now", "<w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>", "now"),
    ],
)
def test_a_run_reads_as_it_looks(text, make, content, options, expected):
    styles = (
        '<w:style w:styleId="Greek"><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr></w:style>'
        '<w:style w:styleId="Unseen"><w:basedOn w:val="Aside"/><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Aside"><w:basedOn w:val="Unseen"/></w:style>'
    )
    assert text(make.p("5", make.run(content, options), "g"), styles=styles) == f"5{expected}g"


def test_symbols_ruby_and_breaks(text, make):
    signs = (
        '<w:r><w:sym w:font="Symbol" w:char="F06D"/><w:sym w:font="Wingdings" w:char="F0FE"/>'
        '<w:noBreakHyphen/><w:softHyphen/><w:tab/><w:sym w:font="Odd" w:char="F041"/><w:br/></w:r>'
    )
    ruby = f"<w:rt>{make.run('hàn')}</w:rt><w:rubyBase>{make.run('汉')}</w:rubyBase>"
    assert text(make.p(signs, f"<w:r><w:ruby>{ruby}</w:ruby></w:r>")) == (
        "μ☑-\t[Symbol F041 of the font Odd]\n汉(hàn)"
    )


def test_tracked_changes_show_both_sides(text, make):
    gone = '<w:del w:author="Ann"><w:r><w:delText>3</w:delText></w:r></w:del>'
    new = f'<w:ins w:author="Ann">{make.run("90")}</w:ins>'
    assert text(make.p("Pay in ", gone, gone.replace("3", "0"), new, " days")) == (
        "Pay in [Deleted by Ann: 30][Inserted by Ann: 90] days"
    )
    moved = (f"<w:{tag}>{make.run('Term')}</w:{tag}>" for tag in ("moveFrom", "moveTo"))
    assert text(*map(make.p, moved)) == "[Moved away: Term]\n\n[Moved here: Term]"
    row = make.table([make.p("a"), make.p("b")]).replace(
        "<w:tr>", "<w:tr><w:trPr><w:del/></w:trPr>"
    )
    assert text(row).startswith("| [Deleted: a] | [Deleted: b] |")


def test_a_joined_paragraph_is_a_change_and_a_large_initial_stays_in_its_word(text, make):
    joined = make.p("One", options='<w:rPr><w:del w:author="Ann"/></w:rPr>')
    initial = make.p("T", options='<w:framePr w:dropCap="drop"/>')
    assert text(joined, initial, make.p("wo"), initial) == "One[Deleted by Ann: ¶]\n\nTwo\n\nT"


def test_content_controls_show_their_state(text, make):
    def control(options, content):
        return f"<w:sdt><w:sdtPr>{options}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"

    box = '<w14:checkbox><w14:checked w14:val="{}"/></w14:checkbox>'.format
    ticks = [
        control(box(1), make.run("☒")),
        " Approved ",
        control(box(0), make.run("☐")),
        " Rejected ",
    ]
    choices = (
        '<w:dropDownList><w:listItem w:value="Red"/><w:listItem w:value="Blue"/></w:dropDownList>'
    )
    assert text(
        make.p(*ticks, control(box(1), "")),
        control(choices, make.p("Blue")),
        make.p("Name: ", control("<w:showingPlcHdr/>", make.run("Click here"))),
    ).split("\n\n") == ["☒ Approved ☐ Rejected ☒", "Blue", "Name: [Not filled in: Click here]"]


@pytest.mark.parametrize(
    ("code", "result", "form", "expected"),
    [
        ("FORMCHECKBOX", None, '<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>', "☒"),
        ("FORMCHECKBOX", "", '<w:checkBox><w:default w:val="1"/></w:checkBox>', "☒"),
        ("FORMCHECKBOX", "", '<w:checkBox><w:default/><w:checked w:val="0"/></w:checkBox>', "☐"),
        (
            "FORMDROPDOWN",
            None,
            '<w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/><w:listEntry w:val="Yes"/>'
            "</w:ddList>",
            "Yes",
        ),
        ("FORMTEXT", "Ann", "", "Ann"),
        ("FORMTEXT", "", "", "____"),
        (r" REF _Ref1 \h ", "4.2", "", "4.2"),
        (r'HYPERLINK "https://a.example/" \l "top"', "here", "", "[here](https://a.example/#top)"),
        (r'HYPERLINK \l "_Toc1"', "Scope", "", "Scope"),
        (r'SYMBOL 109 \f "Symbol"', None, "", "μ"),
        ("MACROBUTTON None Type here", None, "", "Type here"),
        (r"EQ \f(1,2)", None, "", r"[Field: EQ \f(1,2)]"),
        ('XE "term"', None, "", ""),
    ],
)
def test_a_field_shows_its_result(text, make, code, result, form, expected):
    assert text(make.p("(", make.field(code, result, form), ")")) == f"({expected})"


def test_a_field_within_a_code_is_not_shown_and_an_unclosed_one_hides_nothing(text, make):
    inner = "<w:r><w:instrText>IF </w:instrText></w:r>" + make.field("MERGEFIELD sex", "f")
    assert text(make.p("Dear ", make.field(inner, "Madam"))) == "Dear Madam"
    unclosed = '<w:r><w:fldChar w:fldCharType="begin"/></w:r>'
    blocks = make.p(unclosed, "One"), make.p("Two ", make.field("DATE", "today"))
    assert text(*blocks) == "One\n\nTwo today"


def test_links_keep_their_addresses(text, make):
    underlined = make.run("site", '<w:u w:val="single"/>')
    link = f'<w:hyperlink r:id="home">{underlined}</w:hyperlink>'
    assert (
        text(make.p(link), files={"https://a.example/home": ""}) == "[site](https://a.example/home)"
    )


def test_merged_cells_differ_from_empty_ones_and_inner_tables_stay_inside(text, make):
    def cell(options, content=""):
        return f"<w:tcPr>{options}</w:tcPr>{make.p(content)}"

    inner = make.table([make.p("a"), make.p("b")], [make.p("c"), make.p("d")])
    table = make.table(
        [cell('<w:vMerge w:val="restart"/>', "North"), cell('<w:gridSpan w:val="2"/>', "Both")],
        [cell("<w:vMerge/>"), make.p("x|y") + make.p("z"), inner],
        [cell(""), cell(""), cell("", "end")],
    )
    assert text(table).splitlines() == [
        "| North | Both | [merged left] |",
        "|---|---|---|",
        "| [merged up] | x\\|y<br>z | [Table: (a; b) (c; d)] |",
        "|  |  | end |",
    ]


def test_an_empty_cell_that_stands_out_by_colour_is_marked(text, make):
    green = '<w:tcPr><w:shd w:fill="00B050"/></w:tcPr><w:p/>'
    table = make.table([make.p("Build"), green, "<w:p/>"], [green] * 3)
    assert text(table).splitlines()[::2] == ["| Build | [shaded 00B050] |  |", "|  |  |  |"]


def test_notes_and_comments_follow_what_cites_them(text, make):
    def cite(kind, key):
        raised = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
        return f'<w:r>{raised}<w:{kind}Reference w:id="{key}"/></w:r>'

    def entry(kind, key, content):
        paragraph = make.p(content).replace("<w:p>", f'<w:p w14:paraId="{key}">')
        return f'<w:{kind} w:id="{key}" w:author="Ann">{paragraph}</w:{kind}>'

    star = '<w:r><w:footnoteReference w:customMarkFollows="1" w:id="5"/><w:t>†</w:t></w:r>'
    ranged = f'<w:commentRangeStart w:id="1"/>{make.run("Fee")}<w:commentRangeEnd w:id="1"/>'
    assert text(
        make.p("120", star, cite("footnote", 7), cite("endnote", 7)),
        make.p(ranged, cite("comment", 1), cite("comment", 2), cite("footnote", 9)),
        footnotes=entry("footnote", 5, "Author") + entry("footnote", 7, "Net"),
        endnotes=entry("endnote", 7, "Source"),
        comments="".join(entry("comment", *each) for each in enumerate(["Stray", "High?", "No"])),
        commentsExtended='<w15:commentEx w15:paraId="1" w15:done="1"/>'
        '<w15:commentEx w15:paraId="2" w15:paraIdParent="1"/>',
    ).split("\n\n") == [
        "120[^†][^1][^i]",
        "[^†]: Author",
        "[^1]: Net",
        "[^i]: Source",
        "Fee[^2]",
        '[Resolved comment by Ann on "Fee": High?]',
        "[Reply by Ann: No]",
        "[^2]: [missing from this file]",
        "[Comment by Ann: Stray]",
    ]


def test_each_section_has_its_headers_footers_and_watermark(text, make):
    def section(**parts):
        references = (
            f'<w:{key.rstrip("123")}Reference w:type="{t}" r:id="{key}"/>'
            for key, t in parts.items()
        )
        return f"<w:sectPr>{''.join(references)}</w:sectPr>"

    watermark = '<w:r><w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>'
    assert text(
        make.p("One", options=section(header1="default", header3="first", footer1="default")),
        make.p("Two"),
        section(header2="default", footer2="default"),
        header1=make.p(watermark),
        header2=make.p("0042"),
        header3=make.p("Old letterhead"),
        footer1=make.p(make.field("PAGE", "7")),
        footer2=make.p("Annex, page ", make.field("PAGE", "7")),
    ).split("\n\n") == [
        "[Page header: [Watermark: DRAFT]]",
        "One",
        "[Page header: 0042]",
        "Two",
        "[Page footer: Annex, page {page}]",
        "[Page header, on no page: Old letterhead]",
    ]


def test_drawings_are_read_once_or_marked_with_their_part(text, make):
    workbook = (
        '<w:r><w:object><v:shape><v:imagedata r:id="image"/></v:shape>'
        '<o:OLEObject ProgID="Excel.Sheet.12" r:id="book"/></w:object></w:r>'
    )
    files = {"media/image.png": make.png(), "embeddings/book.xlsx": b"PK", "file:///far.png": ""}
    files["data.xml"] = make.smart_art(("Chief", 0), ("Sales", 1), ("Legal", 1))
    *blocks, advice = text(
        make.p(make.text_box(make.p("Boxed"))),
        make.p(make.drawing('<a:blip r:embed="image"/>', "A red square")),
        make.p(make.drawing('<a:blip r:link="far"/>'), make.drawing('<a:blip r:embed="lost"/>')),
        make.p(workbook),
        make.p(make.drawing('<dgm:relIds r:dm="data"/>')),
        make.p(make.drawing('<wps:wsp><a:prstGeom prst="downArrow"/></wps:wsp>')),
        files=files,
    ).split("\n\n")
    assert blocks == [
        "[Text box: Boxed]",
        '[Picture: A red square; part="word/media/image.png"]',
        "[Picture; not in this file, but at file:///far.png][Picture; missing from this file]",
        '[Picture; part="word/media/image.png"] '
        '[Embedded object (Excel.Sheet.12); part="word/embeddings/book.xlsx"]',
        "[Diagram (orgChart1)]\n- Chief\n  - Sales\n  - Legal",
        "[Shape: downArrow]",
    ]
    assert "--convert-to pdf" in advice


def test_imported_files_are_read_in_place(text, make):
    page = b"MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\n"
    files = {
        "a.html": "<h1>Größe</h1>".encode(),
        "b.docx": make.docx(make.p("Inner")),
        "c.mht": page + b"PHA+TWFpbGVkPC9wPg==",
        "d.rtf": b"{\\rtf1 Rich}",
    }
    assert text(*(f'<w:altChunk r:id="{key}"/>' for key in "abcd"), files=files).split("\n\n") == [
        '[Imported file; part="word/a.html"]\n# Größe',
        '[Imported file; part="word/b.docx"]\nInner',
        '[Imported file; part="word/c.mht"]\nMailed',
        '[Imported file; part="word/d.rtf"]',
    ]
