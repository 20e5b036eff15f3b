"""Windows, vision and prices, from maintained data."""

import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from amanu.core.settings import Settings
from amanu.models.known import identify
from amanu.models.prices import spent_on
from amanu.models.vision import sees_images

GATEWAY = "http://127.0.0.1:1/v1"


def dollars(model, sent=100_000, details=None, **settings):
    counts = {"input_tokens": sent, "output_tokens": 0, "total_tokens": sent}
    reply = AIMessage("", usage_metadata={**counts, "input_token_details": details or {}})
    return spent_on(reply, Settings(model=model, **settings), (0, 0)).get("dollars")


@pytest.mark.parametrize(
    "model", ["deepseek:deepseek-flash", "moonshot:kimi-k3", "dashscope:qwen3.8-max", "kimi-k3"]
)
def test_a_model_with_a_large_window_has_it_and_sees(make_agent, model):
    agent = make_agent("OK.", model=model)
    assert 1_000_000 <= agent.run("Go").window.size < 1_100_000
    assert sees_images(agent.settings)


def test_the_setting_and_a_profile_come_before_the_list_and_a_guess_last(make_agent, endpoint):
    own = {"model": "kimi-k3", "base_url": endpoint.url, "api_key": "none"}
    chosen = [
        {"model": "moonshot:kimi-k3", "context_window": 9000},
        {"model": ChatOpenAI(**own, profile={"max_input_tokens": 7000})},
        {"model": ChatOpenAI(**own)},
        {"model": "gemini:unheard-of"},
        {"model": "unheard-of"},
    ]
    sizes = [make_agent("OK.", **each).run("Go").window.size for each in chosen]
    assert sizes == [9000, 7000, 1_048_576, 1_000_000, 128_000]


@pytest.mark.parametrize(
    ("model", "settings", "sees"),
    [
        ("openai:gpt-daybreak-blue-latest", {}, True),  # only LangChain's profile knows this
        ("ollama:llava", {}, True),
        ("gemini:gemma-4-31b-it", {}, True),
        ("Qwen2.5-VL", {}, True),
        ("deepseek:deepseek-v4-pro", {}, False),
        ("local:llava.gguf", {}, False),
        ("moonshot:kimi-k3", {"vision": False}, False),
        ("unheard-of", {"vision": True}, True),
    ],
)
def test_who_sees(model, settings, sees):
    assert sees_images(Settings(model=model, **settings)) is sees


def test_the_price_is_that_of_whoever_sends_the_bill():
    listed = dollars("moonshot:kimi-k3")
    assert listed == dollars("kimi-k3", base_url="https://api.moonshot.ai/v1") > 0
    assert listed == dollars("moonshot:kimi-k3", base_url=GATEWAY)
    assert dollars("zhipu:glm-5.3", base_url=GATEWAY) == dollars("zhipu:glm-5.3") > 0
    # Anyone may host these, so the maker's price says nothing.
    for name in ("kimi-k3", "gpt-oss-20b", "openai:gpt-oss-20b"):
        assert dollars(name, base_url=GATEWAY) is None
    own = ChatOpenAI(model="gpt-4o", api_key="none")
    assert dollars("gpt-4o", base_url=GATEWAY) == dollars(own) == dollars("openai:gpt-4o") == 0.25
    assert dollars("local") == dollars("ollama:kimi-k3") == 0
    assert dollars("ollama:kimi-k3:cloud") is dollars("openai:unheard-of") is None


def test_cache_reads_cache_writes_and_long_contexts_have_their_own_prices():
    def claude(sent=100_000, **details):
        return dollars("anthropic:claude-sonnet-4-5", sent, details)

    assert (claude(), claude(cache_read=100_000)) == (0.3, 0.03)
    assert claude(cache_creation=100_000) == claude(ephemeral_5m_input_tokens=100_000) == 0.375
    assert (claude(ephemeral_1h_input_tokens=100_000), claude(300_000)) == (0.6, 1.8)
    assert claude(10, cache_read=100_000) == pytest.approx(0.03003)
    flex = dollars("openai:gpt-5.6", details={"flex": 100_000})
    assert flex < dollars("openai:gpt-5.6")


@pytest.mark.parametrize(
    ("host", "nearby"),
    [("[::1]", True), ("192.168.1.9", True), ("gpu", True), ("api.example.com", False)],
)
def test_only_a_private_address_is_taken_for_self_hosted(host, nearby):
    assert identify(Settings(model="m", base_url=f"http://{host}:8000/v1")).is_nearby is nearby


def test_the_list_is_not_loaded_before_a_model_is_used():
    code = "import sys, amanu; amanu.Agent('openai:x').tools; print('genai_prices' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
