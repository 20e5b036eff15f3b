import asyncio
import base64
import io
import json
import os
import re
import socket
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from PIL import Image

from amanu.testing import call
from amanu.tools.browser.browse import browse

PAGES = {
    "/form": """<title>Sign up</title><form method="post" action="/done">
        <label>Name <input name="name"></label>
        <select name="course" aria-label="Course"><option>Go<option value="j">Java</select>
        <button>Send: now</button></form>""",
    "/done": "<title>Done</title><p>Thank you</p>",
    "/login": """<form action="/done"><input type="password" name="pin" value="918">
        <input type="password" name="p" id="p" placeholder="Password" value='it&apos;s  "s3cr3t"'>
        <button type="button" onclick="p.type = 'text'; echo.innerText = p.value">Show</button>
        <p id="echo"></p><input aria-label="Town" value="Paris"><button>Go</button></form>
        <iframe srcdoc="<input type=password value=fr4med>"></iframe>""",
    "/app": """<a href="/done" target="_blank">More</a>
        <button onclick="if (confirm('Sure?')) this.innerText = 'Deleted'">Delete</button>
        <button id="b">Next</button><div style="height: 3000px"></div>
        <script>onscroll = () => b.innerText = 'Pay'</script>""",
    "/shifty": """<button id="b" onclick="fetch('/paid')">Next</button>
        <script>new EventSource('/later').onerror = () => b.innerText = 'Pay'</script>""",
    "/reach": """<script>const other = location.hash.slice(1), url = `http://${other}/`;
        const tries = [fetch(url), fetch('/go?' + url),
            new Promise(end => new WebSocket(`ws://${other}/`).onclose = end),
            new Promise(end => Object.assign(new Image(), {onerror: end, src: url})),
            new Promise(end => new Worker(URL.createObjectURL(new Blob(
                [`new WebSocket('ws://${other}/').onclose = () => postMessage(1)`]
            ))).onmessage = end),
            new Promise(end => new WebSocket(`ws://${location.host}/socket`).onclose = end)];
        Promise.allSettled(tries).then(() => document.body.innerText = 'All tried')</script><p>""",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        self.server.seen[self.path] = self.headers, parse_qs(body.decode())
        if url.path == "/later":
            self.server.later.wait(60)
        with suppress(OSError):
            self.send_response(302 if url.path == "/go" else 200)
            self.send_header("Location", url.query)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Set-Cookie", "user=ann; Max-Age=3600")
            self.end_headers()
            self.wfile.write(PAGES.get(url.path, "").encode())

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def make_site():
    with ExitStack() as stack:

        def make():
            site = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            site.seen, site.later = {}, threading.Event()
            site.host = f"127.0.0.1:{site.server_port}"
            site.url = f"http://{site.host}"
            threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(site.shutdown)
            stack.callback(site.later.set)
            return site

        yield make


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No proxy and no DNS."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    real = socket.getaddrinfo

    def lookup(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            raise socket.gaierror
        return real(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", lookup)


@pytest.fixture
def make_browser(make_agent, endpoint, program, site):
    """Makes `browse(action, ...)`, a task of one call that gives its text or its question."""
    executable = program("chromium", "chromium-browser", "google-chrome")

    def make(mode="trust", profile=None, **options):
        table = {"executable": executable, "profile": profile}
        agent = make_agent(mode=mode, allow_hosts=[site.host], browser=table, **options)

        def outcome(result):
            if result.question:
                return result.question.text
            return result.calls[0].output or f"ERROR {result.calls[0].error}"

        def browse(action, **args):
            endpoint.add(call("browse", action=action, **args), "done")
            return outcome(agent.run("browse", thread="t"))

        browse.agent, browse.approve = agent, lambda: outcome(agent.resume("t", "yes"))
        return browse

    return make


def ref(snapshot, name):
    return re.search(rf"{name}.*?\[ref=(\w+)\]", snapshot)[1]


def test_the_schema_stays_small():
    assert len(json.dumps(browse.schema, separators=(",", ":"))) <= 520


def test_without_a_browser_the_tool_is_off_and_names_the_fix(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("AMANU_BROWSER__EXECUTABLE", str(tmp_path / "none"))
    assert "browser.executable" in cli("tools").stdout


def test_a_form_is_filled_and_sent_with_approval(make_browser, site, endpoint, is_gone):
    before = set(psutil.Process().children(recursive=True))
    browse, url = make_browser("ask"), f"{site.url}/form"
    page = browse("open", url=url)
    name, course, send = (ref(page, label) for label in ('"Name"', "Course", "Send"))
    assert browse("type", ref=name, text="小明") == f'Type "小明" in textbox "Name" on {url}?'
    assert "小明" in browse.approve()
    browse("select", ref=course, text="C")
    assert "The options are: Go, Java" in browse.approve()
    browse("select", ref=course, text="Java")
    browse.approve()
    assert browse("click", ref=send) == f'Click button "Send: now" on {url}?'
    assert "/done" not in site.seen
    assert "Thank you" in browse.approve()
    assert site.seen["/done"][1] == {"name": ["小明"], "course": ["j"]}

    endpoint.add(call("browse", action="back"), "done")
    from_another_loop = asyncio.run(browse.agent.arun("go back", thread="t"))
    assert "Sign up" in from_another_loop.calls[0].output
    assert "is not on the page" in browse("click", ref=send)

    started = set(psutil.Process().children(recursive=True)) - before
    browse.agent.close()
    assert started
    assert all(is_gone(process.pid) for process in started)


def test_passwords_never_reach_the_model(make_browser, site, endpoint):
    browse = make_browser(vision=True)
    page = browse("open", url=f"{site.url}/login")
    assert "Paris" in page
    shown = browse("click", ref=ref(page, "Show"))
    assert shown.count("[hidden]") == 4
    assert browse("screenshot").startswith("Screenshot of")
    sent = re.search(r"data:image/\w+;base64,([\w+/=]+)", str(endpoint.requests[-1]))[1]
    pixels = Image.open(io.BytesIO(base64.b64decode(sent))).convert("RGB")
    red, green, blue = pixels.getpixel((250, 18))  # the revealed field, under a pink mask
    assert green < 50 < min(red, blue)
    assert not re.search(r'"918"|fr4med', page + shown)
    site.seen.clear()
    pressed = browse("press", ref=ref(shown, "Town"), text="Enter")
    assert "pin=[hidden]&p=[hidden]" in pressed
    assert any("s3cr3t" in path for path in site.seen)
    assert "s3cr3t" not in str(endpoint.requests)


def test_tabs_dialogs_scrolling_and_changed_elements(make_browser, site):
    browse = make_browser()
    page = browse("open", url=f"{site.url}/app")
    assert "Sure? It was cancelled" in browse("click", ref=ref(page, "Delete"))
    assert "Deleted" in browse("click", ref=ref(page, "Delete"), text="accept")
    assert "Pay" in browse("scroll")
    assert "Thank you" in browse("click", ref=ref(page, "More"))
    assert f"2. Done {site.url}/done (current)" in browse("tabs")
    assert "is not on the page" in browse("click", ref=ref(page, "More"))
    assert "Deleted" in browse("tabs", text="1")


def test_every_request_obeys_the_address_rule(make_browser, make_site, site, monkeypatch, work):
    other, proxy = make_site(), make_site()
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://ann:pw@{proxy.host}")
    browse = make_browser()
    assert "http://" in browse("open", url=work.as_uri())
    assert "allow_hosts" in browse("open", url=other.url)
    assert "allow_hosts" in browse("open", url=f"{site.url}/go?{other.url}")
    page = browse("open", url=f"{site.url}/reach#{other.host}")
    assert "not in allow_hosts: 127.0.0.1" in page
    assert any("All tried" in browse("snapshot") for _ in range(50))
    assert "/socket" in site.seen
    assert other.seen == {}

    assert "Sign up" in browse("open", url="http://far.example/form")
    assert "did not load" in browse("open", url="https://far.example/")  # the mock has no TLS
    login = f"Basic {base64.b64encode(b'ann:pw').decode()}"
    for target in ("http://far.example/form", "far.example:443"):
        assert proxy.seen[target][0]["Proxy-Authorization"] == login
    assert [target for target in proxy.seen if "far.example" not in target] == []


def test_an_approval_holds_only_for_the_page_as_it_was(make_browser, site, tmp_path, monkeypatch):
    monkeypatch.setattr("amanu.tools.browser.tabs._SETTLE_SECONDS", 0.3)
    browse = make_browser("ask", profile=tmp_path / "profile")
    page = browse("open", url=f"{site.url}/shifty")
    assert 'button "Next"' in browse("click", ref=ref(page, "Next"))
    site.later.set()
    threading.Event().wait(0.5)
    assert "is not on the page" in browse.approve()

    assert 'button "Pay"' in browse("click", ref=ref(browse("snapshot"), "Pay"))
    browse.agent.close()
    restarted = make_browser("ask", profile=tmp_path / "profile")
    assert "No page is open" in restarted.approve()
    assert "/paid" not in site.seen
    restarted("open", url=f"{site.url}/done")
    assert site.seen["/done"][0]["Cookie"] == "user=ann"
