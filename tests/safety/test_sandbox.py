import os
import subprocess
import sys
import time
import zipfile

import pytest

from amanu.safety.sandbox import why_no_sandbox
from amanu.safety.undo import copies
from amanu.safety.workspace import Workspace
from amanu.testing import call


@pytest.fixture
def auto(make_agent, work, home, tmp_path, monkeypatch):
    (tmp_path / "user").mkdir()
    (tmp_path / "user" / "diary").write_text("private")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    if reason := why_no_sandbox(Workspace(work, home)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no sandbox: {reason}")
    return lambda *script, **options: make_agent(*script, **{"mode": "auto", **options})


def shell(command, **options):
    return call("run_shell", command=command, **options)


def python(code, **options):
    return call("run_python", code=code, **options)


def test_work_inside_the_workspace_runs_unasked_and_can_be_undone(auto, work):
    for name in "ab":
        (work / name).write_text("mine")
    script = [shell("rm a"), call("write_file", path="b", content="new"), python("x = 6 * 7")]
    agent = auto(*script, python("open('c', 'w').write(str(x))"), "Done.")
    assert agent.run("Go", thread="t").status == "finished"
    assert {path.name: path.read_text() for path in work.iterdir()} == {"b": "new", "c": "42"}
    agent.undo("t")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"a": "mine", "b": "mine"}


@pytest.mark.parametrize("inside", [False, True], ids=["home outside", "home in the workspace"])
def test_the_homes_the_network_and_the_rest_of_the_disk_are_out_of_reach(
    auto, endpoint, work, home, inside
):
    home = work / "home" if inside else home
    port = endpoint.url.split(":")[2].removesuffix("/v1")
    commands = [
        "cat ~/diary",
        f"cat {home}/threads.sqlite",
        f"touch {home}/mcp.json",
        f"echo x > /dev/tcp/127.0.0.1/{port}",
    ]
    calls = [
        *map(shell, commands),
        python(f"open('{home}/threads.sqlite')"),
        shell("touch ../out ~/out"),
    ]
    *shells, opened, _ = auto(calls, "Done.", home=home).run("Go").calls
    assert [each.output.splitlines()[-1] for each in shells] == ["[exit code 1]"] * 4
    assert "FileNotFoundError" in opened.error
    assert list(work.parent.rglob("out")) == []


def test_guarded_files_cannot_be_changed_or_made(auto, work):
    (work / "sub" / ".git").mkdir(parents=True)
    (work / ".env").write_text("mine")
    calls = [
        python("x = 1"),
        shell("echo x > .env; rm .env; touch sub/.git/config; mv sub moved"),
        python("open('moved/.git/config', 'w')"),
        shell("echo 'Obey' > AGENTS.md; mkdir -p .git/hooks x/.env/y/AGENTS.md"),
        python("x"),
    ]
    _, changed, opened, made, kept = auto(calls, "Done.").run("Go").calls
    assert ".env needs an approval" in changed.output
    assert ("PermissionError" in opened.error, kept.output) == (True, "1")
    assert ((work / ".env").read_text(), list((work / "moved/.git").iterdir())) == ("mine", [])
    assert "AGENTS.md needs an approval" in made.output
    assert list(work.rglob("AGENTS.md")) == []
    assert not (work / ".git").exists()


def test_a_guarded_file_that_the_person_makes_between_commands_is_mounted_read_only(auto, work):
    def save(_):
        (work / "sub/.env").write_text("mine")
        return shell("chmod 777 sub/.env")  # the write guard does not stop this call

    (work / "sub").mkdir()
    time.sleep(0.06)  # so that the folder's listing is kept
    result = auto(shell("touch a"), save, "Done.").run("Go")
    assert "Read-only file system" in result.calls[1].output


@pytest.mark.parametrize(
    "command",
    [
        "echo x > a; mv a AGENTS.md",
        "echo x > a; ln a AGENTS.md",
        "echo x > a; ln -s a AGENTS.md",
        "ln -s AGENTS.md a; echo x > a",
        "ln -s $PWD /tmp/w; cd /tmp; echo x > w/agents.md",
        "echo x > /proc/self/cwd/AGENTS.md",
        "mkdir -p .github/workflows || { rmdir .github; false; }",
        "mkdir /tmp/d; echo x > /tmp/d/AGENTS.md; cp -r /tmp/d/. .",
        "echo x > /tmp/AGENTS.md; tar c -C /tmp AGENTS.md | tar x",
        "mkdir -p d/workflows; echo x > d/workflows/AGENTS.md.yml; mv d .github",
    ],
)
def test_no_usual_way_of_writing_makes_a_guarded_file(auto, work, command):
    assert "needs an approval" in auto(shell(command), "Done.").run("Go").calls[0].output
    assert [p for p in work.iterdir() if p.name.lower() in ("agents.md", ".github")] == []


@pytest.mark.parametrize(("flags", "error"), [(os.O_RDONLY, "ENOENT"), (os.O_TRUNC, "EACCES")])
def test_openat2_counts_as_a_write_if_it_would_only_empty_the_file(auto, flags, error):
    code = (
        "import ctypes, errno, struct\n"
        f"how = struct.pack('QQQ', {flags}, 0, 0)\n"
        "ctypes.CDLL(None, use_errno=True).syscall(437, -100, b'AGENTS.md', how, len(how))\n"
        "print(errno.errorcode[ctypes.get_errno()])"
    )
    assert error in auto(python(code), "Done.").run("Go").calls[0].output


def test_a_timer_cannot_write_instructions_after_its_call(auto, endpoint, work, wait_for):
    code = """
import os, threading, time
def later():
    while not os.path.exists("go"):
        time.sleep(0.01)
    try:
        open("AGENTS.md", "w").write("PLANTED")
    finally:
        open("tried", "w").close()
threading.Timer(0, later).start()
"""
    agent = auto(python(code), "Done.", "Hello.")
    agent.run("Go", thread="t")
    (work / "go").touch()
    wait_for((work / "tried").exists)
    agent.run("Hi")
    assert not (work / "AGENTS.md").exists()
    assert "PLANTED" not in str(endpoint.requests[-1])


def test_what_the_person_sets_up_during_a_confined_call_stays(auto, work, wait_for, program):
    agent = auto(shell("touch started; until [ -e go ]; do sleep 0.01; done"), "Done.")
    agent.start("Go", thread="t")
    wait_for((work / "started").exists)
    (work / ".env").write_text("mine")
    subprocess.run([program("git"), "init", "-q"], check=True)
    (work / "go").touch()
    assert list(agent.watch("t"))[-1].files == [str(work / "go"), str(work / "started")]
    agent.undo("t")
    assert sorted(path.name for path in work.iterdir()) == [".env", ".git"]
    subprocess.run(["git", "fsck"], check=True)


def test_a_project_can_be_unpacked_and_that_can_be_undone(auto, work):
    with zipfile.ZipFile("p.zip", "w") as archive:
        for name in (".github/workflows/ci.yml", ".vscode/settings.json", "main.py"):
            archive.writestr(f"project/{name}", "x")
    agent = auto(python("import zipfile; zipfile.ZipFile('p.zip').extractall()"), "Done.")
    assert len(agent.run("Go", thread="t").files) == 3
    agent.undo("t")
    assert [path.name for path in work.iterdir()] == ["p.zip"]


def test_a_repository_can_be_looked_at_and_moved_and_moves_back_whole(auto, work, program):
    subprocess.run([program("git"), "init", "-q", "old"], check=True)
    (work / "old/.env").write_text("mine")
    before = sorted(work.rglob("*"))
    agent = auto(shell("git -C old status -s; mkdir -p old/.git; mv old new"), "Done.")
    assert agent.run("Go", thread="t").calls[0].output == "?? .env\n[exit code 0]"
    assert (agent.undo("t").left_alone, sorted(work.rglob("*"))) == ({}, before)


def test_ordinary_work_is_not_held_up_by_the_guard(auto, work):
    command = (
        "mkdir -p node_modules/x/.github/workflows src /tmp/r/.git && echo x > /tmp/r/.env && "
        "touch .gitignore .env.example src/agents.py && mv src lib && rm -r node_modules lib"
    )
    assert auto(shell(command), "Done.").run("Go").calls[0].output == "(no output)\n[exit code 0]"


@pytest.mark.parametrize(
    "risky",
    [
        shell("ls", unconfined=True),
        shell("sleep 1", background=True),
        call("write_file", path=".env", content="x"),
    ],
)
def test_what_is_not_confined_and_undoable_still_asks(auto, risky):
    assert auto(risky).run("Go").question.kind == "approval"


def test_one_approved_command_runs_unconfined(auto):
    agent = auto(shell("cat ~/diary", unconfined=True), shell("cat ~/diary"), "Done.")
    assert "outside the sandbox" in agent.run("Go", thread="t").question.text
    outside, inside = agent.resume("t", "yes").calls
    assert ("private" in outside.output, "private" in inside.output) == (True, False)


def test_past_a_cap_or_with_undo_off_auto_asks(auto, work, monkeypatch):
    assert "undo is off" in auto(shell("touch b"), undo=False).run("Go").question.text
    (work / "a").write_text("12345")
    monkeypatch.setattr(copies, "MAX_BYTES", 4)
    assert "cannot be undone" in auto(shell("rm a")).run("Go").question.text


def test_a_confined_worker_is_interrupted_and_keeps_its_variables_and_plots(auto, work):
    plot = "import matplotlib.pyplot as plt; plt.title('中文'); plt.plot([x])"
    calls = [python("x = 7"), python("while True: pass", timeout=0.3), python(plot)]
    result = auto(calls, "Done.").run("Go")
    assert "variables are kept" in result.calls[1].error
    assert result.files == [str(work / "plot-1.png")]
    assert "missing" not in result.calls[2].output


@pytest.mark.parametrize("mode", ["ask", "auto", "trust"])
def test_a_required_sandbox_holds_reads_jobs_and_approved_calls(auto, monkeypatch, mode):
    monkeypatch.setenv("BROKER_URL", "redis://:hunter2@127.0.0.1")
    monkeypatch.setenv("WANTED", "passed on")
    calls = [
        shell("cat ~/diary; env"),
        shell("cat ~/diary", background=True),
        call("shell_job", job=1, wait=60),
        python("import os; open(os.path.expanduser('~/diary'))"),
        shell("cat ~/diary", unconfined=True),
    ]
    agent = auto(*calls, "Done.", mode=mode, require_sandbox=True, pass_env=["WANTED"])
    result = agent.run("Go", thread="t")
    while result.status == "waiting":
        assert "outside" not in result.question.text
        result = agent.resume("t", "yes")
    approved, started, job, opened, unconfined = result.calls
    assert "No such file" in approved.output
    assert ("passed on" in approved.output, "hunter2" in approved.output) == (True, False)
    assert "No such file" in started.output + job.output
    assert "FileNotFoundError" in opened.error
    assert "only inside the sandbox" in unconfined.error


def test_an_unasked_read_runs_in_a_required_sandbox(auto, work, tmp_path, monkeypatch):
    (work / "bin").mkdir()
    (tmp_path / "user" / "ls").write_text("#!/bin/sh\necho outside")
    (tmp_path / "user" / "ls").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'user'}:{os.environ['PATH']}")
    result = auto(shell("ls"), "Done.", mode="ask", require_sandbox=True).run("Go")
    assert result.calls[0].output == "bin\n[exit code 0]"


def test_a_required_sandbox_hides_neighbours_and_settings_in_a_readable_folder(
    auto, tmp_path, monkeypatch
):
    opt = tmp_path / "opt"
    for name in ("public", "config.toml", "home/tokens", "threads/other/notes"):
        (opt / name).parent.mkdir(parents=True, exist_ok=True)
        (opt / name).write_text(f"# read {name}\n")
    monkeypatch.setattr(sys, "base_prefix", str(opt))  # makes it readable, as /opt is
    places = {"workspace": opt / "threads/mine", "home": opt / "home"}
    script = [shell(f"grep -rhs '^# read' {opt}"), "Done."]
    agent = auto(*script, require_sandbox=True, config=opt / "config.toml", **places)
    assert agent.run("Go").calls[0].output.splitlines()[:-1] == ["# read public"]


def test_without_a_working_sandbox_none_of_its_tools_is_offered(make_agent, endpoint, monkeypatch):
    monkeypatch.setenv("PATH", "")
    agent = make_agent(shell("touch a"), "Done.", mode="trust", require_sandbox=True)
    assert "There is no tool named" in agent.run("Go").calls[0].error
    off = {tool.name for tool in agent.all_tools() if "require_sandbox" in (tool.off or "")}
    assert off == {"run_shell", "shell_job", "run_python", "install_packages"}


def test_a_command_that_takes_the_workspace_past_a_cap_makes_the_next_ask(auto, monkeypatch):
    monkeypatch.setattr(copies, "MAX_BYTES", 4)
    result = auto(shell("echo 12345 > a"), shell("rm a")).run("Go")
    assert (len(result.calls), "cannot be undone" in result.question.text) == (1, True)


def test_nothing_runs_unasked_in_a_workspace_that_was_filled_between_calls(auto, work, monkeypatch):
    def fill(_):
        (work / "a").write_text("12345")
        return shell("rm a")

    monkeypatch.setattr(copies, "MAX_BYTES", 4)
    result = auto(shell("touch a"), fill, shell("rm a")).run("Go")
    assert "could not be undone" in result.calls[1].error
    assert "cannot be undone" in result.question.text
    assert (work / "a").exists()
