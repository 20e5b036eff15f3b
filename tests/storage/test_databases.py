"""What SQLite and Postgres must both do."""

import asyncio
from contextlib import closing

import pytest

from amanu import BusyThreadError, UnknownThreadError, UsageError
from amanu.testing import call

pytestmark = pytest.mark.usefixtures("either_database")


def test_a_question_is_answered_by_another_agent_from_any_loop(make_agent, home, either_database):
    with make_agent(call("ask_human", inquire="Which?")) as first:
        question = first.run("Choose", thread="t").question
    agent = make_agent("Blue.", "Again.")
    assert [(t.thread, t.status, t.question) for t in agent.threads()] == [
        ("t", "waiting", question)
    ]
    with pytest.raises(UsageError, match="is not pending"):
        agent.resume("t", "red", question="stale")
    with pytest.raises(UsageError, match="Only an approval"):
        agent.resume("t", edit={"inquire": "What?"})
    assert asyncio.run(agent.aresume("t", "blue", question=question.id)).answer == "Blue."
    with pytest.raises(UsageError, match="no question to answer"):
        agent.resume("t", "blue")
    assert asyncio.run(agent.arun("More", thread="t")).answer == "Again."
    history = agent.graph.get_state_history({"configurable": {"thread_id": "t"}})
    assert next(history).values["messages"] == agent.transcript("t").messages
    assert (home / "threads.sqlite").exists() == (either_database is None)


def test_one_runner_holds_a_thread_and_a_call_that_was_cut_off_is_uncertain(make_agent):
    async def pay() -> None:
        await asyncio.Event().wait()

    first, second = make_agent(call("pay"), "Skipped.", tools=[pay]), make_agent(tools=[pay])
    with closing(first.stream("Pay", thread="t")) as events:
        assert next(events).type == "tool_call"
        assert second.threads()[0].status == "running"
        for attempt in (first.resume, second.resume, second.delete):
            with pytest.raises(BusyThreadError):
                attempt("t")
    assert second.threads()[0].status == "idle"
    assert second.resume("t").question.kind == "uncertain"
    assert first.resume("t", "skip").answer == "Skipped."


def test_nul_survives_in_a_task_a_call_a_result_and_a_question(make_agent):
    text = "a\0b \\u0000 \ufdd00 😀"

    def echo(text: str) -> str:
        return text

    script = [*[call("echo", text=text)] * 3, call("ask_human", inquire=text), text]
    assert make_agent(*script, tools=[echo]).run(text, thread="t").status == "waiting"
    agent = make_agent(tools=[echo])
    (info,) = agent.threads()
    assert (info.task, info.question.text) == (text, text)
    result = agent.resume("t", text)
    assert (result.answer, result.calls[0].output) == (text, text)


def test_a_deleted_thread_is_gone_and_its_id_starts_afresh(make_agent):
    agent = make_agent(call("write_file", path="a", content="A"), "One.", "Two.", "Three.")
    for thread in ("t", "t.%"):
        agent.run("Go", thread=thread)
    agent.delete("t")
    with pytest.raises(UnknownThreadError):
        agent.resume("t")
    assert [info.thread for info in agent.threads()] == ["t.%"]
    agent.run("Again", thread="t")
    assert [message.text for message in agent.transcript("t").messages] == ["Again", "Three."]
