import io
import re
import subprocess

import pytest

from amanu import SettingsError, UsageError
from amanu.agent.attachments import own_words
from amanu.cli.chat.mentions import mentioned
from amanu.core.text import one_line
from amanu.testing import call


@pytest.fixture
def elsewhere(tmp_path):
    (folder := tmp_path.resolve() / "else where").mkdir()
    (folder / "notes.txt").write_text("tea " * 2000)
    (folder / "diary.txt").write_text("private")
    return folder


def task_in(endpoint):
    return next(m["content"] for m in endpoint.requests[-1]["messages"] if m["role"] == "user")


def test_an_attached_file_can_be_read_for_good_and_never_written(make_agent, endpoint, elsewhere):
    notes = str(elsewhere / "notes.txt")
    make_agent("OK.").run("Look", files=[notes], thread="t")
    assert task_in(endpoint) == f"Look\n\n[Attached file: {notes} (8 KB)]"
    script = [
        call("read_file", path=notes),
        call("read_file", path="notes.txt"),
        call("read_file", path=str(elsewhere / "diary.txt")),
        call("write_file", path=notes, content="x"),
    ]
    by_path, by_name, neighbour, write = (
        make_agent(*script, "OK.", mode="trust").run("Go on", thread="t").calls
    )
    assert by_path.output == by_name.output == "1| " + "tea " * 2000
    assert "outside the workspace" in neighbour.error
    assert "can only be read" in write.error
    other = make_agent(script[0], "OK.").run("Another thread")
    assert "outside the workspace" in other.calls[0].error


def test_a_short_text_goes_with_the_task_and_stays_text(make_agent, endpoint, elsewhere):
    (elsewhere / "a.md").write_bytes("```\n北京是中国的首都 sk-0123456789\n```".encode("gbk"))
    make_agent("OK.", api_key="sk-0123456789").run("Look", files=elsewhere / "a.md")
    assert "read as gb18030 by a guess" in task_in(endpoint)
    assert task_in(endpoint).endswith("````\n```\n北京是中国的首都 [hidden]\n```\n````")


def test_the_sandbox_shows_what_was_attached_and_nothing_beside_it(
    make_agent, endpoint, elsewhere, program, home
):
    program("bwrap")
    agent = make_agent("OK.", mode="auto")
    agent.run("Look", thread="t", files=[elsewhere / "notes.txt", io.BytesIO(b"piped")])
    notes, piped = re.findall(r"file: (.*) \(", task_in(endpoint))
    code = f"import os; print(os.listdir({str(elsewhere)!r}), open({piped!r}).read())"
    endpoint.add(call("run_python", code=f"{code}; open({notes!r}, 'w')"), "OK.")
    error = agent.run("Go", thread="t").calls[0].error
    assert error.startswith("['notes.txt'] piped\n")
    assert "Read-only" in error
    (elsewhere / "new").write_text("saved anew")
    (elsewhere / "new").replace(notes)
    endpoint.add(call("run_python", code=f"open({notes!r}).read()"), "OK.")
    assert "saved anew" in agent.run("Again", thread="t").calls[0].output
    agent.delete("t")
    assert not list(home.rglob("input"))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["no.txt"], "no.txt: No such file"),
        ([3], "not 3"),
        (3, "a list"),
        (["."] * 101, "up to 100"),
    ],
)
def test_what_cannot_be_attached_is_refused_before_anything_is_stored(make_agent, files, cause):
    with pytest.raises(UsageError, match=cause):
        (agent := make_agent()).run("Look", files=files)
    assert agent.threads() == []


def test_an_added_folder_is_read_but_not_amanus_own_files_in_it(
    make_agent, endpoint, elsewhere, tmp_path, home
):
    (elsewhere / "out").symlink_to("/etc/hostname")
    (config := elsewhere / "config.toml").write_text("name = 'private'")
    script = [
        call("list_files", path=str(tmp_path), contains="private"),
        call("run_shell", command=f"cat '{elsewhere}/diary.txt'"),
        *(call("read_file", path=str(p)) for p in (config, home / "a", elsewhere / "out")),
        call("edit_file", path=str(elsewhere / "diary.txt"), old="private", new="x"),
    ]
    agent = make_agent(*script, "OK.", read_dirs=[tmp_path], config=config)
    search, cat, *refused = agent.run("Go").calls
    assert search.output == f"{elsewhere}/diary.txt:1: private"
    assert cat.output == "private\n[exit code 0]"
    assert all("outside the workspace" in each.error for each in refused)
    assert f"not change: {tmp_path.resolve()}." in endpoint.requests[0]["messages"][0]["content"]
    with pytest.raises(SettingsError, match="does not exist"):
        make_agent(read_dirs=[tmp_path / "none"]).run("Go")


def test_the_command_line_attaches_files_and_remembers_folders(cli, endpoint, elsewhere):
    endpoint.add(call("ask_human", inquire="Which?"))
    flags = ["--file", "-", "--file", elsewhere / "notes.txt", "--add-dir", elsewhere]
    done = cli("run", "Explain", *flags, "--thread", "t", input="Error 42\n")
    assert "was not read" not in done.stderr
    assert "```\nError 42\n```" in task_in(endpoint)
    assert "notes.txt (8 KB)" in task_in(endpoint)
    endpoint.add(call("read_file", path=str(elsewhere / "diary.txt")), "OK.")
    assert cli("resume", "t", "That one").returncode == 0
    assert endpoint.requests[-1]["messages"][-1]["content"] == "1| private"
    assert cli("run", "-", "--file", "-").returncode == 2


def test_piped_input_is_left_for_the_next_reader_with_a_notice(cli, endpoint):
    endpoint.add("OK.", "OK.")
    line = ["sh", "-c", f"echo log | ('{cli.path}' run Explain >&2; cat)"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.stdout, done.stderr.count("--file -")) == ("log\n", 1)
    assert "--file" not in cli("run", "Explain").stderr


def test_the_chat_attaches_what_follows_an_at_sign(cli, endpoint, elsewhere):
    endpoint.add("OK.")
    done = cli("chat", input=f"Compare @{elsewhere}/diary.txt with @gone.pdf\n")
    assert "```\nprivate\n```" in task_in(endpoint)
    assert "no file gone.pdf" in done.stderr


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("See @a.txt, and @my file.txt.", ["a.txt", "my file.txt"]),
        ("总结@报告.docx的内容", ["报告.docx"]),
        ("@'my file.txt' (@my\\ file.txt)", ["my file.txt"] * 2),
        ("Is @types 2024.pdf in @types/?", ["types"]),
        ("@Shot 9 AM.png", ["Shot 9\u202fAM.png"]),
        ("me@a.txt @types/node @a.txt.bak @property @/ @~ @. @" + "x" * 500, []),
    ],
)
def test_a_mention_is_the_longest_name_that_exists(work, line, names):
    (work / "types").mkdir()
    for name in ("a.txt", "my file.txt", "my", "报告.docx", "Shot 9\u202fAM.png"):
        (work / name).touch()
    assert mentioned(line, [work])[0] == [work / name for name in names]


def test_a_threads_title_is_the_persons_own_words(make_agent, elsewhere):
    agent = make_agent("OK.", "OK.")
    agent.run("总结 [this]", files=[elsewhere / "diary.txt"], thread="t")
    agent.run("And these", files=[elsewhere], thread="t")
    (info,) = agent.threads()
    assert (info.title, info.task) == ("总结 [this]", "And these")


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_a_title_that_is_cut_inside_the_attachments_note_shows_none_of_it(kind):
    for limit in range(7, 40):
        assert own_words(one_line(f"Look\n\n[Attached {kind}: a.csv (3 B)]", limit)) == "Look"
