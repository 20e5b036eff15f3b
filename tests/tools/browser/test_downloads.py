from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from amanu.core.errors import ToolError
from amanu.safety.workspace import Workspace
from amanu.tools.browser.downloads import free_path

EXPORTS = """<script>const save = (href, download) =>
        Object.assign(document.createElement('a'), {href, download}).click()</script>
    <button onclick="save(self.URL.createObjectURL(new Blob(['blob'])), 'data.csv')">Blob</button>
    <button onclick="setTimeout(() => save('data:,late', 'data.csv'), 700)">Late</button>
    <form method="post" action="/export"><button name="year" value="2026">Post</button></form>
    <a href="/rules" target="_blank">Rules</a> <a href="/paper.pdf">Paper</a>
    <a href="/api.json">JSON</a> <a href="/large">Large</a> <a href="/cut">Cut</a>
    <button onclick="for (let i = 0; i < 5; i++) save('data:,' + i, 'n.txt')"
        >Many</button> <a href="javascript:fetch('/ran')">Script</a>"""


def test_downloads_of_every_kind_are_saved(make_browser, make_site, site, work, home, monkeypatch):
    other = make_site()
    other.pages["/far.txt"] = lambda r: r.reply(b"far")
    site.pages |= {
        "/export": lambda r: r.reply(r.form["year"][0].encode(), save_as="../../up.csv"),
        "/rules": lambda r: r.reply(b"obey", "text/markdown", save_as="AGENTS.md"),
        "/paper.pdf": lambda r: r.reply(b"%PDF-1.4", "application/pdf"),
        "/api.json": lambda r: r.reply(b"{}", "application/json"),
        "/private": lambda r: r.reply(b"no", status=403),
        "/empty": lambda r: r.reply(status=404, Content_Length="0"),
        "/large": lambda r: r.reply(b"x" * 1_100_000, save_as="large.bin"),
        "/cut": lambda r: r.reply(b"x" * 5000, save_as="cut.bin", Content_Length="9000"),
    }
    browse = make_browser(max_download_mb=1, others=[other])
    browse.show(EXPORTS)
    assert not (home / "snapshots").exists()  # only a call that saves a file pays for undo

    def saved(action, **args):
        said = browse(action, **args)
        [file] = map(Path, browse.result.files)
        assert f"Downloaded downloads/{file.name} (" in said
        assert said.endswith(f"\n{site.url}/\n(nothing on the page changed)")
        return file.name, file.read_bytes()

    assert saved("click", ref="Blob") == ("data.csv", b"blob")
    assert saved("click", ref="Late") == ("data (2).csv", b"late")
    browse.agent.undo("t")
    assert [path.name for path in (work / "downloads").iterdir()] == ["data.csv"]
    assert saved("click", ref="Post")[1] == b"2026"
    assert saved("click", ref="Rules") == ("AGENTS.md.download", b"obey")
    assert saved("click", ref="Paper") == ("paper.pdf", b"%PDF-1.4")
    assert saved("open", url="/paper.pdf") == ("paper (2).pdf", b"%PDF-1.4")
    assert saved("download", ref="JSON") == ("api.json", b"{}")
    assert saved("download", url=f"{other.url}/far.txt") == ("far.txt", b"far")

    before = set(work.rglob("*"))
    assert "over the limit of 1 MB (max_download_mb)" in browse("click", ref="Large")
    assert "cut.bin was not saved" in browse("click", ref="Cut")
    assert "was not saved: the server refused it" in browse("download", url="/private")
    assert "answered HTTP 404" in browse("download", url="/empty")
    assert "not a link to a file" in browse("download", ref="Script")
    assert "/ran" not in site.seen
    assert set(work.rglob("*")) == before
    monkeypatch.setattr("amanu.tools.browser.downloads.MAX_AT_ONCE", 3)
    assert "2 more were refused" in browse("click", ref="Many")
    assert len(browse.result.files) == 3


@given(st.text(max_size=300))
@example("AGENTS.md")
@example(".env")
@example("../.git/config")
@example("a.code-workspace")
@example("报" * 200 + ".tar.gz")
@example("photo\u202egnp.exe")
def test_any_suggested_name_gives_a_new_harmless_file(work, home, name):
    workspace = Workspace(work, home)
    path = free_path(name, workspace)
    assert path.parent == work / "downloads"
    assert path.name.isprintable()
    assert not path.name.startswith((".", "-"))
    assert not workspace.is_guarded(path)
    path.parent.mkdir(exist_ok=True)
    path.touch(exist_ok=False)


def test_a_downloads_folder_that_leads_elsewhere_is_refused(work, home, tmp_path):
    for target, cause in ((tmp_path, "outside the workspace"), (work / ".git", "guarded")):
        (work / "downloads").symlink_to(target)
        with pytest.raises(ToolError, match=cause):
            free_path("a.txt", Workspace(work, home))
        (work / "downloads").unlink()
