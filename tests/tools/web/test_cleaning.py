import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu.tools.web.markdown import read_page


def test_an_article_comes_without_its_clutter(scrape, site):
    story = [f"Paragraph {n} tells at some length what the council decided." * 3 for n in range(6)]
    links = "".join(f'<li><a href="/{n}">Celebrity gossip {n}</a></li>' for n in range(20))
    html = f"""<title>Council</title><div class="menu"><ul>{links}</ul></div><div class="story">
        <h1>Council</h1><p>{"</p><p>".join(story)} See <a href="../vote?x=1">the vote</a>.</p></div>
        <div class="footer">All rights reserved</div>"""
    text = scrape(html)
    assert all(paragraph in text for paragraph in story)
    assert f"[the vote]({site.url}/vote?x=1)" in text
    assert "gossip" not in text
    assert "gossip" in scrape(html, {"full": True})


def test_a_manual_keeps_its_headings_and_code(scrape, site):
    text = scrape("""<base href="/docs/"><nav>Menu</nav><h1>Lists<a href="#top">¶</a></h1>
        <h2>Making one</h2><pre><code class="language-java">List&lt;String&gt; a;
    a.add("x");</code></pre></body><h2>Limits</h2><p>2<sup>31</sup>, says <a href="b">B</a></p>
        <table><tr><th>Id</th></tr><tr><td>007</td></tr></table>""")
    assert text.startswith("# Lists\n\n## Making one\n")
    assert '```java\nList<String> a;\n    a.add("x");\n```' in text
    assert f"## Limits\n\n2^31, says [B]({site.url}/docs/b)" in text
    assert "| 007 |" in text
    assert "Menu" not in text


STORY = "".join(
    f"<p>In part {n} of its meeting, the council spoke at length about the harbour, and what the "
    f"new wall will cost the town over the next {n + 5} years.</p>"
    for n in range(8)
)
LINKS = "".join(f"<li><a href=/{n}.html>Chapter {n}</a></li>" for n in range(19))
NOTE = "full=true shows all"


def clean(html, full=False):
    reading = read_page(html, "https://site.test/", full=full).main
    return f"{reading.text}\n\n{reading.note}".strip()


def test_an_article_keeps_what_stands_in_it_and_names_what_went():
    text = clean(f"""<header><a href=/>The Daily</a></header><main><h1>Harbour</h1>
        <div class=byline>By Li Na, 3 May 2024</div><div class=text>{STORY}<h2>Costs</h2>
        <div class=share-bar>Share this</div><table><tr><th>Wall<th>9</table>
        <figure><img src=w.png alt="The wall"><figcaption>At dawn</figcaption></figure>
        <ol start=3><li>Dig</ol><p><math><mi>x</mi></math></p></div>
        <div id=comments><p>{"I have a view on this, and here it is. " * 9}</div></main>""")
    for kept in ("# Harbour", "3 May 2024", "## Costs", "| Wall | 9 |", "![The wall]", "At dawn"):
        assert kept in text
    assert "3. Dig\n\n$x$" in text
    assert not re.search("Daily|Share this|a view", text)
    assert NOTE in text


@pytest.mark.parametrize(
    "html",
    [
        f"<ul>{LINKS}</ul>",
        f"<nav><ul>{LINKS}</ul></nav>",
        f"<h1>Manual</h1><p>Welcome.</p><nav><ul>{LINKS}</ul></nav>",
        f"<main><h1>Manual</h1><div class=menu><ul>{LINKS}</ul></div></main><footer>Us</footer>",
        f"<main><h1>Manual</h1>{STORY}<ul>{LINKS}</ul></main>",
        f"<h1>Manual</h1><div class=intro>{STORY}</div><div class=toc><ul>{LINKS}</ul></div>",
    ],
    ids=["bare", "only a nav", "nav", "named menu", "long preface", "preface apart"],
)
def test_an_index_keeps_its_links(html):
    assert len(re.findall(r"\[Chapter \d+\]\(https://site.test/\d+.html\)", clean(html))) == 19


def test_misleading_names_lose_nothing():
    for html, kept in [
        (f"<div class='modal sidebar'>{STORY}</div>", "part 7"),
        (f"<header>{STORY}", "part 7"),
        (
            "<h1>Inn</h1><ul class=menu><li>Soup 4</ul><p class=share-price>12.5</p>",
            "Soup 4\n\n12.5",
        ),
        (
            f"{STORY}<section id=comments><h2>Comments</h2><p>Start with #.</section>"
            + "<pre>a</pre>" * 3,
            "Start with #.",
        ),
    ]:
        assert kept in clean(html)


def test_the_slides_of_a_gallery_do_not_outweigh_the_article():
    slides = STORY.replace("council", "slide") * 5
    text = clean(f"<article>{STORY}{STORY.replace('part', 'hour')}<div class=gallery>{slides}")
    assert "hour 7" in text
    assert "slide" not in text
    assert "slide" in clean(f"<h1>In pictures</h1><div class=gallery>{slides}")


def test_a_product_keeps_its_price():
    html = f"""<main><h1>Kettle</h1>
        <div class=buy><div><s>$30</s> $20</div><div>In stock</div></div>
        <div class=about>{STORY}</div></main>"""
    assert "~~$30~~ $20\n\nIn stock" in clean(html)


def test_every_post_of_a_thread_is_kept():
    posts = (
        f"<div class=post><b>User {n}</b>{STORY.replace('part', f'post{n}')}</div>"
        for n in range(4)
    )
    text = clean("<h1>Thread</h1>" + "".join(posts))
    assert all(f"User {n}" in text and f"post{n} 7" in text for n in range(4))


def test_a_sentence_links_to_each_place_once():
    sentence = (
        "<p>This raises <a href=e.html>Error</a>, as is told <a href=#b>below</a> in full.</p>"
    )
    text = clean(sentence * 2 + "<ul><li><a href=#b>Below</a></ul>")
    assert text.count("e.html") == text.count("/#b") == 1


# Each is a piece of a page with `{}` where more goes.
SHOWING = [
    *(
        f"<{tag}>{{}}</{tag}>"
        for tag in ["div", "p", "span", "b", "s", "sup", "pre", "code", "h1", "h3", "blockquote"]
    ),
    *(
        f"<{tag}>{{}}</{tag}>"
        for tag in ["main", "article", "nav", "aside", "footer", "header", "form", "button"]
    ),
    *(f"<div class={name}>{{}}</div>" for name in ("comments", "sidebar", "ad", "story")),
    "<a href=/x>{}</a>",
    "<a href=#x>{}</a>",
    "<div>{}",
    "</p></b></body>{}<br>",
    "<ol reversed><li>{}</li></ol>",
    "<ul>{}</ul>",
    "<dl><dt>a<dd>{}</dd></dl>",
    "<details><summary>a</summary>{}</details>",
    "<table><tr><th>a<th>b<tr><td rowspan=2 colspan=2>{}<td>c<tr><td>d</table>",
    "<table><caption>{}</caption><tr><td>a<td>b</table>",
    "<div role=tabpanel hidden>{}</div>",
    "<pre><button>{}</button></pre>",
    "<object>{}</object>",
]
LEAVES = [
    " WORD ",
    " WORD is one of the words in a sentence that is long enough to count as running text. " * 2,
    "<img src=a.png alt=WORD>",
    "<input value=WORD>",
    "<textarea>WORD</textarea>",
    "<select><option>a<option>WORD</select>",
    "<math><mi>WORD</mi></math>",
    "<svg><text>WORD</text></svg>",
    "<span hidden>UNSEEN</span>",
    "<script>UNSEEN</script>",
]
PAGES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(
        str.format, st.sampled_from(SHOWING), st.lists(inner, min_size=1, max_size=4).map("".join)
    ),
    max_leaves=25,
)


@settings(max_examples=150)
@given(st.lists(PAGES, min_size=1, max_size=5))
def test_every_visible_text_is_shown_or_said_to_be_left_out(parts):
    numbers = itertools.count()
    html = "<p>Start</p>" + re.sub("WORD", lambda _: f"w{next(numbers)}w", "".join(parts))
    whole, main = clean(html, full=True), clean(html)
    written = set(re.findall(r"w\d+w", html))
    assert set(re.findall(r"w\d+w", whole)) == written
    assert set(re.findall(r"w\d+w", main)) == written or NOTE in main
    assert NOTE not in whole
    assert not re.search("UNSEEN|[\0-\5]", whole + main)
