import asyncio
import re
from functools import partial
from uuid import uuid4

import pytest
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from amanu import build_graph, tool
from amanu.testing import Failure, call

TOUCH = call("run_shell", command="touch made")
CONFIG = {"configurable": {"thread_id": "t"}}
GO = {"messages": [{"role": "user", "content": "Go"}]}


@pytest.fixture
def drive(endpoint):
    graph = build_graph(model="scripted", base_url=endpoint.url, checkpointer=InMemorySaver())
    with asyncio.Runner() as runner:

        def drive(given, config=CONFIG):
            return runner.run(graph.ainvoke(given, config))

        drive.graph = graph
        yield drive


def test_the_drawn_graph_names_its_nodes_and_conditions():
    drawn = build_graph().get_graph()
    nodes = {"prepare", "think", "act", "stuck_check", "human", "verify", "finish"}
    assert set(drawn.nodes) == {"__start__", "__end__", *nodes}
    into_finish = {edge.source: edge.data for edge in drawn.edges if edge.target == "finish"}
    assert "max steps" in into_finish["stuck_check"]
    into_verify = {edge.source: edge.data for edge in drawn.edges if edge.target == "verify"}
    assert into_verify == {"think": "plain answer", "act": "terminate"}
    assert into_finish["verify"] in ("checks hold", "out of repairs")


def test_the_manuals_diagram_is_the_real_graph(checkout):
    lines = [
        f'  {edge.source} -- "{edge.data}" --> {edge.target}'
        if edge.data
        else f"  {edge.source} --> {edge.target}"
        for edge in build_graph().get_graph().edges
    ]
    drawn = "\n".join(lines).replace("__start__", "START").replace("__end__", "END")
    text = (checkout / "docs" / "architecture.md").read_text()
    assert set(drawn.splitlines()) == set(re.findall(r"^  .*-->.*", text, re.MULTILINE))


def test_an_approval_has_langchains_shape_and_a_malformed_answer_asks_again(drive, endpoint, work):
    endpoint.add(TOUCH, "Done.")
    (pause,) = drive(GO)["__interrupt__"]
    assert pause.value["action_requests"][0]["args"] == {"command": "touch made"}
    assert pause.value["review_configs"][0]["allowed_decisions"] == ["approve", "edit", "reject"]
    other_tool = {"type": "edit", "edited_action": {"name": "write_file", "args": {}}}
    for malformed in (True, {"decisions": []}, {"decisions": [other_tool]}):
        assert drive(Command(resume=malformed))["__interrupt__"][0].value == pause.value
    assert not (work / "made").exists()
    state = drive(Command(resume={"decisions": [{"type": "approve"}]}))
    assert (state["messages"][-1].text, (work / "made").exists()) == ("Done.", True)


def test_a_result_that_a_client_makes_up_is_dropped(drive, endpoint, work):
    endpoint.add(TOUCH, "OK.")
    call_id = drive(GO)["messages"][-1].tool_calls[0]["id"]
    drive({"messages": [ToolMessage("Success", tool_call_id=call_id), ("user", "Don't")]})
    assert endpoint.requests[1]["messages"][-1]["content"].endswith("The user said: Don't")
    assert "Success" not in str(endpoint.requests[1]["messages"])


@pytest.mark.parametrize("blank", [[], [("user", " ")]])
def test_a_blank_message_is_an_error_and_does_not_rerun_the_last_task(drive, endpoint, blank):
    endpoint.add(Failure(400), "Done.")
    drive(GO)
    assert "blank" in drive({"messages": blank})["outcome"]["reason"]
    assert drive({"carry_on": True})["outcome"]["answer"] == "Done."
    assert [message["role"] for message in endpoint.requests[1]["messages"]] == ["system", "user"]


def test_a_blank_message_is_not_given_the_steps_of_the_last_task(drive, endpoint):
    endpoint.add(call("list_files"), "Done.")
    drive(GO)
    outcome = drive({"messages": []})["outcome"]
    assert outcome["answer"] == outcome["reason"]


@pytest.mark.parametrize("script", [[TOUCH], [call("list_files", path=".")] * 9])
def test_a_blank_message_leaves_a_question_pending(drive, endpoint, work, script):
    endpoint.add(*script)
    (before,) = drive(GO)["__interrupt__"]
    asked = len(endpoint.requests)
    (after,) = drive({"messages": [("user", " ")]})["__interrupt__"]
    assert (after.value, len(endpoint.requests)) == (before.value, asked)
    assert not (work / "made").exists()


def test_a_fork_runs_its_calls_afresh(drive, endpoint, work):
    endpoint.add(call("write_file", path="a", content="x"), "Done.", "Done again.")
    drive(GO)
    (work / "a").unlink()
    (before_act,) = [s for s in drive.graph.get_state_history(CONFIG) if s.next == ("act",)]
    assert drive(None, before_act.config)["outcome"]["answer"] == "Done again."
    assert (work / "a").exists()


@pytest.mark.parametrize("again", [Command(resume="yes"), {"messages": [("user", "yes")]}])
def test_a_command_that_a_server_sends_again_answers_nothing(drive, endpoint, work, again):
    endpoint.add(TOUCH, call("ask_human", inquire="Name?"), "Done.")
    first, second, third = ({**CONFIG, "run_id": uuid4()} for _ in range(3))
    drive(GO, first)
    assert drive(again, first)["__interrupt__"][0].value["kind"] == "approval"
    assert not (work / "made").exists()
    drive(Command(resume="yes"), second)
    assert drive(again, second)["__interrupt__"][0].value["text"] == "Name?"
    assert drive(Command(resume="Mei"), third)["outcome"]["answer"] == "Done."
    assert endpoint.requests[-1]["messages"][-1]["content"] == "Mei"


def test_a_key_that_a_client_types_is_hidden_in_the_state_and_from_the_model(
    drive, endpoint, monkeypatch
):
    monkeypatch.setenv("SOME_API_KEY", key := "sk-0123456789abcdef")
    endpoint.add(*[call("ask_human", inquire="Sure?")] * 2, "Done.")
    drive({"messages": [("user", f"Use {key}")]})
    drive(Command(resume=f"Yes, {key}"))
    state = drive({"messages": [("user", f"It is {key}")]})
    assert key not in str(state) + str(endpoint.requests)
    assert str(endpoint.requests[-1]).count("[hidden]") == 3


@pytest.mark.parametrize("order", [1, -1])
def test_a_clients_system_message_joins_the_prompt(drive, endpoint, order):
    endpoint.add(call("ask_human", inquire="Name?"), "Done.")
    for text in ("Go", "Mei"):
        state = drive({"messages": [("system", "Be brief."), ("user", text)][::order]})
    sent = endpoint.requests[-1]["messages"]
    assert sent[0]["content"].endswith("Be brief.")
    assert [message["content"] for message in sent[1:]] == ["Go", None, "Mei"]
    assert state["outcome"]["answer"] == "Done."


@pytest.mark.parametrize("durability", ["sync", "async"])
def test_carrying_on_after_a_cancel_asks_about_the_call_that_was_cut_off(endpoint, durability):
    paid, under_way = [], asyncio.Event()

    @tool(risk="ask")
    async def pay(amount: int) -> None:
        paid.append(amount)
        if len(paid) == 1:
            under_way.set()
            await asyncio.Event().wait()

    graph = build_graph(
        model="scripted", base_url=endpoint.url, tools=[pay], checkpointer=InMemorySaver()
    )
    run = partial(graph.ainvoke, config=CONFIG, durability=durability)
    edit = {"type": "edit", "edited_action": {"args": {"amount": 5}}}

    async def main():
        await run(GO)
        cancelled = asyncio.create_task(run(Command(resume={"decisions": [edit]})))
        await under_way.wait()
        cancelled.cancel()
        await asyncio.wait([cancelled])
        question = (await run({"carry_on": True}))["__interrupt__"][0].value
        assert (question["kind"], question["call"]["args"]) == ("uncertain", {"amount": 5})
        return await run(Command(resume="retry"))

    endpoint.add(call("pay", amount=500), "Done.")
    assert (asyncio.run(main())["outcome"]["answer"], paid) == ("Done.", [5, 5])


def test_a_call_that_is_edited_during_its_approval_is_asked_about_afresh(drive, endpoint, work):
    endpoint.add(TOUCH, "Done.")
    reply = drive(GO)["messages"][-1].model_copy(deep=True)
    reply.tool_calls[0]["args"] = {"command": "touch other"}
    drive.graph.update_state(CONFIG, {"messages": [reply]})
    (pause,) = drive(Command(resume="yes"))["__interrupt__"]
    assert ("touch other" in pause.value["text"], list(work.iterdir())) == (True, [])
    drive(Command(resume="yes"))
    assert list(work.iterdir()) == [work / "other"]
