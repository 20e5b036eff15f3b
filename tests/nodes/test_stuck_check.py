import itertools
import json

import pytest

from amanu import Agent
from amanu.testing import Failure, Reply, ScriptedEndpoint, call

LOOK = call("list_files")


def stuck_steps(events):
    return [event.step for event in events if event.type == "stuck"]


def test_a_loop_gets_two_nudges_that_do_not_pile_up_and_then_a_question(make_agent, endpoint):
    texts = ("", "Let me see.", "Once more.", "", "", "", "")
    events = list(make_agent(*(Reply(text, [LOOK]) for text in texts)).stream("Go"))
    assert stuck_steps(events) == [3, 5, 7]
    nudges = [json.dumps(request["messages"]).count(" stuck: ") for request in endpoint.requests]
    assert nudges == [0, 0, 0, 1, 0, 1, 0]
    *_, result, nudge = endpoint.requests[3]["messages"]
    assert (result["role"], nudge["role"]) == ("tool", "user")
    assert "list_files()" in nudge["content"]
    question = events[-1].question
    assert (question.kind, "list_files()" in question.text) == ("stuck", True)


@pytest.mark.parametrize("as_message", [False, True])
def test_guidance_reaches_the_model_from_a_new_agent_and_resets_the_ladder(
    make_agent, endpoint, as_message
):
    make_agent(*[LOOK] * 7).run("Go", thread="t")
    agent = make_agent(LOOK, LOOK, "OK.")
    assert agent.resume("t").question.kind == "stuck"
    say = (
        agent.stream("Look in a/", thread="t")
        if as_message
        else agent.stream_resume("t", "Look in a/")
    )
    events = list(say)
    assert (stuck_steps(events), events[-1].answer, events[-1].steps) == ([], "OK.", 10)
    assert endpoint.requests[7]["messages"][-1] == {"role": "user", "content": "Look in a/"}


def test_stop_ends_it_with_a_summary_and_it_can_still_be_resumed(make_agent):
    agent = make_agent(*[LOOK] * 7, Failure(400), LOOK, "OK.")
    agent.run("Go", thread="t")
    result = agent.resume("t", "Stop.")
    assert (result.status, result.reason) == ("stopped", "stuck")
    assert "list_files() gave the same result 7 times" in result.answer
    assert agent.resume("t").answer == "OK."


@pytest.mark.parametrize(("cycle", "most"), [(1, 8), (2, 12), (3, 16), (4, 20)])
def test_with_nobody_to_ask_a_cycle_stops_within_its_bound(cycle, most):
    calls = itertools.cycle([call("list_files", path="." + "/" * n) for n in range(cycle)])
    with (
        ScriptedEndpoint(lambda _: next(calls)) as endpoint,
        Agent("scripted", base_url=endpoint.url, interactive=False) as agent,
    ):
        result = agent.run("Go")
    assert (result.status, result.reason, len(endpoint.requests)) == ("stopped", "stuck", most)


def test_a_repeated_long_output_is_noticed(make_agent):
    def flood() -> str:
        return "x" * 20_000

    assert stuck_steps(make_agent(*[call("flood")] * 3, "OK.", tools=[flood]).stream("Go")) == [3]


def test_the_threshold_is_a_setting_and_an_earlier_task_does_not_count(make_agent):
    agent = make_agent(LOOK, "OK.", LOOK, LOOK, "OK.", duplicate_threshold=1)
    assert stuck_steps(agent.stream("Go", thread="t")) == []
    assert stuck_steps(agent.stream("Again", thread="t")) == [2]


@pytest.mark.parametrize("off", [{"stuck_check": False}, {"stuck_exempt_tools": ["list_files"]}])
def test_it_can_be_turned_off(make_agent, off):
    assert stuck_steps(make_agent(*[LOOK] * 8, "OK.", **off).stream("Go")) == []


def test_searches_that_find_nothing_are_no_failures(make_agent):
    searches = [call("run_shell", command=f"grep -r name{n} .") for n in range(11)]
    events = list(make_agent(*searches, "None.").stream("Go"))
    assert ([each for each in events if each.type == "stuck"], events[-1].answer) == ([], "None.")
