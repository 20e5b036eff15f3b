import os
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu.testing import call


@pytest.mark.parametrize("tool", ["write_file", "append_file"])
@pytest.mark.parametrize("name", ["a.docx", "A.XLSX", "a.pptx", "a.doc", "a.pdf"])
def test_text_is_not_written_under_a_documents_name(use_tool, work, tool, name):
    advice = "generate_pdf" if name == "a.pdf" else "generate_document"
    options = {"builtin_tools": [tool]}
    assert advice in use_tool(tool, options, path=name, content="# Report").error
    assert not (work / name).exists()
    (work / name).write_bytes(b"%PDF-1.7 old")
    assert advice in use_tool(tool, options, path=name, content="# Report").error
    assert (work / name).read_bytes() == b"%PDF-1.7 old"


@settings(max_examples=15)
@given(
    st.sampled_from(["utf-8", "utf-8-sig", "gbk", "utf-16", "big5"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_rewritten_file_keeps_its_encoding_and_line_ends(use_tool, work, encoding, end):
    old = "城市,人口,說明\n北京,2189,這是中國的首都\n上海,2487,人口最多的城市\n"
    new = old.replace("2189", "2200")
    (work / "a.csv").write_bytes(old.replace("\n", end).encode(encoding))
    assert use_tool("write_file", path="a.csv", content=new).error is None
    assert (work / "a.csv").read_bytes() == new.replace("\n", end).encode(encoding)


def test_a_change_of_encoding_that_is_needed_or_meant_is_told(use_tool, work):
    (work / "a.txt").write_bytes("Müller und Söhne grüßen".encode("cp1252"))
    assert "now in UTF-8" in use_tool("write_file", path="a.txt", content="Müller 北京").output
    assert (work / "a.txt").read_bytes() == "Müller 北京".encode()
    (work / "a.html").write_bytes('<meta charset="gbk">北京是中国的首都'.encode("gbk"))
    page = '<meta charset="utf-8">北京是中国的首都'
    assert "now in UTF-8" in use_tool("write_file", path="a.html", content=page).output
    assert (work / "a.html").read_bytes() == page.encode()


def test_an_edit_and_its_undo_keep_the_owner(make_agent, work):
    (file := work / "a.txt").write_text("one")
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getgroups()[-1])
    os.chown(file, *owner)
    agent = make_agent(call("edit_file", path="a.txt", old="one", new="two"), "OK.", mode="trust")
    agent.run("Go", thread="t")
    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == ("two", *owner)
    agent.undo("t")
    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == ("one", *owner)


READ, WRITE = call("read_file", path="a.txt"), call("write_file", path="a.txt", content="new\n")
EDIT = call("edit_file", path="a.txt", old="one", new="1")
APPEND = call("run_shell", command="echo more >> a.txt")


@pytest.mark.parametrize(
    ("mode", "before", "after"),
    [
        ("ask", [READ], []),
        ("trust", [READ], []),
        ("trust", [call("write_file", path="a.txt", content="one\n")], []),
        ("trust", [READ], [EDIT]),
        ("trust", [READ, APPEND], []),
    ],
)
def test_a_line_that_the_person_saved_is_not_written_over(
    make_agent, endpoint, work, mode, before, after
):
    (file := work / "a.txt").write_text("one\n")
    make_agent(*before, "OK.", mode=mode).run("Go", thread="t")
    file.write_text(file.read_text() + "mine\n")
    os.utime(file, (later := file.stat().st_mtime + 1, later))
    agent = make_agent(*after, WRITE, "OK.", mode=mode)
    assert "Read it again" in agent.run("Again", thread="t").calls[-1].error
    assert "mine" in file.read_text()
    endpoint.add(READ, WRITE, "OK.")
    if agent.run("Once more", thread="t").question:
        agent.resume("t", "yes")
    assert file.read_text() == "new\n"


@pytest.mark.parametrize(
    "between", [[], [EDIT], [APPEND], [call("run_shell", command="touch a.txt")]]
)
def test_its_own_changes_do_not_hold_a_rewrite_back(make_agent, work, between):
    (work / "a.txt").write_text("one\n")
    result = make_agent(READ, *between, WRITE, "OK.", mode="trust").run("Go")
    assert [each.error for each in result.calls] == [None] * (len(between) + 2)


@pytest.mark.parametrize(
    "name", ["Shot 9.41\u202fAM.txt", unicodedata.normalize("NFD", "Café/é.txt"), "Ann’s（1）.txt"]
)
def test_a_name_is_found_when_it_is_typed_plainly(use_tool, work, name):
    (work / name).parent.mkdir(exist_ok=True)
    (work / name).write_text("one")
    typed = unicodedata.normalize("NFKC", name).replace("’", "'")
    assert use_tool("read_file", path=typed).output == "1| one"
    use_tool("write_file", path=typed, content="two")
    assert [path.read_text() for path in work.rglob("*.txt")] == ["two"]


def test_a_name_that_looks_different_is_another_file(use_tool, work):
    (work / "m².txt").write_text("area")
    use_tool("write_file", path="m2.txt", content="other")
    assert (work / "m².txt").read_text() == "area"


def test_a_misspelt_name_is_shown_its_neighbour(use_tool, work):
    (work / "Report 2026.txt").touch()
    assert "'Report 2026.txt'?" in use_tool("read_file", path="report_2026.txt").error


def test_an_edit_is_shown_the_look_alike_that_it_missed(use_tool, work):
    (work / "a.txt").write_text("x\nShe said “it’s 5\u00a0kg”.\n")
    error = use_tool("edit_file", path="a.txt", old='"it\'s 5 kg"', new="y").error
    assert "Line 2 looks the same" in error
    assert "U+00A0" in error
    assert error.endswith("She said “it’s 5\u00a0kg”.")


def test_replace_all_changes_every_place_and_takes_the_new_text_as_it_is(use_tool, work):
    (work / "a.txt").write_bytes(b"a.b\r\naxb a.b\r\n")
    args = {"path": "a.txt", "old": "a.b", "new": "\\1\nc"}
    assert "replace_all" in use_tool("edit_file", **args).error
    assert "in 2 places" in use_tool("edit_file", **args, replace_all=True).output
    assert (work / "a.txt").read_bytes() == b"\\1\r\nc\r\naxb \\1\r\nc\r\n"
