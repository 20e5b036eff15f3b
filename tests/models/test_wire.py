"""Each provider's way with the wire, as its documents and public reports describe it."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from amanu import build_graph
from amanu.core.errors import ModelError, TooLongError
from amanu.core.settings import Settings
from amanu.models.attempts import ModelRequest
from amanu.models.completions.chat import connect
from amanu.models.failures.quirks import Learned
from amanu.models.memo import Memo
from amanu.models.pool import Models
from amanu.models.providers import Endpoint
from amanu.nodes.stream import stream_reply
from amanu.testing import Failure, Reply, call

SIGNATURE = {"google": {"thought_signature": "c2ln"}}
LOOK = call("list_files", path=".")


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def part(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def streamed(*chunks):
    return Reply(raw=[*chunks, chunk("stop")])


def replies(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def notices(agent, **options):
    *events, done = agent.stream("Go", **options)
    assert done.status == "finished", done.reason
    return [event.text for event in events if event.type == "notice"]


def test_reasoning_goes_back_as_it_came_after_a_restart(make_agent, endpoint):
    text = {"type": "reasoning.text", "format": "f", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "ZGF0YQ", "id": "tool_1", "index": 0}
    asks = streamed(
        chunk(reasoning_content="Think \ud83d", reasoning="Let ", content=None),
        chunk(reasoning_content="\ude00", reasoning="me"),
        chunk(reasoning_details=[{**text, "text": "Let ", "signature": None}]),
        chunk(reasoning_details=[{**text, "text": "me"}]),
        chunk(reasoning_details=[{**text, "signature": "c2ln"}, sealed]),
        part("ask_human", '{"inquire": "Who?"}', id="tool_1", index=0, extra_content=SIGNATURE),
    )
    with make_agent(asks) as agent:
        thread = agent.run("Go").thread
    agent = make_agent(asks, Reply("Done.", reasoning="Last."), "Again.")
    agent.resume(thread, "Me")
    first, second = agent.resume(thread, "You").calls
    assert len({first.call_id, second.call_id, "tool_1"}) == 3
    agent.run("More", thread=thread)
    one, two, last = replies(endpoint.requests[-1])
    for sent in (one, two):
        assert (sent["reasoning_content"], sent["reasoning"]) == ("Think 😀", "Let me")
        assert sent["reasoning_details"] == [
            {**text, "text": "Let me", "signature": "c2ln"},
            sealed,
        ]
        assert sent["tool_calls"][0]["extra_content"] == SIGNATURE
    # The sealed block names its call, so the provider's id goes back, but never twice.
    assert [sent["tool_calls"][0]["id"] for sent in (one, two)] == ["tool_1", second.call_id]
    assert last == {"role": "assistant", "content": "Done.", "reasoning_content": "Last."}


def test_a_signature_in_a_delta_of_its_own_finds_its_call(make_agent, endpoint):
    alone = chunk(tool_calls=[{"extra_content": SIGNATURE}])
    numbered = chunk(tool_calls=[{"extra_content": SIGNATURE, "index": 1}])
    named = chunk(tool_calls=[{"extra_content": SIGNATURE, "id": "a"}])
    one, two = (part("list_files", "{}", id=name) for name in "ab")
    at_0, at_2 = (part("list_files", "{}", id="", index=index) for index in (0, 2))
    orders = [
        (one, alone, two),
        (alone, one, two),
        (one, two, named),
        (alone, at_0, at_2),
        (at_0, alone, at_2),
        (at_0, numbered, at_2),
    ]
    agent = make_agent(*(streamed(*order) for order in orders), "Done.", stuck_check=False)
    assert [made.error for made in agent.run("Go").calls] == [None] * 12
    for sent in replies(endpoint.requests[-1]):
        assert [each.get("extra_content") for each in sent["tool_calls"]] == [SIGNATURE, None]


def test_odd_streams_are_read(make_agent):
    whole = {"choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}]}
    usage = [{"prompt_tokens": 7, "completion_tokens": made} for made in (1, 2)]
    azure = [{"choices": [], "prompt_filter_results": []}, {"choices": [{"index": 0}]}]
    dashscope = [
        part("list_files", '{"path"', id="1", index=0),
        part(None, ':"."}', id="", index=0),
    ]
    nulls = [part(id="", index=0, type=None), chunk(tool_calls=None, content=None, role=None)]
    ollama = [part("list_files", {"path": "."}, id=name, index=0) for name in "ab"]
    running_total = [{**chunk(), "usage": each} for each in usage]
    result = make_agent(
        streamed(*azure, *dashscope, *nulls, *running_total),
        Reply(raw=[*ollama, {"choices": [{"finish_reason": "stop", "usage": usage[1]}]}]),
        Failure(200, {**whole, "usage": usage[1]}),
        stuck_check=False,
    ).run("Go")
    assert [(made.args, made.error) for made in result.calls] == [({"path": "."}, None)] * 3
    assert (result.answer, result.usage.input_tokens, result.usage.output_tokens) == (
        "Done.",
        21,
        6,
    )


def test_a_stream_that_closes_properly_needs_no_finish_reason(make_agent, endpoint, work):
    write = '{"path": "a", "content": "x"}'
    agent = make_agent(
        Reply(raw=[part("write_file", write, index=0)]), Reply(raw=[chunk(content="Done.")])
    )
    assert (agent.run("Go").answer, (work / "a").read_text()) == ("Done.", "x")
    for broken in (
        Reply(raw=[chunk(content="Half")], cut=True),
        Reply(raw=[part("write_file", write[:-2], index=0)]),
        Reply(raw=[chunk(role="assistant", content="")]),
    ):
        endpoint.add(broken)
        result = agent.run("Go")
        assert ("was cut off" in result.reason, result.calls) == (True, [])


def test_a_servers_own_sampling_gives_way_to_the_settings(endpoint):
    async def ask():
        settings = Settings(model="m", temperature=0, extra_body={"top_k": 1})
        sampling = {"temperature": 0.7, "top_k": 20, "top_p": 0.8}
        chat = connect(Endpoint(endpoint.url, "m"), settings, Learned(), sampling)
        async with chat.http_async_client:
            return [piece async for piece in chat.astream("Go")]

    endpoint.add("OK.")
    asyncio.run(ask())
    assert endpoint.requests[0].items() >= {"temperature": 0, "top_k": 1, "top_p": 0.8}.items()


def test_a_shortened_copy_of_a_message_is_converted_afresh():
    converted = []
    memo = Memo(lambda message: converted.append(message) or message.text)
    long = HumanMessage("long", id="1")
    short = long.model_copy(update={"content": "short"})
    assert [memo.map([(each, ())]) for each in (long, long, short)] == [
        ["long"],
        ["long"],
        ["short"],
    ]
    assert converted == [long, short]


def test_a_thread_that_changes_model_sends_stand_ins_and_nothing_foreign(make_agent, endpoint):
    def demanding(request):
        for sent in replies(request):
            if not sent.get("reasoning_content"):
                return Failure(400, "thinking is enabled but reasoning_content is missing")
            if "tool_calls" in sent and "extra_content" not in sent["tool_calls"][0]:
                return Failure(400, [{"error": {"message": "Call is missing a thought_signature"}}])
        return "Done."

    first = streamed(chunk(reasoning="Mine"), part("list_files", "{}", extra_content=SIGNATURE))
    thread = make_agent(first, "OK.").run("Go").thread
    assert len(notices(make_agent(*[demanding] * 3, model="other"), thread=thread)) == 2
    sent = json.dumps([request["messages"] for request in endpoint.requests[2:]])
    assert "skip_thought_signature_validator" in sent
    assert "Mine" not in sent
    assert "c2ln" not in sent


@pytest.mark.parametrize(
    ("options", "field", "refusal"),
    [
        ({"tool_choice": "required"}, "tool_choice", "Thinking mode does not support tool_choice"),
        ({}, "stream_options", "Unknown parameter: 'stream_options'"),
        ({"temperature": 0.2}, "temperature", "invalid temperature: only 1 is allowed"),
        ({"max_tokens": 900}, "max_tokens", "Not 'max_tokens'. Use 'max_completion_tokens'."),
        ({"max_tokens": 900}, "max_tokens", "Range of max_tokens should be [1, 512]"),
        ({}, "reasoning_content", "property 'reasoning_content' is unsupported"),
    ],
)
def test_a_refused_field_is_left_out_from_then_on(make_agent, endpoint, options, field, refusal):
    steps = [Reply(reasoning="Hm", calls=[LOOK]), LOOK, call("terminate", answer="Done.")]

    def picky(request):
        return Failure(400, refusal) if f'"{field}":' in json.dumps(request) else steps.pop(0)

    (notice,) = notices(make_agent(*[picky] * 4, **options))
    assert notice.startswith("The model ")
    assert ("max_completion_tokens" in endpoint.requests[-1]) == ("Use" in refusal)


def test_a_refusal_that_leaving_a_field_out_does_not_mend_is_an_error(make_agent, endpoint):
    refusal = Failure(400, "Bad temperature")
    assert "Bad temperature" in make_agent(refusal, refusal, temperature=1).run("Go").reason
    assert len(endpoint.requests) == 2


def test_an_output_cap_that_causes_an_overflow_is_lowered_for_that_request(make_agent, endpoint):
    said = "maximum context length is 32000 tokens (2000 in the messages, 31000 in the completion)"
    assert make_agent(Failure(400, said), LOOK, "OK.", max_tokens=31000).run("Go").answer == "OK."
    assert [request["max_tokens"] for request in endpoint.requests] == [31000, 8000, 31000]


def test_a_model_without_tools_is_prompted_from_then_on(make_agent, endpoint):
    refusal = Failure(400, "gemma does not support tools")
    agent = make_agent(refusal, '{"answer": "One."}', '{"answer": "Two."}')
    (notice,) = notices(agent)
    assert "prompted" in notice
    assert agent.run("Go").answer == "Two."
    assert ["tools" in request for request in endpoint.requests] == [True, False, False]
    assert "--tool-calling prompted" in make_agent(refusal, tool_calling="native").run("Go").reason


def test_callbacks_and_the_messages_stream_see_the_call(endpoint):
    class Seen(BaseCallbackHandler):
        def on_llm_end(self, response, **_):
            ends.append(response.generations[0][0].message)

    async def pieces():
        graph = build_graph(model="m", base_url=endpoint.url)
        config = {"callbacks": [Seen()], "configurable": {"thread_id": "t"}}
        stream = graph.astream({"messages": ["Go"]}, config, stream_mode="messages")
        return [piece.text async for piece, _ in stream if piece.type == "AIMessageChunk"]

    ends = []
    endpoint.add(LOOK, "An answer in several pieces.")
    assert [text for text in asyncio.run(pieces()) if text] == [
        "An answer in",
        " several pie",
        "ces.",
    ]
    assert ends[0].tool_calls[0]["args"] == {"path": "."}
    assert ends[1].usage_metadata["input_tokens"] > 0


def test_a_quiet_reply_is_in_no_stream_and_fails_like_any_other(endpoint):
    settings, models, seen = (
        Settings(model="m", base_url=endpoint.url, retry_seconds=0),
        Models(),
        [],
    )
    secrets = SimpleNamespace(redact=str)
    run = SimpleNamespace(settings=settings, models=models, secrets=secrets)  # it cannot emit

    async def summarise(state):
        model = await models.get(settings, print)

        async def ask(text):
            return await stream_reply(
                run, model, ModelRequest([HumanMessage(text)], []), quiet=True
            )

        seen.append(await ask("Go"))
        with pytest.raises(ModelError, match="ended with 'error'"):
            await ask("Go")
        with pytest.raises(TooLongError) as caught:
            await ask("x" * 4000)
        seen.append(caught.value.window)
        await models.disconnect()

    async def pieces():
        graph = StateGraph(MessagesState).add_node(summarise).add_edge(START, "summarise").compile()
        return [each async for each in graph.astream({"messages": []}, stream_mode="messages")]

    endpoint.window = 900
    endpoint.add(streamed(chunk(content="Summary")), Reply("Half", finish_reason="error"))
    assert asyncio.run(pieces()) == []
    assert (seen[0].text, seen[0].usage_metadata, seen[1]) == ("Summary", None, 900)
