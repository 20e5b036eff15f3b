import sys

import pytest

from amanu import Agent, SettingsError
from amanu.testing import Failure


def test_a_provider_brings_its_key_and_no_sampling_is_sent_unasked(
    make_agent, endpoint, monkeypatch
):
    endpoint.api_key = "sk-deepseek-key"
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-deepseek-key\n")
    assert make_agent("OK.", model="deepseek:deepseek-chat").run("Go").answer == "OK."
    assert endpoint.requests[0]["model"] == "deepseek-chat"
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
        ({"model": "deepseek:deepseek-chat"}, "Set DEEPSEEK_API_KEY"),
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
        (Failure(400, "llama does not support tools"), "--tool-calling prompted"),
        (
            Failure(404, [{"error": {"message": "no such\nmodel"}}]),
            "404: no such model. Check --model",
        ),
        (Failure(401, "Bad key sk-my-secret-key"), "Bad key [hidden]"),
        (Failure(200, {"hello": "world"}), "no Chat Completions stream"),
    ],
)
def test_a_failure_is_one_line_that_says_what_to_do(make_agent, failure, told):
    assert told in make_agent(failure, api_key="sk-my-secret-key").run("Go").reason


def test_a_passing_server_error_is_retried(make_agent):
    assert (
        make_agent(Failure(503, headers={"retry-after-ms": "1"}), "OK.").run("Go").answer == "OK."
    )
