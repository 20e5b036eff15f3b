"""What the parser makes of a model's text, seen in a web page, and what every writer keeps."""

import io
import re
import zipfile

import lxml.html
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from amanu.safety.workspace import Workspace
from amanu.tools.writing.markdown.nodes import find
from amanu.tools.writing.markdown.parse import parse
from amanu.tools.writing.markdown.pictures import Pictures

ENDINGS = [".pdf", ".docx", ".html"]


def text_of(data, ending):
    if ending == ".html":
        return lxml.html.fromstring(data).find(".//main").text_content()
    if ending == ".pdf":
        with pypdfium2.PdfDocument(data) as document:
            return "".join(page.get_textpage().get_text_range() for page in document)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = (archive.read(f"word/{name}.xml") for name in ("document", "footnotes"))
        return "".join(text for part in parts for text in etree.fromstring(part).itertext())


@pytest.fixture
def read(write_here):
    def read(content):
        written = write_here(content, ".html")
        return lxml.html.fromstring(written.data).find(".//main"), "\n".join(written.remarks)

    return read


INLINE = [
    *("@", "**@**", "*@*", "~~@~~", "`@`", "[@](https://a.example)", "[**@**](#nowhere)"),
    *("<sup>@</sup>", "$5 @ $10", r"$\text{@}$", r"\(\wrong{@}\)", "![@](none.png)", "中文@。"),
    *("@[^a]", "[@[^b]](https://a.example)", "@[^none]", "List<@>"),
]
BLOCKS = [
    *("@", "# @", "### @", "- @\n  - @\n- @", "7. @\n\n   @\n8. @", "- [x] @", "> @\n> - @"),
    *("> [!TIP]\n> @", "|@|@|\n|-|-|\n|@|@|", "- |@|\n  |-|\n  |@|", "[^a]: @", "[^b]: - @"),
    *("[^unused]: @\n\n    @", "@\n\n---", "@\n\n\\newpage"),
]
VERBATIM = [
    *("```python\n@ = '@'\n```", "```mermaid\n@\n```", "$$\n\\frac{\\text{@}}{\\text{@}}\n$$"),
    "<table><caption>@</caption><tr><th rowspan=2>@<td colspan=2>@<tr><td>@</table>",
    "<dl><dt>@<dd>@</dl>",
    "|@" * 24 + "|\n" + "|-" * 24 + "|\n" + "|1,234,567.89" * 24 + "|",
]


@st.composite
def documents(draw):
    def inline(_):
        return draw(st.sampled_from(INLINE))

    forms = draw(st.lists(st.sampled_from(BLOCKS + VERBATIM), min_size=4, max_size=12))
    text = "\n\n".join(form if form in VERBATIM else re.sub("@", inline, form) for form in forms)
    words = [f"w{number}q" for number in range(text.count("@"))]
    unused = iter(words)
    return re.sub("@", lambda _: next(unused), text), words


@pytest.mark.parametrize("ending", ENDINGS)
@settings(max_examples=20)
@given(document=documents())
def test_every_text_is_in_each_kind_of_file(write_here, ending, document):
    content, words = document
    text = re.sub(r"\s", "", text_of(write_here(content, ending).data, ending))
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_cannot_be_set_is_shown_and_reported(write_here, ending):
    written = write_here(
        "A $\\nosuch{x}$ b[^9] [data](data.csv)\n\n```mermaid\ngraph TD\n```\n\n[^old]: Unused",
        ending,
    )
    text, remarks = text_of(written.data, ending), "\n".join(written.remarks)
    assert all(each in text for each in (r"$\nosuch{x}$", "[^9]", "graph TD", "[^old]: Unused"))
    named = ('Unknown command "\\nosuch"', "[^9]", "data.csv", "Mermaid", "[^old]")
    assert [each for each in named if each not in remarks] == []


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_formula_is_never_run(write_here, work, ending):
    (work / "secret.txt").write_text("hunter2")
    formulas = [r'\text{#read("secret.txt")}', r"\input{secret.txt}", r'x^2 #read("document.json")']
    written = write_here("\n\n".join(f"${each}$" for each in formulas), ending)
    text = text_of(written.data, ending)
    assert text.count("#read(") == 2
    assert not re.search("hunter2|sections", text)


@pytest.mark.parametrize(
    "text",
    [
        *("$5 and $10", "$5-$10", "from $1,200.50 to $3M.", "US$5 or HK$40", "5$ and 10$"),
        *("价格$5，运费$10", "单价($/kg)，总价($)", "Sales ($M) and costs ($)", "$5 (in US$)"),
        *("$HOME/$USER", "$PATH:$HOME", "$a,$b", "$A$1:$B$2", "=$A1+$B1", "$ 5 to $ 10"),
        *("$$ or $$$", "$$ to $$", "$, $$, $$$", "$5 a month or 50$ a year", "${HOME} and ${USER}"),
    ],
)
def test_money_and_names_are_not_formulas(read, text):
    page, remarks = read(text)
    assert (page.text_content().strip(), remarks) == (text, "")


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (r"See \[1\] and \[a, b\] \(optional\)", "See [1] and [a, b] (optional)"),
        (r"\$x\$ and `$y$`", "$x$ and $y$"),
    ],
)
def test_escaped_marks_are_not_formulas(read, content, shown):
    assert read(content)[0].text_content().strip() == shown


@pytest.mark.parametrize(
    ("content", "formula"),
    [
        ("$x$", "x"),
        ("$2x + 1$", "2x+1"),
        ("the $n$th", "n"),
        ("$a_1 * b_2 * c$", "a1∗b2∗c"),
        (r"$ \alpha $", "α"),
        (r"\(a + b\)", "a+b"),
        (r"\( n \)", "n"),
        ("$a<b$", "a<b"),
        ("$[0, 1)$", "[0,1)"),
        ("$P(A|B)$", "P(A|B)"),
        ("$5 buys $x^2$", "x2"),
        ("其中$r_t$为收入", "rt"),
        (r"$5 \times 10% = y$", "5×10%=y"),
        (r"$\text{net_income}$", "net_income"),
        ("so $$x^2$$ is it", "x2"),
        ("|a|b|\n|-|-|\n|$|x|$|c|", "|x|"),
        ("<table><tr><td>$x^2$</table>", "x2"),
        ("<html><body><p>\\(a &lt; b\\)</p><code>$y$</code></body></html>", "a<b"),
    ],
)
def test_a_formula_in_a_line(read, content, formula):
    page, remarks = read(content)
    found = [(each.text_content(), each.get("display")) for each in page.iter("math")]
    assert (found, remarks) == ([(formula, None)], "")


@pytest.mark.parametrize(
    "form",
    [
        *("$$a = b - c$$", "Then: $$a = b - c$$", "Then:\n$$\na\n=\nb\n- c\n$$\nand so on"),
        *(r"\[ a = b - c \]", "\\[\na = b - c\n\\]", "```math\na = b - c\n```"),
        *("- Item\n  $$\n  a = b\n  - c\n  $$", "> $$\n> a = b - c\n> $$"),
        "\\begin{align*}\na &= b \\\\\n&- c\n\\end{align*}",
        "$$\\begin{split}a &= b \\\\ &- c\\end{split}$$",
    ],
)
def test_a_formula_on_its_own(read, form):
    page, remarks = read(form)
    found = [(each.text_content(), each.get("display")) for each in page.iter("math")]
    assert (found, remarks) == ([("a=b−c", "block")], "")
    assert not page.xpath(".//br")


def test_lines_of_a_formula_are_not_run_together(read):
    page, _ = read(r"$$a = b \\ c = d \tag{2}$$")
    assert [row.text_content() for row in page.iter("mtr")] == ["a=b", "c=d(2)"]


def test_footnotes_are_numbered_as_they_are_met(read):
    page, remarks = read("[^a]: Alpha\n\nOne[^b] two[^a][^b]，三[^注]\n\n[^b]: Beta\n[^注]：丙")
    assert page.find("p").text_content() == "One1 two2,1，三3"
    assert [each.text for each in page.xpath(".//section//p")] == ["Beta", "Alpha", "丙"]
    assert remarks == ""


def test_front_matter_becomes_the_title_and_the_lines_under_it(read):
    page, _ = read('---\ntitle: "Plan"\nauthor: Ann\nmarp: true\n---\n\n# Plan\n\nText')
    assert [(each.tag, each.text) for each in page] == [("h1", "Plan"), ("p", "Ann"), ("p", "Text")]


def test_many_problems_are_counted_and_not_listed(read):
    _, remarks = read(" ".join(rf"$\wrong{{{n}}}$" for n in range(25)))
    assert remarks.splitlines()[10:] == ["And 15 more formulas."]


def test_a_workbook_gets_its_cells_as_they_were_typed(work, home):
    cells = ["=A1*B1*C1", "=$A$1*$B$1", "=A1<B1", "'=text", '=A1&"[a](b) $x^$"', "**Total**"] * 10
    content = f"|{'|'.join(cells)}|\n" + "|-" * len(cells) + "|"
    pictures = Pictures(Workspace(work, home), work, work)
    document, remarks = parse(content, "book", pictures, ".xlsx")
    assert [cell["source"] for cell in find(document.body, "cell")] == cells
    assert remarks == []


def test_a_source_that_nothing_cites_is_not_lost(read):
    page, _ = read("See [it][A].\n\n[a]: https://a.example\n[2]: https://b.example")
    assert page.text_content().split() == ["See", "it.", "[2]:", "https://b.example"]
    assert page.xpath(".//@href") == ["https://a.example", "https://b.example"]


def test_a_mark_with_no_partner_swallows_nothing(read):
    page, _ = read("$$\nx^2\n\n## Next\n\nText\n\n$$\ny\n$$")
    assert page.findtext("h2") == "Next"
    assert [each.text_content() for each in page.iter("math")] == ["y"]
