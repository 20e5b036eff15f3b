import pytest

from amanu.core.errors import ToolError
from amanu.tools.web.markdown import read_page

SITE = "https://site.test"
TEX = '<annotation encoding="application/x-tex">a^2</annotation>'
SQUARE = "<msup><mi>a</mi><mn>2</mn></msup>"


def read(html):
    reading = read_page(html, f"{SITE}/page", full=True).whole
    return f"{reading.text}\n\n{reading.note}".strip()


READINGS = {
    "no body tag": ("<title>T</title><main>Text</main><p>Footer</p>", "# T\n\nText\n\nFooter"),
    "text after the end": ("<p>a</p></body></html><p>b", "a\n\nb"),
    "misnested tags": ("<b>a<p>b</b>c", "**a**\n\n**b**c"),
    "text astray in a table": ("<table>a<tr><td>b<td>c", "a\n\n| b | c |\n| --- | --- |"),
    "shadow root": ("<div><template shadowrootmode=open>a <slot></slot></template>b</div>", "a b"),
    "start": ("<ol start=5><li>a<li>b</ol>", "5. a\n6. b"),
    "value": ("<ol><li>a<li value=9>b<li hidden>x<li>c</ol>", "1. a\n9. b\n10. c"),
    "reversed": ("<ol reversed><li>a<li>b<li>c</ol>", "3. a\n2. b\n1. c"),
    "letters": ("<ol type=a start=26><li>x<li>y</ol>", "z. x\naa. y"),
    "roman": ("<ol type=I start=4><li>x<ul><li>y</ul></ol>", "IV. x\n    - y"),
    "numbering by style": ("<ol style='list-style-type:lower-alpha'><li>x</ol>", "a. x"),
    "an empty item": ("<ol><li><li>b</ol>", "2. b"),
    "scripts": (
        "10<sup>6</sup> H<sub>2</sub>O e<sup>-x</sup> 1<sup>st</sup>",
        "10^6 H_2O e^(-x) 1st",
    ),
    "a digit after a power": ("2<sup>3</sup>4", "2^(3)4"),
    "a footnote": ("It was 120<sup><a href=#n>1</a></sup> then", "It was 120^1 then"),
    "struck out": ("<s>$30</s> <del>$25</del> $20", "~~$30~~ ~~$25~~ $20"),
    "struck out by a rule": (
        "<style>.was{text-decoration:line-through}</style><span class=was>9</span> 7",
        "~~9~~ 7",
    ),
    "spans": (
        "<table><caption>Sales</caption><tr><th>Area<th colspan=2>Year<tr><td rowspan=2>N<td>1<td>2"
        "<tr><td>3<td>a|b<tr><td><td>5<td>6<br>7</table>",
        "Sales\n\n| Area | Year | Year |\n| --- | --- | --- |\n| N | 1 | 2 |\n| N | 3 | a\\|b |\n"
        "|  | 5 | 6<br>7 |",
    ),
    "a table for layout": ("<table><tr><td><h2>A</h2>b<td>c</table>", "## A\n\nb\n\nc"),
    "definitions": (
        "<dl><dt>Tea<dd>A drink<dt>Ink<dd>Not one</dl>",
        "Tea\n: A drink\nInk\n: Not one",
    ),
    "details": ("<details><summary>Why?</summary>Because.</details>", "Why?\n\nBecause."),
    "a quotation": ("<blockquote><p>a<p>b</blockquote>", "> a\n\n> b"),
    "code with a fence": ("<pre>```\n a <b>*b</b></pre>", "````\n```\n a *b\n````"),
    "code in lines": ("<pre><div>a</div><div> b</div></pre>", "```\na\n b\n```"),
    "fields": (
        "<label>Name<input value=Li></label><input type=checkbox checked>A<input type=radio>B"
        "<input type=hidden value=x><input type=password value=x><textarea>Hi</textarea>",
        "Name [Field: Li] ☒ A ☐ B [Password field] [Field: Hi]",
    ),
    "a choice": (
        "<select><option>S<option selected>M<option>L</select>",
        "[Chosen: M; other options: S, L]",
    ),
    "a figure": (
        "<figure><img src=data:, data-src=a.png alt='A cat'><figcaption>Tom</figcaption></figure>",
        f"![A cat]({SITE}/a.png)\n\nTom",
    ),
    "a picture with no address": ("<img src='data:,' alt=Yes>", "[Picture: Yes]"),
    "an icon": ("<i role=img aria-label='4 stars'></i>", "[Picture: 4 stars]"),
    "a drawing": ("<svg><title>Sales</title><text>42</text></svg>", "[Picture: Sales 42]"),
    "a frame": ("<iframe src=/m title=Map>x</iframe>", f"[Frame: Map; scrape {SITE}/m to read it]"),
    "a frameset": ("<frameset><frame src=a></frameset>", f"[Frame: scrape {SITE}/a to read it]"),
    "a frame's own text": ("<iframe srcdoc='<p>Inside'></iframe>", "Inside"),
    "a video": ("<video><source src=v.mp4>No video</video>", f"[Video: {SITE}/v.mp4]"),
    "a link with odd signs": ("<a href='/a b)'>x</a>", f"[x]({SITE}/a%20b%29)"),
    "a link to a script": ("<a href='javascript:go()'>Go</a>", "Go"),
    "links that touch": ("<a href=a>1</a><a href=b>2</a>", f"[1]({SITE}/a)[2]({SITE}/b)"),
    "MathML": (
        f"<math><mfrac>{SQUARE}<msqrt><mi>b</mi></msqrt></mfrac></math>",
        r"$\frac{a^2}{\sqrt{b}}$",
    ),
    "KaTeX": (
        f"<span class=katex><span class=katex-mathml><math><semantics>{SQUARE}{TEX}</semantics>"
        "</math></span><span class=katex-html aria-hidden=true>a2</span></span>",
        "$a^2$",
    ),
    "MathJax 2": (
        "<span class=MathJax_Preview>a2</span><script type='math/tex; mode=display'>a^2</script>",
        "$$a^2$$",
    ),
    "MathJax 3": (
        f"<mjx-container><svg></svg><mjx-assistive-mml><math>{SQUARE}</math></mjx-container>",
        "$a^2$",
    ),
    "Wikipedia": (
        f"<span class=mwe-math-element><span style='display:none'><math>{SQUARE}</math></span>"
        "<img src=f.svg alt='a^2'></span>",
        "$a^2$",
    ),
    "TeX not yet typeset": (r"\(a_1 * b_2\)", r"\(a_1 * b_2\)"),
}


@pytest.mark.parametrize(("html", "text"), READINGS.values(), ids=READINGS)
def test_a_page_reads_as_it_looks(html, text):
    assert read(html) == text


@pytest.mark.parametrize(
    "html",
    [
        "<p hidden>x</p>",
        "<p style='font-size:0px'>x</p><p style='opacity:0'>x</p><p style='left:-9999px'>x</p>",
        "<p style='DISPLAY: none !important'>x</p>",
        "<p style='visibility:hidden'>x</p>",
        "<style>div .a, .b {display:none}</style><div><p class=a>x</p></div>",
        "<style>.a{display:none} @media (max-width:9em){.a{display:block}}</style><p class=a>x</p>",
        "<template>x</template><dialog>x</dialog><noscript>x</noscript><!-- x -->",
    ],
)
def test_what_is_hidden_is_not_shown(html):
    assert read(f"<p>Seen</p>{html}") == "Seen"


@pytest.mark.parametrize(
    "html",
    [
        "<div role=tabpanel hidden>Shown</div>",
        "<div hidden=until-found>Shown</div>",
        "<button aria-controls=b></button><div id=b hidden>Shown</div>",
        "<div class=tab-pane style='display:none'>Shown</div>",
        "<style>.a{display:none} .a.on{display:block}</style><p class='a on'>Shown",
        "<style>.a{display:none} :checked ~ .a{display:block}</style><p class=a>Shown",
        "<style>.a{display:none} @media (min-width:9em){.a{display:block}}</style><p class=a>Shown",
        "<style>@media print{p{display:none}}</style><p>Shown",
        "<style media='(max-width:9em)'>p{display:none}</style><p>Shown",
        "<body style='display:none'>Shown",
        "<p aria-hidden=true>Shown",
        "<div style='font-size:0'><p style='font-size:0.9em; opacity:0.5'>Shown",
        "<script></script><p style='opacity:0'>Shown",
    ],
)
def test_what_a_person_can_see_or_open_is_shown(html):
    assert read(html) == "Shown"


def test_a_page_that_hides_everything_until_its_script_runs_is_read():
    story = "The story goes on. " * 30
    for wrapper in ("div style='visibility:hidden'", "noscript"):
        assert story.strip() in read(f"<script></script><p>Menu</p><{wrapper}><p>{story}")


def test_what_needs_javascript_is_marked():
    with pytest.raises(ToolError, match="no content until its JavaScript runs"):
        read("<div id=x>Loading…</div><script src=a.js></script>")
    for gap in ("<div id=root></div>", "<p>Loading prices...</p>", "<main></main>"):
        text = read(f"<h1>Shop</h1>{gap}<footer>Since 1990</footer><script src=a.js></script>")
        assert "missing until its JavaScript runs. Open it with browse" in text
    assert "JavaScript" not in read("<p>Loading docks are open at nine.</p><script></script>")


@pytest.mark.parametrize(
    "opening", ["<div>", "<ul><li>", "<b><sup>", "<table><tr><th>h<th>h<tr><td>"]
)
def test_a_very_deep_page_loses_nothing_and_stays_small(opening):
    html = "".join(f"{opening}w{n}w " for n in range(1200))
    text = read_page(html, SITE, full=False).main.text
    assert all(f"w{n}w" in text for n in range(1200))
    assert len(text) < 4 * len(html)


def test_huge_spans_do_not_blow_a_table_up():
    text = read("<table>" + "<tr><td colspan=1000 rowspan=0>a<td>b" * 200)
    assert text.count("b") >= 200
    assert len(text) < 100_000
