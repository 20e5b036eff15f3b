import itertools
import json

from amanu.testing import Failure, Reply, call

LOOK = call("list_files")


def stuck_steps(events):
    return [event.step for event in events if event.type == "stuck"]


def test_the_same_call_and_result_earns_a_nudge_that_does_not_pile_up(make_agent, endpoint):
    script = [Reply(text, [LOOK]) for text in ("", "Let me see.", "Once more.", "")]
    assert stuck_steps(make_agent(*script, call("read_file", path="a"), "OK.").stream("Go")) == [
        3,
        4,
    ]
    nudges = [json.dumps(request).count("You seem stuck") for request in endpoint.requests]
    assert nudges == [0, 0, 0, 1, 1, 0]
    *_, result, nudge = endpoint.requests[3]["messages"]
    assert (result["role"], nudge["role"]) == ("tool", "user")
    assert "list_files()" in nudge["content"]


def test_the_same_text_earns_a_nudge_and_empty_text_does_not(make_agent):
    for text, expected in (("Trying again.", [3]), ("", [])):
        script = [Reply(text, [call("read_file", path=name)]) for name in "abc"]
        assert stuck_steps(make_agent(*script, "OK.").stream("Go")) == expected


def test_the_same_call_with_results_that_progress_is_not_stuck(make_agent):
    counter = itertools.count()

    def poll() -> int:
        return next(counter)

    assert stuck_steps(make_agent(*[call("poll")] * 5, "OK.", tools=[poll]).stream("Go")) == []


def test_a_repeated_long_output_is_noticed(make_agent):
    def flood() -> str:
        return "x" * 20_000

    assert stuck_steps(make_agent(*[call("flood")] * 3, "OK.", tools=[flood]).stream("Go")) == [3]


def test_the_threshold_is_a_setting_and_an_earlier_task_does_not_count(make_agent):
    agent = make_agent(LOOK, "OK.", LOOK, LOOK, "OK.", duplicate_threshold=1)
    assert stuck_steps(agent.stream("Go", thread="t")) == []
    assert stuck_steps(agent.stream("Again", thread="t")) == [2]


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
    for closing in (Failure(400), call("write_file", path="a", content="x")):
        result = make_agent(LOOK, closing, max_steps=1).run("Go")
        assert (result.status, result.reason) == ("stopped", "max_steps")
        assert "- list_files()" in result.answer
    assert list(work.iterdir()) == []


def test_an_answer_on_the_last_step_is_a_finish(make_agent):
    assert make_agent(LOOK, "OK.", max_steps=2).run("Go").status == "finished"
