"""A run belongs to its agent: it is started, watched, steered and cancelled by its thread."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from amanu import BusyThreadError, UnknownThreadError, UsageError
from amanu.testing import Failure, call


@pytest.fixture
def gate():
    """A tool that waits until the test opens it."""

    def gate() -> str:
        gate.reached.set()
        gate.opened.wait()
        return "through"

    gate.reached, gate.opened = threading.Event(), threading.Event()
    yield gate
    gate.opened.set()


def test_each_reader_sees_the_whole_run_and_one_who_leaves_does_not_stop_it(make_agent, gate):
    agent = make_agent(call("gate"), "Done.", tools=[gate])
    thread = agent.start("Go")
    assert gate.reached.wait(60)
    leaver, stayer = agent.watch(thread), agent.watch(thread)
    first = next(stayer)
    assert next(leaver) == first
    leaver.close()

    async def third():
        events = agent.awatch(thread)
        head = await anext(events)
        gate.opened.set()
        return [head, *[event async for event in events]]

    seen = asyncio.run(third())
    assert seen == [first, *stayer]
    assert [event.type for event in seen] == ["tool_call", "tool_result", "message", "done"]


def test_watching_a_thread_at_rest_gives_its_result(make_agent):
    agent = make_agent(call("ask_human", inquire="Where?"), "Done.")
    waiting = agent.run("Go")
    assert [event.result for event in make_agent().watch(waiting.thread)] == [waiting]
    *_, done = agent.watch(agent.start_resume(waiting.thread, "Oslo"))
    assert done.answer == "Done."


def test_a_mistake_raises_from_start(make_agent, gate):
    agent = make_agent(call("gate"), tools=[gate])
    agent.start("Go", thread="t")
    for mistake in (lambda: agent.start("Too", thread="t"), lambda: next(make_agent().watch("t"))):
        with pytest.raises(BusyThreadError):
            mistake()
    with pytest.raises(UnknownThreadError):
        agent.start_resume("nowhere")
    with pytest.raises(UsageError, match="nothing was said"):
        agent.steer("nowhere", "Hello")


def test_steering_reaches_the_next_request_and_holds_back_what_had_not_started(
    make_agent, endpoint, gate, work
):
    calls = [call("gate"), call("write_file", path="a", content="x"), call("terminate")]
    agent = make_agent(calls, "In French, then.", tools=[gate])
    events = agent.watch(agent.start("Go", thread="t"))
    assert gate.reached.wait(60)
    agent.steer("t", "Write it in French")
    gate.opened.set()
    *_, done = events
    assert (done.answer, list(work.iterdir())) == ("In French, then.", [])
    assert [each.error is None for each in done.calls] == [True, False, False]
    assert endpoint.requests[1]["messages"][-1] == {"role": "user", "content": "Write it in French"}


def test_what_is_said_while_the_answer_is_written_is_still_heard(make_agent, endpoint):
    def answer(_):
        agent.steer("t", "Shorter")
        return "A long answer."

    agent = make_agent(answer, "Short.")
    events = list(agent.stream("Go", thread="t"))
    assert [event.answer for event in events if event.type == "done"] == ["Short."]
    said = [message["content"] for message in endpoint.requests[1]["messages"][1:]]
    assert said == ["Go", "A long answer.", "Shorter"]


def test_what_was_said_outlives_the_run_and_is_told_once(make_agent, endpoint):
    def fail(_):
        agent.steer("t", "Shorter")
        return Failure(400)

    agent = make_agent(fail, "Short.", "Again.")
    assert agent.run("Go", thread="t").status == "error"
    make_agent().resume("t")
    make_agent().run("More", thread="t")
    assert [str(request).count("Shorter") for request in endpoint.requests] == [0, 1, 1]


def test_cancelling_ends_the_run_with_a_result_and_the_thread_can_resume(make_agent, gate):
    agent = make_agent(call("gate"), "Done.", tools=[gate])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lambda: list(agent.stream("Go", thread="t")))
        assert gate.reached.wait(60)
        assert agent.cancel("t")
    *events, done = running.result()
    assert [event.type for event in events] == ["tool_call", "tool_error"]
    assert (done.status, done.reason, agent.cancel("t")) == ("stopped", "cancelled", False)
    assert (agent.threads()[0].status, next(agent.watch("t")).reason) == ("idle", "cancelled")
    assert agent.resume("t").question.kind == "uncertain"
    assert agent.resume("t", "skip").answer == "Done."


def test_a_run_on_the_callers_loop_can_be_cancelled_from_that_loop(make_agent, gate):
    async def main():
        async with make_agent(call("gate"), tools=[gate]) as agent:
            running = asyncio.create_task(agent.arun("Go", thread="t"))
            await asyncio.to_thread(gate.reached.wait)
            agent.cancel("t")
            return await running

    assert asyncio.run(main()).reason == "cancelled"
