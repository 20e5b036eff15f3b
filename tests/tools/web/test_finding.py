import re

import pytest

SETTINGS = {"allow_hosts": ["127.0.0.1"], "max_output_chars": 2000}
FILLER = "<p>" + "Nothing of note is said here. " * 12 + "</p>"
MANUAL = (
    "<nav id=menu><a href=/jobs>Careers</a></nav><main><h1>Manual</h1>"
    + "".join(f"<section id=part-{n}><h2>Part {n}</h2>{FILLER * 2}</section>" for n in range(12))
    + "<h2><a name=限制></a>Limits</h2><pre># no heading</pre>"
    "<p>The <a href=/pool><code>pool</code></a>.<b>size</b> isn’t above 64.</p></main>"
)


@pytest.fixture
def read(use_tool, site):
    url = site.add("/", MANUAL)

    def read(anchor="", **args):
        done = use_tool("scrape", SETTINGS, url=url + anchor, **args)
        assert len(done.output or "") <= SETTINGS["max_output_chars"]
        return done.output or done.error

    return read


def test_find_gives_the_passage_with_its_heading_and_its_page(read):
    found = read(find="POOL.size  isn't")
    page = re.search(r"\[Page (\d+), under Limits\]", found)[1]
    assert found.startswith("1 match.")
    assert "above 64" in found
    assert "above 64" in read(page=int(page))


def test_find_takes_words_in_any_order_or_a_part_of_a_link(read):
    assert "above 64" in read(find="64 pool")
    assert "above 64" in read(find="/pool")
    assert read(find="pool (.*) nowhere").startswith("No match")


def test_find_looks_in_what_the_cleaning_left_out(read):
    assert "Careers" not in read()
    assert re.search(r"(?s)\[Careers\].*outside the main content.*full=true", read(find="careers"))


def test_matches_that_do_not_fit_are_counted_and_can_be_reached(read):
    found = read(find="of note")
    assert found.startswith("288 matches.")
    last = re.search(r"more, on \d+ pages: .*?(\d+)\. With find", found)[1]
    assert f"[Page {last}, under Part" in read(find="of note", page=int(last))


def test_an_anchor_starts_at_its_section(read):
    assert read("#part-7").startswith("## Part 7\n")
    assert "Part 7" not in read("#part-7", page=2)
    assert read("#%E9%99%90%E5%88%B6").startswith("## Limits")
    assert read("#限制").startswith("## Limits")
    assert read("#menu").startswith("[Careers]")


def test_a_missing_anchor_is_said_with_the_nearest(read):
    text = read("#part7")
    assert text.startswith("# Manual")
    assert "There is no #part7, so this is from the top. The nearest is #part-7." in text


def test_a_redirect_keeps_or_sets_the_anchor(use_tool, site):
    site.add("/", MANUAL)
    for url in (
        site.add("/kept", status=301, Location="/") + "#part-3",
        site.add("/set", status=301, Location="/#part-3"),
        site.add("/meta", "<meta http-equiv=refresh content='0;url=/#part-3'>"),
    ):
        assert use_tool("scrape", SETTINGS, url=url).output.startswith("## Part 3\n")


def test_a_row_is_found_with_the_names_of_its_columns(scrape):
    rows = "".join(f"<tr><td>Item {n}<td>{n * 7}" for n in range(300))
    found = scrape(f"<table><tr><th>Name<th>Price{rows}</table>", {"find": "Item 250"})
    assert re.search(r"(?s)\| Name \| Price \|\n.*\| Item 250 \| 1750 \|", found)


def test_a_pdf_is_searched_and_opened_at_a_page(use_tool, site):
    import typst

    pdf = typst.compile(b"First #pagebreak() Second", ignore_system_fonts=True)
    url = site.add("/a.pdf", pdf, Content_Type="application/pdf")
    assert use_tool("scrape", SETTINGS, url=f"{url}#page=2").output.startswith("[Page 2]\nSecond")
    assert "from the PDF's p. 2" in use_tool("scrape", SETTINGS, url=url, find="second").output
