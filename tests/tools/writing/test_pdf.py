import base64
import ctypes
import io
import json
import re
import socket
from contextlib import ExitStack

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from amanu.testing import call
from amanu.tools.writing.pdf.generate_pdf import generate_pdf

RIGHT_MARGIN = 595 - 60  # in points


class Pdf:
    def __init__(self, document, output):
        self.document, self.output = document, output
        self.pages = [page.get_textpage().get_text_range() for page in document]
        self.text = "\n".join(self.pages)

    def __contains__(self, text):
        return "".join(text.split()) in "".join(self.text.split())

    def picture(self, page=0, scale=2):
        return self.document[page].render(scale=scale).to_pil().convert("RGB")

    def glyphs(self, character):
        """Each place where the first page has the character, as it is drawn."""
        text, picture = self.document[0].get_textpage(), self.picture(scale=4).convert("L")
        height = self.document[0].get_height()
        for index in range(text.count_chars()):
            if pypdfium2.raw.FPDFText_GetUnicode(text, index) == ord(character):
                left, bottom, right, top = text.get_charbox(index)
                yield picture.crop([4 * v for v in (left, height - top, right, height - bottom)])

    def right_edge(self, page=0):
        return ImageChops.invert(self.picture(page, scale=1)).getbbox()[2]

    def colours(self):
        return {colour for _, colour in self.picture().getcolors(10**6)}

    def links(self):
        page, at, link = self.document[0], ctypes.c_int(), pypdfium2.raw.FPDF_LINK()
        while pypdfium2.raw.FPDFLink_Enumerate(page, at, link):
            url = ctypes.create_string_buffer(500)
            action = pypdfium2.raw.FPDFLink_GetAction(link)
            pypdfium2.raw.FPDFAction_GetURIPath(self.document, action, url, 500)
            yield url.value.decode()


@pytest.fixture
def make(use_tool, work):
    with ExitStack() as stack:

        def made(content, path="out.pdf"):
            done = use_tool("generate_pdf", path=path, content=content)
            assert done.error is None
            document = pypdfium2.PdfDocument((work / path).read_bytes())
            return Pdf(stack.enter_context(document), done.output)

        yield made


def ink(glyph):
    return 1 - ImageStat.Stat(glyph).mean[0] / 255


def png(colour):
    Image.new("RGB", (80, 40), colour).save(data := io.BytesIO(), "png")
    return data.getvalue()


def test_chinese_is_drawn_in_title_table_and_code(make):
    pdf = make("# 一鑫\n\n|一鑫|\n|-|\n|一鑫|\n\n```java\n// 一鑫\n```\n\n好 🚀")
    assert "No font" not in pdf.output
    bars, dense = list(pdf.glyphs("一")), list(pdf.glyphs("鑫"))
    assert len(bars) == len(dense) == 4
    # Boxes for missing glyphs would all have one shape.
    assert all(bar.width > 4 * bar.height and ink(bar) > 0.2 for bar in bars)
    assert all(0.2 < ink(each) < 0.8 and each.height > 25 for each in dense)
    assert "🚀" in pdf


def test_bold_is_heavier_even_beside_chinese_punctuation(make):
    pdf = make("**注意：**不要注水，这是**“注释”**和**（注）**。")
    assert "注意：不要注水，这是“注释”和（注）。" in pdf
    first, regular, *others = map(ink, pdf.glyphs("注"))
    assert min(first, *others) > 1.25 * regular


def test_headings_become_bookmarks_and_pages_are_numbered(make):
    rows = "".join(f"|row{n}|{n}|\n" for n in range(80))
    pdf = make(f"# 路线\n## Basics\n### Types\n|Topic|Weeks|\n|-|-|\n{rows}\n## End")
    marks = [(mark.level, mark.get_title()) for mark in pdf.document.get_toc()]
    assert marks == [(0, "路线"), (1, "Basics"), (2, "Types"), (1, "End")]
    assert pdf.document.get_metadata_value("Title") == "路线"
    assert "3 pages" in pdf.output
    for number, page in enumerate(pdf.pages, 1):
        assert f"{number} / 3" in page
        assert "Topic Weeks" in page
    assert re.findall(r"row(\d+)", pdf.text) == [str(n) for n in range(80)]


def test_text_stays_text(make):
    lines = [
        "C# and F# cost $5 or $6, says @x",
        "List<String>, Map<K, V>, Box<B>, List<Object> and Pair<A>",
        '#set page(width: 1pt) #read("/etc/passwd") #import "@preview/a:1.0.0"',
        "= x // y /* z <label> ~ -- ... \\u{41}",
        "Use the <div> tag, or <input>",
        "<script> tags run code",
        "<T>",
        "2*3*4 in __init__.py",
        "<dependency>junit</dependency>",
        "[^1]: 脚注内容",
        "[2]: 参考资料",
    ]
    pdf = make("\n\n".join(lines))
    assert [line for line in lines if line not in pdf] == []


@settings(max_examples=8)
@given(st.lists(st.text("ab中#$@<>[]{}()*_`\\\"'=/~&;-+. ", max_size=30), min_size=1, max_size=8))
def test_any_escaped_text_comes_out_as_it_went_in(make, lines):
    # Round brackets need no escape, and with one they would be a formula's.
    escaped = ("x" + re.sub(r"([^\w ()]|_)", r"\\\1", line) + "x" for line in lines)
    pdf = make("\n\n".join(escaped))
    assert "".join(f"x{line}x" for line in lines) in pdf


PIECES = [
    *("# ", "- ", "1. ", "- [x] ", "> ", "```", "\n", "\n\n", "  ", "**", "*", "`", "|", "\n|-|\n"),
    *("[a](#a)", "[](http://a)", "![](x)", "a", "中", "\0", "\u200d", "<br>", "<hr>", "<li>"),
    *("<tr>", "<td rowspan=3>", "<th colspan=2>"),
    *(f"<{end}{tag}>" for tag in ("table", "ul", "h2", "b", "pre", "code") for end in ("", "/")),
]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(PIECES), min_size=10, max_size=40))
def test_broken_markup_still_gives_a_document(make, pieces):
    pdf = make("START\n\n" + "".join(pieces) + "\n\nEND")
    assert "START" in pdf
    assert "END" in pdf


def test_lists_nest_count_and_tick(make):
    pdf = make("9. nine\n   - inner\n10. ten\n\n- [ ] open\n\n> quoted")
    assert "9. nine ◦ inner 10. ten open quoted" in pdf
    before, after = make("- [ ] open").picture(), make("- [x] open").picture()
    left, _, right, _ = ImageChops.difference(before, after).getbbox()
    assert 10 < right - left < 25


def test_code_is_highlighted(make):
    def is_coloured(language):
        pdf = make(f'```{language}\nreturn "text";\n```')
        return any(max(colour) - min(colour) > 80 for colour in pdf.colours())

    assert is_coloured("java")
    assert not is_coloured("no-such-language")


@pytest.mark.parametrize(
    "form", ["{}", "`{}`", "# {}", "```java\n{}\n```", "|a|b|\n|-|-|\n|b|{}|", "- > {}"]
)
def test_what_has_no_spaces_wraps_inside_the_margins(make, form):
    chain = "items.stream().sorted()." * 8 + "f" * 120
    pdf = make(form.format(chain))
    assert pdf.right_edge() <= RIGHT_MARGIN
    assert chain in pdf


@pytest.mark.parametrize(
    ("number", "columns", "is_turned"),
    [
        ("1,234,567.89", 7, False),
        ("1,234,567.89", 12, True),
        ("-1 234 567,89 €", 12, True),
        ("2026-01-15", 16, True),
        ("($1,234,567,890,123,456,789.00)", 29, True),
    ],
)
def test_no_number_is_cut_in_two_however_wide_the_table(make, number, columns, is_turned):
    head, row = "".join(f"|c{n}" for n in range(columns)), f"|{number}" * columns
    pdf = make(f"# Sums\n|Name{head}|\n|-{'|-' * columns}|\n|North[^1]{row}|\n\n[^1]: Once")
    assert pdf.text.count(number) == columns
    assert re.findall(r"c(\d+)", pdf.text) == [str(n) for n in range(columns)]
    assert pdf.text.count("Once") == 1
    width, height = pdf.document[0].get_size()
    assert (width > height) == is_turned
    assert pdf.right_edge() <= width - 60
    assert ("repeat its first column" in pdf.output) == (pdf.text.count("North") > 1)


def test_a_long_word_in_a_cell_breaks_but_the_number_beside_it_does_not(make):
    cell = "x" * 40 + " 1,234,567.89"
    pdf = make("|a" * 4 + "|\n" + "|-" * 4 + "|\n" + f"|{cell}" * 4 + "|")
    assert pdf.right_edge() <= RIGHT_MARGIN
    assert pdf.text.count("1,234,567.89") == 4


def test_a_footnote_is_at_the_foot_of_the_page_of_its_mark(make):
    pdf = make("One[^a]\n\n\\newpage\n\nTwo[^b][^a]\n\n## Sources\n\n[^a]: Alpha\n[^b]: Beta")
    assert ["".join(page.split()) for page in pdf.pages] == [
        "One11Alpha1/2",
        "SourcesTwo2,1Sources2Beta2/2",
    ]
    assert "Nothing stands under the last heading, 'Sources'" in pdf.output


def test_formulas_are_typeset(make):
    pdf = make(r"$\frac{1}{7}$ and \(a + b\) cost $5 and $6")
    assert "and 𝑎 + 𝑏 cost $5 and $6" in pdf
    text = pdf.document[0].get_textpage()
    above, below = (text.get_charbox(pdf.text.index(digit)) for digit in "17")
    assert above[1] > below[3]
    assert above[0] == pytest.approx(below[0], abs=1)


def test_a_long_equation_stays_inside_the_margins(make):
    for terms in (22, 80):
        pdf = make("$$" + "+".join(f"x_{{{n}}}" for n in range(terms)) + "$$")
        assert pdf.right_edge() <= RIGHT_MARGIN
        assert pdf.text.count("𝑥") == terms


def test_a_row_may_be_taller_than_a_page(make):
    tall = make("|a|b|\n|-|-|\n|short|" + "word " * 1500 + "END|")
    assert len(tall.pages) > 1
    assert "END" in tall.pages[-1]


def test_a_bar_in_a_cell_loses_no_text(make):
    pdf = make("|Sign|Means|\n|-|-|\n|`a || b`|or|\n|pipe|ls | wc|\nx|y|z")
    assert "a || b or pipe ls | wc x y|z" in pdf


def test_links_lead_to_the_web_or_to_a_heading(make):
    pdf = make(
        "[a](https://a.example/x) 见 https://b.example/y_(z)。[c](#二进阶) [d](secret.txt) "
        "[e](#nowhere)\n\n## 二、进阶"
    )
    assert list(pdf.links()) == ["https://a.example/x", "https://b.example/y_(z)", ""]


def test_html_is_read_as_html(make):
    pdf = make(
        """<!DOCTYPE html><html><head><meta charset="gbk"><title>报告</title>
        <style>h1 { color: red }</style></head><body>

            <h1>年度 &amp; 总结</h1><script>alert(1)</script>

            <p>Use List<String> and *stars*<ul><li>one<li>two</ul>
            <table><tr><th colspan="2">Both<tr><td rowspan="2">a<td>b<tr><td>c</table>
            <div style="page-break-before: always">Last</div></body></html>"""
    )
    assert "年度 & 总结 Use List<String> and *stars* • one • two Both a b c 1 / 2" in pdf
    assert not re.search("alert|color", pdf.text)
    assert "Last" in pdf.pages[1]
    assert pdf.document.get_metadata_value("Title") == "报告"


def test_images_come_from_the_workspace(make, work):
    (work / "out").mkdir()
    (work / "图 1.png").write_bytes(png("red"))
    (work / "out/near.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">'
        '<rect width="40" height="40" fill="blue"/></svg>'
    )
    Image.new("RGB", (100, 4000), "yellow").save(work / "tall.bmp")
    inline = base64.b64encode(png("lime")).decode()
    content = f"![](<图 1.png>) ![](near.svg) ![](data:image/png;base64,{inline})\n\n![](tall.bmp)"
    pdf = make(content, "out/a.pdf")
    assert {(255, 0, 0), (0, 0, 255), (0, 255, 0), (255, 255, 0)} <= pdf.colours()
    assert "left out" not in pdf.output


def test_nothing_is_read_from_outside_or_fetched(make, work):
    secret = work.parent / "secret.png"
    secret.write_bytes(png("red"))
    (work / "link.png").symlink_to(secret)
    (work / "broken.png").write_bytes(png("red")[:50])
    (work / "wrapper.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40">'
        f'<image href="{secret}" width="80" height="40"/></svg>'
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.png"
        sources = ["../secret.png", secret, "link.png", url, "broken.png", "none.png"]
        pdf = make("Kept " + " ".join(f"![alt]({each})" for each in [*sources, "wrapper.svg"]))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (255, 0, 0) not in pdf.colours()
    assert "Kept" + "[alt]" * 6 in pdf
    assert pdf.output.count("outside the workspace") == 3
    assert all(words in pdf.output for words in ("download it", "damaged", "no such file"))


def test_a_character_that_no_font_has_is_reported_and_marked(make):
    pdf = make("# 标题\U0010fffd\n\n`a\U000e0fff\U0004abcd` 👨‍💻 ⚠️ é")
    assert re.findall(r"U\+\w+", pdf.output) == ["U+4ABCD", "U+10FFFD"]
    assert "标题[U+10FFFD]" in pdf
    assert "[U+4ABCD]" in pdf


@pytest.mark.parametrize(
    ("path", "content", "told"),
    [
        ("a.pdf", " \n", "empty"),
        ("a.pdf", "notes.md", "not a file's name"),
        ("a.pdf", "<style>p {}</style>", "nothing to show"),
        ("a.pdf", "x" * 300_001, "limit of 300,000"),
        ("a.pdf", "> " * 11 + "x", "too deep"),
        ("a.pdf", "<div>" * 3000 + "x</div>", "too deep"),
        ("a.pdf", "|a" * 31 + "|\n" + "|-" * 31 + "|", "30 columns"),
        ("a.docx", "x", "end in .pdf"),
        ("../a.pdf", "x", "outside the workspace"),
    ],
    ids=range(9),
)
def test_a_refused_call_leaves_the_old_file(use_tool, work, path, content, told):
    (work / "a.pdf").write_bytes(b"old")
    assert told in use_tool("generate_pdf", path=path, content=content).error
    assert [(each.name, each.read_bytes()) for each in work.iterdir()] == [("a.pdf", b"old")]


def test_only_overwriting_the_persons_file_asks(make_agent, work):
    (work / "theirs.pdf").write_bytes(b"old")
    paths = ["new.pdf", "new.pdf", "theirs.pdf"]
    agent = make_agent(
        *(call("generate_pdf", path=p, content=f"# {n}") for n, p in enumerate(paths))
    )
    result = agent.run("Go")
    assert result.question.text == "Overwrite theirs.pdf (3 B) with a PDF of this?\n# 2"
    assert list(map(str, result.files)) == [str(work / "new.pdf")]
    assert (work / "theirs.pdf").read_bytes() == b"old"


def test_the_schema_is_small():
    assert len(json.dumps(generate_pdf.schema, separators=(",", ":"))) <= 330
