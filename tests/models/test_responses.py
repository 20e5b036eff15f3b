"""When the Responses API is used, and what is sent over it."""

import asyncio
import json

import openai
import pytest
from langchain_openai import ChatOpenAI

from amanu import Agent
from amanu.core.settings import Settings
from amanu.models.providers import endpoint_of
from amanu.testing import Failure, Reply, ScriptedCall, call

LOOK = call("list_files", path=".")
THINKS = Reply("I will look.", [ScriptedCall("list_files", "{}", "call_theirs")], reasoning="Hm")
USE_RESPONSES = (
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


def items(request, kind):
    return [item for item in request["input"] if item["type"] == kind]


def notices(agent, **options):
    *events, done = agent.stream("Go", **options)
    assert done.status == "finished", done.reason
    return [event.text for event in events if event.type == "notice"]


@pytest.mark.parametrize(
    ("settings", "api"),
    [
        ({"model": "openai:m"}, "responses"),
        ({"model": "openai:m", "api": "chat"}, "chat"),
        ({"model": "openai:m", "base_url": "https://gateway.test/v1"}, "chat"),
        ({"model": "azure:m", "base_url": "https://gateway.test/v1"}, "chat"),
        ({"model": "deepseek:m"}, "chat"),
        ({"model": "m", "base_url": "https://gateway.test/v1", "api": "responses"}, "responses"),
        ({"model": "anthropic:m"}, "messages"),
        ({"model": "anthropic:m", "api": "chat"}, "chat"),
        ({"model": "anthropic:m", "base_url": "https://api.anthropic.com/v1/"}, "messages"),
    ],
)
def test_which_api_a_model_starts_on(settings, api):
    assert endpoint_of(Settings(**settings, api_key="k")).api == api


def test_azure_stores_nothing_and_gets_its_reasoning_back_after_a_restart(endpoint, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", endpoint.url.removesuffix("/v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    endpoint.add(THINKS, THINKS, "Done.", "Again.")
    with Agent("azure:m") as agent:
        result = agent.run("Go")
    with Agent("azure:m") as agent:
        assert agent.run("More", thread=result.thread).answer == "Again."
    request = endpoint.requests[-1]
    assert request.keys() == {"model", "input", "tools", "stream", "store", "include"}
    assert (request["store"], {tool["strict"] for tool in request["tools"]}) == (False, {False})
    assert [bool(each["encrypted_content"]) for each in items(request, "reasoning")] == [True] * 2
    calls = items(request, "function_call")
    assert [each["id"][:3] for each in calls] == ["fc_"] * 2
    # The provider's id goes back, but never twice.
    assert [each["call_id"] for each in calls] == ["call_theirs", result.calls[1].call_id]


@pytest.mark.parametrize("model", ["m", "openai:m"])
@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, {"error": {"message": USE_RESPONSES, "param": "reasoning_effort"}}),
        Failure(400, "Function tools are not supported here. Please use /v1/responses instead."),
        Failure(
            404, "This model is only supported in v1/responses and not in v1/chat/completions."
        ),
    ],
)
def test_an_endpoint_that_asks_for_responses_gets_it_from_then_on(
    make_agent, endpoint, model, refusal
):
    agent = make_agent(refusal, THINKS, "Done.", "Again.", model=model, reasoning_effort="low")
    assert notices(agent) == ["The model asks for the Responses API, so that is used."]
    assert notices(agent) == []
    assert ["input" in request for request in endpoint.requests] == [False, True, True, True]
    assert endpoint.requests[-1]["reasoning"] == {"effort": "low"}


def test_an_api_that_was_chosen_is_kept(make_agent, endpoint):
    assert (
        "use /v1/responses" in make_agent(Failure(400, USE_RESPONSES), api="chat").run("Go").reason
    )
    assert len(endpoint.requests) == 1


def test_a_model_that_cannot_encrypt_goes_on_without_its_reasoning(make_agent, endpoint):
    error = {"message": "Encrypted content is not supported with this model.", "param": "include"}
    agent = make_agent(Failure(400, {"error": error}), THINKS, "Done.", api="responses")
    assert len(notices(agent)) == 1
    request = endpoint.requests[-1]
    assert ("include" in request, request["store"], items(request, "reasoning")) == (
        False,
        False,
        [],
    )


def test_reasoning_of_another_account_is_left_out_and_newer_reasoning_is_kept(make_agent, endpoint):
    said = "The encrypted content gAAA...Rg== could not be verified."
    refusal = Failure(400, {"error": {"message": said, "code": "invalid_encrypted_content"}})
    newer = Reply(calls=[LOOK], reasoning="Newer")
    assert len(notices(make_agent(THINKS, refusal, newer, "Done.", api="responses"))) == 1
    (kept,) = items(endpoint.requests[-1], "reasoning")
    assert kept["summary"] == [{"type": "summary_text", "text": "Newer"}]


def test_a_call_that_was_shortened_to_save_room_goes_back_short(make_agent, endpoint):
    def write(number):
        return Reply(
            calls=[call("write_file", path=f"{number}", content="x" * 6000)], reasoning="Hm"
        )

    script = [*map(write, range(6)), "Done."]
    result = make_agent(*script, api="responses", context_window=12000).run("Go")
    first = items(endpoint.requests[-1], "function_call")[0]
    assert (result.answer, first["id"][:3], len(first["arguments"]) < 1000) == (
        "Done.",
        "fc_",
        True,
    )


@pytest.mark.parametrize(
    ("event", "told"),
    [
        ({"type": "error", "code": "insufficient_quota", "message": "No."}, "out of credit"),
        (
            {"type": "response.failed", "response": {"error": {"code": "x", "message": "Lost"}}},
            "failed: Lost.",
        ),
    ],
)
def test_an_error_in_the_stream_is_told_in_its_own_words(make_agent, event, told):
    assert told in make_agent(Reply(raw=[event]), api="responses").run("Go").reason


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_cached_tokens_are_counted(make_agent, api):
    assert make_agent(Reply("OK.", cached_tokens=90), api=api).run("Go").usage.cached_tokens == 90


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"store": False, "include": ["reasoning.encrypted_content"]},
        {"output_version": "v1"},
        {"output_version": "v0"},
    ],
)
def test_a_users_own_chatopenai_sends_back_its_reasoning_and_the_calls_id(endpoint, options):
    async def run(name, thread=None):
        async with openai.DefaultAsyncHttpxClient(trust_env=False) as client:
            link = {
                "base_url": endpoint.url,
                "http_async_client": client,
                "http_socket_options": (),
            }
            model = ChatOpenAI(
                model=name, api_key="none", use_responses_api=True, **link, **options
            )
            async with Agent(model=model) as agent:
                return await agent.arun("Go", thread=thread)

    endpoint.add(THINKS, "Done.", "Again.")
    result = asyncio.run(run("m"))
    assert result.answer == "Done."
    (reasoning,), (made,) = (items(endpoint.requests[1], k) for k in ("reasoning", "function_call"))
    assert (reasoning["id"][:3], made["id"][:3]) == ("rs_", "fc_")
    assert asyncio.run(run("another", result.thread)).answer == "Again."
    assert not any(word in json.dumps(endpoint.requests[2]) for word in ('"rs_', '"fc_', '"msg_'))
