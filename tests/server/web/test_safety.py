import socket
from http.client import HTTPConnection

import psutil
import pytest
from playwright.sync_api import expect

from amanu.server.files import MAX_UPLOAD_BYTES
from amanu.testing import call

HOSTILE = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'<\\x2fscript>"


def test_it_listens_on_loopback_and_wants_its_token_host_and_origin(app, endpoint, home):
    app.start()
    (listener,) = (
        c for c in psutil.Process(app.process.pid).net_connections() if c.status == "LISTEN"
    )
    assert listener.laddr.ip == "127.0.0.1"
    assert (home / "web-token").stat().st_mode & 0o077 == 0
    refused = [
        ({"Authorization": ""}, 401),
        ({"Authorization": f"Bearer {app.token[:-1]}"}, 401),
        ({"Host": f"elsewhere.test:{app.port}"}, 403),
        ({"Host": "localhost.elsewhere.test"}, 403),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ]
    for headers, status in refused:
        for method, path in (("GET", "/"), ("GET", "/updates"), ("POST", "/do/send")):
            assert app.request(method, path, headers, data={"text": "Go"}).status_code == status
    assert endpoint.requests == []

    first = app.request("GET", f"//elsewhere.test/?token={app.token}", {"Authorization": ""})
    assert first.headers["location"] == "/elsewhere.test/"
    assert "httponly" in first.headers["set-cookie"].lower()
    assert "default-src 'none'" in app.get("/").headers["content-security-policy"]


def test_only_the_threads_own_files_can_be_fetched(app, make_agent, work, home, tmp_path):
    make_agent("Done.").run("Go", thread="t")
    (tmp_path / "outside").write_text("private")
    (work / "link").symlink_to(tmp_path / "outside")
    (work / '报告 "1".txt').write_text("mine")
    app.start()
    for path in (
        "../outside",
        str(tmp_path / "outside"),
        "link",
        str(home / "web-token"),
        "",
        "\0",
        "x" * 999,
    ):
        for route in ("/download", "/preview"):
            assert app.get(route, thread="t", path=path).status_code == 404
    got = app.get("/download", thread="t", path='报告 "1".txt')
    assert (got.text, got.headers["content-disposition"][:10]) == ("mine", "attachment")
    assert app.get("/download", thread="other", path="link").status_code == 404


def test_a_large_upload_is_refused_before_it_is_read_and_a_form_acts_once(
    app, endpoint, wait_for, cli
):
    app.start()
    connection = HTTPConnection("127.0.0.1", app.port, timeout=60)
    headers = {"Authorization": f"Bearer {app.token}", "Content-Length": 2 * MAX_UPLOAD_BYTES}
    connection.request("POST", "/do/send", headers=headers)
    with connection.getresponse() as response:
        assert (response.status, b"50 MB" in response.read()) == (413, True)
    connection.close()

    endpoint.add("Done.")
    first, again = (app.do("send", text="Go", once="1").json() for _ in range(2))
    assert first == again and len(cli.events("threads")) == 1


@pytest.mark.parametrize("port", ["taken", "70000"])
def test_a_port_that_cannot_be_used_is_a_plain_error(cli, port):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1] if port == "taken" else port
        done = cli("web", "--no-open", "--port", port)
    assert (done.returncode, str(port) in done.stderr) == (2, True)


def test_other_peoples_text_stays_text_and_previews_run_nothing(
    app, open_tab, make_agent, endpoint
):
    remote = endpoint.url.replace("/v1", "/pixel.png")
    script = "<script>parent.document.title = document.title = 'ran'</script>"
    files = {
        f"{HOSTILE}.md": f"{HOSTILE} ![a]({remote})",
        "page.html": f"<h1>Page</h1>{script}",
        "picture.svg": f'<svg xmlns="http://www.w3.org/2000/svg" width="9">{script}</svg>',
        "table.csv": f"a;b\n1;{HOSTILE}",
    }
    writes = [call("write_file", path=path, content=text) for path, text in files.items()]
    made = [
        call("generate_pdf", path="a.pdf", content="# A"),
        call("generate_document", path="a.docx", content="# Word"),
    ]
    question = call(
        "ask_human", inquire=f"{HOSTILE} ![a]({remote}) [b](javascript:f())", options=[HOSTILE]
    )
    make_agent([*writes, *made, call(HOSTILE[:9])], question).run(HOSTILE, thread=HOSTILE)
    app.start()
    page = open_tab()
    page.locator("#recent a").click()
    expect(page.locator(".bubble p")).to_have_text(HOSTILE)
    expect(page.locator(".question button")).to_have_text(HOSTILE)
    assert page.locator("main img, main script, .question a[href^=j]").count() == 0

    def preview(name):
        page.locator("#files a.line").filter(has_text=name).click()
        expect(page.locator("#preview strong")).to_contain_text(name)
        return page.locator("#preview")

    expect(preview(".md")).to_contain_text(HOSTILE)
    expect(preview("table.csv").locator("td").last).to_have_text(HOSTILE)
    expect(preview("page.html").frame_locator("iframe").locator("h1")).to_have_text("Page")
    expect(preview("a.docx").locator("h1")).to_have_text("Word")
    for name in ("a.pdf", "picture.svg"):
        expect(preview(name).locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert page.title() != "ran"
    for name in ("page.html", "picture.svg"):  # also when it is opened in a tab of its own
        page.goto(str(app.get("/download", thread=HOSTILE, path=name, inline="1").url))
        assert page.title() != "ran"
