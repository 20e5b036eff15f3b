import lxml.html
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright


@pytest.fixture
def make(use_tool, work):
    def made(content):
        done = use_tool("generate_document", path="a.html", content=content)
        assert done.error is None
        return lxml.html.fromstring((work / "a.html").read_bytes()), done.output

    return made


def test_none_of_the_models_markup_gets_into_the_page(make, work):
    Image.new("RGB", (8, 8)).save(work / "a.png")
    page, output = make(
        "# A &lt;/title&gt; & B\n\n<script>go()</script>\n\n"
        '<p onclick="go()" style="background:url(b.png)">Text</p>\n\n'
        '<a href="javascript:go()">one</a> <a href="file:///a">two</a> [three](mailto:a@b.example)'
        ' ![" onerror="go()](a.png) `<script>` $\\text{<script>}$\n\n'
        "```html\n</code></pre><script>go()</script>\n```"
    )
    assert page.findtext(".//title") == "A </title> & B"
    assert page.xpath("//script | //@onclick | //@onerror | //p/@style") == []
    assert page.xpath("//@href") == ["mailto:a@b.example"]
    assert page.xpath("//img/@alt") == ['" onerror="go()']
    assert page.find(".//pre").text_content() == "</code></pre><script>go()</script>"
    assert "Scripts, style sheets and embedded media are left out" in output


def test_every_link_within_the_page_has_its_target(make):
    page, _ = make("[a](#二进阶) b[^1] c[^1]\n\n## 二、进阶\n\n## 二、进阶\n\n[^1]: Note")
    names = page.xpath("//@id")
    assert len(names) == len(set(names))
    assert page.xpath("//@href") == ["#二-进阶", "#note:1", "#note:1", "#mark:1"]
    assert {"二-进阶", "note:1", "mark:1"} <= set(names)
    assert page.get("lang") == "zh-CN"


def test_lists_tables_and_code_keep_their_structure(make):
    page, _ = make(
        "0. zero\n\nText\n\n- [x] done\n- [ ] open\n\n|Item|Sum|\n|-|-|\n|Tea|1,200|\n\n"
        "```python\nreturn 1\n```"
    )
    assert page.xpath("//ol/@start") == ["0"]
    assert [each.checked for each in page.iter("input")] == [True, False]
    assert page.xpath("//thead//th/text()") == ["Item", "Sum"]
    assert page.xpath("//*[contains(@class, 'right')]/text()") == ["Sum", "1,200"]
    assert page.xpath("//pre//span[@style]/text()") == ["return", "1"]


def test_on_a_phone_it_fits_and_fetches_nothing(make, work, program):
    Image.new("RGB", (2000, 500), "red").save(work / "a.png")
    wide = "|Month" * 12 + "|\n" + "|-" * 12 + "|\n" + "|1 234 567,89" * 12 + "|"
    long = "x" * 200
    make(f"# {long}\n\n![](a.png)\n\n{wide}\n\n```\n{long}\n```\n\n$$\\frac{{1}}{{7}}{long}$$")
    (work / "a.png").unlink()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program("chromium", "chromium-browser", "google-chrome")
        )
        page, asked = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(url := (work / "a.html").as_uri())
        assert asked == [url]
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        assert page.evaluate("document.images[0].naturalWidth") == 2000
        assert page.locator("td").first.bounding_box()["height"] < 45
        above, below = (each.bounding_box() for each in page.locator("mn").all())
        assert above["y"] + above["height"] <= below["y"]
