"""What goes on which slide, and in what form."""

import zipfile

import pytest
from PIL import Image
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE_TYPE

from amanu.core.errors import ToolError
from amanu.safety.workspace import Workspace
from amanu.tools.writing.make import make


@pytest.fixture
def deck(work, home, tmp_path):
    """The slides, and what the model is told."""

    def write(content):
        written = make(content, ".pptx", work / "a.pptx", Workspace(work, home), tmp_path)
        (work / "a.pptx").write_bytes(written.data)
        return list(Presentation(work / "a.pptx").slides), "\n".join(written.remarks)

    return write


def titles(slides):
    return [slide.shapes.title.text if slide.shapes.title else None for slide in slides]


def body(slide):
    return slide.placeholders[1].text_frame


def notes(slide):
    return slide.notes_slide.notes_text_frame.text if slide.has_notes_slide else ""


def tables(slides):
    return [shape.table for slide in slides for shape in slide.shapes if shape.has_table]


def rows(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def pictures(slide):
    return [shape for shape in slide.shapes if shape.shape_type == MSO_SHAPE_TYPE.PICTURE]


def test_the_model_gets_a_wide_deck_on_real_layouts(use_tool, work):
    content = "# Plan\nFor 2026\n\n# Part one\n## Goals\n- Grow\n  - Fast\n\nNotes: Smile."
    call = use_tool("generate_document", path="plan.pptx", content=content)
    assert "3 slides (1 with speaker notes)" in call.output
    made = Presentation(work / "plan.pptx")
    assert made.slide_width * 9 == made.slide_height * 16
    slides = list(made.slides)
    layouts = [slide.slide_layout.name for slide in slides]
    assert layouts == ["Title Slide", "Section Header", "Title and Content"]
    assert titles(slides) == ["Plan", "Part one", "Goals"]
    assert body(slides[0]).text == "For 2026"
    assert [(each.text, each.level) for each in body(slides[2]).paragraphs] == [
        ("Grow", 0),
        ("Fast", 1),
    ]
    assert notes(slides[2]) == "Smile."
    assert slides[2].element.xpath(".//a:fld[@type='slidenum']/a:t/text()") == ["3"]
    assert all(shape.text for slide in slides for shape in slide.placeholders)
    assert made.core_properties.title == "Plan"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("## A\nx\n### B\ny\n## C\nz", ["A", "B", "C"]),
        ("## A\nx\n#### Small\ny", ["A"]),
        ("#### A\nx\n#### B\ny", ["A", "B"]),
        ("# T\n## Subtitle\n## A\nx", ["T", "A"]),
        ("# T\n## Section\n### A\nx", ["T", "Section", "A"]),
        ("# T\n\n---\n## A\n### One\nx\n### Two\ny\n\n---\n## B\nz\n\n---", ["T", "A", "B"]),
        ("# P\n## A\nx\n## B\ny\n\n---\n# Q\n## C\nz", ["P", "A", "B", "Q", "C"]),
        ("## A\nx\n\n---\n\ny", ["A", None]),
        ("## A\nIt rose.\n---\n## B\ny", ["A", "B"]),
        ("## Note: prices rose\nx\n## Notes\ny", ["Note: prices rose", "Notes"]),
        ("Only words.", [None]),
        ("---", [None]),
    ],
)
def test_where_slides_begin(deck, content, expected):
    assert titles(deck(content)[0]) == expected


@pytest.mark.parametrize(
    "written",
    [
        "\n\nNotes: Say it.",
        "\nNotes: Say it.",
        "\n\nNote: Say it.",
        "\n\n**Speaker notes:** Say it.",
        "\n\n**Notes**: Say it.",
        "\n\n*Notes: Say it.*",
        "\n\n> Notes: Say it.",
        "\n\n备注：Say it.",
        "\n\nNotes:\nSay it.",
        "\n\nNotes:\n\nSay it.",
        "\n\n### Speaker notes\nSay it.",
        "\n\nNotes: Say it.\n---",
        "\n\n---\n\nNotes: Say it.",
    ],
)
def test_speaker_notes_as_models_write_them(deck, written):
    slides, _ = deck(f"## A\n- Seen{written}\n## B\nNext")
    assert [(body(slide).text, notes(slide)) for slide in slides] == [
        ("Seen", "Say it."),
        ("Next", ""),
    ]


def test_only_the_notes_leave_the_slide(deck):
    (slide,), _ = deck("## A\n- Note: a bullet\n\nNotes: See [this](https://a.example/).\n\nAfter")
    assert body(slide).text == "Note: a bullet\nAfter"
    assert notes(slide) == "See this (https://a.example/)."


def test_a_long_list_counts_on_over_continued_slides(deck):
    slides, remarks = deck("## Steps\n" + "".join(f"{n}. Step {n}\n" for n in range(1, 31)))
    assert titles(slides) == ["Steps", "Steps (continued)", "Steps (continued)"]
    assert "'Steps' did not fit one slide, and takes 1 to 3" in remarks
    for slide in slides:
        first = body(slide).paragraphs[0].text.removeprefix("Step ")
        assert set(slide.element.xpath(".//a:buAutoNum/@startAt")) == {first}


def test_numbering_goes_on_after_a_paragraph_inside_an_item(deck):
    (slide,), _ = deck("## A\n1. a\n   - x\n2. b\n\n   more\n3. c")
    assert slide.element.xpath(".//a:buAutoNum/@startAt") == ["1", "1", "3"]


def test_a_long_table_repeats_its_header(deck):
    data = [[f"第{n}项", str(n)] for n in range(40)]
    slides, _ = deck("## 明细\n|名称|数量|\n|-|-|\n" + "".join(f"|{a}|{b}|\n" for a, b in data))
    parts = [rows(table) for table in tables(slides)]
    assert titles(slides)[:2] == ["明细", "明细（续）"]
    assert all(part[0] == ["名称", "数量"] for part in parts)
    assert [row for part in parts for row in part[1:]] == data


def test_a_wide_table_repeats_its_first_column(deck):
    names = [f"Month{n}" for n in range(24)]
    content = f"## A\n|Who|{'|'.join(names)}|\n{'|-' * 25}|\n|Ann{'|1,234,567.89' * 24}|"
    parts = [rows(table) for table in tables(deck(content)[0])]
    assert len(parts) > 1
    assert all([row[0] for row in part] == ["Who", "Ann"] for part in parts)
    assert [name for part in parts for name in part[0][1:]] == names


def test_a_span_is_merged_and_named_again_after_a_break(deck):
    lines = "".join(f"<tr><td>{n}</td></tr>" for n in range(1, 30))
    head = "<tr><th colspan=2>Both</th></tr><tr><td rowspan=30>North</td><td>0</td></tr>"
    parts = tables(deck(f"<h2>A</h2><table>{head}{lines}</table>")[0])
    assert len(parts) > 1
    for part in parts:
        assert part.cell(0, 0).span_width == 2
        assert (part.cell(1, 0).text, part.cell(1, 0).span_height) == ("North", len(part.rows) - 1)


@pytest.mark.parametrize(("size", "is_beside"), [((900, 700), True), ((1600, 300), False)])
def test_a_picture_keeps_its_shape_beside_or_below_the_text(deck, work, size, is_beside):
    Image.new("RGB", size, "teal").save(work / "chart.png")
    (slide,), _ = deck("## A\n- One\n- Two\n- Three\n\n![Sales by region](chart.png)")
    (picture,), text = pictures(slide), slide.placeholders[1]
    assert picture.width / picture.height == pytest.approx(size[0] / size[1], rel=0.001)
    assert (picture.left >= text.left + text.width) == is_beside
    assert (picture.top >= text.top + text.height) != is_beside
    assert picture.element.xpath(".//p:cNvPr/@descr") == ["Sales by region"]


def test_a_picture_that_has_no_place_is_reported(deck, work):
    Image.new("RGB", (40, 40)).save(work / "a.png")
    (slide,), remarks = deck("## A\n|x|\n|-|\n|![](a.png)|\n\nNotes: ![](a.png)")
    assert len(pictures(slide)) == 1
    assert "they stand after it" in remarks
    assert "Pictures in speaker notes" in remarks


def test_links_lead_to_pages_and_to_slides(deck):
    slides, _ = deck("## A\n[web](https://a.example/?q=1&r=2) [on](#b)\n## B\nx")
    web, _, jump = body(slides[0]).paragraphs[0].runs
    assert web.hyperlink.address == "https://a.example/?q=1&r=2"
    assert jump.hyperlink.address == "slide2.xml"


def test_code_keeps_its_lines_and_markup_stays_text(deck):
    source = 'if a < b:\n\n    print("</a:t>&amp;")'
    (slide,), _ = deck(f"## R&D `<x>`\n```python\n{source}\n```")
    (code,) = (shape for shape in slide.shapes if shape.name == "Code")
    assert (slide.shapes.title.text, code.text) == ("R&D <x>", source)
    assert code.element.xpath(".//a:r[a:rPr/a:solidFill]/a:t/text()")[0] == "if"


def test_a_footnote_stands_on_the_slide_that_refers_to_it(deck):
    slides, _ = deck("## A\nUp 5%[^a]\n## B\nx\n\n[^a]: Unaudited.")
    assert body(slides[0]).text == "Up 5%[1]"
    found = [[shape.text for shape in slide.shapes if shape.name == "Footnote"] for slide in slides]
    assert found == [["[1] Unaudited."], []]


@pytest.mark.parametrize(
    ("tex", "shown"),
    [
        (r"E=mc^2", "E = mc^2"),
        (r"\frac{a+b}{2} \le \sqrt{x_i}", "(a + b)/2 ≤ √x_i"),
        (r"\frac{1}{2}x - \frac{1}{2x}", "(1/2)x − 1/(2x)"),
        (r"y = -\alpha", "y = −α"),
    ],
)
def test_a_formula_is_set_on_one_line(deck, tex, shown):
    (slide,), remarks = deck(f"## A\n$${tex}$$")
    marks = {"30000": "^", "-25000": "_", None: ""}
    runs = slide.placeholders[1].element.xpath(".//a:r")
    assert "".join(marks[run.rPr.get("baseline")] + run.text for run in runs) == shown
    assert remarks == ""


@pytest.mark.parametrize("tex", [r"\begin{pmatrix}a&b\end{pmatrix}", r"\binom{n}{k}", "e^{x^2}"])
def test_any_other_formula_is_shown_as_source_and_reported(deck, tex):
    (slide,), remarks = deck(f"## A\nSee ${tex}$")
    assert tex in body(slide).text
    assert "LaTeX source is shown for 1 formula" in remarks


def test_french_is_not_marked_as_english_for_the_spelling_checker(deck):
    [slide], _ = deck("## Résultats\n\nLes résultats de l'année ont été présentés à la société.")
    assert set(slide.element.xpath(".//a:rPr/@lang")) == {"fr"}


def test_chinese_has_its_font_and_its_language(deck, work):
    (slide,), _ = deck("## 季度总结\n收入增长")
    assert set(slide.element.xpath(".//a:rPr/@lang")) == {"zh-CN"}
    with zipfile.ZipFile(work / "a.pptx") as file:
        assert b'<a:ea typeface="Microsoft YaHei"/>' in file.read("ppt/theme/theme1.xml")


def test_too_many_slides_are_refused(deck):
    with pytest.raises(ToolError, match="over 500 slides"):
        deck("## A\nx\n" * 501)


def test_notes_in_a_comment_are_notes_and_a_coded_control_is_dropped(deck):
    code = "```\n<!-- Notes: code -->\n```"
    slides, _ = deck(f"## A\n\n<p>a&#1;b&#x1f;&#10;&#65;</p>\n\n{code}\n\n<!-- Notes: 1 < 2 -->")
    texts = "\n".join(each.text_frame.text for each in slides[0].shapes if each.has_text_frame)
    assert "ab A" in texts
    assert "<!-- Notes: code -->" in texts
    assert notes(slides[0]) == "1 < 2"
