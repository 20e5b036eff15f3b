"""Claude: which API it is reached by, its cache, and its signed thinking."""

import asyncio
import json
import sys

import anthropic
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from amanu import Agent, build_graph
from amanu.testing import Failure, Reply, call

CACHE = {"type": "ephemeral"}


def thinks(thought):
    return Reply(calls=[call("write_file", path=thought, content="x")], reasoning=thought)


def thoughts(request):
    contents = (message["content"] for message in request["messages"])
    blocks = (block for content in contents if isinstance(content, list) for block in content)
    return [block["thinking"] for block in blocks if block["type"] == "thinking"]


def notices(agent, **options):
    *events, done = agent.stream("Go", **options)
    assert done.status == "finished", done.reason
    return [event.text for event in events if event.type == "notice"]


@pytest.mark.parametrize("remark", ["", "Go on."])
def test_each_step_reads_the_last_ones_prompt_from_the_cache(wires, claude, remark):
    steps = [call("write_file", path=name, content="x" * 999) for name in "ab"]
    result = wires["messages"].agent(*steps, "Done.", next_step_prompt=remark).run("Go")
    first, second, third = (each["cache_read_input_tokens"] for each in claude.usages)
    assert (first, second > 1000, third > second + 250) == (0, True, True)
    assert result.usage.cached_tokens == second + third


def test_usage_holds_what_was_read_from_the_cache_and_written_to_it(wires, claude):
    class Seen(BaseCallbackHandler):
        def on_llm_end(self, response, **_):
            seen.append(response.generations[0][0].message.usage_metadata)

    seen, config = [], {"callbacks": [Seen()], "configurable": {"thread_id": "t"}}
    claude.add(thinks("a"), "Done.")
    asyncio.run(build_graph(**wires["messages"].settings).ainvoke({"messages": ["Go"]}, config))
    read, written = (claude.usages[1][f"cache_{k}_input_tokens"] for k in ("read", "creation"))
    assert seen[1]["input_token_details"] == {"cache_read": read, "cache_creation": written}
    assert (seen[1]["input_tokens"], seen[1]["output_tokens"]) == (read + written, 7)


@pytest.mark.parametrize(
    ("model", "cache"), [("openrouter:anthropic/claude-x", CACHE), ("openrouter:qwen/x", None)]
)
def test_claude_is_cached_through_openrouter(make_agent, endpoint, model, cache):
    make_agent("OK.", model=model).run("Go")
    assert endpoint.requests[0].get("cache_control") == cache


def test_a_gateway_that_refuses_the_cache_is_not_asked_again(wires):
    refusal = Failure(400, "cache_control: Extra inputs are not permitted")
    assert len(notices(wires["messages"].agent(refusal, thinks("a"), "Done."))) == 1
    assert "cache_control" not in json.dumps(wires["messages"].last)


@pytest.mark.parametrize(("name", "limit"), [("unheard-of", 32_000), ("claude-haiku-4-5", 64_000)])
def test_the_output_limit_leaves_room_for_a_long_file(wires, name, limit):
    wires["messages"].agent("OK.", model=f"anthropic:{name}").run("Go")
    assert wires["messages"].last["max_tokens"] == limit


def test_an_effort_turns_thinking_on_unless_the_extra_body_says_how(wires):
    wire, options = (
        wires["messages"],
        {"model": "anthropic:claude-opus-5", "reasoning_effort": "low"},
    )
    wire.agent("OK.", **options).run("Go")
    assert wire.last["thinking"]["type"] == "adaptive"
    wire.agent("OK.", **options, extra_body={"thinking": {"type": "disabled"}}).run("Go")
    assert wire.last["thinking"] == {"type": "disabled"}


def test_thinking_that_a_changed_prompt_has_voided_is_dropped_once(wires, claude):
    wire = wires["messages"]
    thread = wire.agent(thinks("old"), "Done.").run("Go").thread
    agent = wire.agent(thinks("new"), thinks("newer"), "Done.", instructions="Be brief.")
    assert len(notices(agent, thread=thread)) == 1
    assert notices(wire.agent("Again.", instructions="Be brief."), thread=thread) == []
    assert (thoughts(wire.last), len(claude.refusals)) == (["new", "newer"], 1)
    claude.refusals.clear()


def test_thinking_that_is_void_at_every_step_is_no_longer_sent(wires, claude):
    agent = wires["messages"].agent(*map(thinks, "abcde"), "Done.", next_step_prompt="Go on.")
    assert (len(notices(agent)), len(claude.refusals)) == (2, 2)
    claude.refusals.clear()


@pytest.mark.parametrize("suffix", ["/v1", "/compatible/v1/"])
def test_a_gateway_for_openais_clients_is_used_as_before(make_agent, endpoint, suffix):
    url = endpoint.url.removesuffix("/v1") + suffix
    assert notices(make_agent("OK.", model="anthropic:m", base_url=url)) == []
    assert endpoint.requests[0].keys() == {"model", "messages", "tools", "stream", "stream_options"}


def test_a_url_with_only_the_other_api_is_found_out(wires, claude, endpoint):
    (notice,) = notices(wires["messages"].agent("OK.", base_url=claude.url))
    assert ("other API" in notice, "system" in claude.requests[0]) == (True, True)
    endpoint._apis = {"/openai/chat/completions": endpoint._apis["/v1/chat/completions"]}
    url = endpoint.url.replace("/v1", "/openai")
    assert (
        len(notices(wires["chat"].agent("OK.", model="anthropic:m", base_url=url, api=None))) == 1
    )


def test_an_unknown_model_is_not_taken_for_an_unknown_path(wires, claude):
    error = {"type": "error", "error": {"type": "not_found_error", "message": "model: m"}}
    assert "404: model: m. Check" in wires["messages"].agent(Failure(404, error)).run("Go").reason


def test_without_the_extra_it_speaks_chat_completions(wires, claude, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_anthropic", None)
    assert "No such path: /chat/completions" in wires["messages"].agent().run("Go").reason


def with_own(claude, work, **options):
    async def run():
        async with anthropic.DefaultAsyncHttpxClient(trust_env=False) as client:
            link = {"base_url": claude.root, "api_key": "none", "http_async_client": client}
            return await work(ChatAnthropic(model="m", max_retries=0, **link, **options))

    return asyncio.run(run())


@pytest.mark.parametrize("options", [{}, {"output_version": "v1"}])
def test_a_users_own_chatanthropic_is_cached_and_gets_the_same_care(claude, work, options):
    async def run(model):
        async with Agent(model=model, tool_choice="required", retry_seconds=9) as agent:
            return await agent.arun("Go")

    cut = Reply(calls=thinks("cut").calls, cut=True)
    claude.add(cut, thinks("a"), call("terminate", answer="Done."))
    assert with_own(claude, run, **options).answer == "Done."
    assert ([each.name for each in work.iterdir()], thoughts(claude.requests[-1])) == (["a"], ["a"])
    assert claude.requests[-1]["cache_control"] == CACHE


def test_a_users_own_choice_of_cache_is_kept(claude):
    async def run(model):
        async with Agent(model=model) as agent:
            await agent.arun("Go")

    claude.add("OK.")
    with_own(claude, run, model_kwargs={"cache_control": {**CACHE, "ttl": "1h"}})
    assert claude.requests[0]["cache_control"]["ttl"] == "1h"


@pytest.mark.parametrize(
    "stored",
    [
        {
            "content": "Well.",
            "additional_kwargs": {"reasoning_content": "pear"},
            "response_metadata": {"amanu": {"model": "m"}},
        },
        {
            "content": [{"type": "reasoning", "id": "rs_pear", "summary": []}, "Well."],
            "response_metadata": {"model_provider": "openai"},
        },
        {
            "content": [{"type": "thinking", "thinking": "pear", "signature": "s"}, "Well."],
            "response_metadata": {"model_provider": "anthropic"},
        },
    ],
)
def test_replies_that_do_not_name_their_api_go_on(wire, stored):
    asks = AIMessage(**stored, tool_calls=[{"id": "abc", "name": "list_files", "args": {}}])
    history = [HumanMessage("Go"), asks, ToolMessage("a", tool_call_id="abc"), AIMessage("Done.")]

    async def run():
        graph, config = build_graph(**wire.settings), {"configurable": {"thread_id": "t"}}
        return await graph.ainvoke({"messages": [*history, HumanMessage("More")]}, config)

    wire.server.add("Again.")
    assert asyncio.run(run())["messages"][-1].content == "Again."
    is_own = wire.api == "chat" and "additional_kwargs" in stored
    assert ["Well." in json.dumps(wire.last), "pear" in json.dumps(wire.last)] == [True, is_own]
