import gzip
import io
import json
import tracemalloc
from contextlib import suppress
from importlib import import_module

import psutil
from hypothesis import given
from hypothesis import strategies as st

from amanu.testing import call
from amanu.tools.registry import BUILTINS
from amanu.tools.web.paging import split_pages

LOCAL = {"allow_hosts": ["127.0.0.1"]}
CHINESE = "学习路线的第一步是掌握基础语法，然后再学习集合、并发与虚拟机的原理。"


def test_schemas_stay_small():
    schemas = {tool.name: tool.schema for tool in BUILTINS}
    for name, budget in {"web_search": 230, "scrape": 410, "download": 250}.items():
        assert len(json.dumps(schemas[name], separators=(",", ":"))) <= budget


def test_charsets(scrape):
    for text, encoding, header, meta in [
        (CHINESE + "镕", "gbk", "gb2312", ""),
        ("镕基", "gbk", "", "GBK"),
        (CHINESE, "gbk", "", ""),
        (CHINESE, "gbk", "utf-8", ""),
        (CHINESE, "gbk", "ISO-8859-1", "gbk"),
        (CHINESE, "utf-8", "nonsense", "gb2312"),
        (CHINESE, "utf-16", "", ""),
        ("日本語のページ", "cp932", "", "Shift_JIS"),
        ("“café”", "cp1252", "iso-8859-1", ""),
    ]:
        body = f'<meta charset="{meta}"><p>{text}</p>'.encode(encoding)
        assert scrape(body, Content_Type=f"text/html; charset={header}") == text


def test_what_is_no_readable_page_says_what_to_do(scrape):
    shell = '<title>App</title><noscript>Enable it</noscript><div id="root"></div><script></script>'
    assert "JavaScript runs. Open it with browse" in scrape(shell)
    assert scrape("<p>Open at nine.</p><script>count()</script>") == "Open at nine."
    assert "has no text" in scrape("")
    assert "with download" in scrape(b"PK\3\4\0\0\xff" * 9, Content_Type="application/zip")
    assert "HTTP 404" in scrape("gone", status=404)
    assert scrape('{"a": "<b>"}', Content_Type="application/json") == '{"a": "<b>"}'


def test_an_online_pdf_is_read(scrape):
    import typst

    pdf = typst.compile(b"Quarterly figures", ignore_system_fonts=True)
    assert "Quarterly figures" in scrape(pdf, Content_Type="application/octet-stream")


def test_pages_come_from_one_fetch(make_agent, site):
    url = site.add("/", "".join(f"<p>Line {n} of the text.</p>" for n in range(40)))
    script = [call("scrape", url=url, page=page) for page in (1, 2, 3, 4)]
    *pages, beyond = make_agent(*script, "ok", max_output_chars=400, **LOCAL).run("read").calls
    assert pages[0].output.endswith("[Page 1 of 3. Continue with page=2.]")
    assert all(f"Line {n} of" in "".join(page.output for page in pages) for n in range(40))
    assert "the last is 3" in beyond.error
    assert len(site.seen) == 1


@given(st.text("a 字\n"), st.integers(2, 30))
def test_pages_fit_and_lose_nothing(text, room):
    pages = split_pages(text, room)
    assert "".join(pages) == text
    assert all(len(page) <= room for page in pages)


def test_the_limit_holds_after_decompression(scrape):
    assert scrape(gzip.compress(b"a") + gzip.compress(b"b"), Content_Encoding="gzip") == "ab"
    assert "cut off" in scrape(gzip.compress(b"text")[:-6], Content_Encoding="gzip")
    bomb = gzip.compress(b"a" * 20_000_000) * 50
    tracemalloc.start()
    text, peak = scrape(bomb, Content_Encoding="gzip"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "larger than the limit of 10 MB" in text
    assert peak < 30_000_000


def test_a_dripping_server_times_out(scrape, drip, monkeypatch):
    monkeypatch.setattr(import_module("amanu.tools.web.scrape"), "SECONDS", 0.3)
    assert "timed out" in scrape(drip)


def refresh(to, seconds=0):
    return f'<meta http-equiv="Refresh" content="{seconds}; URL={to}"><p>Redirecting...</p>'


def test_a_meta_refresh_is_followed(scrape, site):
    site.add("/b/new", "<a href=next>Arrived</a>")
    arrived = f"[Arrived]({site.url}/b/next)"
    assert arrived in scrape(refresh("../b/new"))
    assert arrived in scrape("Moved", Refresh="0; url=/b/new")
    assert arrived in scrape(f"<noscript>{refresh('/b/new')}</noscript><script></script>")
    assert "redirects more than 5 times" in scrape(refresh(site.add("/back", refresh("/a/page"))))


def test_a_page_that_reloads_or_times_out_later_is_read(scrape):
    assert scrape("<meta http-equiv=refresh content=30><p>Score: 2") == "Score: 2"
    text = scrape(refresh("/logout", 900) + "<p>Your account. " * 100)
    assert "Your account" in text
    assert "After 900 s this page goes on to" in text


def test_an_online_office_file_is_read_and_says_how_to_reach_its_parts(scrape):
    import docx
    import openpyxl

    document, book = docx.Document(), openpyxl.Workbook()
    document.add_paragraph("Quarterly figures")
    book.active.append(["Quarterly figures"])
    for made in (document, book):
        made.save(file := io.BytesIO())
        text = scrape(file.getvalue(), Content_Type="application/zip")
        assert "Quarterly figures" in text
        assert "download and use read_file" in text


def test_a_timeout_stops_the_reading(use_tool, site, wait_for):
    url = site.add("/", "<p>a<b>b</b>" * 800_000)
    done = use_tool("scrape", {**LOCAL, "tool_timeout": 1}, url=url)
    assert "timed out" in done.error.lower()

    def is_busy(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_RUNNING

    wait_for(lambda: not any(map(is_busy, psutil.Process().children())), 3)


def test_xhtml_closes_its_empty_elements(scrape):
    page = '<html><head><title/><script src="a.js"/></head><body><p>a<br/>b</p></body></html>'
    assert scrape(page, Content_Type="application/xhtml+xml") == "a\nb"
