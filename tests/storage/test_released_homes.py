"""Whole homes that the first release wrote. format-1/README.md says what each thread is."""

import asyncio
import tarfile
from pathlib import Path

import pytest
from langgraph.types import Command

from amanu.testing import call

OLD_WORKSPACE = "/amanu-format-1/workspace"


@pytest.fixture
def agent(either_database, request, make_agent, tmp_path, work):
    """An agent on a copy of the old home, whose workspace has moved. `paid` counts its payments."""
    name = "postgres.tar.gz" if either_database else "home.tar.gz"
    with tarfile.open(Path(__file__).with_name("format-1") / name) as archive:
        archive.extractall(tmp_path, filter="tar")
    (tmp_path / "workspace").replace(work)
    request.getfixturevalue("monkeypatch").chdir(work)
    if either_database:
        request.getfixturevalue("postgres").sql((tmp_path / "threads.sql").read_text())

    def pay(amount: int) -> str:
        made.paid.append(amount)
        return "Paid again."

    made = make_agent(workspace=work, tools=[pay])
    made.paid = []
    return made


def test_waiting_questions_take_their_answers(agent, endpoint, work):
    questions = {info.thread: info.question for info in agent.threads() if info.question}
    assert questions.keys() == {"asking", "approving", "overwriting", "uncertain", "skipped"}
    endpoint.add(*["Done."] * 4)
    for thread, answer in [
        ("asking", "杭州"),
        ("approving", "yes"),
        ("overwriting", "yes"),
        ("uncertain", "retry"),
    ]:
        result = agent.resume(thread, answer, question=questions[thread].id)
        assert (result.answer, result.calls[0].error) == ("Done.", None), thread
    assert endpoint.requests[0]["messages"][-1]["content"] == "杭州"
    assert (work / "approved.txt").read_text() == "approved\n"
    assert ((work / "overwritten.txt").read_text(), agent.paid) == ("theirs\n", [5])


def test_an_old_approval_is_asked_again_if_its_file_has_changed(agent, work):
    (work / "overwritten.txt").write_text("mine\n")
    assert "-mine" in agent.resume("overwriting", "yes").question.text


def test_started_calls_are_not_repeated(agent, endpoint):
    endpoint.add("Done.", call("pay", amount=5), "Carried on.")
    assert agent.resume("recorded").calls[0].output == "Paid 5."
    assert agent.resume("skipped", "Yes").question.kind == "uncertain"
    assert agent.resume("limited").answer == "Carried on."
    assert "This call was cut off" in agent.resume("cut-off").question.text
    assert "Try 2 " in agent.resume("retried").question.text
    assert agent.resume("killed").question.kind == "uncertain"
    assert agent.paid == []


def test_a_call_that_a_late_checkpoint_lost_is_put_back(agent, endpoint):
    graph = agent.build_graph(checkpointer=agent.graph.checkpointer, store=agent.graph.store)
    config = {"configurable": {"thread_id": "late"}}
    endpoint.add("Done.")

    async def main():
        async with agent:
            (pause,) = (await graph.ainvoke({"messages": ["Go"]}, config))["__interrupt__"]
            return pause.value["kind"], await graph.ainvoke(Command(resume="skip"), config)

    kind, state = asyncio.run(main())
    assert (kind, state["outcome"]["answer"], agent.paid) == ("uncertain", "Done.", [])


def test_an_old_grant_holds_for_its_file_and_a_commands_is_asked_again(agent, endpoint, work):
    config = {"configurable": {"thread_id": "granted"}}
    # A grant names its file by the whole path, and the test's workspace is somewhere else.
    grants = agent.graph.get_state(config).values["grants"]
    assert grants == [
        f"changing {OLD_WORKSPACE}/granted.txt",
        "running exactly this: echo x >> log",
    ]
    moved = [each.replace(OLD_WORKSPACE, str(work)) for each in grants]
    agent.graph.update_state(config, {"grants": moved}, as_node="finish")

    edit = call("edit_file", path="granted.txt", old="2", new="3")
    endpoint.add(edit, call("run_shell", command="echo x >> log"))
    assert agent.run("Again", thread="granted").question.call.name == "run_shell"
    assert ((work / "granted.txt").read_text(), (work / "log").read_text()) == ("3\n", "x\n")


def test_snapshots_undo_and_redo(agent, endpoint, work):
    agent.undo("changed")
    assert [(work / f"{name}.txt").read_text() for name in ("changed", "removed")] == ["old\n"] * 2
    assert not (work / "d").exists()
    assert agent.undo("killed").removed == [str(work / "killed.txt")]

    agent.undo("undone", redo=True)
    assert (work / "undone.txt").read_text() == "new"
    endpoint.add("Noted.")
    agent.run("Hello", thread="undone")
    assert "Removed: undone.txt" in endpoint.requests[0]["messages"][-2]["content"]


def test_deleting_an_old_thread_leaves_none_of_its_records(agent):
    for info in agent.threads():
        agent.delete(info.thread)
    assert [item.key for item in agent.graph.store.search(("amanu",), limit=99)] == ["late"]


def test_an_old_thread_has_a_title_and_can_switch_and_compact(agent, endpoint):
    before = {info.thread: info for info in agent.threads()}
    assert all(info.title for info in before.values())
    old = before["granted"]
    assert (old.title, old.usage.input_tokens > 0) == (
        agent.transcript("granted").messages[0].text,
        True,
    )

    endpoint.add("word " * 2000, "The notes.")
    agent.switch("granted", model="gpt-4o")
    result = agent.run("Something else", thread="granted")
    spent = old.usage.input_tokens + result.usage.input_tokens
    assert (result.thread_usage.input_tokens, result.thread_usage.cost) == (spent, None)
    assert agent.compact("granted").window.used < result.window.used - 1500
    new = agent.threads()[0]
    assert (new.title, new.task, result.usage.cost > 0) == (old.title, "Something else", True)
