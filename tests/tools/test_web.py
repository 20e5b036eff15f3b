import asyncio
import gzip
import json
import os
import socket
import ssl
import threading
import time
import tracemalloc
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from amanu import Agent
from amanu.core.errors import SettingsError
from amanu.testing import call
from amanu.tools.registry import BUILTINS
from amanu.tools.web.fetch import tls_context
from amanu.tools.web.scrape import split_pages

LOCAL = {"allow_hosts": ["127.0.0.1"]}
CHINESE = "学习路线的第一步是掌握基础语法，然后再学习集合、并发与虚拟机的原理。"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        status, headers, content = self.server.pages[urlsplit(self.path).path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with suppress(OSError):
            for piece in content() if callable(content) else [content]:
                self.wfile.write(piece)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.seen = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def add(self, path, content=b"", status=200, **headers):
        content = json.dumps(content) if isinstance(content, dict) else content
        content = content.encode() if isinstance(content, str) else content
        self.pages[path] = status, {"Content_Type": "text/html", **headers}, content
        return self.url + path


@pytest.fixture
def make_site():
    with ExitStack() as stack:

        def make(tls=None):
            site = stack.enter_context(Site())
            if tls:
                site.socket = tls.wrap_socket(site.socket, server_side=True)
            threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(site.shutdown)
            return site

        yield make


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """No proxy and no real DNS: `*.test` is this machine, and no other name exists."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    real, asked = socket.getaddrinfo, []

    def lookup(host, *args, **options):
        asked.append(name := host.decode() if isinstance(host, bytes) else host)
        if name not in ("127.0.0.1", "localhost") and not name.endswith(".test"):
            raise socket.gaierror
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", lookup)
    return asked


@pytest.fixture(autouse=True)
def ddgs(monkeypatch):
    scripted = SimpleNamespace(reply=RuntimeError("No results found."))

    def text(query, **options):
        if isinstance(scripted.reply, Exception):
            raise scripted.reply
        return scripted.reply

    monkeypatch.setattr("ddgs.DDGS", lambda proxy: SimpleNamespace(text=text))
    return scripted


@pytest.fixture
def scrape(use_tool, site):
    def read(content, args=None, **headers):
        done = use_tool("scrape", LOCAL, url=site.add("/a/page", content, **headers), **args or {})
        return done.output or f"ERROR {done.error}"

    return read


def test_schemas_stay_small():
    schemas = {tool.name: tool.schema for tool in BUILTINS}
    for name, budget in {"web_search": 230, "scrape": 330, "download": 250}.items():
        assert len(json.dumps(schemas[name], separators=(",", ":"))) <= budget


# Addresses


def test_loopback_is_refused_however_it_is_spelled(use_tool, site, work):
    site.add("/", "secret")
    for host in ("127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]", "a.test"):
        assert "allow_hosts" in use_tool("scrape", url=f"http://{host}:{site.server_port}/").error
    assert "allow_hosts" in use_tool("download", url=site.url, path="a").error
    assert site.seen == []
    assert list(work.iterdir()) == []


def test_only_web_urls_are_fetched(use_tool, work):
    (work / "a.txt").write_text("secret")
    for url in ((work / "a.txt").as_uri(), "data:,a", "", "http://", "http://a.test:99999/"):
        assert "Refused" in use_tool("scrape", url=url).error
    assert "Cannot find the host nowhere.example" in use_tool("scrape", url="nowhere.example").error


def test_every_redirect_is_checked(use_tool, site, make_site, work):
    other = make_site()
    settings = {"allow_hosts": [f"127.0.0.1:{site.server_port}"]}

    def follow(to):
        return use_tool("scrape", settings, url=site.add("/go", status=302, Location=to))

    assert "arrived" in follow(site.add("/end", "arrived")).output
    assert "allow_hosts" in follow(other.add("/", "secret")).error
    assert follow((work / "a.txt").as_uri()).error
    assert "redirects more than" in follow("/go").error
    assert other.seen == []


def test_https_goes_to_the_checked_address_and_verifies_the_name(
    use_tool, make_site, lookups, monkeypatch, tmp_path, request
):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("right.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls_context.cache_clear()
    request.addfinalizer(tls_context.cache_clear)
    site, settings = make_site(tls), {"allow_hosts": ["*.test"]}
    site.add("/", "hello")
    port = site.server_port
    assert use_tool("scrape", settings, url=f"https://right.test:{port}/").output == "hello"
    assert lookups.count("right.test") == 1
    assert site.seen[0].headers["Host"] == f"right.test:{port}"
    assert "certificate" in use_tool("scrape", settings, url=f"https://wrong.test:{port}/").error


def test_a_proxy_is_used_without_local_dns(use_tool, site, monkeypatch):
    site.add("/news", "by proxy")
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "direct.example")
    assert use_tool("scrape", url="http://far.example/news").output == "by proxy"
    assert "allow_hosts" in use_tool("scrape", url="http://near.test/news").error
    assert "Cannot find" in use_tool("scrape", url="http://direct.example/news").error
    assert [each.path for each in site.seen] == ["http://far.example/news"]


# scrape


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


def drip():
    for _ in range(3000):
        yield b"a" * 100
        time.sleep(0.02)


def test_a_dripping_server_times_out(scrape, monkeypatch):
    monkeypatch.setattr(import_module("amanu.tools.web.scrape"), "SECONDS", 0.3)
    assert "timed out" in scrape(drip)


# download


def test_download_reports_progress_and_asks_before_overwriting(make_agent, site, work):
    data = bytes(range(256)) * 4000
    url = site.add("/f", data, Content_Length=str(len(data)))
    (work / "mine").write_text("old")
    script = call("download", url=url, path="new/f"), call("download", url=url, path="mine"), "ok"
    agent = make_agent(*script, **LOCAL)
    *events, done = agent.stream("get it")
    assert any(event.type == "notice" and "of 1 MB" in event.text for event in events)
    assert (work / "new/f").read_bytes() == data
    assert done.question.text == f"Overwrite mine (3 B) with {url}?"
    assert (work / "mine").read_text() == "old"
    agent.resume(done.thread, "yes")
    assert (work / "mine").read_bytes() == data


def test_a_failed_download_leaves_the_old_file_and_no_other(use_tool, site, work):
    (work / "f").write_text("old")
    settings, big = {**LOCAL, "max_download_mb": 0.01}, b"a" * 20_000
    for url, why in [
        (site.add("/unsized", big), "max_download_mb"),
        (site.add("/sized", Content_Length="20000"), "max_download_mb"),
        (site.add("/packed", gzip.compress(big), Content_Encoding="gzip"), "max_download_mb"),
        (site.add("/cut", b"abc", Content_Length="10"), "Cannot fetch"),
        (site.add("/missing", status=404), "404"),
    ]:
        assert why in use_tool("download", settings, url=url, path="f").error
        assert {path.name: path.read_text() for path in work.iterdir()} == {"f": "old"}
    assert "workspace" in use_tool("download", settings, url=site.url, path="../f").error


def test_a_cancelled_download_leaves_nothing(make_agent, site, work):
    agent = make_agent(call("download", url=site.add("/", drip), path="f"), **LOCAL)

    async def cancel():
        running = asyncio.create_task(agent.arun("get it"))
        while not list(work.iterdir()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(cancel())
    assert list(work.iterdir()) == []


# web_search

ROW = {"title": "Java 路线", "url": "https://a.example/java", "content": "从基础\n开始"}
SHOWN = "1. Java 路线\nhttps://a.example/java\n从基础 开始"


def test_search_needs_no_key(use_tool, ddgs):
    assert "rate limit" in use_tool("web_search", query="java").error
    assert "Give a query" in use_tool("web_search", query=" ").error
    ddgs.reply = [{"title": ROW["title"], "href": ROW["url"], "body": ROW["content"]}]
    assert use_tool("web_search", query="java").output == SHOWN


def test_engines_are_tried_in_order_each_in_its_own_format(use_tool, site):
    site.add("/searx/search", {"results": [], "unresponsive_engines": [["bing", "timeout"]]})
    site.add("/search", {"detail": {"error": "Over quota"}}, status=432)
    site.add("/v2/ai_search/web_search", {"references": [ROW, ROW, None]})
    search = {"searxng_url": f"{site.url}/searx/", "tavily_url": f"{site.url}/search"}
    search |= {"baidu_url": site.url, "tavily_key": "tvly-123456", "baidu_key": "bce-1234567"}
    query = "学" * 40
    assert use_tool("web_search", {"search": search}, query=query).output == SHOWN
    searxng, tavily, baidu = site.seen
    assert parse_qs(urlsplit(searxng.path).query) == {"q": [query], "format": ["json"]}
    assert tavily.headers["Authorization"] == "Bearer tvly-123456"
    assert json.loads(tavily.body) == {"query": query, "max_results": 8}
    assert baidu.headers["Authorization"] == "Bearer bce-1234567"
    assert json.loads(baidu.body)["messages"] == [{"role": "user", "content": "学" * 36}]


def test_all_engines_failing_is_not_the_same_as_no_hits(use_tool, site):
    search = {"engines": "baidu,tavily,searxng,ddgs", "searxng_url": site.url}
    settings = {"search": search | {"baidu_url": site.url, "baidu_key": "bce-1234567"}}
    site.add("/v2/ai_search/web_search", {"code": 216003, "message": "bad key bce-1234567"})
    site.add("/search", "Forbidden", status=403)
    error = use_tool("web_search", settings, query="java").error
    for part in ("Every search engine", "bad key [hidden]", "needs tavily_key", "search.formats"):
        assert part in error
    site.add("/search", {"results": []})
    assert use_tool("web_search", settings, query="java").output.startswith("No results")


def test_an_unknown_engine_is_a_settings_error():
    with pytest.raises(SettingsError, match="searxng, tavily"):
        Agent(search={"engines": ["bing"]})
