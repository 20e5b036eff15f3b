"""Runs that are cut off in the middle of a call."""

import asyncio
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu import Agent, UnknownThreadError, tool
from amanu.testing import Failure, Reply, ScriptedCall, ScriptedEndpoint, call


def leave_at(events, wanted):
    for event in events:
        if wanted(event):
            break
    events.close()


@pytest.fixture
def slow():
    """A tool with a side effect, which hangs the first `hangs` times."""

    async def slow() -> str:
        slow.runs += 1
        if slow.runs <= slow.hangs:
            await asyncio.Event().wait()
        return "slow result"

    slow.runs, slow.hangs = 0, 1
    return slow


def cut_off(events, slow, wait_for):
    before = slow.runs
    leave_at(
        events, lambda e: getattr(e, "name", "") == "slow" and wait_for(lambda: slow.runs > before)
    )


@pytest.mark.parametrize("risk", ["read", "write"])
def test_a_new_message_keeps_the_fast_result_and_calls_the_slow_one_unknown(
    make_agent, endpoint, slow, wait_for, risk
):
    def fast() -> str:
        return "fast result"

    calls = [call("fast"), call("slow"), call("write_file", path="a", content="x")]
    agent = make_agent(calls, "OK.", tools=[tool(fast, risk=risk), tool(slow, risk=risk)])
    leave_at(
        agent.stream("Go", thread="t"),
        lambda e: e.type == "tool_result" and wait_for(lambda: slow.runs),
    )
    assert agent.threads()[0].status == "idle"

    assert agent.run("Never mind", thread="t").status == "finished"
    kept, unknown, unstarted, new = (m["content"] for m in endpoint.requests[1]["messages"][3:])
    assert (kept, new) == ("fast result", "Never mind")
    assert "outcome of this call is unknown" in unknown
    assert "did not run" in unstarted
    assert slow.runs == 1


@pytest.mark.parametrize(("answer", "runs"), [("retry", 2), ("skip", 1), ("yes", 1)])
def test_resume_asks_about_a_side_effect_that_was_cut_off(make_agent, slow, wait_for, answer, runs):
    agent = make_agent(call("slow"), "OK.", tools=[slow], mode="trust")
    cut_off(agent.stream("Go", thread="t"), slow, wait_for)
    asked = agent.resume("t").question
    assert (asked.kind, asked.options, slow.runs) == ("uncertain", ["retry", "skip"], 1)
    assert agent.resume("t", answer).status == "finished"
    assert slow.runs == runs


def test_neither_an_approval_nor_a_retry_covers_a_second_attempt(make_agent, slow, wait_for):
    slow.hangs = 2
    agent = make_agent(call("slow"), tools=[tool(slow, risk="ask")])
    agent.run("Go", thread="t")
    for answer in ("yes", "retry"):
        cut_off(agent.stream_resume("t", answer), slow, wait_for)
        assert agent.resume("t").question.kind == "uncertain"
    assert slow.runs == 2


def test_a_read_that_was_cut_off_simply_runs_again(make_agent, slow, wait_for):
    agent = make_agent(call("slow"), "OK.", tools=[tool(slow, risk="read")])
    cut_off(agent.stream("Go", thread="t"), slow, wait_for)
    assert agent.resume("t").calls[0].output == "slow result"


def test_a_result_that_missed_its_checkpoint_is_recovered_not_repeated(
    make_agent, slow, monkeypatch
):
    slow.hangs = 0
    agent = make_agent(call("slow"), "OK.", tools=[slow])
    saver = agent.graph.checkpointer

    def full_disk(save):
        def failing(*args, **kwargs):
            if slow.runs:
                raise OSError("No space left on device")
            return save(*args, **kwargs)

        return failing

    with monkeypatch.context() as patch:
        patch.setattr(saver, "put", full_disk(saver.put))
        patch.setattr(saver, "put_writes", full_disk(saver.put_writes))
        assert "No space left" in agent.run("Go", thread="t").reason
    assert agent.resume("t").calls[0].output == "slow result"
    assert slow.runs == 1


CALLS = st.sampled_from(
    [
        call("list_files"),
        call("write_file", path="a", content="x"),
        call("ask_human", inquire="?"),
        call("run_shell", command=":"),
        call("terminate"),
        call("no such tool"),
        ScriptedCall("read_file", '{"path'),
    ]
)
REPLIES = st.one_of(
    st.lists(CALLS, min_size=1, max_size=3),
    st.sampled_from(["Text.", "<tool_call>", Reply(), Reply("cut", cut=True), Failure(400)]),
)
MOVES = st.tuples(st.sampled_from(["message", "resume", "yes", "no"]), st.integers(1, 12))


@settings(max_examples=25)
@given(replies=st.lists(REPLIES, max_size=8), moves=st.lists(MOVES, min_size=1, max_size=5))
def test_whatever_happens_every_request_is_acceptable_and_the_thread_can_finish(replies, moves):
    with (
        ScriptedEndpoint(lambda _: replies.pop() if replies else "The end.") as endpoint,
        Agent("scripted", base_url=endpoint.url, max_steps=3) as agent,
    ):
        result = agent.run("Go")
        thread = result.thread
        for move, patience in moves:
            asked = agent.transcript(thread).result.question
            if move == "message":
                events = agent.stream("Something new", thread=thread)
            else:
                events = agent.stream_resume(thread, move if asked and move != "resume" else None)
            seen = [event for _, event in zip(range(patience), events, strict=False)]
            events.close()
            if seen[-1].type == "done":
                started = [e.call_id for e in seen if e.type == "tool_call"]
                ended = [e.call_id for e in seen if e.type in ("tool_result", "tool_error")]
                assert sorted(started) == sorted(ended)
        replies.clear()
        for _ in range(5):
            result = agent.run("Finish now", thread=thread)
        assert (result.status, result.answer) == ("finished", "The end.")
        assert endpoint.refusals == []


def test_a_skipped_call_is_not_run_when_the_model_tries_it_again(make_agent, slow, wait_for):
    agent = make_agent(call("slow"), call("slow"), "OK.", tools=[slow], interactive=False)
    cut_off(agent.stream("Go", thread="t"), slow, wait_for)
    assert (agent.resume("t").status, slow.runs) == ("finished", 1)


def test_a_run_cancelled_at_any_moment_resumes_to_the_same_end():
    def script(request):
        return "Done." if request["messages"][-1]["role"] == "tool" else call("list_files")

    async def main(url):
        async with Agent("scripted", base_url=url) as agent:
            await agent.arun("Warm up")
            started = time.perf_counter()
            await agent.arun("Measure")
            whole = time.perf_counter() - started
            for n in range(60):
                running = asyncio.create_task(agent.arun("Go", thread=str(n)))
                await asyncio.wait([running], timeout=whole * n / 60)
                running.cancel()
                await asyncio.wait([running])
                with suppress(UnknownThreadError):  # cancelled before it was accepted
                    result = await agent.aresume(str(n))
                    assert (result.answer, len(result.calls)) == ("Done.", 1), result

    with ScriptedEndpoint(script) as endpoint:
        asyncio.run(main(endpoint.url))


def test_a_task_that_missed_its_first_checkpoint_is_not_lost(make_agent, endpoint, monkeypatch):
    agent = make_agent("First.", "Second.")
    agent.run("One", thread="t")
    with monkeypatch.context() as patch:
        for name in ("put", "put_writes"):
            patch.setattr(agent.graph.checkpointer, name, None)
        assert agent.run("Two", thread="t").status == "error"
    assert agent.resume("t").answer == "Second."
    assert endpoint.requests[-1]["messages"][-1]["content"] == "Two"
