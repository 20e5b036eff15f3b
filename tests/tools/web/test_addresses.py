import ssl

import trustme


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
    use_tool, make_site, lookups, monkeypatch, tmp_path
):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("right.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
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


def test_a_meta_refresh_is_checked_like_any_redirect(use_tool, site, make_site, work):
    other = make_site()
    settings = {"allow_hosts": [f"127.0.0.1:{site.server_port}"]}
    for to, why in [(other.add("/", "secret"), "allow_hosts"), (work.as_uri(), "Refused")]:
        url = site.add("/", f'<meta http-equiv=refresh content="0;url={to}">')
        assert why in use_tool("scrape", settings, url=url).error
    assert other.seen == []
