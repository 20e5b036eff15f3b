"""Long tasks in small windows."""

import itertools
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amanu import Agent, tool
from amanu.testing import Failure, Reply, ScriptedEndpoint, call

TASK = "Count the pages, and never touch the blue folder."
OVERFLOW = Failure(400, {"error": {"code": "context_length_exceeded", "message": "Too long."}})


@tool(risk="read")
def page(number: int, size: int = 2000, filler: str = "word ") -> str:
    """One page."""
    return f"Page {number}: " + (filler * size)[:size] + f" end of {number}"


def is_summary(request):
    return "tools" not in request


def script(*steps, notes="Junk."):
    """The steps, whatever summaries are asked for between them."""
    left = itertools.chain(*steps, itertools.repeat("Done."))
    return lambda request: notes if is_summary(request) else next(left)


def pages(count, **args):
    return (call("page", number=n, **args) for n in range(count))


def agent_for(endpoint, **options):
    options = {"tools": [page], "max_steps": 600, "mode": "trust", **options}
    return Agent("scripted", base_url=endpoint.url, **options)


def compactions(events):
    return [e.text for e in events if e.type == "notice" and e.text.startswith("Compacted")]


def text_of(request):
    return json.dumps(request["messages"], ensure_ascii=False)


def test_500_steps_fit_8000_tokens_and_requests_grow_by_appending():
    with (
        ScriptedEndpoint(script(pages(500)), window=8000) as endpoint,
        agent_for(endpoint) as agent,
    ):
        events = list(agent.stream(TASK, thread="t"))
        stored = agent.transcript("t").messages
    done = events[-1]
    assert (done.answer, done.steps, endpoint.refusals) == ("Done.", 501, [])
    assert endpoint.overflows == 1  # from which it learnt the window
    assert {"role": "user", "content": TASK} in endpoint.requests[-1]["messages"]
    assert [m.text for m in stored if m.type == "tool"] == [page(n) for n in range(500)]
    assert "Junk." not in "".join(event.text for event in events if event.type == "message")

    sent = [text_of(request)[:-1] for request in endpoint.requests if not is_summary(request)]
    breaks = sum(not new.startswith(old) for old, new in itertools.pairwise(sent))
    assert breaks == len(compactions(events)) < 150
    assert "files" in compactions(events)[0]
    assert any("summarising" in text for text in compactions(events))


@pytest.mark.parametrize(
    "notes", ["乱" * 5000, Failure(500), call("list_files")], ids=["junk", "failure", "call"]
)
def test_the_users_words_the_plan_and_the_actions_survive_any_summary(notes):
    opening = [
        call("plan", steps=["Count the pages", "Report back"]),
        call("ask_human", inquire="Which colour?"),
        call("write_file", path="made.txt", content="x"),
    ]
    look = [call("read_file", path="output:actions", limit=5)]
    play = script(["Noted."], opening, pages(40, filler="字", size=400), look, notes=notes)
    with (
        ScriptedEndpoint(play, window=6000) as endpoint,
        agent_for(endpoint, context_window=6000) as agent,
    ):
        agent.run("Always answer in French.", thread="t")
        agent.run(TASK, thread="t")
        result = agent.resume("t", "Ultramarine")
    assert (result.answer, endpoint.overflows, endpoint.refusals) == ("Done.", 0, [])
    _, task, summary, *_ = (message["content"] for message in endpoint.requests[-1]["messages"])
    assert task == TASK
    for kept in ("in French", "Which colour?", "Ultramarine", "[ ] Report back", "made.txt"):
        assert kept in summary
    assert "made.txt" in result.calls[-1].output


def test_an_unfinished_plan_and_an_answer_outlast_a_new_message_and_a_sudden_overflow():
    answer = "Ultramarine, but never on the north wall, and only after the plaster has dried."
    opening = [call("plan", steps=["Report back"]), call("ask_human", inquire="Which colour?")]
    play = script(opening, ["So far."], pages(8, size=9), [OVERFLOW] * 2)
    with ScriptedEndpoint(play) as endpoint, agent_for(endpoint) as agent:
        agent.resume(agent.run(TASK, thread="t").thread, answer)
        assert agent.run("Continue", thread="t").answer == "Done."
    summary = endpoint.requests[-1]["messages"][2]["content"]
    assert [kept for kept in (TASK, answer, "[ ] Report back") if kept not in summary] == []


def test_notes_that_fail_are_not_waited_for_and_are_asked_for_again_if_the_task_stops():
    play, broken = script(pages(40, size=280), notes="The notes."), []

    def failing(request):
        is_over = any("tools" in each for each in broken)
        if is_over or not (broken or is_summary(request)):
            return play(request)
        broken.append(request)
        return Failure(500) if is_summary(request) else Failure(402, "Insufficient Balance")

    with (
        ScriptedEndpoint(failing) as endpoint,
        agent_for(endpoint, context_window=5000, retry_seconds=600) as agent,
    ):
        assert "out of credit" in agent.run(TASK, thread="t").reason
        assert agent.resume("t").answer == "Done."
    assert ("tools" in broken[-1], endpoint.requests.count(broken[0])) == (True, len(broken))


def test_a_dropped_output_can_be_read_again_and_a_summary_is_made_from_what_was_dropped():
    def read_back(request):
        return call("read_file", path=re.search(r"output:\w{9}", text_of(request))[0])

    steps = iter([*pages(12), read_back, *pages(60)])

    def play(request):
        step = "The notes." if is_summary(request) else next(steps, "Done.")
        return step(request) if callable(step) else step

    with ScriptedEndpoint(play) as endpoint, agent_for(endpoint, context_window=8000) as agent:
        result = agent.run(TASK)
    assert page(0) in result.calls[12].output
    asked = next(filter(is_summary, endpoint.requests))
    assert (TASK in text_of(asked), "end of 0" in text_of(asked)) == (True, True)
    assert "The notes." in text_of(endpoint.requests[-1])


@pytest.mark.parametrize(
    "step",
    [
        [call("page", number=n, size=7000, filler="字") for n in range(8)],
        [call("page", number=n, size=10) for n in range(200)],
        call("write_file", path="a", content="word " * 20_000),
        Reply("字" * 9000, [call("list_files")]),
    ],
    ids=["outputs", "calls", "arguments", "text"],
)
def test_one_step_that_is_larger_than_the_window_is_cut_to_fit(step):
    with ScriptedEndpoint(script([step]), window=8000) as endpoint, agent_for(endpoint) as agent:
        assert (agent.run(TASK).answer, endpoint.refusals) == ("Done.", [])


def test_an_overflow_that_names_no_limit_is_met_until_the_request_fits():
    play = script(pages(25))

    def strict(request):
        return OVERFLOW if len(json.dumps(request)) > 24_000 else play(request)

    with ScriptedEndpoint(strict) as endpoint, agent_for(endpoint) as agent:
        assert agent.run(TASK).answer == "Done."
    assert sum(len(json.dumps(request)) > 24_000 for request in endpoint.requests) <= 2


def test_an_endpoint_that_counts_more_tokens_and_reports_none_is_soon_learnt():
    play, refused = script(pages(40, size=700, filler="字")), []

    def strict(request):
        request.pop("stream_options")
        if len(json.dumps(request)) // 3 <= 8000:
            return play(request)
        refused.append(request)
        return Failure(400, "This model's maximum context length is 8000 tokens.")

    with ScriptedEndpoint(strict) as endpoint, agent_for(endpoint) as agent:
        assert agent.run(TASK).answer == "Done."
    assert len(refused) <= 3


def test_a_task_that_cannot_fit_is_an_error_that_says_so_and_the_thread_goes_on():
    with ScriptedEndpoint(script(), window=8000) as endpoint, agent_for(endpoint) as agent:
        result = agent.run("word " * 20_000, thread="t")
        assert (result.status, len(endpoint.requests)) == ("error", 2)
        assert "Put a long text in a file" in result.reason
        assert agent.run("Just say done.", thread="t").answer == "Done."


@pytest.mark.parametrize("model", ["ollama:small", "scripted"])
def test_an_endpoint_that_silently_cuts_the_prompt_is_noticed(model):
    numbers = itertools.count()

    def play(request):
        tokens = min(len(json.dumps(request)) // 4, 4096)
        if is_summary(request) or (number := next(numbers)) >= 25:
            delta = {"content": "Done."}
        else:
            function = {"name": "page", "arguments": json.dumps({"number": number})}
            delta = {"tool_calls": [{"index": 0, "id": "1", "function": function}]}
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": "stop"}
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
        return Reply(raw=[{"choices": [choice], "usage": usage}])

    with (
        ScriptedEndpoint(play) as endpoint,
        Agent(model, base_url=endpoint.url, tools=[page], context_window=32_000) as agent,
    ):
        events = list(agent.stream(TASK))
    (notice,) = (event for event in events if event.type == "notice" and event.discarded)
    assert "read only 4,096" in notice.text
    assert len(json.dumps(endpoint.requests[-1])) // 4 < 4096


CALLS = st.one_of(
    st.builds(
        call, st.just("page"), number=st.integers(0, 1), size=st.sampled_from([9, 900, 7000])
    ),
    st.sampled_from(
        [
            call("write_file", path="a", content="字" * 900),
            call("ask_human", inquire="?"),
            call("plan", steps=["One"]),
        ]
    ),
)
STEPS = st.one_of(
    st.lists(CALLS, min_size=1, max_size=4).map(lambda calls: [calls]),
    CALLS.map(lambda one: [one] * 7),
    st.sampled_from([["Text."], [Reply()], [OVERFLOW], [Reply("cut", cut=True)]]),
)
MOVES = st.tuples(st.sampled_from(["A new task", "resume", "stop", "Go on"]), st.integers(1, 40))


@settings(max_examples=10)
@given(steps=st.lists(STEPS, min_size=3, max_size=8), moves=st.lists(MOVES, min_size=2, max_size=5))
def test_whatever_is_compacted_cancelled_or_nudged_every_request_is_acceptable(steps, moves):
    replies = [reply for step in steps for reply in step]
    with (
        ScriptedEndpoint(lambda _: replies.pop() if replies else "End.", window=4000) as endpoint,
        agent_for(endpoint, max_steps=9, next_step_prompt="Next?") as agent,
    ):
        thread = agent.run(TASK).thread
        for move, patience in moves:
            if move == "A new task":
                events = agent.stream(move, thread=thread)
            else:
                asked = move != "resume" and agent.transcript(thread).result.question
                events = agent.stream_resume(thread, move if asked else None)
            list(itertools.islice(events, patience))
            events.close()
        replies.clear()
        for _ in range(5):
            result = agent.run("Finish now", thread=thread)
        assert (result.answer, endpoint.refusals) == ("End.", [])


def test_agents_md_is_in_the_prompt_and_stays_as_it_was_until_the_next_task(
    make_agent, endpoint, work, monkeypatch
):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdef")
    (work / "AGENTS.md").write_bytes(
        "请用中文回答，并且保持简短。\r\nsk-0123456789abcdef".encode("gbk")
    )
    change = call("write_file", path="AGENTS.md", content="Be brief.")
    agent = make_agent(change, "OK.", "OK.", mode="trust", system_prompt="Mine.")
    agent.run("Go", thread="t")
    agent.run("Again", thread="t")
    first, second, third = (request["messages"][0]["content"] for request in endpoint.requests)
    assert first.startswith("Mine.") and first.endswith("请用中文回答，并且保持简短。\n[hidden]")
    assert (second, third.endswith("\nBe brief.")) == (first, True)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda file: file.symlink_to("/etc/passwd"), "leaves the workspace"),
        (lambda file: file.write_bytes(b"\x89PNG\0\0\1\2" * 99), "not a text file"),
        (lambda file: file.write_text("规则\n" * 100_000), "first 32 KB"),
    ],
)
def test_an_agents_md_that_cannot_be_used_whole_gets_a_notice(
    make_agent, endpoint, work, make, said
):
    make(work / "AGENTS.md")
    notice, *_, done = make_agent("OK.").stream("Go")
    assert (said in notice.text, done.status) == (True, "finished")
    prompt = endpoint.requests[0]["messages"][0]["content"]
    assert ("root:" in prompt, len(prompt.encode()) < 34_000) == (False, True)


def test_a_long_agents_md_is_cut_once_an_overflow_shows_the_window(work):
    (work / "AGENTS.md").write_text("Be brief.\n" * 3000)
    with ScriptedEndpoint(script(), window=8000) as endpoint, agent_for(endpoint) as agent:
        assert agent.run(TASK).answer == "Done."
    assert endpoint.requests[-1]["messages"][0]["content"].endswith("[The rest is in AGENTS.md.]")
