"""A call that may have taken effect is not made again unless a person says so."""

import threading

import httpx
import pytest

from amanu import tool
from amanu.testing import call


@pytest.fixture
def pay():
    """It takes the money, and the first time gives no reply until the test is over."""
    over = threading.Event()

    def pay(amount: int, memo: str = "") -> str:
        pay.paid.append(amount)
        if len(pay.paid) == 1:
            over.wait()
        return "Paid."

    pay.paid = []
    yield pay
    over.set()


@pytest.mark.parametrize("again", [call("pay", amount=5), call("pay", amount=5, memo="retry")])
@pytest.mark.parametrize(("answer", "paid"), [("retry", [5, 5]), ("skip", [5])])
def test_a_call_that_timed_out_is_asked_about_in_any_mode(make_agent, pay, again, answer, paid):
    tools = [tool(pay, timeout=0.3)]
    agent = make_agent(call("pay", amount=5), again, "Done.", tools=tools, mode="trust")
    assert (agent.run("Go", thread="t").question.kind, pay.paid) == ("uncertain", [5])
    assert (agent.resume("t", answer).status, pay.paid) == ("finished", paid)


def test_another_call_that_works_does_not_clear_the_doubt_about_the_first(make_agent, pay):
    script = [call("pay", amount=amount) for amount in (5, 6, 7, 5)]
    agent = make_agent(*script, tools=[tool(pay, timeout=0.3)])
    agent.run("Go", thread="t")
    assert (agent.resume("t", "retry").question.call.args, pay.paid) == ({"amount": 5}, [5, 6, 7])


def test_the_doubt_outlasts_the_task(make_agent, pay):
    script = [call("pay", amount=5), "It timed out.", call("pay", amount=5)]
    agent = make_agent(*script, tools=[tool(pay, timeout=0.3)])
    agent.run("Go", thread="t")
    assert agent.run("Try again", thread="t").question.kind == "uncertain"


@pytest.mark.parametrize(
    ("error", "risk", "status"),
    [
        (TimeoutError(), "write", "waiting"),
        (httpx.ReadTimeout("slow"), "write", "waiting"),
        (ValueError("No such account."), "write", "finished"),
        (TimeoutError(), "read", "finished"),
    ],
)
def test_a_timeout_inside_a_tool_with_side_effects_is_a_doubt_too(make_agent, error, risk, status):
    @tool(risk=risk)
    def send() -> None:
        raise error

    assert make_agent(call("send"), call("send"), "Done.", tools=[send]).run("Go").status == status


def test_a_command_that_was_killed_is_asked_about_even_with_a_longer_timeout(make_agent, work):
    command = "echo sent >> log; sleep 60"
    script = [call("run_shell", command=each, timeout=1) for each in (command, "echo 1 > other")]
    agent = make_agent(*script, call("run_shell", command=command, timeout=90), mode="trust")
    result = agent.run("Go")
    assert (result.question.kind, len(result.calls)) == ("uncertain", 2)
    assert (work / "log").read_text() == "sent\n"


def test_a_call_that_was_cut_off_is_asked_about_after_a_new_message_too(make_agent, pay, wait_for):
    agent = make_agent(call("pay", amount=5), call("pay", amount=5), tools=[pay])
    agent.start("Go", thread="t")
    wait_for(lambda: pay.paid)
    agent.cancel("t")
    assert (agent.run("Go on", thread="t").question.kind, pay.paid) == ("uncertain", [5])
