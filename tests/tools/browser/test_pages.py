import base64
import hashlib
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from amanu.tools.browser import outline
from amanu.tools.browser.outline import Line
from amanu.tools.browser.probe import Extra

LATE = """<p id="out">Loading…</p><p id="toast"></p>
    <script>setTimeout(() => out.innerText = 'Drawn', 400)</script>
    <button onclick="fetch('/slow').then(() => setTimeout(() => out.innerText = 'Fetched', 300))"
        >Fetch</button>
    <button onclick="toast.innerText = 'Saved'; setTimeout(() => toast.innerText = '', 1000)"
        >Save</button>
    <button onclick="new EventSource('/later').onerror = () => out.innerHTML = 'All <b>done</b>'"
        >Start</button><button onclick="socket.send('?')">Ask</button>
    <script>const socket = new WebSocket(`ws://${location.host}/socket`);
    socket.onmessage = event => out.innerText = event.data</script>"""
APP = """<title>App</title><style>nav a { display: none } nav:hover a { display: block }</style>
    <nav>Account <a href="/popup" target="_blank">Profile</a></nav>
    <p>Stays the same</p><p>Row one <span onclick="this.innerText = 'Edited'">Edit</span></p>
    <button onclick="list.append(list.firstChild)">Sort</button>
    <ul id="list"><li>Pears<li>Apples</ul><canvas></canvas>
    <iframe srcdoc="<button onclick='this.innerText = 1 + 1'>Add</button>"></iframe>
    <p id="end" style="margin-top: 9000px">Top</p><iframe src="/lazy" loading="lazy"></iframe>
    <script>onscroll = () => end.innerText = scrollY > 300 ? 'Scrolled' : 'Top'</script>"""


def answer_on_a_socket(request):
    key = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
    proof = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
    request.protocol_version = "HTTP/1.1"
    request.reply(status=101, Upgrade="websocket", Connection="Upgrade", Sec_WebSocket_Accept=proof)
    request.rfile.read(7)  # a masked frame of one character
    time.sleep(0.4)
    request.wfile.write(b"\x81\x08Answered")


def test_it_waits_for_what_comes_late(make_browser, site, monkeypatch):
    site.pages["/socket"] = answer_on_a_socket
    site.pages["/slow"] = lambda _: time.sleep(0.6) or ""
    site.pages["/later"] = lambda _: (site.later.wait(60) and time.sleep(0.5)) or ""
    browse = make_browser()
    page = browse.show(LATE)
    assert "Drawn" in page
    assert "Loading" not in page
    assert "Fetched" in browse("click", ref="Fetch")
    assert "[Shown for a moment: Saved]" in browse("click", ref="Save")
    assert "Answered" in browse("click", ref="Ask")
    assert "nothing on the page changed" in browse("click", ref="Start")
    with monkeypatch.context() as patch:
        patch.setattr("amanu.tools.browser.actions.WAIT_SECONDS", 0.2)
        assert browse("wait", text="all done").startswith("ERROR 'all done' did not appear")
    site.later.set()
    assert "All done" in browse("wait", text="all done")

    site.pages["/moved"] = "<p>Arrived</p>"
    assert "Arrived" in browse.show("<meta http-equiv='refresh' content='1; url=/moved'>")


def test_results_hold_what_changed_and_refs_last(make_browser, site, ref):
    site.pages["/popup"] = "<title>Popup</title><button onclick='window.close()'>Close</button>"
    browse = make_browser()
    page = browse.show(APP)
    assert "a drawing, which screenshot shows" in page
    assert "Profile" not in page
    edited = browse("click", ref=ref(page, '"Edit"'))
    assert "Edited" in edited
    assert "Stays the same" not in edited
    added = browse("click", ref=ref(page, "Add"))
    assert 'button "2"' in added
    assert f'[Gone: button "Add" [ref={ref(page, "Add")}]]' in added
    assert re.search("Stays the same.*Apples.*Pears", browse("click", ref="Sort"), re.S)

    menu = browse("hover", ref=ref(page, "Account"))
    assert "This is a new tab" in browse("click", ref=ref(menu, "Profile"))
    assert f"2. Popup {site.url}/popup (current)" in browse("tabs")
    assert "is not on the page" in browse("click", ref=ref(page, "Sort"))
    back = browse("click", ref="Close")
    assert "That tab has closed" in back
    assert ref(back, "Sort") == ref(page, "Sort")
    assert "Scrolled" in browse("scroll")


def test_a_long_page_comes_in_parts(make_browser, ref):
    rows = "".join(f"<tr><td>Item {n}.<td><button>Buy {n}</button>" for n in range(60))
    browse = make_browser(max_output_chars=4000)
    first = browse.show(f"<table>{rows}</table>")
    total = int(re.search(r'\[Part 1 of (\d+)\. snapshot with text="2"', first)[1])
    parts = [first, browse("scroll"), *(browse("snapshot", text=n) for n in range(3, total + 1))]
    assert max(map(len, parts)) <= 4000
    assert re.findall(r"Item (\d+)", "".join(parts)) == [str(n) for n in range(60)]
    found = browse("snapshot", text="item 57.")
    assert ref(found, "Buy 57") == ref(parts[-1], "Buy 57")
    assert "Item 56" not in found
    assert browse("snapshot", ref=ref(found, "- row ")).endswith(found.partition("'.]")[2])


def test_a_page_cannot_make_the_probe_name_another_selector():
    extra = {"id": "a-1", "box": [0, 0, 1, 1], "hidden": True, "text": "one\n- two"}
    assert Extra(**extra).text == "one - two"
    with pytest.raises(ValidationError):
        Extra(**{**extra, "id": "a-1 >> button"})


@given(st.lists(st.text("ab ", min_size=1, max_size=40)), st.integers(1, 30))
def test_parts_fit_and_lose_nothing(lines, room):
    parts = outline.parts(lines, room)
    assert max(map(len, parts)) <= room
    assert "".join(parts).replace("\n", "") == "".join(lines)


@given(*[st.lists(st.sampled_from("abcdefg"), max_size=6)] * 2)
def test_no_change_goes_untold(old, new):
    before, after = ([Line(f"- text: {c}", words=c) for c in [*"uvwxyz", *p]] for p in (old, new))
    told = outline.changes(before, after)
    assert (told == []) == (old == new)
    for letter in "abcdefg" if told is not None else "":
        assert (f"text: {letter}" in "".join(told)) == (old.count(letter) != new.count(letter))
