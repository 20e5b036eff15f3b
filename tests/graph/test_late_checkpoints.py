"""A crash under a runner that checkpoints late. The saver stops saving; the store goes on."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from amanu import build_graph
from amanu.testing import ScriptedEndpoint, call

CONFIG = {"configurable": {"thread_id": "t"}}


class Forgetful(InMemorySaver):
    left = None  # how many more checkpoints reach the disk

    def put(self, config, checkpoint, *args):
        if self.left == 0:
            return {"configurable": {**config["configurable"], "checkpoint_id": checkpoint["id"]}}
        self.left = self.left and self.left - 1
        return super().put(config, checkpoint, *args)

    def put_writes(self, *args, **options):
        if self.left != 0:
            super().put_writes(*args, **options)


def script(request):
    results = sum(message["role"] == "tool" for message in request["messages"])
    steps = {0: [call("pay", to="a"), call("pay", to="b")], 2: call("pay", to="c")}
    return steps.get(results, "Done.")


@pytest.mark.parametrize(("durability", "saved"), [*(("async", n) for n in range(9)), ("exit", 0)])
@pytest.mark.parametrize(("answer", "expected"), [("skip", "abc"), ("retry", "abcc")])
def test_calls_that_the_state_has_lost_are_not_repeated(durability, saved, answer, expected):
    paid, saver, under_way = [], Forgetful(), asyncio.Event()

    async def pay(to: str) -> str:
        paid.append(to)
        if len(paid) == 3:
            under_way.set()
            await asyncio.Event().wait()
        return f"Paid {to}."

    async def main(url):
        graph = build_graph(
            model="m", base_url=url, tools=[pay], checkpointer=saver, store=InMemoryStore()
        )

        def run(given):
            return graph.ainvoke(given, CONFIG, durability=durability)

        saver.left, task = saved, {"messages": [("user", "Pay them")]}
        first = asyncio.create_task(run(task))
        await under_way.wait()
        saver.left = 0
        first.cancel()
        await asyncio.wait([first])
        saver.left = None
        (pause,) = (await run(None if saved else task))["__interrupt__"]
        assert (pause.value["kind"], pause.value["call"]["args"]) == ("uncertain", {"to": "c"})
        return await run(Command(resume=answer))

    with ScriptedEndpoint(script) as endpoint:
        state = asyncio.run(main(endpoint.url))
    assert ("".join(paid), state["outcome"]["answer"]) == (expected, "Done.")
    assert [m.text for m in state["messages"] if m.type == "tool"][:2] == ["Paid a.", "Paid b."]
    assert endpoint.refusals == []
