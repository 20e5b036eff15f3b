import subprocess

import pytest

from amanu.testing import call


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


def test_utf8_gbk_and_invalid_bytes_are_all_readable(use_tool, work):
    (work / "mixed").write_bytes(
        "中文\n".encode() + "文件名\r\n".encode("gbk") + b"bad \xff\xff end"
    )
    output = use_tool("run_shell", command="cat mixed").output
    assert output == "中文\n文件名\nbad \ufffd\ufffd end\n[exit code 0]"


def test_endless_output_is_stopped(use_tool):
    error = use_tool("run_shell", command="yes", timeout=120).error
    assert error.startswith("Stopped after 20 MB")
    assert len(error) <= 8000


@pytest.mark.parametrize("command", ["", " \n"])
def test_a_blank_command_is_refused_without_asking(make_agent, command):
    assert "blank" in make_agent(call("run_shell", command=command), "OK.").run("Go").calls[0].error


@pytest.mark.parametrize(("failures", "ran"), [(0, "x\n"), (1, "x\n"), (2, "")])
def test_only_a_failure_to_start_is_retried_and_only_once(
    use_tool, work, monkeypatch, failures, ran
):
    real, tries = subprocess.Popen, []

    def popen(command, **options):
        if "start_new_session" in options:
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
