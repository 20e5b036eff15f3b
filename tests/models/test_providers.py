import asyncio
import sys

import pytest
from langchain_core.language_models import GenericFakeChatModel

from amanu import Agent, SettingsError
from amanu.core.settings import Settings
from amanu.models.pool import Models
from amanu.models.providers import PROVIDERS, endpoint_of
from amanu.testing import Failure, Reply, ScriptedCall, call


def test_a_provider_brings_its_key_and_no_sampling_is_sent_unasked(
    make_agent, endpoint, monkeypatch
):
    endpoint.api_key = "sk-deepseek-key"
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-deepseek-key\n")
    assert make_agent("OK.", model="deepseek:deepseek-flash").run("Go").answer == "OK."
    assert endpoint.requests[0]["model"] == "deepseek-flash"
    assert endpoint.requests[0].keys() == {"model", "messages", "tools", "stream", "stream_options"}


def test_a_providers_key_is_not_sent_to_another_endpoint(make_agent, endpoint, monkeypatch):
    endpoint.api_key = "sk-openai-key"
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai-key")
    assert "refused the API key" in make_agent(model="qwen3:4b").run("Go").reason
    assert endpoint.requests[0]["model"] == "qwen3:4b"


@pytest.mark.parametrize(
    ("model", "field"), [("mine", "max_tokens"), ("openai:gpt-5-pro", "max_completion_tokens")]
)
def test_the_output_limit_goes_under_the_name_that_the_endpoint_knows(
    make_agent, endpoint, model, field
):
    make_agent("OK.", model=model, max_tokens=9).run("Go")
    assert {k: v for k, v in endpoint.requests[0].items() if k.startswith("max_")} == {field: 9}


def test_a_proxy_in_the_environment_is_not_used_for_loopback(make_agent, endpoint, monkeypatch):
    monkeypatch.setenv("http_proxy", endpoint.url.replace("http://", "socks5://"))
    monkeypatch.delenv("no_proxy", raising=False)
    assert make_agent("OK.").run("Go").answer == "OK."


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"model": "deepseek:deepseek-flash"}, "Set DEEPSEEK_API_KEY"),
        ({"model": "deepsek:chat"}, "Did you mean 'deepseek'"),
        ({"model": "gpt-4o"}, "needs --base-url"),
        ({"model": "openai:"}, "Name a model"),
        ({"model": "openai:x", "api_key": "sk-密钥"}, "Copy it again"),
        ({"model": "local:missing.gguf"}, "no model file"),
        ({"base_url": "http://127.0.0.1:1/v1"}, "needs --model"),
    ],
)
def test_a_model_that_cannot_work_is_refused_before_a_thread_starts(options, told):
    with Agent(**options) as agent:
        with pytest.raises(SettingsError, match=told):
            agent.run("Go")
        assert agent.threads() == []


def test_without_the_extra_one_message_gives_both_ways_forward(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.setenv("MOONSHOT_API_KEY", "sk-moonshot")
    told = r'pip install "\.\[local\]".*--model moonshot:NAME uses your MOONSHOT_API_KEY'
    with Agent() as agent, pytest.raises(SettingsError, match=told):
        agent.run("Go")


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        (Failure(402, "Insufficient Balance"), "402: Insufficient Balance. The account is out of"),
        (Failure(400, "Content Exists Risk"), "moderation"),
        (Reply("Once upon", finish_reason="content_filter"), "moderation"),
        (Failure(429, "Limit on requests per day (RPD) reached"), "The quota is used up"),
        (
            Failure(404, [{"error": {"message": "no such\nmodel"}}]),
            "404: no such model. Check --model",
        ),
        (Failure(401, "Bad key sk-my-secret-key"), "Bad key [hidden]"),
        (Failure(200, {"hello": "world"}), "no Chat Completions stream"),
    ],
)
def test_a_lasting_failure_stops_at_once_with_its_cause_and_can_be_resumed(
    make_agent, endpoint, failure, told
):
    agent = make_agent(failure, "Done.", api_key="sk-my-secret-key", retry_seconds=120)
    result = agent.run("Go")
    assert (result.status, len(endpoint.requests)) == ("error", 1)
    assert told in result.reason
    assert agent.resume(result.thread).answer == "Done."


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_provider_takes_each_of_its_keys_and_is_in_the_manual(name, checkout, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://RESOURCE.openai.azure.com/")
    manual = (checkout / "docs" / "models.md").read_text().splitlines()
    (row,) = [line for line in manual if line.startswith(f"| `{name}` |")]
    for variable in PROVIDERS[name].key_variables or [None]:
        keys = {"OTHER_API_KEY": "other", **({variable: "sk-key"} if variable else {})}
        found = endpoint_of(Settings(model=f"{name}:a:b", provider_keys=keys))
        assert (found.model, found.key) == ("a:b", variable and "sk-key")
        assert f"`{found.url}`" in row
        assert (variable or "none") in row


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("anthropic:claude", 200_000),
        ("moonshot:moonshot-v1-8k", 8000),
        ("openai:gpt-4.1", 1_047_576),
        ("ollama:phi3-128k", None),
        ("unheard-of", None),
        (GenericFakeChatModel(messages=iter([]), profile={"max_input_tokens": 900}), 900),
    ],
)
def test_the_window_is_given_where_it_is_known(endpoint, model, window):
    async def opened():
        models = Models()
        try:
            return await models.get(Settings(model=model, base_url=endpoint.url), print)
        finally:
            await models.disconnect()

    assert asyncio.run(opened()).window == window


@pytest.mark.parametrize(
    ("script", "state", "told"),
    [
        ([call("echo", text="hello")], "ok", "with native tool calls"),
        (
            [Failure(400, "m does not support tools"), '{"tool": "echo", "args": {"text": "a"}}'],
            "ok",
            "with prompted tool calls",
        ),
        (["hello"], "failed", "made no valid tool call"),
        ([ScriptedCall("echo", '{"text')], "failed", "made no valid tool call"),
        ([Failure(503, "busy")], "failed", "503: busy"),
    ],
)
def test_doctor_tries_a_tool_call_and_does_not_wait(make_agent, endpoint, script, state, told):
    check = make_agent(*script, retry_seconds=120).doctor()[0]
    assert (check.subject, check.state, len(endpoint.requests)) == ("model", state, len(script))
    assert told in check.detail
    assert endpoint.requests[0]["tools"][0]["function"]["name"] == "echo"
