import io
import zipfile

import docx
import pytest
from lxml import etree
from PIL import Image

NAMES = {
    "w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "m": "http://schemas.openxmlformats.org/officeDocument/2006/math",
    "wp": "http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing",
}
WIDE = "|Month" * 12 + "|\n" + "|-" * 12 + "|\n" + "|1,234,567.89" * 12 + "|"
EVERYTHING = f"""# 报告

Text[^1] **[bold link](https://a.example)**[^1] `code` “引号” $x^2$ ![alt](a.png)

> [!NOTE]
> 1. Quoted
>    ```python
>    x = 1
>    ```

|a|b|
|-|-|
|1|[back](#报告)|

- [x] Done

  |c|
  |-|

\\newpage

{WIDE}

[^1]: See [this](https://b.example) ![](a.png)
"""


class Docx:
    def __init__(self, data):
        self.document = docx.Document(io.BytesIO(data))
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            self.files = {name: archive.read(name) for name in archive.namelist()}

    def find(self, path, part="document"):
        return etree.fromstring(self.files[f"word/{part}.xml"]).xpath(path, namespaces=NAMES)


@pytest.fixture
def make(use_tool, work):
    Image.new("RGB", (80, 40), "red").save(work / "a.png")

    def made(content):
        assert use_tool("generate_document", path="a.docx", content=content).error is None
        return Docx((work / "a.docx").read_bytes())

    return made


def test_each_block_has_a_named_style(make):
    made = make(
        "# Plan\n\n## Goals\n\nText\n\n- dot\n\n1. one\n\n> said\n\n```\na\n\tb\n```\n\n"
        "![](a.png)\n*Figure 1*"
    )
    assert [(each.style.name, each.text) for each in made.document.paragraphs] == [
        *(("Title", "Plan"), ("Heading 2", "Goals"), ("Normal", "Text"), ("List Bullet", "dot")),
        *(("List Number", "one"), ("Quote", "said"), ("Code", "a\n\tb"), ("Figure", "")),
        ("Caption", "Figure 1"),
    ]
    page = made.document.sections[0]
    assert (round(page.page_width.mm), round(page.page_height.mm)) == (210, 297)
    assert made.document.core_properties.title == "Plan"


def test_several_top_headings_are_chapters_and_not_titles(make):
    assert {each.style.name for each in make("# A\n# B").document.paragraphs} == {"Heading 1"}


def test_libreoffice_numbers_lists_notes_and_pages(make, work, pages_in_libreoffice):
    rows = "".join(f"|row{n}|{n}|\n" for n in range(45))
    make(
        "1. a[^x]\n   1. b\n   2. c\n2. d\n\nText[^y]\n\n1. e\n\nText[^x]\n\n7. f\n8. g\n\n"
        f"$$\\sum_i (x_i - 1)^2 + |y|$$\n\n|Topic|Weeks|\n|-|-|\n{rows}\n## Wide\n\n{WIDE}\n\n"
        "[^x]: Ex\n[^y]: Why"
    )
    pages = [" ".join(page.split()) for page in pages_in_libreoffice(work / "a.docx")]
    assert "1.a11.b2.c2.dText21.eText17.f8.g" in pages[0].replace(" ", "")
    assert "1 Ex 2 Why" in pages[0]
    assert "¿" not in pages[0]  # its mark for an equation that it cannot read
    assert "Topic Weeks" in pages[1]
    assert "Wide" in pages[2]
    assert pages[2].count("1,234,567.89") == 12
    assert all(f"{number} / 3" in page for number, page in enumerate(pages, 1))


def test_a_table_has_spans_a_header_and_numbers_to_the_right(make):
    made = make(
        "<table><tr><th colspan=2>Both<th>Sum<tr><td rowspan=2>a<td>A much longer text<td>$1,200"
        "<tr><td>c<td>-3.5</table>\n\n|x|\n|-|\n|y|"
    )
    table, _ = made.document.tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["Both", "Both", "Sum"],
        ["a", "A much longer text", "$1,200"],
        ["a", "c", "-3.5"],
    ]
    assert made.find("//w:p[w:pPr/w:jc/@w:val='right']//w:t/text()") == ["Sum", "$1,200", "-3.5"]
    assert made.find("//w:tr[w:trPr/w:tblHeader]//w:t/text()") == ["Both", "Sum", "x"]
    widths, page = [each.width for each in table.columns], made.document.sections[0]
    assert widths[1] > 2 * widths[2]
    room = page.page_width - page.left_margin - page.right_margin
    assert sum(widths) == pytest.approx(room, rel=0.01)


def test_only_the_pages_of_a_wide_table_are_turned(make):
    text = "Some words. " * 60
    sections = make(f"{text}\n\n{WIDE}\n\n{text}").document.sections
    assert [each.page_width > each.page_height for each in sections] == [False, True, False]


def test_pictures_fit_the_page_and_keep_their_shape_and_alt_text(make, work):
    Image.new("RGB", (2000, 1000)).save(work / "wide.jpg")
    Image.new("RGB", (200, 2000)).save(work / "tall.png")
    (work / "b.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="80" height="20"/>')
    made = make('![A "wide" <one>](wide.jpg)\n\n![](tall.png)\n\n![](a.png)\n\n![](b.svg)')
    wide, tall, small, drawing = made.document.inline_shapes
    assert (round(wide.width.mm), round(wide.height.mm)) == (166, 83)
    assert tall.height.mm < 240
    assert tall.height == pytest.approx(10 * tall.width, rel=0.01)
    assert (small.width.pt, drawing.width / drawing.height) == (60, 4)
    assert made.find("//wp:docPr/@descr")[0] == 'A "wide" <one>'


def test_links_lead_to_the_web_or_to_a_heading(make):
    made = make('<a href="https://a.example/图 1%">a</a> [b](#end)\n\n## End {#end}')
    web, inner = made.document.paragraphs[0].hyperlinks
    assert web.url == "https://a.example/%E5%9B%BE%201%25"
    assert made.find(f"//w:p[w:bookmarkStart/@w:name='{inner.fragment}']//w:t/text()") == ["End"]


def test_formulas_are_words_own_equations(make):
    made = make("So $\\frac{a}{b}$\n\n$$\\sum_{i=1}^n (x - y)^2 = \\sqrt{z}$$")
    assert made.find("//w:p/m:oMath/m:f/*//m:t/text()") == ["a", "b"]
    assert made.find("//m:oMathPara//m:nary/m:e/m:sSup/m:e/m:d//m:t/text()") == ["x", "−", "y"]
    assert made.find("//m:rad/m:e//m:t/text()") == ["z"]


@pytest.mark.parametrize(
    ("text", "language", "font"),
    [
        ("季度报告", "zh-CN", "Microsoft YaHei"),
        ("これは報告です", "ja-JP", "Yu Gothic"),
        ("A naïve report on the café, with 一 sign.", "en-US", "Microsoft YaHei"),
        ("Les résultats de l'année ont été présentés à la société.", "fr", "Microsoft YaHei"),
    ],
)
def test_the_language_and_its_font_are_named(make, text, language, font):
    made = make(text)
    assert made.document.core_properties.language == language
    assert language in made.find("//w:docDefaults//w:lang/@*", "styles")
    assert made.find("//w:docDefaults//w:rFonts/@w:eastAsia", "styles") == [font]


def test_it_has_nothing_that_word_would_repair(make):
    made = make(EVERYTHING)
    # python-docx knows the schema's order, and puts a property that it adds in its place.
    checked = set()
    for child in made.document.element.xpath("//w:pPr/* | //w:rPr/* | //w:tcPr/* | //w:tblPr/*"):
        owner, name = child.getparent(), etree.QName(child).localname
        if insert := getattr(owner, f"_insert_{name}", None):
            place = owner.index(child)
            owner.remove(child)
            assert owner.index(insert(child)) == place, name
            checked.add(name)
    assert {"pStyle", "numPr", "keepNext", "ind", "jc", "rStyle", "b", "sz", "tcW"} <= checked
    styles = set(made.find("//w:style/@w:styleId", "styles"))
    for part in ("document", "footnotes"):
        assert set(made.find("(//w:pStyle|//w:rStyle|//w:tblStyle)/@w:val", part)) <= styles
        links = etree.fromstring(made.files[f"word/_rels/{part}.xml.rels"])
        used = made.find("//@*[contains(namespace-uri(), 'relationships')]", part)
        assert set() < set(used) <= {each.get("Id") for each in links}
        for link in (each for each in links if not each.get("TargetMode")):
            assert f"word/{link.get('Target')}" in made.files
    assert set(made.find("//w:numId/@w:val")) <= set(made.find("//w:num/@w:numId", "numbering"))
    assert made.find("//w:footnoteReference/@w:id") == ["1"]
    assert made.find("//w:footnote[not(@w:type)]/@w:id", "footnotes") == ["1"]
    assert (
        made.find("//w:tc[not(*[last()][self::w:p])] | //w:tbl[following::*[1][self::w:tbl]]") == []
    )
