import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from amanu.testing import call
from amanu.tools.shell import run_shell
from amanu.tools.shell.capture import Capture


def test_output_is_merged_and_a_failing_command_is_a_result(use_tool, work):
    ran = use_tool("run_shell", command="pwd; echo err >&2; echo out; exit 3")
    assert (ran.output, ran.error) == (f"{work}\nerr\nout\n[exit code 3]", None)


def test_a_timeout_keeps_the_output_and_kills_a_group_that_ignores_sigterm(
    use_tool, wait_for, is_gone
):
    command = "trap '' TERM; sleep 600 & echo $!; wait"
    error = use_tool("run_shell", command=command, timeout=2).error
    assert error.startswith("Timed out after 2 s")
    wait_for(lambda: is_gone(error.split()[-1]))


def test_a_background_child_that_holds_the_pipe_does_not_hold_the_call(use_tool, wait_for, is_gone):
    output = use_tool("run_shell", command="sleep 600 & echo $!").output
    assert output.endswith("[exit code 0]")
    wait_for(lambda: is_gone(output.split()[0]))


def test_input_is_closed_and_there_is_no_pager(use_tool):
    assert use_tool("run_shell", command="cat; echo $PAGER").output == "cat\n[exit code 0]"


def test_utf8_and_gbk_in_one_output_are_both_readable(use_tool, work):
    (work / "mixed").write_bytes("中文\n".encode() + "文件名\r\n".encode("gbk") + b"end")
    assert use_tool("run_shell", command="cat mixed").output == "中文\n文件名\nend\n[exit code 0]"


def test_binary_output_does_not_spoil_the_text_around_it(use_tool, work):
    (work / "mixed").write_bytes("中文\n".encode() + b"\1\xff\xff end")
    output = use_tool("run_shell", command="cat mixed").output
    assert output == "中文\n\1\ufffd\ufffd end\n[exit code 0]"


def test_endless_output_is_stopped(use_tool):
    error = use_tool("run_shell", command="yes", timeout=120).error
    assert error.startswith("Stopped after 20 MB")
    assert len(error) <= 32_000


@pytest.mark.parametrize("command", ["", " \n"])
def test_a_blank_command_is_refused_without_asking(make_agent, command):
    assert "blank" in make_agent(call("run_shell", command=command), "OK.").run("Go").calls[0].error


@pytest.mark.parametrize(("failures", "ran"), [(0, "x\n"), (1, "x\n"), (2, "")])
def test_only_a_failure_to_start_is_retried_and_only_once(
    use_tool, work, monkeypatch, failures, ran
):
    real, tries = subprocess.Popen, []

    def popen(command, **options):
        if "echo x >> log; exit 1" in command:
            tries.append(command)
            if len(tries) <= failures:
                raise BlockingIOError("Resource temporarily unavailable")
        return real(command, **options)

    (work / "log").touch()
    use_tool("list_files")  # so that every import is done before Popen is replaced
    monkeypatch.setattr(subprocess, "Popen", popen)
    done = use_tool("run_shell", command="echo x >> log; exit 1")
    assert ((work / "log").read_text(), len(tries)) == (ran, min(failures + 1, 2))
    assert bool(done.error) == (failures == 2)


@pytest.fixture
def agent(make_agent):
    return make_agent(mode="trust")


@pytest.fixture
def use(agent, endpoint):
    """Like `use_tool`, on one thread."""

    def use(name, thread="t", **args):
        endpoint.add(call(name, **args), "done")
        return agent.run("Go", thread=thread).calls[0]

    return use


def test_a_job_outlives_its_call_and_each_read_gives_only_what_is_new(use, work):
    command = "echo one; until [ -e go ]; do sleep 0.02; done; echo two; exit 4"
    seen = use("run_shell", command=command, background=True, timeout=0.01).output
    assert "[job 1 is running" in seen
    assert "There is no job 1" in use("shell_job", thread="another", job=1).error
    (work / "go").touch()
    seen += use("shell_job", job=1, wait=60).output
    assert seen.count("one") == 1
    assert seen.endswith("two\n[job 1 ended with exit code 4]")
    assert use("shell_job", job=1).output.startswith("(no new output)")


def test_only_starting_a_job_asks_and_stopping_kills_what_its_shell_left(
    make_agent, work, wait_for, is_gone
):
    command = "trap '' TERM; sleep 600 & echo $! > pid"

    def once_started(_):
        wait_for(lambda: (work / "pid").exists() and (work / "pid").read_text())
        return call("shell_job", job=1, wait=0.2)

    agent = make_agent(
        call("run_shell", command=command, background=True),
        once_started,
        call("shell_job", job=1, stop=True),
        "Done.",
    )
    asked = agent.run("Go")
    assert asked.question.text == f"Run this command in the background?\n{command}"
    result = agent.resume(asked.thread, "yes")
    assert "is running" in result.calls[1].output
    assert result.calls[2].output.endswith("[job 1 was stopped]")
    wait_for(lambda: is_gone((work / "pid").read_text()))


def test_jobs_are_limited_and_end_when_the_agent_closes(
    use, agent, work, wait_for, is_gone, monkeypatch
):
    monkeypatch.setattr(run_shell, "_SECONDS_BEFORE_A_REPORT", 0)
    job = {"command": "echo $$ >> pids; exec sleep 600", "background": True}
    for _ in range(8):
        use("run_shell", **job)
    assert "8 jobs are running" in use("run_shell", **job).error
    pids = wait_for(lambda: len(found := (work / "pids").read_text().split()) == 8 and found)
    assert not any(map(is_gone, pids))
    agent.close()
    assert all(map(is_gone, pids))


def test_unread_output_loses_its_middle_and_not_the_job(use):
    command = "sleep 0.5; echo first; head -c 30000000 /dev/zero | tr '\\0' x; echo; echo last"
    use("run_shell", command=command, background=True)
    read = use("shell_job", job=1, wait=60)
    assert read.output.endswith("last\n[job 1 ended with exit code 0]")
    saved = use("read_file", path=f"output:{read.call_id}", offset=3, limit=1).output
    assert "MB of output left out" in saved


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r")), st.integers(1, 5))
def test_reads_never_split_a_character(text, step):
    captured, data, seen = Capture(10_000), text.encode(), ""
    for start in range(0, len(data), step):
        captured.add(data[start : start + step])
        seen += captured.take(more_follows=True)
    assert seen == text
