import json
import os
import signal
from importlib.metadata import version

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
    cli, amanu, endpoint, work, monkeypatch
):
    endpoint.add(
        [call("run_shell", command="echo x >> log"), ASK],
        call("run_shell", command="touch b"),
        "Done.",
    )
    waiting = cli("run", "Go", "--thread", "t", "--mode", "trust")
    assert (waiting.returncode, waiting.stdout) == (3, "哪种颜色?\n  1. 红色\n  2. 蓝色\n")
    assert "amanu resume t" in waiting.stderr
    (listed,) = amanu.events("threads")
    assert listed["status"] == "waiting"

    monkeypatch.delenv("AMANU_MODEL")
    monkeypatch.delenv("AMANU_BASE_URL")
    monkeypatch.chdir(work.parent)
    done = amanu("resume", "t", "--question", listed["question"]["id"], "2")
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert endpoint.requests[1]["messages"][-1]["content"] == "蓝色"
    assert ((work / "log").read_text(), (work / "b").exists()) == ("x\n", True)

    assert "finished" in amanu("threads").stdout
    shown = amanu("show", "t").stdout
    assert all(part in shown for part in ("you: Go", "→ ask_human", "✓ 蓝色", "amanu: Done."))


def test_json_is_one_event_a_line_and_an_edit_approves(amanu, endpoint, work):
    endpoint.add(call("run_shell", command="touch a"), "Done.")
    (waiting,) = amanu.events("run", "Go")
    assert (waiting["type"], waiting["question"]["kind"]) == ("done", "approval")
    events = amanu.events("resume", waiting["thread"], "--edit", '{"command": "touch b"}')
    assert [event["type"] for event in events] == ["tool_call", "tool_result", "message", "done"]
    assert all({"thread", "step"} <= event.keys() for event in events)
    assert events[-1]["files"] == [str(work / "b")]
    (shown,) = amanu.events("show", waiting["thread"])
    assert (shown["answer"], len(shown["messages"])) == ("Done.", 4)


def test_a_limit_exits_4_and_resume_goes_on(amanu, endpoint):
    endpoint.add(call("list_files"), "So far, nothing.", "Done.")
    stopped = amanu("run", "Go", "--thread", "t", "--max-steps", 1)
    assert (stopped.returncode, stopped.stdout) == (4, "So far, nothing.\n")
    assert amanu("resume", "t").stdout == "Done.\n"


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["run", "  "], "blank"),
        (["run"], "TASK"),
        (["resume", "nope"], "no thread 'nope'"),
        (["show", "nope"], "no thread 'nope'"),
        (["run", "Go", "--max-steps", "0"], "max_steps"),
        (["run", "Go", "--config", "broken.toml"], "broken.toml is not valid TOML"),
        (["--token-budget", "0"], "token_budget"),
        (["--model", "x", "run", "Go"], "Options go after the command"),
        (["resume", "t", "--edit", "[1]"], "JSON object"),
    ],
)
def test_a_callers_mistake_is_one_line_and_exit_2(amanu, work, args, told):
    (work / "broken.toml").write_text("model = ")
    done = amanu(*args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert told in done.stderr


def test_a_wrong_key_is_one_line_and_exit_1(amanu, endpoint, monkeypatch):
    endpoint.api_key = "sk-the-right-key"
    endpoint.add("Done.")
    done = amanu("run", "Go", "--thread", "t")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "AMANU_API_KEY" in done.stderr
    monkeypatch.setenv("AMANU_API_KEY", "sk-the-right-key")
    assert amanu("resume", "t").stdout == "Done.\n"


def test_verbose_logs_requests_replies_and_calls_cut_short(amanu, endpoint, monkeypatch):
    monkeypatch.setenv("AMANU_LOG_TRUNCATE_CHARS", "40")
    endpoint.add(call("write_file", path="a", content="x" * 500), "Done.")
    log = amanu("run", "y" * 500, "-v", "--json").stderr
    assert all(
        part in log for part in ("request 1", "reply 1", "write_file, success in", "reply 2")
    )
    assert "more characters" in log
    assert "x" * 41 not in log
    assert "y" * 41 not in log


def test_tools_lists_what_is_offered_and_why_the_rest_is_off(amanu):
    assert "off:" not in amanu("tools").stdout.partition("edit_file")[2].splitlines()[0]
    reasons = {t["name"]: t["off"] for t in amanu.events("tools", "--small")}
    assert reasons["write_file"] is None
    assert "few tools" in reasons["plan"]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_kills_the_command_and_keeps_the_thread(
    cli, amanu, endpoint, work, wait_for, is_gone, number, status
):
    endpoint.add(HANG, "OK.")
    process = cli.start("run", "Go", "--thread", "t", "--mode", "trust")
    wait_for((work / "pid").exists)
    busy = amanu("run", "Me too", "--thread", "t")
    assert (busy.returncode, "busy" in busy.stderr) == (2, True)
    busy = amanu("--thread", "t", input="Me too\n/threads\n")
    assert ("busy" in busy.stderr, "running" in busy.stdout) == (True, True)
    process.send_signal(number)
    errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (status, False)
    assert "amanu resume t" in errors
    assert is_gone((work / "pid").read_text())
    assert amanu("run", "Never mind", "--thread", "t").returncode == 0


def test_after_sigkill_the_side_effect_is_not_repeated(
    cli, amanu, endpoint, work, wait_for, is_gone
):
    endpoint.add(HANG, "OK.")
    process = cli.start("run", "Go", "--thread", "t", "--mode", "trust")
    wait_for((work / "pid").exists)
    process.kill()
    process.wait()
    wait_for(lambda: is_gone((work / "pid").read_text()))
    assert "did not finish. To go on: /resume" in amanu("--thread", "t").stderr
    assert amanu.events("resume", "t")[-1]["question"]["kind"] == "uncertain"
    done = amanu.events("resume", "t", "--no-interactive")[-1]
    assert (done["status"], (work / "log").read_text()) == ("finished", "x\n")
    assert "skipped" in done["calls"][0]["error"]


def test_processes_that_start_together_share_a_new_home(cli, endpoint):
    endpoint.add(*["Done."] * 4)
    processes = [cli.start("run", "Go", "--json") for _ in range(4)]
    results = [json.loads(process.communicate()[0].splitlines()[-1]) for process in processes]
    assert [result["status"] for result in results] == ["finished"] * 4


def test_help_loads_no_heavy_library(cli):
    done = cli("--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "resume" in done.stdout, "argparse" in loaded) == (0, True, True)
    assert not loaded & {"langgraph", "langchain_core", "pydantic", "rich", "prompt_toolkit"}


def test_a_broken_mcp_file_does_not_lock_the_threads_away(amanu, endpoint, home):
    endpoint.add("Done.")
    amanu("run", "Go", "--thread", "t")
    (home / "mcp.json").write_text("{")
    assert amanu("run", "Go").returncode == 2
    assert "Go" in amanu("threads").stdout
    chat = amanu(input="/threads\nMore\n")
    assert ("Go" in chat.stdout, "mcp.json" in chat.stderr, chat.returncode) == (True, True, 2)
    assert [amanu(command, "t").returncode for command in ("show", "undo", "delete")] == [0, 0, 0]


def test_a_store_that_cannot_be_opened_is_an_error_and_not_a_mistake(amanu, home):
    home.mkdir()
    (home / "threads.sqlite").write_text("not a database" * 100)
    for done in (amanu("run", "Go"), amanu("threads"), amanu(input="Go\n")):
        assert (done.returncode, "threads.sqlite" in done.stderr) == (1, True)


def test_a_reply_that_was_cut_off_is_not_shown(amanu, endpoint, monkeypatch):
    monkeypatch.setenv("AMANU_RETRY_SECONDS", "30")
    endpoint.add(Reply("The answer is 4", cut=True), "It is 42.")
    done = amanu("run", "Go")
    assert (done.stdout, "The answer is 4" in done.stderr) == ("It is 42.\n", False)


def test_the_plan_and_the_budget_are_shown(amanu, endpoint):
    endpoint.add(call("plan", steps=[{"step": "读", "status": "done"}, "Write"]), "So far.")
    done = amanu("run", "Go", "--thread", "t", "--token-budget", 1)
    assert done.returncode == 4
    assert "  [x] 读\n  [ ] Write\n" in done.stderr
    assert "Stopped at the token budget. To go on: amanu resume t" in done.stderr


@pytest.mark.parametrize(
    ("args", "told"),
    [
        (["thread"], "no command 'thread'. Did you mean 'threads'?"),
        (["总结 notes.md"], 'type amanu run "TASK"'),
        (["run", "sum", "it", "up"], "Put the task in quotes"),
        (["resume", "t", "not", "now"], "Put the answer in quotes"),
        (["undo", "--stp", "1"], "See `amanu undo --help`"),
        (["undo"], "No thread has run in"),
        (["resume", "--edit", "{}"], "Name the thread"),
    ],
)
def test_a_slip_on_the_command_line_is_told_what_to_type(amanu, args, told):
    done = amanu(*args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert told in done.stderr


def test_help_and_version_are_where_people_look_for_them(amanu):
    assert amanu("--version").stdout == f"amanu {version('amanu')}\n"
    assert amanu("help").stdout == amanu("--help").stdout != ""
    page = amanu("help", "undo").stdout
    assert page.startswith("usage: amanu undo [OPTIONS] [THREAD]\n")
    assert page.index("--redo") < page.index("--model")


def test_resume_show_and_undo_default_to_the_workspaces_last_thread(amanu, endpoint, work):
    endpoint.add(ASK, "Elsewhere.", call("write_file", path="a.txt", content="x"), "Wrote a.txt.")
    amanu("run", "Paint", "--thread", "here")
    amanu("run", "Other", "--thread", "there", "-w", "other")
    asked = amanu("resume")
    assert (asked.returncode, "last thread is here" in asked.stderr) == (3, True)
    assert "already finished" not in amanu("resume", "here", "1").stderr
    again = amanu("resume")
    assert (again.stdout, "already finished" in again.stderr) == ("Wrote a.txt.\n", True)
    assert "has finished" in amanu("--thread", "here", input="/resume\n").stderr
    assert amanu.events("show")[0]["thread"] == "here"
    assert amanu("undo").stdout == f"Removed {work / 'a.txt'}\n"
    assert "--earlier" not in amanu("undo", "--earlier").stdout


def test_a_thread_that_was_cut_off_is_listed_as_interrupted(amanu, make_agent):
    agent = make_agent(Reply("Too late.", delay=600))
    agent.cancel(agent.start("Go"))
    assert amanu.events("threads")[0]["status"] == "idle"
    assert "  interrupted  " in amanu("threads").stdout
    assert ">interrupted<" in agent.threads()._repr_mimebundle_()["text/html"]
