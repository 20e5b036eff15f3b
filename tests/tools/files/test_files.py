import os
import re
import resource
import signal
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amanu.testing import call
from amanu.tools.files.paging import page_of_lines


def test_read_file_numbers_lines_and_pages(use_tool, work):
    (work / "a.txt").write_text("one\ntwo\n\nfour\n")
    assert use_tool("read_file", path="a.txt").output == "1| one\n2| two\n3| \n4| four"
    assert use_tool("read_file", path="a.txt", offset=2, limit=1).output == (
        "2| two\n[Lines 2-2 of 4. Continue with offset=3.]"
    )
    assert "the last is 4" in use_tool("read_file", path="a.txt", offset=9).error


@given(st.lists(st.text("ab 中\t", max_size=300), min_size=1, max_size=20), st.integers(120, 400))
def test_following_the_pages_gives_back_every_character(lines, room):
    seen, offset, column = {}, 1, 1
    while offset:
        shown, _ = page_of_lines(lines, offset, None, column, room)
        assert len(shown) <= room
        for number, piece in re.findall(r"^(\d+)\| (.*)$", shown, re.MULTILINE):
            seen[int(number)] = seen.get(int(number), "") + piece
        onward = re.search(r"offset=(\d+)(?:, column=(\d+))?", shown)
        offset, column = (int(onward[1]), int(onward[2] or 1)) if onward else (0, 0)
    assert list(seen.values()) == lines


SAVED = [
    ("utf-8", "名字,城市\n张三,北京\n"),
    ("utf-8-sig", "名字,城市\n张三,北京\n"),
    ("utf-16", "名字,城市\n张三,北京\n"),
    ("utf-16-le", "name,city\nAnn,Zürich\n"),
    ("gbk", "名字,城市\n张三,北京\n"),
    ("big5", "這是一個測試檔案\n歡迎來到臺灣\n"),
    ("shift_jis", "これはテストです\n東京へようこそ\n"),
    ("cp1252", "Der Kaffee kostet 3 €\nGrüße aus Köln, Frau Müller\n"),
    ("cp1251", "Привет, как дела?\nЭто простой текст.\n"),
    ("euc-kr", "안녕하세요 반갑습니다\n이것은 시험입니다\n"),
]


@pytest.mark.parametrize(("encoding", "text"), SAVED)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_is_read_and_edited_as_it_was_saved(use_tool, work, encoding, text, end):
    first, second = text.splitlines()
    (work / "a.txt").write_bytes(text.replace("\n", end).encode(encoding))
    assert use_tool("read_file", path="a.txt").output.startswith(f"1| {first}\n2| {second}")
    use_tool("edit_file", path="a.txt", old=f"{first}\n{second}", new=f"{second}\nnew\n{first}")
    assert (work / "a.txt").read_bytes() == end.join([second, "new", first, ""]).encode(encoding)


def test_a_guessed_encoding_is_named_and_can_be_overridden(use_tool, work):
    (work / "a.txt").write_bytes("你好，世界".encode("gbk"))
    assert "gb18030, a guess" in use_tool("read_file", path="a.txt").output
    assert use_tool("read_file", path="a.txt", encoding="gbk").output == "1| 你好，世界"
    assert "no text encoding" in use_tool("read_file", path="a.txt", encoding="nope").error


def test_what_is_not_a_text_file_is_named_as_such(use_tool, work):
    (work / "binary").write_bytes(bytes(range(256)) * 4)
    (work / "empty").touch()
    os.mkfifo(work / "pipe")
    with (work / "huge").open("wb") as file:
        file.truncate(10**10)
    expected = {"binary": "binary", "pipe": "pipe", "huge": "limit", ".": "folder", "no": "exist"}
    for path, word in expected.items():
        assert word in use_tool("read_file", path=path).error
    assert use_tool("read_file", path="empty").output == "(the file is empty)"


def test_list_files_shows_folders_sizes_links_and_odd_names(use_tool, work):
    (work / "sub").mkdir()
    (work / "sub" / "中.txt").write_text("12345")
    (work / "link").symlink_to("nowhere")
    (work / os.fsdecode(b"odd\xff")).touch()
    assert use_tool("list_files").output == "link -> nowhere\nodd? (0 B)\nsub/"
    assert use_tool("list_files", path="sub").output == "sub/中.txt (5 B)"


def test_write_file_makes_folders_and_keeps_the_mode(use_tool, work):
    use_tool("write_file", path="a/b/run.sh", content="旧\r\n")
    script = work / "a/b/run.sh"
    assert script.read_bytes() == "旧\r\n".encode()
    script.chmod(0o750)
    use_tool("write_file", path="a/b/run.sh", content="new")
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("new", 0o750)
    assert list(script.parent.iterdir()) == [script]


def test_a_write_that_fails_halfway_leaves_the_old_file(cli, endpoint, work):
    (work / "a.txt").write_text("x" * 2_000_000 + "END")
    endpoint.add(call("edit_file", path="a.txt", old="END", new="FIN"), "It failed.")

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    done = subprocess.run(
        [cli.path, "run", "Go", "--mode", "trust"], preexec_fn=small_disk, capture_output=True
    )
    assert b"File too large" in done.stderr
    assert (work / "a.txt").read_text() == "x" * 2_000_000 + "END"
    assert [path.name for path in work.iterdir()] == ["a.txt"]


@pytest.mark.parametrize(
    ("before", "args", "after"),
    [
        (b"a\r\nb\nc\r\n", {"old": "b", "new": "x\ny"}, b"a\r\nx\ny\nc\r\n"),
        (b"a.c abc", {"old": "a.c", "new": r"\1"}, rb"\1 abc"),
        (b"a\r\nb\r\n", {"after_line": 0, "new": "x"}, b"x\r\na\r\nb\r\n"),
        (b"a\r\nb\r\n", {"after_line": 1, "new": "x\ny\n"}, b"a\r\nx\r\ny\r\nb\r\n"),
        (b"a\nb\n", {"after_line": 2, "new": "x"}, b"a\nb\nx\n"),
        (b"a\nb", {"after_line": 2, "new": "x"}, b"a\nb\nx"),
        (b"", {"after_line": 0, "new": "x"}, b"x\n"),
    ],
)
def test_edit_file_changes_one_place(use_tool, work, before, args, after):
    (work / "a").write_bytes(before)
    assert use_tool("edit_file", path="a", **args).error is None
    assert (work / "a").read_bytes() == after


@pytest.mark.parametrize(
    ("before", "args", "told"),
    [
        (b"x\ny\nx\n", {"old": "x", "new": "z"}, "lines 1 and 3"),
        (b"aaa", {"old": "aa", "new": "z"}, "more than once"),
        (b"x", {"old": "q", "new": "z"}, "not in the file"),
        (b"size = 30\nname = a\n", {"old": "size=30", "new": "z"}, "nearest line is: size = 30"),
        (b"in room 2", {"old": "the hall", "new": "room 2"}, "swap `old` and `new`"),
        (b"x", {"old": "", "new": "z"}, "Give either"),
        (b"x", {"after_line": 5, "new": "z"}, "no line 5"),
        ("Le café coûte 3 €".encode("cp1252"), {"old": "3", "new": "三"}, "has no '三'"),
        ("x 好".encode("utf-16")[:-1], {"old": "x", "new": "z"}, "not clean utf-16"),
    ],
)
def test_an_edit_that_cannot_work_changes_nothing_and_asks_nobody(
    make_agent, work, before, args, told
):
    (work / "a").write_bytes(before)
    assert told in make_agent(call("edit_file", path="a", **args), "OK.").run("Go").calls[0].error
    assert (work / "a").read_bytes() == before


@pytest.mark.parametrize(
    "path", ["../outside/secret", "{outside}/secret", "link/secret", "file-link"]
)
def test_file_tools_cannot_leave_the_workspace(use_tool, work, path):
    outside = work.parent / "outside"
    outside.mkdir()
    (outside / "secret").write_text("secret")
    (work / "link").symlink_to(outside)
    (work / "file-link").symlink_to(outside / "secret")
    for name, args in [
        ("read_file", {}),
        ("list_files", {}),
        ("write_file", {"content": "x"}),
        ("edit_file", {"old": "secret", "new": "x"}),
    ]:
        error = use_tool(name, path=path.format(outside=outside), **args).error
        assert "outside the workspace" in error
    assert (outside / "secret").read_text() == "secret"


def test_the_home_folder_is_out_of_reach_even_inside_the_workspace(use_tool, work):
    options = {"home": work / "home"}
    assert "own folder" in use_tool("read_file", options, path="home/threads.sqlite").error
    assert use_tool("list_files", options).output == "(the folder is empty)"
