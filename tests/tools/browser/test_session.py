import asyncio
import json
import tempfile
import threading

import psutil

from amanu.testing import call
from amanu.tools.browser.browse import browse

FORM = """<title>Sign up</title><form method="post" action="/done">
    <label>Name <input name="name"></label>
    <select name="course" aria-label="Course"><option>Go<option value="j">Java</select>
    <button>Send: now</button></form>"""


def test_the_schema_stays_small():
    assert len(json.dumps(browse.schema, separators=(",", ":"))) <= 730


def test_without_a_browser_the_tool_is_off_and_names_the_fix(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("AMANU_BROWSER__EXECUTABLE", str(tmp_path / "none"))
    assert "browser.executable" in cli("tools").stdout


def test_each_step_asks_and_nothing_outlives_the_agent(
    make_browser, site, endpoint, is_gone, ref, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = set(psutil.Process().children(recursive=True))
    browse, url = make_browser("ask"), f"{site.url}/form"
    site.pages["/done"] = "<p>Thank you</p>"
    page = browse.show(FORM, "/form")
    name, course, send = (ref(page, label) for label in ('"Name"', "Course", "Send"))
    assert browse("type", ref=name, text="小明") == f'Type "小明" in textbox "Name" on {url}?'
    assert "小明" in browse.approve()
    browse("select", ref=course, text="C")
    assert "The options are: Go, Java" in browse.approve()
    browse("select", ref=f"[ref={course}]", text="Java")
    browse.approve()
    assert browse("click", ref=send) == f'Click button "Send: now" on {url}?'
    assert "/done" not in site.seen
    assert "Thank you" in browse.approve()
    assert site.seen["/done"].form == {"name": ["小明"], "course": ["j"]}

    endpoint.add(call("browse", action="back"), "done")
    from_another_loop = asyncio.run(browse.agent.arun("go back", thread="t"))
    assert "Sign up" in from_another_loop.calls[0].output
    assert "is not on the page" in browse("click", ref=send)
    assert "no earlier page" in browse("back")

    started = set(psutil.Process().children(recursive=True)) - before
    assert list(tmp_path.glob("amanu-browser-*"))
    browse.agent.close()
    assert started
    assert all(is_gone(process.pid) for process in started)
    assert not list(tmp_path.glob("amanu-browser-*"))


def test_an_approval_holds_only_for_the_page_as_it_was(make_browser, site, tmp_path, ref, wait_for):
    site.pages["/later"] = lambda _: site.later.wait(60) and ""
    site.pages["/login"] = lambda request: request.reply(Set_Cookie="user=ann; Max-Age=3600")
    browse = make_browser("ask", profile=tmp_path / "profile")
    page = browse.show("""<button id="b" onclick="fetch('/paid')">Next</button><script>
        fetch('/login');
        new EventSource('/later').onerror = () => { b.innerText = 'Pay'; fetch('/changed') }
        </script>""")
    assert 'button "Next"' in browse("click", ref=ref(page, "Next"))
    site.later.set()
    wait_for(lambda: "/changed" in site.seen)
    assert "is not on the page" in browse.approve()

    assert 'button "Pay"' in browse("click", ref=ref(browse("snapshot"), "Pay"))
    browse.agent.close()
    restarted = make_browser("ask", profile=tmp_path / "profile")
    assert "No page is open" in restarted.approve()
    assert "/paid" not in site.seen
    restarted.show("", "/done")
    assert site.seen["/done"].headers["Cookie"] == "user=ann"


def test_a_call_that_times_out_stops(make_browser, site, work, is_gone, wait_for, monkeypatch):
    hung_up = threading.Event()

    def endless(request):
        try:
            request.reply(b"x" * 5000, "text/csv", save_as="endless.csv")
            while not site.later.wait(0.02):
                request.wfile.write(b"x")
        finally:
            hung_up.set()

    site.pages["/endless"] = endless
    before = set(psutil.Process().children(recursive=True))
    browse = make_browser()
    browse.show("<button onclick='for (;;);'>Spin</button>")
    started = set(psutil.Process().children(recursive=True)) - before
    # Only now is the limit lowered, since starting a browser can take any time.
    real = asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda s: real(1.5 if s == 600 else s))
    assert "Timed out" in browse("open", url=f"{site.url}/endless")
    wait_for(hung_up.is_set)
    assert not any(is_gone(process.pid) for process in started if process.name() == "node")

    browse("click", ref="Spin")
    assert browse.result.question.kind == "uncertain"
    assert "Timed out" in browse.agent.resume("t", "retry").calls[0].error
    wait_for(lambda: all(is_gone(process.pid) for process in started))
    assert list(work.iterdir()) == []
