import random

import pytest

from amanu import UsageError, tool
from amanu.testing import call

ASK = call("ask_human", inquire="Which colour?", options=["red", "blue"])
TOUCH = call("run_shell", command="touch made")


def test_a_question_pauses_and_another_agent_answers_it(make_agent, endpoint):
    events = list(make_agent(ASK, "Blue it is.").stream("Paint"))
    assert [event.type for event in events] == ["done"]
    asked = events[0].question
    assert (asked.kind, asked.text, asked.options) == ("ask", "Which colour?", ["red", "blue"])

    called, answered, *_, done = make_agent().stream_resume(events[0].thread, "blue")
    assert (called.type, called.call_id, answered.output) == (
        "tool_call",
        asked.call.call_id,
        "blue",
    )
    assert (done.status, done.steps) == ("finished", 2)
    assert endpoint.requests[1]["messages"][-1]["content"] == "blue"


def test_resuming_with_no_answer_shows_the_same_question(make_agent):
    agent = make_agent(ASK)
    first = agent.run("Paint")
    assert agent.resume(first.thread) == first


def test_an_empty_answer_tells_the_model_so(make_agent):
    agent = make_agent(ASK, "OK.")
    assert "no answer" in agent.resume(agent.run("Paint").thread, "").calls[0].output


def test_a_new_message_answers_the_pending_question(make_agent, endpoint):
    agent = make_agent(ASK, "OK.")
    result = agent.run("green", thread=agent.run("Paint").thread)
    assert (result.steps, result.calls[0].output) == (2, "green")
    roles = [message["role"] for message in endpoint.requests[1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool"]


@pytest.mark.parametrize("answer", ["yes", "y", " YES ", "是", "确认", "always"])
def test_these_answers_approve(make_agent, work, answer):
    agent = make_agent(TOUCH, "Done.")
    waiting = agent.run("Go")
    assert (waiting.question.kind, waiting.question.call.name) == ("approval", "run_shell")
    assert "touch made" in waiting.question.text
    assert not (work / "made").exists()
    assert agent.resume(waiting.thread, answer).files == [str(work / "made")]


@pytest.mark.parametrize("answer", ["no", "", "yes, but use another name", "不是", "retry"])
def test_any_other_answer_refuses_and_goes_to_the_model(make_agent, work, answer):
    agent = make_agent(TOUCH, "OK.")
    error = agent.resume(agent.run("Go").thread, answer).calls[0].error
    assert "refused" in error
    assert answer in ("no", "") or answer in error
    assert not (work / "made").exists()


def test_a_new_message_never_approves(make_agent, work):
    agent = make_agent(TOUCH, "OK.")
    assert "refused" in agent.run("yes", thread=agent.run("Go").thread).calls[0].error
    assert not (work / "made").exists()


def test_an_answer_reaches_only_the_question_it_was_given_for(make_agent, work):
    agent = make_agent([TOUCH, call("run_shell", command="touch second")])
    first = agent.run("Go")
    second = agent.resume(first.thread, "yes", question=first.question.id)
    assert second.question.id != first.question.id
    with pytest.raises(UsageError, match="not pending"):
        agent.resume(first.thread, "yes", question=first.question.id)
    assert [path.name for path in work.iterdir()] == ["made"]
    assert agent.resume(first.thread).question == second.question


def test_an_edit_runs_the_persons_arguments_and_a_bad_one_costs_nothing(make_agent, work):
    agent = make_agent(TOUCH, "Done.")
    thread = agent.run("Go").thread
    with pytest.raises(UsageError, match="comand"):
        agent.resume(thread, edit={"comand": "touch other"})
    (ran,) = agent.resume(thread, edit={"command": "touch other"}).calls
    assert ran.args == {"command": "touch other"}
    assert "changed the arguments" in ran.output
    assert [path.name for path in work.iterdir()] == ["other"]


def test_overwriting_the_persons_file_asks_with_a_diff(make_agent, work):
    (work / "a.txt").write_text("keep\nold\n")
    result = make_agent(call("write_file", path="a.txt", content="keep\nnew\n")).run("Go")
    assert result.question.text == "Overwrite a.txt?\n@@ line 1\n keep\n-old\n+new"
    assert (work / "a.txt").read_text() == "keep\nold\n"


def test_the_threads_own_file_is_free_until_the_person_changes_it(make_agent, work):
    write = call("write_file", path="a.txt", content="one")
    agent = make_agent(write, call("edit_file", path="a.txt", old="one", new="two"), "Done.", write)
    first = agent.run("Go")
    assert (first.status, (work / "a.txt").read_text()) == ("finished", "two")
    (work / "a.txt").write_text("the person's work")
    assert agent.run("Again", thread=first.thread).question.kind == "approval"


@pytest.mark.parametrize("path", [".env", "AGENTS.md", "sub/.git/hooks/pre-commit"])
def test_files_that_steer_later_runs_ask_even_when_new(make_agent, path):
    assert make_agent(call("write_file", path=path, content="x")).run("Go").status == "waiting"


def test_a_file_that_appears_during_a_pause_is_not_overwritten_unasked(make_agent, work):
    agent = make_agent([ASK, call("write_file", path="a.txt", content="x")])
    thread = agent.run("Go").thread
    (work / "a.txt").write_text("mine")
    assert agent.resume(thread, "red").question.kind == "approval"


def test_a_users_tool_can_ask_for_approval(make_agent):
    @tool(risk="ask")
    def pay(amount: int) -> str:
        return f"paid {amount}"

    agent = make_agent(call("pay", amount=5), "Done.", tools=[pay])
    waiting = agent.run("Go")
    assert '"amount": 5' in waiting.question.text
    assert agent.resume(waiting.thread, "yes").calls[0].output == "paid 5"


def test_unattended_it_never_pauses_and_approves_nothing(make_agent, work):
    asked, refused = make_agent(ASK, TOUCH, "OK.", interactive=False).run("Go").calls
    assert "nobody can answer" in asked.output
    assert "Refused" in refused.error
    assert not (work / "made").exists()


def test_without_a_sandbox_auto_says_so_and_asks(make_agent, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    notice, done = make_agent(TOUCH, mode="auto").stream("Go")
    assert "no sandbox" in notice.text
    assert done.status == "waiting"


def test_an_answer_that_is_given_counts_even_when_unattended(make_agent):
    thread = make_agent(ASK, ASK, "OK.").run("Go").thread
    given, later = make_agent(interactive=False).resume(thread, "blue").calls
    assert (given.output, "nobody can answer" in later.output) == ("blue", True)


@pytest.mark.parametrize("first", [ASK, TOUCH])
def test_terminate_in_the_same_reply_waits_until_the_model_has_read_the_person(make_agent, first):
    agent = make_agent([first, call("terminate", answer="Too soon.")], "Understood.")
    assert agent.resume(agent.run("Go").thread, "Do it otherwise").answer == "Understood."


def test_an_approval_is_asked_again_if_the_file_changed_meanwhile(make_agent, work):
    agent = make_agent(call("write_file", path="AGENTS.md", content="x"), "Done.")
    agent.run("Go", thread="t")
    (work / "AGENTS.md").write_text("mine")
    assert "-mine" in agent.resume("t", "yes").question.text
    assert agent.resume("t", "yes").files == [str(work / "AGENTS.md")]


@pytest.mark.parametrize(
    "change",
    [
        call("write_file", path="a.pdf", content="x"),
        call("generate_pdf", path="a.pdf", content="x"),
    ],
)
def test_an_approval_is_asked_again_if_a_binary_file_changed_meanwhile(make_agent, work, change):
    (work / "a.pdf").write_bytes(random.Random(1).randbytes(5000))
    agent = make_agent(change, "Done.")
    first = agent.run("Go", thread="t").question
    (work / "a.pdf").write_bytes(mine := random.Random(2).randbytes(5000))
    second = agent.resume("t", edit={"content": "y"}).question
    assert (second.text, (work / "a.pdf").read_bytes()) == (first.text, mine)
    (work / "a.pdf").touch()  # which changes nothing that was approved
    assert agent.resume("t", "yes").files == [str(work / "a.pdf")]
