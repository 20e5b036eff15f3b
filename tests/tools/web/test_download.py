import asyncio
import gzip

from amanu.testing import call

LOCAL = {"allow_hosts": ["127.0.0.1"]}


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


def test_a_cancelled_download_leaves_nothing(make_agent, site, work, drip):
    agent = make_agent(call("download", url=site.add("/", drip), path="f"), **LOCAL)

    async def cancel():
        running = asyncio.create_task(agent.arun("get it"))
        while not list(work.iterdir()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(cancel())
    assert list(work.iterdir()) == []
