import json
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from amanu import UsageError
from amanu.testing import call

COUNT = call("s__count")


def python(code, **options):
    return {"command": sys.executable, "args": ["-I", "-c", code], **options}


def offered(request):
    return {tool["function"]["name"] for tool in request["tools"]}


def test_calls_share_one_process_across_tasks(with_servers, plain):
    agent = with_servers({"s": plain()}, COUNT, COUNT, "OK.", COUNT, "OK.")
    outputs = [json.loads(c.output) for c in agent.run("Go").calls + agent.run("Again").calls]
    assert [output["n"] for output in outputs] == [1, 2, 3]
    assert len({output["pid"] for output in outputs}) == 1


def test_broken_and_hanging_servers_do_not_stop_a_good_one(
    with_servers, plain, play, work, is_gone
):
    hang = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    servers = {
        "missing": {"command": "o'brien/program"},
        "exits": python(
            "import sys; sys.exit('bad token sk-0123456789')", env={"TOKEN": "sk-0123456789"}
        ),
        "hangs": python(hang, start_timeout=2),
        "unset": plain(env={"A": "${NO_SUCH_VARIABLE}"}),
        "s": plain(),
    }
    notices, done = play(with_servers(servers, COUNT, "Counted."))
    assert (done.status, json.loads(done.calls[0].output)["n"]) == ("finished", 1)
    missing, exits, hangs, unset = notices.splitlines()
    assert missing == "MCP server 'missing' is down: its command \"o'brien/program\" was not found"
    assert exits.endswith("its standard error ends: bad token [hidden]")
    assert "'hangs' is down: it did not answer in 2 s" in hangs
    assert "NO_SUCH_VARIABLE" in unset
    assert is_gone((work / "pid").read_text())


def test_servers_start_side_by_side_and_only_when_needed(with_servers, plain, work):
    def meets(me, other):
        entry = plain()
        wait = f'touch {me}; until [ -e {other} ]; do sleep 0.02; done; exec "$@"'
        return {"command": "sh", "args": ["-c", wait, "sh", entry["command"], *entry["args"]]}

    agent = with_servers({"a": meets("a", "b"), "b": meets("b", "a")})
    assert (agent.threads(), list(work.iterdir())) == ([], [])
    assert [server.state for server in agent.mcp_servers()] == ["connected"] * 2


def test_a_server_that_died_between_calls_is_reconnected(with_servers, plain, play, wait_for):
    def kill(request):
        pid = json.loads(request["messages"][-1]["content"])["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not Path(f"/proc/{pid}").exists())
        return COUNT

    notices, done = play(with_servers({"s": plain()}, COUNT, kill, "OK."))
    assert "state it held is lost" in notices
    remark, output = done.calls[1].output.splitlines()
    assert ("state it held is lost" in remark, json.loads(output)["n"]) == (True, 1)


def test_a_call_that_the_server_died_in_is_not_sent_again_unasked(with_servers, plain, work):
    result = with_servers({"s": plain()}, call("s__die"), COUNT, call("s__die")).run("Go")
    died, counted = result.calls
    assert "outcome is unknown" in died.error
    assert "out of cheese" in died.error
    assert "state it held is lost" in counted.output
    assert (result.question.kind, (work / "died").read_text()) == ("uncertain", "x")


def test_a_refusal_is_an_error(with_servers, plain):
    (refused,) = with_servers({"s": plain()}, call("s__refuse"), "OK.").run("Go").calls
    assert refused.error.endswith("refused the call: not today")


def test_closing_leaves_no_child_or_grandchild(with_servers, plain, wait_for, is_gone):
    with with_servers({"s": plain()}, call("s__spawn"), "OK.") as agent:
        pids = json.loads(agent.run("Go").calls[0].output)
        assert not any(map(is_gone, pids))
    wait_for(lambda: all(map(is_gone, pids)), 10)


def test_ctrl_c_leaves_no_child(cli, endpoint, plain, work, wait_for, is_gone):
    (work / "mcp.json").write_text(json.dumps({"mcpServers": {"s": plain()}}))
    endpoint.add(call("s__hang"))
    process = cli.start("run", "Go", "--mode", "trust", "--mcp-config", "mcp.json")
    pid = wait_for(lambda: (work / "hanging").exists() and (work / "hanging").read_text())
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, is_gone(pid)) == (130, True)


def test_connect_and_disconnect_change_a_live_agent(make_agent, endpoint, plain, is_gone):
    def connect() -> list[str]:
        return [agent.connect_mcp(name, plain()).state for name in "st"]

    def disconnect(name: str | None = None) -> None:
        agent.disconnect_mcp(name)

    script = [call("connect"), COUNT, call("disconnect", name="s"), call("disconnect"), "OK."]
    agent = make_agent(*script, tools=[connect, disconnect], mode="trust")
    result = agent.run("Go")
    seen = [sorted(offered(request) & {"s__count", "t__count"}) for request in endpoint.requests]
    assert seen == [[], ["s__count", "t__count"], ["s__count", "t__count"], ["t__count"], []]
    assert is_gone(json.loads(result.calls[1].output)["pid"])
    with pytest.raises(UsageError, match="no MCP server"):
        agent.disconnect_mcp("s")


def test_progress_logs_and_new_tools_come_through(with_servers, plain, play):
    script = [call("s__talk"), call("s__grow"), call("s__grown"), "OK."]
    notices, done = play(with_servers({"s": plain()}, *script))
    assert notices == "MCP server 's': 1/2\nMCP server 's': warning: low on ink"
    assert done.calls[2].output == '{"grown": {}}'


def test_only_a_trusted_servers_reads_run_unasked(with_servers, plain):
    servers = {"s": plain(), "trusted": plain(trusted=True)}
    script = [call("trusted__count"), call("trusted__grow"), COUNT]
    agent = with_servers(servers, *script, mode="ask")
    first = agent.run("Go")
    assert (len(first.calls), first.question.call.name) == (1, "trusted__grow")
    second = with_servers(servers, mode="ask").resume(first.thread, "yes")
    assert (second.calls[1].error, second.question.call.name) == (None, "s__count")


def test_a_child_gets_its_env_cwd_and_proxy_but_no_keys(with_servers, plain, work, monkeypatch):
    (work / "sub").mkdir()
    (work / "vars").write_text("FROM_FILE=yes")
    for name, value in {"WHO": "Mei", "HTTPS_PROXY": "proxy", "OPENAI_API_KEY": "sk"}.items():
        monkeypatch.setenv(name, value)
    env = {"A": "${WHO}/${env:WHO}/${input:who}/${NOBODY:-none}/$WHO", "PORT": 80}
    entry = plain(env=env, cwd="${workspaceFolder}/sub", envFile="vars")
    seen = json.loads(
        with_servers({"s": entry}, call("s__environment"), "OK.").run("Go").calls[0].output
    )
    expected = {
        "A": "Mei/Mei/Mei/none/$WHO",
        "PORT": "80",
        "FROM_FILE": "yes",
        "HTTPS_PROXY": "proxy",
    }
    assert seen.items() >= {**expected, "cwd": str(work / "sub")}.items()
    assert not seen.keys() & {"OPENAI_API_KEY", "WHO"}


def test_tools_and_doctor_show_each_servers_state(cli, endpoint, plain, home):
    servers = {
        "s": plain(exclude=["die"]),
        "bad": {"command": "nope"},
        "idle": plain(disabled=True),
    }
    home.mkdir()
    (home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    listing = cli("tools").stdout
    for expected in (
        "mcp:s: connected",
        "s__count",
        "off: left out",
        "mcp:bad: down",
        "mcp:idle: disabled",
    ):
        assert expected in listing
    endpoint.add(call("echo", text="hello"))
    report = cli("doctor")
    assert report.returncode == 1
    for expected in (
        "✓ model: scripted answers",
        "✓ MCP server 's': connected, with s__count",
        "✗ MCP server 'bad'",
    ):
        assert expected in report.stdout


def test_a_stuck_server_is_restarted_and_half_a_character_is_survived(with_servers, plain):
    agent = with_servers({"s": plain(timeout=1)}, call("s__hang"), call("s__reply", half=1), "OK.")
    hung, later = agent.run("Go").calls
    assert hung.error.startswith("Timed out after 1 s")
    assert later.output.endswith("state it held is lost.]\ncut ?")


def test_a_server_starts_where_the_thread_began(with_servers, plain, work, monkeypatch):
    servers = {"s": plain(env={"my.name": "kept"})}
    thread = with_servers(servers, call("s__environment"), "OK.", mode="ask").run("Go").thread
    monkeypatch.chdir(work.parent)
    seen = json.loads(with_servers(servers).resume(thread, "yes").calls[0].output)
    assert (seen["cwd"], seen["my.name"]) == (str(work), "kept")


def test_disconnecting_a_server_that_is_starting_lets_the_run_go_on(with_servers, work, wait_for):
    agent = with_servers({"s": python("import time; open('up', 'w'); time.sleep(600)")}, "OK.")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent.run, "Go")
        wait_for((work / "up").exists)
        agent.disconnect_mcp("s")
        assert running.result().answer == "OK."
