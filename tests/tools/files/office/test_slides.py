import io

import pytest
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.util import Cm

from amanu.core.errors import ToolError
from amanu.tools.files.documents.slides import pptx_text


@pytest.fixture
def blocks(make):
    return lambda deck: pptx_text(make.saved(deck), "a.pptx").split("\n\n")


def box(shapes, text, left=0, top=0):
    shape = shapes.add_textbox(Cm(left), Cm(top), Cm(2), Cm(1))
    shape.text = text
    return shape


def test_pptx_keeps_titles_tables_groups_charts_and_notes(read, make):
    deck, slide = make.slide(1)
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
    workbook = "ppt/embeddings/Microsoft_Excel_Sheet1.xlsx"
    assert read(make.saved(deck)).split("\n\n") == [
        "## Slide 1: 季度计划",
        "Point",
        "Speaker notes: Speak slowly",
        "## Slide 2",
        "| 007 | a\\|b |\n|---|---|",
        "Grouped",
        "[Chart (pie)]\n|  | Q1 | Q2 |\n|---|---|---|\n| Sales | 3 | 4.5 |\n"
        f'[Its workbook; part="{workbook}"]',
    ]
    assert "4.5" in read(make.saved(deck), part=workbook)


def test_too_many_slides_are_refused(make):
    slides = "<p:presentation><p:sldIdLst>" + "<p:sldId/>" * 1001 + "</p:sldIdLst></p:presentation>"
    with pytest.raises(ToolError, match="over 1,000 slides"):
        pptx_text(make.zipped({"ppt/presentation.xml": make.xml(slides)}), "a.pptx")


def test_shapes_are_read_by_rows_and_a_comparison_by_columns(make, blocks):
    deck, slide = make.slide()
    for text, left, top in [("c", 0, 5), ("b", 9, 1), ("a", 0, 1.2)]:
        box(slide.shapes, text, left, top)
    comparison = deck.slides.add_slide(deck.slide_layouts[4])
    for holder, text in zip(
        comparison.placeholders, ["T", "Pro", "fast", "Con", "dear"], strict=True
    ):
        holder.text = text
    assert blocks(deck) == ["## Slide 1", *"abc", "## Slide 2: T", "Pro", "fast", "Con", "dear"]


def test_what_the_audience_does_not_see_is_marked(make, blocks):
    deck, slide = make.slide()
    slide.element.set("show", "0")
    box(slide.shapes, "Answer").element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    box(slide.shapes, "Spare", left=99, top=3)
    assert blocks(deck) == ["## Slide 1 (hidden)", "[Hidden: Answer]", "[Beside the slide: Spare]"]


def test_numbers_count_as_powerpoint_does(make, blocks):
    deck, slide = make.slide(1)
    slide.placeholders[1].text = "a\nb\nc\n\nd\ne\nf\ng"
    digits, letters = 'type="arabicPeriod" startAt="3"', 'type="alphaLcParenR"'
    items = [(0, digits), (1, letters), (1, letters), (0, digits), (0, digits), (1, letters)]
    items += [(0, None), (0, 'type="romanUcPeriod"')]
    for paragraph, (level, scheme) in zip(
        slide.placeholders[1].text_frame.paragraphs, items, strict=True
    ):
        paragraph.level = level
        if scheme:
            paragraph._p.pPr.append(make.element(f"<a:buAutoNum {scheme}/>"))
    assert blocks(deck)[1] == "3. a\n  a) b\n  b) c\n4. d\n  a) e\n- f\nI. g"


def test_numbers_are_inherited_from_the_layout(make, blocks):
    deck, slide = make.slide(1)
    (style,) = slide.slide_layout.placeholders[1].element.xpath(".//a:lstStyle")
    style.append(make.element('<a:lvl1pPr><a:buAutoNum type="arabicParenR"/></a:lvl1pPr>'))
    slide.placeholders[1].text = "a\nb"
    assert blocks(deck)[1] == "1) a\n2) b"


def test_runs_keep_their_links_symbols_and_marks(make, blocks):
    deck, slide = make.slide()
    paragraph = box(slide.shapes, "10").text_frame.paragraphs[0]
    power, micro, sign, old, link = runs = [paragraph.add_run() for _ in range(5)]
    for run, text in zip(runs, ["6", " m", "g\uf0b3", "old", "site"], strict=True):
        run.text = text
    power.font._element.set("baseline", "30000")
    micro.font.name = "Symbol"
    sign.font._element.append(make.element('<a:sym typeface="Symbol"/>'))
    old.font._element.set("strike", "sngStrike")
    link.hyperlink.address = "https://a.example/"
    box(slide.shapes, "Next", top=5).click_action.target_slide = deck.slides.add_slide(
        slide.slide_layout
    )
    assert blocks(deck)[1:3] == ["10^6^ μg≥~~old~~[site](https://a.example/)", "[Next](#slide-2)"]


def test_merged_and_shaded_cells_are_marked(make, blocks):
    deck, slide = make.slide()
    table = slide.shapes.add_table(2, 3, 0, 0, 90, 90).table
    table.cell(0, 0).merge(table.cell(1, 1))
    table.cell(0, 0).text = "North"
    table.cell(0, 2).fill.solid()
    table.cell(0, 2).fill.fore_color.rgb = RGBColor(255, 0, 0)
    assert blocks(deck)[1].splitlines()[::2] == [
        "| North | [merged left] | [shaded FF0000] |",
        "| [merged up] | [merged up] |  |",
    ]


def test_a_layout_shows_its_own_text_but_not_its_prompts(make, blocks):
    deck, slide = make.slide(1)
    slide.slide_layout.slide_master.shapes._spTree.append(box(slide.shapes, "Confidential").element)
    slide.slide_layout.shapes._spTree.append(box(slide.shapes, terms := "Terms. " * 20).element)
    deck.slides.add_slide(slide.slide_layout)
    deck.slides.add_slide(slide.slide_layout).element.set("showMasterSp", "0")
    assert blocks(deck) == [
        "## Slide 1",
        f"[From the layout: {terms.strip()}]",
        "[From the layout: Confidential]",
        "## Slide 2",
        "[From the layout: as on slide 1]",
        "[From the layout: Confidential]",
        "## Slide 3",
    ]


def test_pictures_films_and_objects_name_their_parts(make, blocks):
    deck, slide = make.slide()
    picture = slide.shapes.add_picture(io.BytesIO(make.png()), 0, 0)
    picture.element.xpath(".//p:cNvPr")[0].set("descr", "A red square")
    slide.shapes.add_movie(io.BytesIO(b"film"), 0, Cm(1), 9, 9, mime_type="video/mp4")
    slide.shapes.add_ole_object(io.BytesIO(b"book"), "Excel.Sheet.12", 0, Cm(2), 9, 9)
    _, picture, film, embedded = blocks(deck)
    assert picture == '[Picture: A red square; part="ppt/media/image1.png"]'
    assert film.startswith('[Video; part="ppt/media/media1.mp4"]')
    assert embedded.startswith('[Embedded object (Excel.Sheet.12); part="ppt/embeddings/')


def test_a_flow_chart_keeps_its_arrows_and_smart_art_its_outline(make, blocks):
    deck, slide = make.slide()
    line = slide.shapes.add_connector(MSO_CONNECTOR.STRAIGHT, 0, 0, 9, 9)
    line.begin_connect(box(slide.shapes, "Ship"), 2)
    line.end_connect(box(slide.shapes, "Pay", top=4), 0)
    line.element.spPr.append(make.element('<a:ln><a:headEnd type="triangle"/></a:ln>'))
    slide.shapes.add_shape(MSO_SHAPE.RIGHT_ARROW, 0, 0, 9, 9)
    key = make.attach(slide, "diagramData", make.smart_art(("Plan", 0), ("Ask", 1), ("Do", 0)))
    frame = f'<p:graphicFrame><a:graphic><dgm:relIds r:dm="{key}"/></a:graphic></p:graphicFrame>'
    slide.shapes._spTree.append(make.element(frame))
    *read, advice = blocks(deck)
    assert read[1:] == [
        "Ship",
        "[Diagram (orgChart1)]\n- Plan\n  - Ask\n- Do",
        "[Line: Pay → Ship]",
        "Pay",
        "[Shapes: 1 rightArrow]",
    ]
    assert "--convert-to pdf" in advice


def test_old_and_new_comments_name_their_authors(make, blocks):
    deck, slide = make.slide()
    body = "<p:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></p:txBody>".format
    make.attach(
        deck, "commentAuthors", '<p:cmAuthorLst><p:cmAuthor id="0" name="Ann"/></p:cmAuthorLst>'
    )
    make.attach(deck, "authors", '<p:authorLst><p:author id="{B}" name="Bo"/></p:authorLst>')
    make.attach(
        slide, "comments", '<p:cmLst><p:cm authorId="0"><p:text>Old</p:text></p:cm></p:cmLst>'
    )
    reply = f'<p:replyLst><p:reply authorId="{{B}}">{body("Done")}</p:reply></p:replyLst>'
    make.attach(
        slide, "comments", f'<p:cmLst><p:cm status="resolved">{reply}{body("Fix")}</p:cm></p:cmLst>'
    )
    assert blocks(deck)[1:] == [
        "[Comment by Ann: Old]",
        "[Resolved comment: Fix]",
        "[Reply by Bo: Done]",
    ]
