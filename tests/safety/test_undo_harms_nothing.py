"""Undo beside git, databases, other tasks and the person, and on a disk that is too small."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu.core.scope import Scope
from amanu.safety.undo import copies
from amanu.safety.undo.journal import Journal
from amanu.safety.undo.undoing import undo
from amanu.safety.workspace import Workspace
from amanu.testing import call

WAIT = "touch ../started; until [ -e ../go ]; do sleep 0.01; done"


def shell(command):
    return call("run_shell", command=command)


def texts(root):
    return {path.name: path.read_text() for path in root.iterdir() if path.is_file()}


@pytest.fixture
def git(program, monkeypatch):
    program("git")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.org")

    def run(commands, cwd=None, check=True):
        done = subprocess.run(commands, shell=True, cwd=cwd, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    return run


START = "git init -q; echo 1 > a; git add .; git commit -qm first"


@pytest.mark.parametrize("task", ["git add .", "git commit -qam task", "git stash; git gc -q"])
def test_a_repository_that_the_person_has_used_since_is_left_whole(make_agent, work, git, task):
    git(START)
    agent = make_agent(shell(f"echo 2 > a; echo 2 > b; {task}"), "Done.", mode="trust")
    agent.run("Go", thread="t")
    log = git("echo 3 > c; git add c; git commit -qm person; git log --all")
    undone = agent.undo("t")
    assert undone.left_alone == {str(work / ".git"): "the repository has changed since"}
    assert git("git fsck --full >&2 && git log --all") == log
    assert texts(work) == {"a": "1\n", "c": "3\n"}


@pytest.mark.parametrize("task", ["git commit -qam task; git gc -q", "rm -rf .git"])
def test_a_repository_that_nobody_has_used_since_goes_back_whole(make_agent, git, task):
    log = git(f"{START}; git log")
    agent = make_agent(shell(f"echo 2 > a; {task}"), "Done.", mode="trust")
    agent.run("Go", thread="t")
    assert agent.undo("t").left_alone == {}
    assert git("git fsck --full >&2 && git log && git status --short") == log


def test_a_look_with_git_status_keeps_no_commit_from_going_or_coming_back(make_agent, git):
    first, look = git(f"{START}; git log"), "touch -d '1 hour ago' a; git status >&2; git log"
    commits = [shell(f"echo {n} > a; git commit -qam {n}") for n in (2, 3)]
    agent = make_agent(*commits, "Done.", mode="trust")
    agent.run("Go", thread="t")
    last = git(look)
    agent.undo("t", step=2)
    second = git(look)
    assert agent.undo("t", redo=True).left_alone == {}
    assert git(look) == last != second
    assert agent.undo("t").left_alone == {}
    assert git(f"git fsck >&2 && {look}") == first


def test_what_the_person_has_unstaged_since_is_a_change(make_agent, work, git):
    git(START)
    agent = make_agent(shell("echo 2 > b; git add b"), "Done.", mode="trust")
    agent.run("Go", thread="t")
    git("git rm -q --cached a")
    assert list(agent.undo("t").left_alone) == [str(work / ".git")]


def test_a_worktree_stays_tied_to_a_repository_that_is_left_alone(make_agent, git):
    git(START)
    agent = make_agent(shell("git worktree add -q wt"), "Done.", mode="trust")
    agent.run("Go", thread="t")
    git("cd wt; git commit -q --allow-empty -m person")
    agent.undo("t")
    assert "prunable" not in git("git worktree list")


@pytest.mark.parametrize("since", ["true", "sleep 0.02; git branch keep"])
def test_a_commit_that_format_1_recorded_is_undone_unless_it_was_built_on(
    make_agent, home, git, since
):
    git(START)
    agent = make_agent(shell("echo 2 > a; git commit -qam task"), "Done.", mode="trust")
    agent.run("Go", thread="t")
    (file,) = home.glob("snapshots/*/threads/*/records.jsonl")
    record = json.loads(file.read_text())
    file.write_text(json.dumps({key: record[key] for key in ("step", "changes", "by")}))
    git(since)
    agent.undo("t")
    assert ("task" in git("git fsck >&2 && git log")) == (since != "true")


def test_a_database_that_only_the_tasks_own_python_has_open_goes_back(make_agent):
    with closing(sqlite3.connect("db", isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 1")
    code = "import sqlite3\nwith sqlite3.connect('db') as c: c.execute('DELETE FROM t')"
    agent = make_agent(call("run_python", code=code), "Done.", mode="trust")
    agent.run("Go", thread="t")
    assert agent.undo("t").left_alone == {}
    with closing(sqlite3.connect("db")) as connection:
        assert connection.execute("SELECT * FROM t").fetchall() == [(1,)]


def test_a_database_that_another_program_has_open_is_left_alone(make_agent, work):
    with closing(sqlite3.connect("db", isolation_level=None)) as connection:
        connection.execute("CREATE TABLE t AS SELECT 1")
        code = "import sqlite3; sqlite3.connect('db').execute('CREATE TABLE u(n)')"
        agent = make_agent(call("run_python", code=code), "Done.", mode="trust")
        agent.run("Go", thread="t")
        assert agent.undo("t").left_alone == {str(work / "db"): "a program has this database open"}
        connection.execute("INSERT INTO u VALUES(1)")


@pytest.mark.parametrize("stays_open", [False, True])
def test_a_database_and_its_log_go_back_together_or_not_at_all(make_agent, work, stays_open):
    def rows():
        with closing(sqlite3.connect("db")) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchone() == ("ok",)
            return [n for (n,) in connection.execute("SELECT n FROM t")]

    with closing(sqlite3.connect("db", isolation_level=None)) as connection:
        connection.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE t(n); INSERT INTO t VALUES(1)"
        )
    code = "import sqlite3; c = sqlite3.connect('db'); c.execute('INSERT INTO t VALUES(2)'); "
    agent = make_agent(
        call("run_python", code=code + "c.commit(); c.close()"), "Done.", mode="trust"
    )
    agent.run("Go", thread="t")
    with closing(sqlite3.connect("db", isolation_level=None)) as connection:
        if stays_open:  # this row is only in the log, so the main file is as the task left it
            connection.execute("INSERT INTO t VALUES(3)")
        else:
            connection.close()
        left = list(agent.undo("t").left_alone)
    assert (rows(), left) == (([1, 2, 3], [str(work / "db")]) if stays_open else ([1], []))


@pytest.mark.parametrize(
    "other", [call("write_file", path="b.txt", content="B\n"), shell("echo B > b.txt")]
)
@pytest.mark.parametrize("same_process", [True, False])
def test_what_another_task_writes_during_a_command_is_its_own(
    make_agent, cli, work, wait_for, other, same_process
):
    first = shell(f"echo A > before.txt; {WAIT}; echo A > after.txt")
    agent = make_agent(first, other, "Done.", "Done.", mode="trust")
    agent.start("A", thread="a")
    wait_for((work.parent / "started").exists)
    if same_process:
        agent.run("B", thread="b")
    else:
        assert cli("run", "B", "--thread", "b", "--mode", "trust").returncode == 0
    (work.parent / "go").touch()
    assert list(agent.watch("a"))[-1].files == [str(work / "after.txt"), str(work / "before.txt")]
    assert agent.transcript("b").result.files == [str(work / "b.txt")]
    agent.undo("a")
    assert texts(work) == {"b.txt": "B\n"}
    agent.undo("b")
    assert texts(work) == {}


def test_a_change_that_either_of_two_tasks_may_have_made_is_left_aloud(make_agent, work, wait_for):
    agent = make_agent(
        shell(WAIT), shell("echo B > b$((6 * 7)).txt; wc b42.txt"), "Done.", "Done.", mode="trust"
    )
    agent.start("A", thread="a")
    wait_for((work.parent / "started").exists)
    assert "Undo will leave b42.txt alone" in agent.run("B", thread="b").calls[0].output
    (work.parent / "go").touch()
    assert list(agent.watch("a"))[-1].files == []
    assert list(agent.undo("a").left_alone) == [str(work / "b42.txt")]
    assert texts(work) == {"b42.txt": "B\n"}


def test_a_file_past_the_cap_is_neither_copied_nor_destroyed(make_agent, work, home):
    agent = make_agent(shell("truncate -s 800M huge; echo 1 > small"), "Done.", mode="trust")
    assert "past the cap of 500 MB" in agent.run("Go", thread="t").calls[0].output
    assert sum(path.stat().st_size for path in home.glob("snapshots/**/*")) < 100_000
    undone = agent.undo("t")
    assert (undone.removed, list(undone.left_alone)) == (
        [str(work / "small")],
        [str(work / "huge")],
    )


def test_a_stopped_run_gives_up_copying_and_says_so(work, home, monkeypatch):
    journal = Journal(Workspace(work, home), "t", copy=True)
    journal.begin(scope := Scope("t", "task", 1, path=("call",)))
    (work / "large").write_bytes(bytes(3 * 2**20))
    monkeypatch.setattr(copies, "SECONDS_AFTER_A_STOP", -1)
    assert "the run was stopped" in journal.end(scope, cancelled=lambda: True)[1]
    assert list(journal.copies.objects.iterdir()) == []


SMALL_DISK = """
import json, sys
from pathlib import Path
from amanu import Agent
from amanu.testing import ScriptedEndpoint, call

with ScriptedEndpoint([call("run_shell", command=sys.argv[1]), "Done."]) as endpoint:
    with Agent("scripted", base_url=endpoint.url, mode="trust") as agent:
        events = list(agent.stream("Go", thread="t"))
        print(*(event.text for event in events if event.type == "notice"), events[-1].status)
        print("stored", sum(p.stat().st_size for p in agent.settings.home.rglob("*")) // 10**7)
        undone = agent.undo("t")
        print("restored", undone.restored, "left", [Path(p).name for p in undone.left_alone])
        agent.delete("t")
"""


@pytest.mark.parametrize("command", ["echo x > large", "cp large new"])
def test_a_full_disk_is_told_and_leaves_no_partial_copy(program, work, home, command):
    (work / "large").write_bytes(os.urandom(30_000_000))
    home.mkdir()
    mounted = [program("bwrap"), "--dev-bind", "/", "/", "--size", "20000000", "--tmpfs", home]
    done = subprocess.run(
        [*mounted, sys.executable, "-c", SMALL_DISK, command], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    told, stored, undone = done.stdout.splitlines()
    assert ("the disk of AMANU_HOME is full" in told, told.endswith("finished")) == (True, True)
    assert (stored, undone) == ("stored 0", f"restored [] left [{command.split()[-1]!r}]")


def test_a_renamed_workspace_is_known_even_if_its_old_name_is_taken(make_agent, work, tmp_path):
    make_agent(shell("touch a"), "Done.", mode="trust").run("Go", thread="t")
    moved = work.rename(tmp_path / "renamed")
    work.mkdir()
    assert make_agent(workspace=moved).undo("t").removed == [str(moved / "a")]


def test_an_agents_own_workspace_is_not_taken_for_one_that_the_task_removed(make_agent, tmp_path):
    (gone := tmp_path / "gone").mkdir()
    (gone / "a").touch()
    make_agent(shell('rm -r "$PWD"'), "Done.", mode="trust", workspace=gone).run("Go", thread="t")
    assert make_agent(workspace=tmp_path / "work").undo("t").restored == [str(gone / "a")]


def test_a_renamed_workspace_is_named_and_can_be_pointed_to(cli, endpoint, work, tmp_path):
    (work / "a").write_text("original")
    endpoint.add(shell("echo x > a; touch b"), "Done.")
    cli("run", "Go", "--thread", "t", "--mode", "trust")
    moved = work.rename(tmp_path / "renamed")
    refused = cli("undo", "t", cwd=tmp_path)
    assert (refused.returncode, str(work) in refused.stderr, "-w" in refused.stderr) == (
        2,
        True,
        True,
    )
    assert cli("undo", "t", "-w", moved, cwd=tmp_path).returncode == 0
    assert (texts(moved), work.exists()) == ({"a": "original"}, False)


NAMES = st.sampled_from(["x.txt", "y.txt", "z.txt"])
# Who acts, how, and on which file. A `command` starts one, or writes inside the one that runs.
MOVES = st.tuples(
    st.sampled_from(["a", "b", "person"]), st.sampled_from(["command", "end", "write_file"]), NAMES
)


@settings(max_examples=150)
@given(st.lists(MOVES, max_size=14))
def test_undoing_one_task_never_loses_what_another_or_the_person_wrote_last(tmp_path, moves):
    root = Path(tempfile.mkdtemp(dir=tmp_path)).resolve()
    journals = {who: Journal(Workspace(root, tmp_path / "home"), who, copy=True) for who in "ab"}
    running, files, last = {}, {"a": [], "b": []}, {}
    for step, (who, move, name) in enumerate([*moves, ("a", "end", ""), ("b", "end", "")], 1):
        scope = Scope(who, "task", step, path=(f"{who}{step}",))
        if who in running and move != "command":
            files[who] += journals[who].end(running.pop(who))[0]
        # The disk cannot tell the person from a command that is running, as the manual says.
        if move == "end" or (who == "person" and running):
            continue
        if who != "person" and who not in running:
            journals[who].begin(scope, root / name if move == "write_file" else None)
            running[who] = scope
        (root / name).write_text(f"{who} {step}")
        last[name] = f"{who} {step}"
        if who != "person" and move == "write_file":
            files[who] += journals[who].end(running.pop(who))[0]
    undone = undo(journals["a"], "task")
    theirs = {name: text for name, text in last.items() if not text.startswith("a")}
    assert theirs.items() <= texts(root).items()
    still_mine = {str(root / name) for name, text in texts(root).items() if text.startswith("a")}
    assert still_mine <= undone.left_alone.keys()
    for who in "ab":
        written = {str(root / name) for each, _, name in moves if each == who}
        assert set(files[who]) <= written


GIT = st.sampled_from(
    [
        "git add .",
        "git add .; git commit -m x",
        "git stash -u",
        "git gc --prune=now",
        "git checkout -b other || git checkout -",
        "git reset --hard HEAD~",
        "git tag -f v",
    ]
)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.booleans(), GIT), min_size=1, max_size=5), st.integers(1, 2))
def test_any_mix_of_git_commands_and_an_undo_leaves_a_sound_repository(tmp_path, git, moves, step):
    root = Path(tempfile.mkdtemp(dir=tmp_path)).resolve()
    git(START, root)
    journal, theirs = Journal(Workspace(root, tmp_path / "home"), "t", copy=True), ""
    for number, (by_task, command) in enumerate(moves, 1):
        scope = Scope("t", "task", number, path=("call",))
        if by_task:
            journal.begin(scope)
        git(f"echo {number} > f{number}; {command}", root, check=False)
        journal.end(scope)
        theirs = theirs if by_task else git("git rev-list --all", root)
    for redo in (False, True):
        undo(journal, "task", step, redo=redo)
        git("git fsck --full && git status", root)
        if not redo:
            git(
                " && ".join(["true", *(f"git cat-file -e {each}" for each in theirs.split())]), root
            )
    shutil.rmtree(root)
