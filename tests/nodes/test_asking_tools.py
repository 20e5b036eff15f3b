"""Tools that stop to ask, and graphs that run inside a tool."""

import asyncio

import pytest
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from amanu import UsageError, build_graph, tool
from amanu.testing import Failure, ScriptedEndpoint, call
from amanu.tools.base import Output


def paint() -> str:
    return f"{interrupt('Which colour?')} and {interrupt({'and': '多少'})}"


async def paint_async() -> str:
    return paint()


@langchain_tool("paint")
def paint_langchain() -> str:
    """Paint."""
    return paint()


@pytest.mark.parametrize("given", [paint, paint_async, paint_langchain, tool(paint, risk="read")])
def test_interrupt_in_a_tool_is_a_question_and_the_tool_gets_the_answer(make_agent, given):
    name = getattr(given, "name", None) or given.__name__
    events = list(make_agent(call(name), "Done.", tools=[given]).stream("Go", thread="t"))
    first = events[-1].question
    assert (first.kind, first.text, first.call.name) == ("ask", "Which colour?", name)
    events += make_agent(tools=[given]).stream_resume("t", "red", question=first.id)
    assert "多少" in events[-1].question.text
    events += make_agent(tools=[given]).stream_resume("t", "2")
    assert [each.output for each in events[-1].calls] == ["red and 2"]
    assert [e.type for e in events if e.type.startswith("tool")] == ["tool_call", "tool_result"]


def test_an_approved_tool_that_asks_keeps_its_approval_its_edit_and_its_files(make_agent, work):
    @tool(risk="ask")
    def book(city: str) -> str:
        if not (work / "draft").exists():
            (work / "draft").touch()
        return f"{city} on {interrupt('When?')}"

    agent = make_agent(call("book", city="Oslo"), "Done.", tools=[book])
    assert agent.run("Go", thread="t").question.kind == "approval"
    assert agent.resume("t", edit={"city": "Bergen"}).question.text == "When?"
    result = agent.resume("t", "Monday")
    assert result.calls[0].output.endswith("Bergen on Monday")
    assert result.files == agent.undo("t").removed == [str(work / "draft")]


def test_reads_that_ask_side_by_side_each_get_their_own_answer(make_agent):
    @tool(risk="read")
    def look(n: int) -> str:
        return f"{n}: {interrupt(f'Number {n}?') if n != 1 else 'known'}"

    agent = make_agent([call("look", n=n) for n in range(3)], "Done.", tools=[look])
    assert agent.run("Go", thread="t").question.text == "Number 0?"
    assert agent.resume("t", "a").question.text == "Number 2?"
    assert {each.output for each in agent.resume("t", "b").calls} == {"0: a", "1: known", "2: b"}


def test_unattended_a_tool_that_asks_gets_no_answer_that_it_could_take_for_yes(make_agent):
    done = []

    def wipe() -> None:
        done.append(interrupt("Sure?"))

    (wiped,) = make_agent(call("wipe"), "OK.", tools=[wipe], interactive=False).run("Go").calls
    assert ("nobody can answer" in wiped.error, done) == (True, [])


def test_on_a_bare_graph_the_tool_gets_any_value_as_it_was_given(endpoint):
    def count() -> int:
        return interrupt("How many?")["n"] + 1

    endpoint.add(call("count"), "Done.")
    graph = build_graph(
        model="m", base_url=endpoint.url, tools=[count], checkpointer=InMemorySaver()
    )

    async def main():
        config = {"configurable": {"thread_id": "t"}}
        await graph.ainvoke({"messages": [("user", "Go")]}, config)
        return await graph.ainvoke(Command(resume={"n": 41}), config)

    assert asyncio.run(main())["messages"][-2].text == "42"


def test_a_tool_can_add_its_usage_and_end_the_task(make_agent):
    def settle() -> Output:
        outcome = {"status": "finished", "reason": None, "answer": "Settled."}
        return Output("ok", usage={"input_tokens": 10**6}, update={"outcome": outcome})

    result = make_agent([call("settle"), call("list_files")], tools=[settle]).run("Go")
    assert (result.answer, result.usage.input_tokens > 10**6) == ("Settled.", True)
    assert "did not run" in result.calls[1].error


@pytest.fixture
def child():
    """A scripted model for a graph inside a tool. Its `tool` runs that graph."""
    with ScriptedEndpoint() as scripted:

        async def helper() -> str:
            graph = build_graph(model="m", base_url=scripted.url, tools=scripted.tools)
            state = await graph.ainvoke({"messages": [("user", "Help")]})
            return state["outcome"]["answer"]

        scripted.tool, scripted.tools = helper, []
        yield scripted
    assert scripted.refusals == []


def write(path):
    return call("write_file", path=path, content="x")


def test_a_graph_inside_a_tool_is_undone_with_its_parent(make_agent, child, work):
    child.add(write("b"), "Helped.")
    agent = make_agent(write("a"), call("helper"), write("c"), "Done.", tools=[child.tool])
    *events, done = agent.stream("Go", thread="t")
    assert [e.name for e in events if e.type == "tool_call"] == [
        "write_file",
        "helper",
        "write_file",
    ]
    assert done.files == [str(work / name) for name in "abc"]
    assert agent.undo("t", step=2).removed == done.files[1:]
    assert agent.undo("t").removed == done.files[:1]


def test_a_graph_inside_a_tool_leaves_the_record_that_its_parents_call_started(
    make_agent, child, wait_for
):
    hanging = []

    async def outer() -> None:
        await child.tool()
        hanging.append(True)
        await asyncio.Event().wait()

    child.add(write("b"), "Helped.")
    agent = make_agent(call("outer"), tools=[outer])
    agent.start("Go", thread="t")
    wait_for(lambda: hanging)
    agent.cancel("t")
    asked = agent.resume("t").question
    assert (asked.kind, asked.call.name, len(hanging)) == ("uncertain", "outer", 1)


@pytest.mark.parametrize("how", ["resume", "run"])
def test_a_childs_approval_is_the_parents_question_and_nothing_is_done_twice(
    make_agent, child, work, how
):
    counted = []

    def count() -> None:
        counted.append(1)

    child.tools.append(count)
    child.add(call("count"), call("run_shell", command="touch made"), "Helped.")
    asked = make_agent(call("helper"), "Done.", tools=[child.tool]).run("Go", thread="t").question
    assert (asked.kind, asked.call.name, asked.asked_by.name) == ("approval", "run_shell", "helper")

    later = make_agent(tools=[child.tool])
    result = later.resume("t", "yes") if how == "resume" else later.run("yes", thread="t")
    assert (result.calls[0].output, counted) == ("Helped.", [1])
    assert (work / "made").exists() == (how == "resume")  # a new message never approves


def test_a_childs_failure_is_only_its_tools_result(make_agent, child):
    child.add(Failure(400, "No."))
    result = make_agent(call("helper"), "Done.", tools=[child.tool]).run("Go")
    assert (result.status, "No." in result.calls[0].output) == ("finished", True)


def test_a_childs_doubt_is_its_parents_too(make_agent, child):
    def pay() -> None:
        raise TimeoutError

    child.tools.append(pay)
    child.add(call("pay"), "It timed out.")
    result = make_agent(call("helper"), call("helper"), tools=[child.tool]).run("Go")
    assert (result.question.kind, result.question.call.name) == ("uncertain", "helper")


def test_a_program_that_lacks_the_tool_cannot_use_up_its_question(make_agent):
    asked = make_agent(call("paint"), tools=[paint]).run("Go", thread="t").question
    with pytest.raises(UsageError, match="paint asked this"):
        make_agent().resume("t", "red")
    assert make_agent().transcript("t").result.question == asked
