import psutil
import pytest

from amanu.testing import call
from amanu.tools import resources

PID = call("run_python", code="import os; x = 1; os.getpid()")


@pytest.fixture(autouse=True)
def two_idle(monkeypatch):
    monkeypatch.setattr(resources, "MAX_IDLE", 2)


def test_the_oldest_idle_workers_close_and_the_model_is_told(
    make_agent, endpoint, is_gone, wait_for
):
    agent = make_agent(*[PID, "Done."] * 3, mode="trust")
    pids = [agent.run("Go", thread=name).calls[0].output for name in "abc"]
    wait_for(lambda: is_gone(pids[0]))
    endpoint.add(*[call("run_python", code="x"), "Done."] * 2)
    assert agent.run("More", thread="b").calls[0].output == "1"
    assert "variables and imports of earlier calls are lost" in (
        agent.run("More", thread="a").calls[0].error
    )


def test_a_thread_that_waits_for_an_answer_keeps_its_worker_longest(make_agent, endpoint):
    agent = make_agent(PID, call("ask_human", inquire="?"), *[PID, "Done."] * 3, mode="trust")
    for name in "abcd":
        agent.run("Go", thread=name)
    endpoint.add(call("run_python", code="x"), "Done.")
    assert agent.resume("a", "Go on").calls[-1].output == "1"


def test_a_background_job_that_still_runs_is_left_running(make_agent, endpoint):
    job = call("run_shell", command="exec sleep 600", background=True)
    agent = make_agent(*[job, "Done."] * 3, call("shell_job", job=1, wait=0), "Done.", mode="trust")
    for name in "abc":
        agent.run("Go", thread=name)
    assert "is running" in agent.run("More", thread="a").calls[0].output
    agent.close()
    assert [each for each in psutil.Process().children() if each.name() == "sleep"] == []
