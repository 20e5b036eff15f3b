"""Amanu inside a graph of the user's."""

import asyncio

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from amanu.testing import call


class Desk(MessagesState):
    task: str
    step: str


def test_the_parents_own_keys_are_kept_and_the_worker_closes_with_the_agent(make_agent, is_gone):
    agent = make_agent(call("run_python", code="import os; os.getpid()"), "Done.", mode="trust")
    builder = StateGraph(Desk).add_node("amanu", agent.build_graph(checkpointer=True))
    desk = builder.add_edge(START, "amanu").compile(InMemorySaver())
    own = {"task": "sell tea", "step": "first"}

    async def run():
        async with agent:
            given = {"messages": [("user", "Go")], **own}
            state = await desk.ainvoke(given, {"configurable": {"thread_id": "t"}})
            assert not is_gone(state["messages"][-2].text)
        return state

    *_, pid, answer = (state := asyncio.run(run())).pop("messages")
    assert (state, answer.text, is_gone(pid.text)) == (own, "Done.", True)
