"""What an error repeats of the request does not decide what kind of failure it is."""

import pytest
from langchain_core.messages import HumanMessage

from amanu.core.errors import ModelError
from amanu.models.failures.quirks import Quirk, quirk_of
from amanu.models.failures.report import LateError, classify, read
from amanu.testing import Failure

NAMES = [
    *("get_rate_limit", "throttle", "getRateLimit", "insufficient_balance", "invalid_api_key"),
    *("max_model_len", "content_filter", "tool-call-parser", "temperature", "set_tool_choice"),
]
TEXTS = [
    "What's a rate limit?",
    "My credit balance is low",
    "Fix: invalid API key",
    "The prompt is too long\nfor it",
    "Write a content policy",
    "It does not support tools",
    "Plot the temperature",
    "余额不足怎么办",
]


def verdict(body, task="Go", name="f"):
    tool = {"name": name, "parameters": {"properties": {name: {}, "limit": {}}}}
    error = LateError(body)
    error.status_code = 400
    report = read(error, [HumanMessage(task), tool])
    return classify(report), quirk_of(report, set(Quirk))


@pytest.mark.parametrize("name", NAMES)
def test_a_name_from_the_request_decides_nothing(name):
    for body in (
        f"Invalid schema for function '{name}': 'x' is not of type 'object'",
        f"Tool {name} has a bad schema",
        f"tools[3].function.parameters.properties.{name}: unknown type",
        f"Duplicate function name: {name}" if name != "temperature" else "No.",
        {"message": "Bad schema", "param": name},
    ):
        assert verdict(body, name=name) == ("refused", None), body


@pytest.mark.parametrize("text", TEXTS)
def test_text_from_the_request_decides_nothing(text):
    for body in (
        f"Cannot parse {text!r} at index 1",
        f'Cannot parse "{text} and..."',
        f"Bad message: {text}",
        f"The message Hello. {text} and more is malformed",
        {"message": "Bad message", "value": text},
    ):
        assert verdict(body, f"Hello. {text} and more") == ("refused", None), body


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Rate limit reached", ("throttle", None)),
        ("prompt is too long: 210000 tokens > 200000 maximum", ("overflow", None)),
        ({"code": "content_filter", "message": "No."}, ("moderation", None)),
        ("Unsupported parameter: 'tools' is not supported.", ("no_tools", None)),
        ("Unsupported value: 'temperature' must be 1", ("refused", Quirk.NO_TEMPERATURE)),
    ],
)
def test_a_real_failure_is_known_though_the_task_is_about_it(body, expected):
    assert verdict(body, f"Why do I get {body} here?", "content_filter") == expected


def test_amanus_own_advice_is_no_quirk_of_the_provider():
    assert quirk_of(read(ModelError("Set max_tokens to end it")), set(Quirk)) is None


def test_a_refusal_that_names_a_tool_stops_at_once(make_agent, endpoint):
    def get_rate_limit() -> int:
        return 1

    refusal = Failure(400, "get_rate_limit was rejected")
    result = make_agent(refusal, "Retried.", tools=[get_rate_limit], retry_seconds=120).run("Go")
    assert (result.status, len(endpoint.requests)) == ("error", 1)
    assert "get_rate_limit" in result.reason
