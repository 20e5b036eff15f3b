import json

import pytest

from amanu.testing import Failure, Reply, ScriptedCall, call

WRITTEN = (
    '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": "x"}}</tool_call>'
)


def test_a_plain_answer_ends_the_task_after_one_request(make_agent, endpoint):
    result = make_agent("Paris.").run("Capital of France?")
    assert (result.status, result.answer, result.steps) == ("finished", "Paris.", 1)
    assert len(endpoint.requests) == 1
    assert result.usage.input_tokens > 0 < result.usage.output_tokens


@pytest.mark.parametrize(
    "empty", [Reply(), Reply(" \n"), Reply(reasoning="hm"), "<think>hm</think>"]
)
def test_empty_replies_are_retried_and_then_an_error_that_can_be_resumed(make_agent, empty):
    agent = make_agent(empty, empty, empty, empty, "At last.")
    result = agent.run("Speak")
    assert (result.status, result.steps) == ("error", 3)
    assert "no usable reply" in result.reason
    assert agent.resume(result.thread).answer == "At last."


@pytest.mark.parametrize(
    "text",
    [
        WRITTEN,
        'I will do it:\n```json\n{"name": "write_file", "arguments": {"path": "a"}}\n```',
        'write_file(path="a", content="x")',
    ],
)
def test_a_call_written_as_text_is_corrected_once_and_never_run(make_agent, endpoint, work, text):
    result = make_agent(text, text).run("Write a")
    assert "written as text" in endpoint.requests[1]["messages"][-1]["content"]
    assert (result.status, result.answer, result.calls) == ("finished", text, [])
    assert list(work.iterdir()) == []


def test_an_answer_that_only_mentions_a_tool_is_not_corrected(make_agent):
    assert make_agent('I used write_file(…) on {"name": "Ann"}.').run("Go").steps == 1


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (
            Reply(calls=[ScriptedCall("run_shell", '{"command":"touch a')], finish_reason="length"),
            "cut off",
        ),
        (Reply(calls=[ScriptedCall("list_files", "")], finish_reason="length"), "cut off"),
        (ScriptedCall("run_shell", '{"command":"touch a"'), "not valid JSON"),
        (ScriptedCall("run_shell", "{'command': 'touch a'}"), "not valid JSON"),
        (ScriptedCall("run_shell", '{"command":"touch a","timeout":NaN}'), "not valid JSON"),
        (ScriptedCall("run_shell", '{"command":"touch a \\ud83d"}'), "not valid JSON"),
        (ScriptedCall("run_shell", '["touch a"]'), "one JSON object"),
        (call("run_shel", command="touch a"), "Did you mean 'run_shell'"),
        (call("run.shell", command="touch a"), "no tool named 'run.shell'"),
        (call("", command="touch a"), "no tool named"),
        (call("write_file", path="a", content=["x"]), "content: Input should be a valid string"),
        (call("write_file", path="a"), "content: Field required"),
        (call("write_file", path="a", content="x", append=True), "append: Extra inputs"),
        (call("terminate", status="maybe"), "status: Input should be"),
    ],
)
@pytest.mark.parametrize("mode", ["ask", "trust"])
def test_a_bad_call_never_runs_and_the_model_is_told(make_agent, endpoint, work, bad, told, mode):
    result = make_agent(bad, "Sorry.", mode=mode).run("Go")
    assert (result.status, result.answer) == ("finished", "Sorry.")
    assert told in result.calls[0].error
    *_, asked, answered = endpoint.requests[1]["messages"]
    assert told in answered["content"]
    assert isinstance(json.loads(asked["tool_calls"][0]["function"]["arguments"]), dict)
    assert list(work.iterdir()) == []


@pytest.mark.parametrize("how", [{"cut": True}, {"finish_reason": "error"}])
def test_a_reply_that_breaks_off_runs_nothing_and_can_be_resumed(make_agent, work, how):
    agent = make_agent(Reply(calls=[call("write_file", path="a", content="x")], **how), "Fine.")
    result = agent.run("Go")
    assert result.status == "error"
    assert ("cut off" if "cut" in how else "error") in result.reason
    assert list(work.iterdir()) == []
    assert agent.resume(result.thread).answer == "Fine."


def test_required_gets_one_correction_and_then_an_error(make_agent, endpoint):
    result = make_agent("Text.", "More text.", tool_choice="required").run("Go")
    assert [request["tool_choice"] for request in endpoint.requests] == ["required"] * 2
    assert result.status == "error"
    assert "tool_choice" in result.reason


def test_required_can_always_finish_by_terminate(make_agent):
    agent = make_agent(
        "Text.", call("terminate", answer="42"), tool_choice="required", builtin_tools=[]
    )
    assert agent.run("Go").answer == "42"


def test_under_none_a_call_is_refused(make_agent, endpoint, work):
    result = make_agent(call("write_file", path="a", content="x"), "OK.", tool_choice="none").run(
        "Go"
    )
    assert endpoint.requests[0]["tool_choice"] == "none"
    assert "turned off" in result.calls[0].error
    assert list(work.iterdir()) == []


def test_next_step_prompt_ends_each_request_and_is_never_stored(make_agent, endpoint):
    agent = make_agent(call("list_files"), "Done.", next_step_prompt="WHAT NEXT")
    result = agent.run("Go")
    for request in endpoint.requests:
        assert request["messages"][-1] == {"role": "user", "content": "WHAT NEXT"}
        assert json.dumps(request).count("WHAT NEXT") == 1
    assert "WHAT NEXT" not in str(agent.transcript(result.thread).messages)


def test_each_request_starts_with_the_one_before(make_agent, endpoint):
    make_agent(call("list_files"), call("write_file", path="a", content="x"), "Done.").run("Go")
    assert len(endpoint.requests) == 3
    for before, after in zip(endpoint.requests, endpoint.requests[1:], strict=False):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert after["tools"] == before["tools"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "do not ask first"),
        ({"mode": "trust"}, "ask before you destroy"),
        ({"interactive": False}, "Nobody can answer"),
        ({"name": "Ada"}, "You are Ada"),
        ({"system_prompt": "Mine {braces}"}, "Mine {braces}"),
    ],
)
def test_the_system_prompt_fits_the_settings(make_agent, endpoint, options, expected):
    make_agent("OK.", **options).run("Go")
    assert expected in endpoint.requests[0]["messages"][0]["content"]


def test_reasoning_is_streamed_and_goes_back_with_its_calls(make_agent, endpoint):
    agent = make_agent(
        Reply(reasoning="I should look around first.", calls=[call("list_files")]), "OK."
    )
    thought = "".join(event.text for event in agent.stream("Go") if event.type == "reasoning")
    assert thought == "I should look around first."
    assert endpoint.requests[1]["messages"][2]["reasoning_content"] == thought


def test_a_failure_midway_keeps_the_work_and_is_not_shown_to_the_model(make_agent, endpoint):
    agent = make_agent(call("write_file", path="a", content="x"), Failure(400, "kaput"), "Done.")
    result = agent.run("Go")
    assert result.status == "error"
    assert "kaput" in result.reason
    assert "write_file" in result.answer
    resumed = agent.resume(result.thread)
    assert (resumed.status, resumed.steps, len(resumed.files)) == ("finished", 2, 1)
    assert endpoint.requests[2]["messages"] == endpoint.requests[1]["messages"]


def test_an_empty_reply_does_not_use_up_the_one_correction(make_agent):
    assert make_agent(Reply(), WRITTEN, "Corrected.").run("Go").answer == "Corrected."
