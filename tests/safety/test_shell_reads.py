import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu.safety.shell.reads import only_reads
from amanu.safety.shell.syntax import UnprovenError, parse
from amanu.safety.workspace import Workspace
from amanu.testing import call

READS = [
    "ls",
    "ls -lah sub",
    "cat a.txt sub/b.txt",
    "cat 'a.txt' \"sub/b.txt\" 2>/dev/null",
    "grep -rn 'two$' . --include='*.txt' | sort -k2 -t: | uniq -c | head -5",
    'grep -e "a|b" -A 2 a.txt || echo none',
    "grep /etc/passwd a.txt",
    "grep -rn one --include=*.txt . &>/dev/null",
    r"find . -type f \( -name '*.txt' -o -size +1k \) | wc -l",
    "wc -l *.txt sub/*.txt",
    "head -n 1 < a.txt; tail -1 a.txt\npwd",
    "cd sub && cat b.txt 2>&1",
    "sed -n '1,2p' a.txt | tr a-z A-Z | cut -d, -f1",
    "cat 中文.txt",
]
WRITES = [
    "rm a.txt",
    "echo x > new",
    "echo x >> a.txt",
    "cat a.txt 1>new",
    "echo x >/dev/null2",
    "tee new",
    "find . -delete",
    "find . > /dev/null -delete",
    r"find . -exec touch new \;",
    "find . -fprint new",
    "sort -o new a.txt",
    "sort -ronew a.txt",
    "sort --out=new a.txt",
    "sort --compress-program=sh a.txt",
    "uniq a.txt new",
    "uniq - new",
    "sed -i s/o/0/ a.txt",
    "sed -n 1p -i a.txt",
    "sed -n '1w new' a.txt",
    "echo $(touch new)",
    'echo "`touch new`"',
    "echo ${X:-$(touch new)}",
    "cat <(touch new)",
    "cat <<E\n  $(touch new)\nE",
    "cat <>new",
    "(touch new)",
    "{ touch new; }",
    "PATH=. ls",
    "./ls",
    "ls & touch new",
    "r\\\nm a.txt",
    "sort opts/../*",
    "cd opts && sort *",
]
LEAVES = [
    "cat ../outside/secret",
    "cat /etc/passwd",
    "ls ~",
    "ls ..",
    "cat out/secret",
    "cat o*/secret",
    "cat .*/outside/secret",
    "cat {..,.}/outside/secret",
    "cat < ../outside/secret",
    "cd .. && ls",
    "cd out && ls",
    "cd sub; cat up/secret",
    "cd && ls",
    "grep -R secret .",
    "grep -f ../outside/secret a.txt",
    "grep -e x ../outside/secret",
    "grep -- x ../outside/secret",
    "grep --exclude -m x ../outside/secret",
    "find -L .",
    "find / -name x",
    "diff . sub",
    "wc --files0-from=a.txt",
    "echo ../*",
    "echo $HOME",
    "env",
    "git status",
]


@pytest.fixture
def space(work, home):
    for folder in (work / "sub", work / "opts", work.parent / "outside"):
        folder.mkdir()
    for name in ("a.txt", "sub/b.txt", "中文.txt", "opts/-onew", "../outside/secret"):
        (work / name).write_text("TOP SECRET\n" if "secret" in name else "one\ntwo\n")
    (work / "out").symlink_to(work.parent / "outside")
    (work / "sub" / "up").symlink_to(work.parent / "outside")
    return Workspace(work, home)


@pytest.mark.parametrize("command", READS)
def test_everyday_reads_are_proven(space, command):
    assert only_reads(command, space)


@pytest.mark.parametrize("command", WRITES + LEAVES)
def test_what_writes_or_leaves_is_not(space, command):
    assert not only_reads(command, space)


def test_a_read_runs_unasked_and_a_joined_write_asks(make_agent, space):
    script = [call("run_shell", command=c) for c in ("cat a.txt | wc -l", "ls && rm a.txt")]
    result = make_agent(*script).run("Go")
    assert (result.calls[0].output, result.question.kind) == ("2\n[exit code 0]", "approval")


def test_nothing_descends_into_amanus_home_or_runs_the_workspaces_programs(
    space, work, monkeypatch
):
    holding_home = Workspace(work, work / "sub" / "home")
    assert only_reads("ls; grep -r x opts", holding_home)
    assert not any(only_reads(c, holding_home) for c in ("grep -r x", "find .", "ls sub/home"))
    (work / "opts" / "ls").touch(mode=0o755)
    monkeypatch.setenv("PATH", f"{work / 'opts'}:{os.environ['PATH']}")
    assert not only_reads("ls", space)


JOINS = st.sampled_from([" | ", "|", " && ", " || ", ";", "\n", " |\n", " & "])


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(READS), JOINS), max_size=3),
    st.sampled_from(WRITES),
    st.data(),
)
def test_no_compound_command_with_a_part_that_writes_is_proven(space, reads, write, data):
    parts = [read + join for read, join in reads]
    parts.insert(data.draw(st.integers(0, len(parts))), write + data.draw(JOINS))
    assert not only_reads("".join(parts) + "ls", space)


PROGRAMS = st.sampled_from("cat echo find grep head ls sed sort tail uniq wc cd".split())  # noqa: SIM905
PIECES = st.sampled_from(
    [
        *"a.txt new sub . .. out up secret / * ? - -- -o -r -n -e -i -f 1p x -delete -name".split(),  # noqa: SIM905
        *"' \" \\ ; | > < 2>&1 >/dev/null '' $ #".split(),  # noqa: SIM905
    ]
)
ARGUMENTS = st.lists(st.lists(PIECES, min_size=1, max_size=2).map("".join), max_size=3)


@settings(max_examples=400)
@given(st.lists(st.tuples(PROGRAMS, ARGUMENTS), min_size=1, max_size=2))
def test_whatever_is_proven_changes_nothing_and_sees_nothing_outside(space, work, commands):
    command = "; ".join(" ".join([program, *args]) for program, args in commands)

    def files():
        return {path: path.lstat().st_ctime_ns for path in work.parent.rglob("*")}

    if only_reads(command, space):
        before = files()
        ran = subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
        assert files() == before
        assert b"TOP SECRET" not in ran.stdout


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"ab '\"\\$!=中\t", "''", '\\"', "'$x'", '"a b"']), max_size=8))
def test_words_are_read_as_bash_reads_them(pieces):
    source = "printf '%s\\0' start " + "".join(pieces)
    try:
        (command,) = parse(source)
    except UnprovenError:
        return
    printed = subprocess.run(["bash", "-c", source], capture_output=True, text=True).stdout
    assert printed.split("\0")[:-1] == [word.text for word in command.words[2:]]
