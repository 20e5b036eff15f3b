"""Tasks that end at a limit."""

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from amanu import Agent
from amanu.testing import Failure, call

LOOK = call("list_files")


def test_max_steps_gives_a_closing_answer_and_resume_a_fresh_allowance(make_agent, endpoint):
    writes = [call("write_file", path=name, content="x") for name in "abcd"]
    agent = make_agent(*writes[:2], "Half done.", *writes[2:], "Nearly.", "All done.", max_steps=2)
    first = agent.run("Go")
    assert (first.status, first.reason, first.answer) == ("stopped", "max_steps", "Half done.")
    assert endpoint.requests[2]["tool_choice"] == "none"
    second = agent.resume(first.thread)
    assert (first.steps, second.steps, second.reason, len(second.files)) == (2, 4, "max_steps", 4)
    assert second.usage.input_tokens > first.usage.input_tokens
    assert agent.resume(first.thread).answer == "All done."


def test_when_the_closing_request_fails_or_calls_a_tool_the_steps_are_listed(make_agent, work):
    written = '<tool_call>{"name": "list_files"}</tool_call>'
    for closing in (Failure(400), call("write_file", path="a", content="x"), written):
        result = make_agent(LOOK, closing, max_steps=1).run("Go")
        assert (result.status, result.reason) == ("stopped", "max_steps")
        assert "- list_files()" in result.answer
    assert list(work.iterdir()) == []


def test_an_answer_on_the_last_step_is_a_finish(make_agent):
    assert make_agent(LOOK, "OK.", max_steps=2).run("Go").status == "finished"


def test_a_token_budget_stops_the_task_and_resume_grants_it_again(make_agent, endpoint):
    def step(request):
        if request.get("tool_choice") == "none":
            return "Some done."
        return call("write_file", path=f"{len(endpoint.requests)}.txt", content="x")

    agent = make_agent(*[step] * 20, token_budget=4000)
    first = agent.run("Go")
    assert (first.status, first.reason, first.answer) == ("stopped", "budget", "Some done.")
    assert first.usage.input_tokens + first.usage.output_tokens >= 4000
    assert "token budget" in endpoint.requests[-1]["messages"][-1]["content"]
    second = agent.resume(first.thread)
    assert (second.reason, second.steps > first.steps + 1) == ("budget", True)


def test_a_budget_holds_for_a_model_that_reports_no_usage():
    class Silent(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    writes = ({"name": "write_file", "args": {"path": str(n), "content": ""}} for n in range(30))
    replies = (AIMessage("", tool_calls=[{**each, "id": "1"}]) for each in writes)
    with Agent(Silent(messages=replies, disable_streaming=True), token_budget=5000) as agent:
        result = agent.run("Go")
    assert (result.reason, result.usage.input_tokens) == ("budget", 0)


def test_with_no_closing_reply_the_plan_says_what_remains(make_agent):
    steps = [{"step": "Read", "status": "done"}, {"step": "Write", "status": "pending"}]
    result = make_agent(call("plan", steps=steps), Failure(400), max_steps=1).run("Go")
    assert result.answer.endswith("Still to do:\n[ ] Write")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["Read"], [("Read", "pending")]),
        ([{"title": "读", "status": "Completed"}], [("读", "done")]),
        ([{"step": "Read", "status": "in progress"}], [("Read", "in_progress")]),
        ([{"step": "Read", "status": "maybe"}], [("Old", "pending")]),
        ([{"status": "done"}], [("Old", "pending")]),
        (["x" * 301], [("Old", "pending")]),
        ([], []),
    ],
)
def test_the_result_has_the_latest_plan_that_was_accepted(make_agent, steps, expected):
    result = make_agent(call("plan", steps=["Old"]), call("plan", steps=steps), "OK.").run("Go")
    assert [(each.step, each.status) for each in result.plan] == expected
