import ssl
from datetime import UTC, datetime

import pytest
import trustme

HOSTS = {"allow_hosts": ["*.test"]}


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    return made


@pytest.fixture
def secure_site(make_site, authority):
    def make(name="site.test", **validity):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name, **validity).configure_cert(tls)
        site = make_site(tls)
        site.add("/search", {"results": [{"title": "Found", "url": "https://a.example/"}]})
        return f"https://site.test:{site.server_port}/search"

    return make


def test_a_private_ca_names_the_variable_that_makes_it_work(
    use_tool, secure_site, monkeypatch, tmp_path
):
    url = secure_site()
    settings = {**HOSTS, "search": {"engines": ["searxng"], "searxng_url": url}}

    def calls():
        yield use_tool("scrape", settings, url=url)
        yield use_tool("download", settings, url=url, path="a.json")
        yield use_tool("web_search", settings, query="a")

    for done in calls():
        assert "SSL_CERT_FILE" in done.error
        assert "Try later" not in done.error
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    assert [done.error for done in calls()] == [None] * 3


def test_other_faults_are_named_for_what_they_are(use_tool, secure_site, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    past, future = datetime(2020, 1, 1, tzinfo=UTC), datetime(2900, 1, 1, tzinfo=UTC)
    for url, fault in [
        (secure_site(not_after=past), "has expired"),
        (secure_site(not_before=future), "not valid at this date"),
        (secure_site("other.test"), "for another host name"),
    ]:
        error = use_tool("scrape", HOSTS, url=url).error
        assert fault in error
        assert "SSL_CERT_FILE" not in error


def test_an_unusable_file_of_certificates_is_named(use_tool, site, monkeypatch, tmp_path):
    (tmp_path / "notes.pem").write_text("no certificate")
    for name, cause in [("gone.pem", "No such file"), ("notes.pem", "holds no PEM certificate")]:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / name))
        error = use_tool("scrape", HOSTS, url=f"https://site.test:{site.server_port}/").error
        assert f"SSL_CERT_FILE names {tmp_path / name}" in error
        assert cause in error


def test_the_keyless_engine_names_the_variable_too(use_tool, ddgs):
    ddgs.reply = RuntimeError("error sending request > invalid peer certificate: UnknownIssuer")
    assert "SSL_CERT_FILE" in use_tool("web_search", query="java").error
