"""What holds over Chat Completions, Responses and Anthropic's Messages alike."""

import asyncio
import json
from itertools import permutations

import pytest
from PIL import Image

from amanu import build_graph
from amanu.models.failures import retries
from amanu.testing import Failure, Reply, ScriptedCall, call

LOOK = call("list_files", path=".")
WRITE = call("write_file", path="a", content="x")
LIMITS = {
    "chat": "max_completion_tokens",
    "responses": "max_output_tokens",
    "messages": "max_tokens",
}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "_LONGEST_WAIT", 0.001)


def watch(agent, **options):
    *events, done = agent.stream("Go", **options)
    return [event.text for event in events if event.type == "notice"], done


def test_text_and_reasoning_are_streamed_and_the_reasoning_goes_back(wire):
    first = Reply("I will look.", [LOOK, call("list_files")], reasoning="A thought of some length")
    *events, done = wire.agent(first, "It is empty.").stream("Go")
    said = {
        kind: "".join(event.text for event in events if event.type == kind)
        for kind in ("reasoning", "message")
    }
    assert said == {"reasoning": first.reasoning, "message": "I will look.It is empty."}
    assert (done.answer, [each.error for each in done.calls]) == ("It is empty.", [None, None])
    assert json.dumps(wire.last).count(first.reasoning) == 1
    assert done.usage.input_tokens > 1000


def test_clients_of_the_graph_get_plain_text_once(wire):
    async def run():
        graph, config = build_graph(**wire.settings), {"configurable": {"thread_id": "t"}}
        stream = graph.astream({"messages": ["Go"]}, config, stream_mode=["messages", "values"])
        return [each async for each in stream]

    wire.server.add(Reply("An answer in pieces.", reasoning="Hm"))
    parts = asyncio.run(run())
    pieces = [part[0] for mode, part in parts if mode == "messages" and part[0].type != "human"]
    assert "".join(piece.text for piece in pieces) == "An answer in pieces."
    assert parts[-1][1]["messages"][-1].content == "An answer in pieces."


def test_a_broken_stream_is_retried_and_none_of_its_calls_run(wire, work):
    half = ScriptedCall("write_file", '{"path": "a", "content": "x')
    broken = [
        Reply(calls=[half], cut=True),
        Reply(calls=[WRITE], cut=True),
        Reply(calls=[WRITE], finish_reason="error"),
        Reply(raw=[{"type": "ping"}], cut=True),
        Failure(429, headers={"Retry-After": "0"}),
        Failure(529, {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
    ]
    notices, done = watch(wire.agent(*broken, "Whole.", retry_seconds=120))
    assert (done.answer, done.calls, list(work.iterdir())) == ("Whole.", [], [])
    assert ["Trying again" in each for each in notices] == [True] * len(broken)


@pytest.mark.parametrize("stalled", [Reply(calls=[WRITE], stall=600), Reply("Half", delay=600)])
def test_a_stall_is_retried(wire, work, stalled):
    spares = ["Whole."] * 20  # a loaded machine may stall by itself
    notices, done = watch(wire.agent(stalled, *spares, request_timeout=0.5, retry_seconds=120))
    assert (done.answer, list(work.iterdir())) == ("Whole.", [])
    assert "did not answer in time" in notices[0]


@pytest.mark.parametrize("arguments", ['{"path": "a", "content": "x', ""])
def test_a_call_that_the_limit_cut_off_does_not_run(wire, work, arguments):
    cut = Reply(
        calls=[ScriptedCall("write_file", arguments)], reasoning="Hm", finish_reason="length"
    )
    (made,) = wire.agent(cut, "OK.").run("Go").calls
    assert ("cut off at the output limit" in made.error, list(work.iterdir())) == (True, [])


@pytest.mark.parametrize("thinking", [{"text": "<think>Let me"}, {"reasoning": "Let me"}])
def test_thinking_that_the_limit_cut_off_names_the_limit(wire, thinking):
    notices, done = watch(wire.agent(*[Reply(**thinking, finish_reason="length")] * 3))
    assert (done.status, len(notices)) == ("error", 2)
    assert all("max_tokens" in text and "empty" not in text for text in [*notices, done.reason])


def test_moderation_stops_the_task(wire):
    result = wire.agent(Reply("Once", finish_reason="content_filter"), retry_seconds=9).run("Go")
    assert ("moderation" in result.reason, len(wire.server.requests)) == (True, 1)


def test_an_overflow_makes_the_request_smaller(wire, work):
    (work / "big").write_text("some words\n" * 600)
    said = {
        "chat": "This model's maximum context length is 6000 tokens.",
        "responses": "Your input exceeds the context window of this model.",
        "messages": "prompt is too long: 7000 tokens > 6000 maximum",
    }[wire.api]
    reads = [call("read_file", path="big"), call("read_file", path="./big"), LOOK]
    result = wire.agent(*reads, Failure(400, said), *["Done."] * 3).run("Go")
    refused, sent = (len(json.dumps(each)) for each in (wire.server.requests[3], wire.last))
    assert (result.answer, sent < refused - 3000) == ("Done.", True)


def test_an_output_limit_that_causes_an_overflow_is_lowered_for_that_request(wire):
    said = "input length and `max_tokens` exceed context limit: 2000 + 31000 > 32000"
    assert wire.agent(Failure(400, said), LOOK, "OK.", max_tokens=31000).run("Go").answer == "OK."
    assert [each[LIMITS[wire.api]] for each in wire.server.requests] == [31000, 8000, 31000]


def test_the_effort_and_the_extra_body_are_sent(wire):
    extra, effort = {
        "chat": ({"top_k": 5}, {"reasoning_effort": "low", "top_k": 5}),
        "responses": (
            {"reasoning": {"summary": "auto"}, "top_k": 5},
            {"reasoning": {"effort": "low", "summary": "auto"}, "top_k": 5},
        ),
        "messages": ({"top_k": 5}, {"output_config": {"effort": "low"}, "top_k": 5}),
    }[wire.api]
    extra_body = {**extra, "temperature": 0.5}
    wire.agent("OK.", reasoning_effort="low", temperature=0.1, extra_body=extra_body).run("Go")
    assert wire.last.items() >= {**effort, "temperature": 0.5}.items()


@pytest.mark.parametrize(
    ("options", "word", "refusal"),
    [
        ({"reasoning_effort": "low"}, 'effort"', "Unsupported parameter: 'reasoning.effort'."),
        ({"reasoning_effort": "low"}, 'effort"', "Unknown argument supplied: reasoning_effort"),
        (
            {"reasoning_effort": "low"},
            'effort"',
            "This model does not support the effort parameter",
        ),
        ({"reasoning_effort": "low"}, 'effort"', '"m" does not support thinking'),
        ({"temperature": 0.2}, '"temperature"', "`temperature` is deprecated for this model."),
        ({"max_tokens": 987654}, "987654", "max_output_tokens: 987654 > 8192, the maximum"),
        ({"tool_choice": "required"}, '"tool_choice"', "tool_choice may not force tool use"),
    ],
)
def test_a_refused_field_is_left_out_from_then_on(wire, options, word, refusal):
    steps = [LOOK, call("terminate", answer="Done.")]

    def picky(request):
        return Failure(400, refusal) if word in json.dumps(request) else steps.pop(0)

    (notice,), done = watch(wire.agent(*[picky] * 3, **options))
    assert (done.answer, notice.startswith("The model refuses")) == ("Done.", True)


def test_a_task_stops_at_its_limit_with_a_summary_and_no_call(wire):
    result = wire.agent(LOOK, "So far.", max_steps=1, tool_choice="required").run("Go")
    choices = [each["tool_choice"] for each in wire.server.requests]
    forms = [{"type": "any"}, {"type": "none"}] if wire.api == "messages" else ["required", "none"]
    assert (result.answer, choices) == ("So far.", forms)


def test_an_image_is_shown(wire, work):
    Image.new("RGB", (40, 40), "red").save(work / "a.png")
    reads = [call("read_file", path="a.png"), LOOK]
    assert wire.agent(reads, "Red.", vision=True, next_step_prompt="Go on.").run("Go").answer
    kind = {"chat": "image_url", "responses": "input_image", "messages": "image"}[wire.api]
    assert f'"type": "{kind}"' in json.dumps(wire.last)


def test_half_a_character_does_not_stop_a_request(wire):
    def look() -> None: ...

    look.__doc__ = "Look in a\udcff."
    assert wire.agent("OK.", tools=[look]).run("Go").answer == "OK."
    assert "Look in a?." in json.dumps(wire.last)


def test_the_key_and_the_query_are_the_endpoints_own(wire, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "another")
    wire.server.api_key = "sk-the-key"
    url = wire.settings["base_url"] + "?api-version=1"
    assert wire.agent("OK.", api_key="sk-the-key", base_url=url).run("Go").answer == "OK."
    assert "refused the API key" in wire.agent(api_key="sk-wrong").run("Go").reason


def test_calls_can_be_prompted(wire):
    script = ['{"tool": "list_files", "args": {}}', '{"answer": "Done."}']
    result = wire.agent(*script, tool_calling="prompted").run("Go")
    assert (result.answer, len(result.calls), "tools" in wire.last) == ("Done.", 1, False)
    assert ("response_format" in wire.last) == (wire.api == "chat")


def test_doctor_tries_a_call_and_names_the_api(wire):
    check = wire.agent(call("echo", text="hello")).doctor()[0]
    ending = {"chat": "tool calls", "responses": "Responses API", "messages": "Anthropic's API"}
    assert (check.state, check.detail.endswith(ending[wire.api])) == ("ok", True)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *permutations(["chat", "responses", "messages", "prompted"], 2),
        *((api, f"{api} of another") for api in ["chat", "responses", "messages"]),
    ],
)
def test_a_thread_changes_model_in_mid_task_and_nothing_foreign_is_sent(wires, one, other):
    def asking(name, thought):
        """An agent whose next reply asks a question, and its stand-in."""
        if name == "prompted":
            reply = Reply('{"tool": "ask_human", "args": {"inquire": "Who?"}}', reasoning=thought)
            return wires["chat"].agent(reply, model="p", tool_calling=name), wires["chat"]
        wire = wires[name.split()[0]]
        model = wire.settings["model"] + "2" * ("another" in name)
        asks = ScriptedCall("ask_human", '{"inquire": "Who?"}', f"id_{thought}")
        text = "\n" if wire.api == "chat" else "Well."  # Claude would refuse the first
        return wire.agent(Reply(text, [asks], thought), model=model, tool_calling="auto"), wire

    thread = asking(one, "pear")[0].run("Go").thread
    agent, wire = asking(other, "plum")
    assert agent.resume(thread, "Ann").status == "waiting"
    assert [word in json.dumps(wire.last) for word in ("Ann", "pear", '"fc_')] == [
        True,
        False,
        False,
    ]
    agent, wire = asking(one, "kiwi")
    assert agent.resume(thread, "Bob").status == "waiting"
    sent = json.dumps(wire.last)
    assert [word in sent for word in ("Bob", "plum", "pear")] == [True, False, one != "prompted"]


@pytest.mark.parametrize("api", ["responses", "messages"])
def test_a_tool_loop_goes_on_after_sigkill(wires, api, cli, monkeypatch, work, wait_for):
    wire = wires[api]
    for name, value in wire.settings.items():
        monkeypatch.setenv(f"AMANU_{name.upper()}", value)
    one, two = (call("run_shell", command=f"echo {word} >> log") for word in ("one", "two"))
    wire.server.add(
        Reply("First.", [one], reasoning="pear"),
        Reply(calls=[two], reasoning="lost", stall=600),
        Reply(calls=[two], reasoning="plum"),
        "Done.",
    )
    process = cli.start("run", "Go", "--thread", "t", "--mode", "trust")
    wait_for(lambda: len(wire.server.requests) == 2)
    process.kill()
    process.wait()
    done = cli.events("resume", "t")[-1]
    assert (done["answer"], (work / "log").read_text()) == ("Done.", "one\ntwo\n")
    assert wire.server.requests[2] == wire.server.requests[1]
    sent = json.dumps(wire.last)
    sealed = '"encrypted_content"' if api == "responses" else '"signature"'
    assert [sent.count(word) for word in (sealed, "pear", "plum", "lost")] == [2, 1, 1, 0]
