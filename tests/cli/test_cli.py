import json
import os
import signal
import subprocess
import sys

import pexpect
import pytest

from amanu.testing import Reply, call

ASK = call("ask_human", inquire="哪种颜色?", options=["红色", "蓝色"])
HANG = call("run_shell", command="echo x >> log; echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600")


def test_the_answer_goes_to_stdout_and_progress_to_stderr(cli, endpoint, work):
    endpoint.add(
        Reply("Let me write.", [call("write_file", path="a.txt", content="x")]), "写好了。"
    )
    done = cli("run", "-", "-w", "out", input="写一个文件", env={**os.environ, "LC_ALL": "C"})
    assert (done.returncode, done.stdout) == (0, "写好了。\n")
    for expected in ("Let me write.", "write_file", f"File: {work / 'out' / 'a.txt'}"):
        assert expected in done.stderr
    assert endpoint.requests[0]["messages"][1]["content"] == "写一个文件"


def test_a_question_outlives_the_process_and_resume_needs_only_the_id(
    cli, endpoint, work, monkeypatch
):
    endpoint.add(
        [call("run_shell", command="echo x >> log"), ASK],
        call("run_shell", command="touch b"),
        "Done.",
    )
    waiting = cli("run", "Go", "--thread", "t", "--mode", "trust")
    assert (waiting.returncode, waiting.stdout) == (3, "哪种颜色?\n  1. 红色\n  2. 蓝色\n")
    assert "amanu resume t" in waiting.stderr
    (listed,) = cli.events("threads")
    assert listed["status"] == "waiting"

    monkeypatch.delenv("AMANU_MODEL")
    monkeypatch.delenv("AMANU_BASE_URL")
    done = cli("resume", "t", "--question", listed["question"]["id"], "2", cwd=work.parent)
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert endpoint.requests[1]["messages"][-1]["content"] == "蓝色"
    assert ((work / "log").read_text(), (work / "b").exists()) == ("x\n", True)

    assert "finished" in cli("threads").stdout
    shown = cli("show", "t").stdout
    assert all(part in shown for part in ("you: Go", "→ ask_human", "✓ 蓝色", "amanu: Done."))


def test_json_is_one_event_a_line_and_an_edit_approves(cli, endpoint, work):
    endpoint.add(call("run_shell", command="touch a"), "Done.")
    (waiting,) = cli.events("run", "Go")
    assert (waiting["type"], waiting["question"]["kind"]) == ("done", "approval")
    events = cli.events("resume", waiting["thread"], "--edit", '{"command": "touch b"}')
    assert [event["type"] for event in events] == ["tool_call", "tool_result", "message", "done"]
    assert all({"thread", "step"} <= event.keys() for event in events)
    assert events[-1]["files"] == [str(work / "b")]
    (shown,) = cli.events("show", waiting["thread"])
    assert (shown["answer"], len(shown["messages"])) == ("Done.", 4)


def test_a_limit_exits_4_and_resume_goes_on(cli, endpoint):
    endpoint.add(call("list_files"), "So far, nothing.", "Done.")
    stopped = cli("run", "Go", "--thread", "t", "--max-steps", 1)
    assert (stopped.returncode, stopped.stdout) == (4, "So far, nothing.\n")
    assert cli("resume", "t").stdout == "Done.\n"


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["run", "  "], "blank"),
        (["run"], "TASK"),
        (["resume", "nope"], "no thread 'nope'"),
        (["show", "nope"], "no thread 'nope'"),
        (["run", "Go", "--max-steps", "0"], "max_steps"),
        (["run", "Go", "--config", "broken.toml"], "broken.toml is not valid TOML"),
        (["resume", "t", "--edit", "[1]"], "JSON object"),
    ],
)
def test_a_callers_mistake_is_one_line_and_exit_2(cli, work, args, told):
    (work / "broken.toml").write_text("model = ")
    done = cli(*args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert told in done.stderr


def test_a_wrong_key_is_one_line_and_exit_1(cli, endpoint, monkeypatch):
    endpoint.api_key = "sk-the-right-key"
    endpoint.add("Done.")
    done = cli("run", "Go", "--thread", "t")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "AMANU_API_KEY" in done.stderr
    monkeypatch.setenv("AMANU_API_KEY", "sk-the-right-key")
    assert cli("resume", "t").stdout == "Done.\n"


def test_verbose_logs_requests_replies_and_calls_cut_short(cli, endpoint, monkeypatch):
    monkeypatch.setenv("AMANU_LOG_TRUNCATE_CHARS", "40")
    endpoint.add(call("write_file", path="a", content="x" * 500), "Done.")
    log = cli("run", "y" * 500, "-v", "--json").stderr
    assert all(
        part in log for part in ("request 1", "reply 1", "write_file, success in", "reply 2")
    )
    assert "more characters" in log
    assert "x" * 41 not in log
    assert "y" * 41 not in log


def test_tools_lists_what_is_offered_and_why_the_rest_is_off(cli):
    assert "off:" not in cli("tools").stdout.partition("edit_file")[2].splitlines()[0]
    reasons = {t["name"]: t["off"] for t in cli.events("tools", "--tool-calling", "prompted")}
    assert reasons["write_file"] is None
    assert "few tools" in reasons["edit_file"]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_kills_the_command_and_keeps_the_thread(
    cli, endpoint, work, wait_for, is_gone, number, status
):
    endpoint.add(HANG, "OK.")
    process = cli.start("run", "Go", "--thread", "t", "--mode", "trust")
    wait_for((work / "pid").exists)
    busy = cli("run", "Me too", "--thread", "t")
    assert (busy.returncode, "busy" in busy.stderr) == (2, True)
    process.send_signal(number)
    errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (status, False)
    assert "amanu resume t" in errors
    assert is_gone((work / "pid").read_text())
    assert cli("run", "Never mind", "--thread", "t").returncode == 0


def test_after_sigkill_the_side_effect_is_not_repeated(cli, endpoint, work, wait_for, is_gone):
    endpoint.add(HANG, "OK.")
    process = cli.start("run", "Go", "--thread", "t", "--mode", "trust")
    wait_for((work / "pid").exists)
    process.kill()
    process.wait()
    wait_for(lambda: is_gone((work / "pid").read_text()))
    assert cli.events("resume", "t")[-1]["question"]["kind"] == "uncertain"
    done = cli.events("resume", "t", "--no-interactive")[-1]
    assert (done["status"], (work / "log").read_text()) == ("finished", "x\n")
    assert "skipped" in done["calls"][0]["error"]


def test_on_a_terminal_questions_are_answered_in_place(cli, endpoint, work):
    endpoint.add(ASK, call("run_shell", command="touch a #\x1b[2K\rls"), "全部完成。")
    with pexpect.spawn(cli.path, ["run", "Go"], encoding="utf-8", timeout=90) as terminal:
        terminal.expect_exact("2. 蓝色\r\n> ")
        terminal.sendline("1")
        terminal.expect_exact(r"touch a #\x1b[2K\rls")
        terminal.expect_exact("> ")
        terminal.sendline("是")
        terminal.expect(pexpect.EOF)
        assert terminal.before.count("全部完成。") == 1
    assert (terminal.exitstatus, (work / "a").exists()) == (0, True)
    assert endpoint.requests[1]["messages"][-1]["content"] == "红色"


def test_ctrl_d_leaves_the_question_for_later(cli, endpoint):
    endpoint.add(ASK)
    with pexpect.spawn(cli.path, ["run", "Go"], encoding="utf-8", timeout=90) as terminal:
        terminal.expect_exact("> ")
        terminal.sendeof()
        terminal.expect("amanu resume")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 3


def test_processes_that_start_together_share_a_new_home(cli, endpoint):
    endpoint.add(*["Done."] * 4)
    processes = [cli.start("run", "Go", "--json") for _ in range(4)]
    results = [json.loads(process.communicate()[0].splitlines()[-1]) for process in processes]
    assert [result["status"] for result in results] == ["finished"] * 4


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from amanu.cli.main import main; main([]);"
        "sys.exit(bool({'langgraph', 'langchain_core', 'pydantic'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "resume" in done.stdout) == (0, True)
