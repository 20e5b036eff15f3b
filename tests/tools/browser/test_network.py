import base64
import ssl
from datetime import datetime

import pytest
import trustme

from amanu.core.errors import ToolError
from amanu.tools.browser.chromium import prepare

REACH = """<script>const other = location.hash.slice(1), url = `http://${other}/`;
    const tries = [fetch(url), fetch('/go?' + url),
        new Promise(end => new WebSocket(`ws://${other}/`).onclose = end),
        new Promise(end => Object.assign(new Image(), {onerror: end, src: url})),
        new Promise(end => new Worker(URL.createObjectURL(new Blob(
            [`new WebSocket('ws://${other}/').onclose = () => postMessage(1)`]
        ))).onmessage = end),
        new Promise(end => new WebSocket(`ws://${location.host}/socket`).onclose = end)];
    Promise.allSettled(tries).then(() => document.body.innerText = 'All tried')</script><p>"""


def test_every_request_obeys_the_address_rule(make_browser, make_site, site, monkeypatch, work):
    other, proxy = make_site(), make_site()
    site.pages["/reach"], proxy.pages["/form"] = REACH, "Sign up"
    site.pages["/go"] = lambda r: r.reply(status=302, Location=r.path.partition("?")[2])
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://ann:pw@{proxy.host}")
    browse = make_browser()
    assert "http://" in browse("open", url=work.as_uri())
    for action in ("open", "download"):
        assert "allow_hosts" in browse(action, url=other.url)
        assert "allow_hosts" in browse(action, url=f"{site.url}/go?{other.url}")
    page = browse("open", url=f"{site.url}/reach#{other.host}")
    assert "not in allow_hosts: 127.0.0.1" in page
    assert "'All tried' is on the page" in browse("wait", text="All tried")
    assert "allow_hosts" in browse("download", url=f"{site.url}/go?{other.url}")
    assert "/socket" in site.seen
    assert other.seen == {}

    assert "Sign up" in browse("open", url="http://far.example/form")
    assert "did not load" in browse("open", url="https://far.example/")  # the mock has no TLS
    login = f"Basic {base64.b64encode(b'ann:pw').decode()}"
    for target in ("http://far.example/form", "far.example:443"):
        assert proxy.seen[target].headers["Proxy-Authorization"] == login
    assert [target for target in proxy.seen if "far.example" not in target] == []


def test_a_private_ca_is_trusted_and_still_checked(make_browser, make_site, monkeypatch, tmp_path):
    def serving(certificate):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(tls)
        return make_site(tls)

    ca = trustme.CA()
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    good = serving(ca.create_child_ca().issue_cert("127.0.0.1"))
    good.pages["/"] = "Intranet"
    bad = {
        "COMMON_NAME": serving(ca.issue_cert("other.test")),
        "DATE": serving(ca.issue_cert("127.0.0.1", not_after=datetime(2020, 1, 1))),
        "AUTHORITY": serving(trustme.CA().issue_cert("127.0.0.1")),
    }
    browse = make_browser(others=[good, *bad.values()], profile=tmp_path / "profile")
    assert "Intranet" in browse("open", url=good.url)
    for fault, site in bad.items():
        said = browse("open", url=site.url)
        assert f"ERR_CERT_{fault}_INVALID" in said
        assert "SSL_CERT_FILE" in said
        assert site.seen == {}

    browse.agent.close()
    monkeypatch.delenv("SSL_CERT_FILE")  # the profile does not go on trusting it
    browse = make_browser(others=[good], profile=tmp_path / "profile")
    assert "ERR_CERT_AUTHORITY_INVALID" in browse("open", url=good.url)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ("hi", "no PEM")])
def test_a_useless_certificate_file_is_named(content, cause, monkeypatch, tmp_path):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(ToolError, match=f"SSL_CERT_FILE names .*{cause}"):
        prepare(tmp_path / "profile")
