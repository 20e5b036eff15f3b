"""Postgres goes away in the middle of a run."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from amanu import StoreError
from amanu.storage.ledger import Ledger
from amanu.testing import call

pytestmark = pytest.mark.usefixtures("database_url")


@pytest.fixture
def outage():
    with ExitStack() as stack:
        yield stack


def test_a_stop_during_a_call_is_an_error_and_then_a_question(make_agent, postgres, outage):
    paid = []

    def pay(amount: int) -> None:
        paid.append(amount)
        if amount == 2:
            outage.enter_context(postgres.stopped())

    agent = make_agent(call("pay", amount=1), call("pay", amount=2), "Done.", tools=[pay])
    events = list(agent.stream("Pay", thread="t"))
    assert [e.type for e in events] == [
        "tool_call",
        "tool_result",
        "tool_call",
        "tool_error",
        "done",
    ]
    result = events[-1].result
    assert (result.status, result.steps, len(result.calls)) == ("error", 2, 1)
    assert "Cannot use the threads in Postgres" in result.reason
    assert "Resume thread t" in result.reason
    with pytest.raises(StoreError, match="Postgres at"):
        agent.resume("t")

    outage.close()
    assert agent.resume("t").question.call.args == {"amount": 2}
    assert (agent.resume("t", "skip").answer, paid) == ("Done.", [1, 2])
    postgres.kill_sessions()  # between runs, which nobody need notice
    assert agent.threads()[0].status == "finished"


def test_a_runner_that_lost_its_hold_neither_acts_nor_stores(make_agent, postgres, monkeypatch):
    paid, due, taken_over = [], threading.Event(), threading.Event()
    write = Ledger.write

    async def held_up_once(*args):
        if not due.is_set():
            due.set()
            await asyncio.to_thread(taken_over.wait)
        await write(*args)

    def pay() -> None:
        paid.append(1)

    # The last moment at which it could still be stopped: about to record that the call starts.
    monkeypatch.setattr(Ledger, "write", held_up_once)
    first, second = make_agent(call("pay"), "Done.", tools=[pay]), make_agent(tools=[pay])
    with ThreadPoolExecutor() as pool:
        lost = pool.submit(first.run, "Pay", thread="t")
        try:
            assert due.wait(90)
            postgres.kill_sessions()
            assert second.resume("t").answer == "Done."
            assert first.threads()[0].status == "finished"  # so it has a working connection again
        finally:
            taken_over.set()
    assert "lost, and with it the hold" in lost.result().reason
    assert paid == [1]
    assert (first.threads()[0].status, first.resume("t").answer) == ("finished", "Done.")


def test_a_silent_database_is_given_up_on(make_agent, postgres, database_url, outage, wait_for):
    def freeze(_):
        outage.enter_context(postgres.frozen())
        return "Lost."

    agent = make_agent(freeze, "Done.", database_url=database_url + "&connect_timeout=3")
    assert "no reply in 3 s" in agent.run("Go", thread="t").reason

    async def many():
        return await asyncio.gather(*(agent.arun("Go") for _ in range(100)), return_exceptions=True)

    # One after another, their timeouts would outlast the test's.
    assert all("timeout" in str(error) for error in asyncio.run(many()))
    outage.close()
    wait_for(lambda: not postgres.sessions())
    assert agent.resume("t").status == "finished"


def test_the_command_says_so_in_one_line(cli, endpoint, make_agent, postgres, work):
    def kill(_):
        postgres.kill_sessions()
        return call("write_file", path="a", content="A")

    endpoint.add(kill, "Done.")
    done = cli("run", "Go", "--thread", "t")
    assert (done.returncode, list(work.iterdir())) == (1, [])
    (line,) = [line for line in done.stderr.splitlines() if "connection" in line]
    assert "Cannot use the threads in Postgres" in line
    assert make_agent().resume("t").answer == "Done."
