"""A server's questions, which it asks while its call stays open."""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from amanu.testing import call
from amanu.tools.mcp import calls


def form(message="Which account?", **fields):
    fields = fields or {"name": {"type": "string"}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    return {"message": message, "requestedSchema": schema}


def accepted(**content):
    return {"action": "accept", "content": content}


def replies(finished):
    return json.loads(finished.output.splitlines()[-1])


ASK = call("s__ask", forms=[form()])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def servers(tmp_path):
    args = ["-I", str(Path(__file__).with_name("asking_server.py")), str(tmp_path)]
    return {"s": {"command": sys.executable, "args": args}}


@pytest.fixture
def heard(tmp_path):
    """How often the server has been sent a method."""
    file = tmp_path / "heard.jsonl"
    return lambda method: file.read_text().count(f'"{method}"') if file.exists() else 0


def test_a_no_to_a_field_of_text_is_not_sent_by_mistake(with_servers, servers):
    agent = with_servers(servers, ASK, "OK.", mode="trust")
    thread = agent.run("Go").thread
    assert "“decline” to send nothing" in agent.resume(thread, "no").question.text
    assert replies(agent.resume(thread, "decline").calls[0]) == [{"action": "decline"}]


def test_each_answer_continues_the_one_call(with_servers, servers, heard):
    seats = form("Where?", seat={"enum": ["aisle", "window"]}, bags={"type": "integer"})
    agent = with_servers(servers, call("s__ask", forms=[form(), seats]), "OK.", mode="ask")
    thread = agent.run("Go").thread
    first = agent.resume(thread, "yes").question
    assert first.text.startswith("MCP server 's' asks: Which account?")
    assert (first.kind, first.call.name) == ("ask", "s__ask")
    assert agent.resume(thread).question.text == first.text
    assert agent.resume(thread, "梅").question.options == ["aisle", "window"]
    agent.resume(thread, "window")
    assert "bags must be a whole number" in agent.resume(thread, "many").question.text
    done = agent.run("2", thread=thread)  # a message answers, as it does any question
    assert replies(done.calls[0]) == [accepted(name="梅"), accepted(seat="window", bags=2)]
    assert (done.status, heard("tools/call")) == ("finished", 1)


def test_the_model_is_told_of_a_decline(with_servers, servers):
    agent = with_servers(servers, ASK, "OK.")
    (declined,) = agent.resume(agent.run("Go").thread, "decline").calls
    assert "Which account? They declined." in declined.output
    assert replies(declined) == [{"action": "decline"}]


def test_an_unattended_run_invites_no_question_and_declines_one(with_servers, servers, play, heard):
    notices, done = play(with_servers(servers, ASK, "OK.", interactive=False))
    assert (heard("initialize"), heard("elicitation")) == (1, 0)
    assert "Nobody can answer" in notices
    assert "was declined: Which account?" in done.calls[0].output
    assert replies(done.calls[0]) == [{"action": "decline"}]


def test_an_unattended_run_leaves_a_shared_session_fit_for_a_person(with_servers, servers, heard):
    graph = with_servers(servers, "OK.").build_graph()
    asyncio.run(graph.ainvoke({"messages": [("user", "Go")]}, context={"interactive": False}))
    assert (heard("initialize"), heard("elicitation")) == (1, 1)


def test_the_timeout_counts_only_the_servers_time(with_servers, servers):
    servers["s"]["timeout"] = 1
    agent = with_servers(servers, ASK, call("s__ask", forms=[form()], then="never"), "OK.")
    thread = agent.run("Go").thread
    time.sleep(1.1)
    agent.resume(thread, "Mei")
    waited, hung = agent.resume(thread, "Mei").calls
    assert replies(waited) == [accepted(name="Mei")]
    assert "Timed out after 1 s" in hung.error


def test_a_page_to_open_is_shown_with_its_host(with_servers, servers):
    page = {"mode": "url", "message": "Pay.", "url": "https://pay.test/a b", "elicitationId": "1"}
    needed = {"code": -32042, "message": "Visit first", "data": {"elicitations": [page]}}
    script = [call("s__ask", forms=[page]), call("s__ask", error=needed), "OK."]
    agent = with_servers(servers, *script)
    first = agent.run("Go")
    for result in (first, agent.resume(first.thread, "yes")):
        assert "at pay.test:\n\n<https://pay.test/a%20b>" in result.question.text
    opened, refused = agent.resume(first.thread, "yes").calls
    assert replies(opened) == [{"action": "accept"}]
    assert "another call may work" in refused.error


def test_threads_that_wait_do_not_hold_up_each_other(with_servers, servers):
    asks = [call("s__ask", forms=[form(text)]) for text in ("One?", "Two?")]
    agent = with_servers(servers, *asks, call("s__ask"), "OK.", "OK.", "OK.")
    one, two, plain = agent.run("Go"), agent.run("Go"), agent.run("Go")
    assert ("One?" in one.question.text, "Two?" in two.question.text) == (True, True)
    assert (plain.status, "Several calls" in two.question.text) == ("finished", False)
    assert replies(agent.resume(two.thread, "b").calls[0]) == [accepted(name="b")]
    assert replies(agent.resume(one.thread, "a").calls[0]) == [accepted(name="a")]


def test_a_question_that_could_be_any_calls_says_so_and_still_gets_its_answer(
    with_servers, servers, heard, wait_for, tmp_path, monkeypatch
):
    monkeypatch.setattr(calls, "SORTING_SECONDS", 0.1)
    asks = [
        call("s__ask", forms=[form(f"For {who}?")], who=who, after="go") for who in ("Al", "Bo")
    ]
    agent = with_servers(servers, *asks, "OK.", "OK.")
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(agent.run, "Go") for _ in asks]
        wait_for(lambda: heard("tools/call") == 2)
        (tmp_path / "go").touch()
    assert any("did not say which" in each.result().question.text for each in running)
    for result in (each.result() for each in running):
        who = result.question.call.args["who"]
        assert f"For {who}?" in result.question.text
        assert replies(agent.resume(result.thread, who).calls[0]) == [accepted(name=who)]


def test_over_http_each_question_is_known_to_be_its_calls(with_servers):
    command = [sys.executable, "-I", Path(__file__).with_name("booking_server.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server, ThreadPoolExecutor() as pool:
        try:
            entry = {"url": f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"}
            script = [call("s__book", room=0), call("s__book", room=1), "OK.", "OK."]
            with with_servers({"s": entry}, *script) as agent:
                for result in list(pool.map(agent.run, ["Go", "Go"])):
                    room = result.question.call.args["room"]
                    assert ["below", "above"][room] in result.question.text
                    assert "did not say which" not in result.question.text
                    (booked,) = agent.resume(result.thread, f"Mei {room}").calls
                    assert booked.output.endswith(f"{room}: Mei {room}")
        finally:
            server.kill()


@pytest.mark.anyio
async def test_a_question_that_may_be_another_users_is_shown_to_nobody(monkeypatch):
    monkeypatch.setattr(calls, "SORTING_SECONDS", 0)
    out = calls.Calls(print)
    for user in ("al", "bo"):
        out.append(each := calls.Call("server", {}, user, attended=True))
        each.request_id, each.task = 1, asyncio.get_running_loop().create_future()
    assert await out.ask_whoever_called(form("Al's secret?"), None) == {"action": "decline"}
    assert all("declined" in each.remarks[0] and "secret" not in each.remarks[0] for each in out)


def test_reads_side_by_side_are_asked_about_in_turn(with_servers, servers, monkeypatch):
    monkeypatch.setattr(calls, "SORTING_SECONDS", 0.1)
    servers["s"]["trusted"] = True
    agent = with_servers(servers, [call("s__look", forms=[form(who)]) for who in "ab"], "OK.")
    result = agent.run("Go")
    for _ in range(4):  # a wrong guess at whose question it is costs one more
        if result.question:
            result = agent.resume(result.thread, result.question.text.split()[4])
    assert [replies(each) for each in result.calls] == [[accepted(name=who)] for who in "ab"]


def test_a_question_that_the_server_withdrew_takes_no_answer(
    with_servers, servers, tmp_path, wait_for, heard
):
    agent = with_servers(servers, call("s__ask", forms=[form()], withdraw="now"), "OK.")
    thread = agent.run("Go").thread
    (tmp_path / "now").touch()
    wait_for(lambda: heard("Request cancelled"))
    (late,) = agent.resume(thread, "Mei").calls
    assert ("it was not sent" in late.output, heard("Mei")) == (True, 0)


@pytest.mark.parametrize("end", ["cancel", "close", "delete", "disconnect"])
def test_the_open_call_is_cancelled_on_the_server(with_servers, servers, heard, wait_for, end):
    agent = with_servers(servers, ASK)
    thread = agent.run("Go").thread
    match end:
        case "cancel":
            assert (agent.cancel(thread), agent.cancel(thread)) == (True, False)
        case "close":
            agent.close()
        case "delete":
            agent.delete(thread)
        case "disconnect":
            agent.disconnect_mcp("s")
    wait_for(lambda: heard("notifications/cancelled"))
    if end != "delete":
        assert agent.resume(thread, "Mei").question.kind == "uncertain"
    assert (heard("tools/call"), heard("Mei")) == (1, 0)


@pytest.mark.parametrize("answer", ["Mei", None])
def test_in_another_process_the_call_is_uncertain(with_servers, servers, heard, answer):
    thread = with_servers(servers, ASK, "OK.").run("Go").thread
    other = with_servers(servers)
    assert (other.resume(thread, answer).question.kind, heard("tools/call")) == ("uncertain", 1)
    assert "Which account?" in other.resume(thread, "retry").question.text
    assert replies(other.resume(thread, "Li").calls[0]) == [accepted(name="Li")]


def test_a_call_whose_tool_is_taken_away_meanwhile_is_left_in_doubt(
    with_servers, servers, heard, wait_for, home
):
    (home / "profiles").mkdir(parents=True)
    (home / "profiles/reader.md").write_text("---\ntools: [read_file]\n---\nOnly read.")
    agent = with_servers(servers, ASK, "OK.")
    agent.switch(thread := agent.run("Go").thread, profile="reader")
    assert "outcome is unknown" in agent.resume(thread, "Mei").calls[0].error
    wait_for(lambda: heard("notifications/cancelled"))


@pytest.mark.parametrize("moved", [False, True])
def test_a_childs_question_reaches_the_person(with_servers, servers, heard, moved):
    script = [call("delegate", tasks=[{"task": "Pay"}]), ASK, "Paid.", "OK."]
    agent = with_servers(servers, *script)
    result = agent.run("Go")
    assert result.question.child
    assert "MCP server 's' asks" in result.question.text
    if moved:
        agent = with_servers(servers)
        assert agent.resume(result.thread, "Li").question.kind == "uncertain"
        assert "Which account?" in agent.resume(result.thread, "retry").question.text
    assert agent.resume(result.thread, "Mei").answer == "OK."
    assert (heard("tools/call"), heard("Mei"), heard("Li")) == (1 + moved, 1, 0)


@pytest.mark.anyio
async def test_a_bare_graph_takes_an_object_and_a_new_task_ends_the_call(
    with_servers, servers, heard, wait_for
):
    graph = with_servers(servers, ASK, ASK, "OK.").build_graph(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "t"}}
    await graph.ainvoke({"messages": [("user", "Go")]}, config)
    paused = await graph.ainvoke(Command(resume={"name": "Mei"}), config)
    assert (heard("Mei"), "Which account?" in paused["__interrupt__"][0].value["text"]) == (1, True)
    await graph.aupdate_state(config, {"question": None})
    done = await graph.ainvoke({"messages": [("user", "Never mind")]}, config)
    assert any("outcome of this call is unknown" in each.text for each in done["messages"])
    wait_for(lambda: heard("notifications/cancelled"))


def test_with_no_keyboard_the_command_says_how_to_answer(cli, endpoint, servers, work, heard):
    (work / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    endpoint.add(call("s__ask", forms=[form(), form("Sure?", sure={"type": "boolean"})]), "OK.")
    asked = cli("run", "Go", "--thread", "t", "--mode", "trust", "--mcp-config", "mcp.json")
    assert (asked.returncode, "Which account?" in asked.stdout) == (3, True)
    assert "amanu resume t retry --reply ANSWER" in asked.stderr
    done = cli("resume", "t", "retry", "--reply", "Mei", "--reply", "no")
    assert (done.returncode, heard("tools/call"), heard("Mei")) == (0, 2, 1)
    assert '{"sure": false}' in endpoint.requests[-1]["messages"][-1]["content"]
