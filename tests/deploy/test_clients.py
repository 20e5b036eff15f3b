"""What a client's author would try with LangGraph's SDK and no word of the manual."""

import pytest
from langgraph.pregel.remote import RemoteGraph
from langgraph_sdk import get_sync_client

from amanu.testing import call

EFFECT = call("run_shell", command="echo once >> effects")
ENDLESS = call("run_shell", command="echo once >> effects; sleep 150", timeout=150)


@pytest.fixture
def client(server):
    with get_sync_client(url=server.urls[0], api_key=server.token()) as client:
        yield client


def test_a_remote_graph_runs_past_its_clients_recursion_limit(client, new_thread):
    thread = new_thread(EFFECT, "Done.")
    config = {"configurable": {"thread_id": thread.id}, "tags": ["a"], "recursion_limit": 2}
    state = RemoteGraph("amanu", sync_client=client).invoke({"messages": thread.task}, config)
    assert (state["outcome"]["answer"], thread.effects) == ("Done.", ["once"])


@pytest.mark.parametrize(
    "options", [{"context": {"max_steps": 1}}, {"config": {"configurable": {"max_steps": 1}}}]
)
def test_a_run_takes_the_context_that_studio_takes(new_thread, options):
    thread = new_thread(EFFECT, "So far, so good.").run(**options)
    assert thread.state()["values"]["outcome"]["reason"] == "max_steps"


def test_only_a_new_thread_takes_an_earlier_conversation(new_thread):
    thread = new_thread("Done.")
    messages = [["system", "Be brief."], ["user", "Hi"], ["assistant", "Hello."], thread.task]
    assert thread.run(input={"messages": messages}).answer == "Done."
    assert thread.post(input={"messages": messages}).status_code == 403


def test_carrying_on_after_a_cancel_asks_before_it_repeats(client, new_thread, wait_for):
    thread = new_thread(ENDLESS, "Done.")
    run = client.runs.create(thread.id, "amanu", input={"messages": [thread.task]})
    wait_for(lambda: thread.effects)
    client.runs.cancel(thread.id, run["run_id"], wait=True)
    [pause] = client.runs.wait(thread.id, "amanu", input={"carry_on": True})["__interrupt__"]
    assert pause["value"]["kind"] == "uncertain"
    state = client.runs.wait(thread.id, "amanu", command={"resume": {pause["id"]: "skip"}})
    assert (state["outcome"]["answer"], thread.effects) == ("Done.", ["once"])


def test_naming_the_latest_checkpoint_makes_no_fork(new_thread):
    thread = new_thread(call("ask_human", inquire="Which colour?"), "Done.").run()
    head = thread.state()["checkpoint_id"]
    assert thread.run(input=None, checkpoint_id=head).state()["checkpoint_id"] == head
