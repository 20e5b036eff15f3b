import openai
import pytest

from amanu.testing import ScriptedEndpoint, call

USER = {"role": "user", "content": "Go"}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "x"}


def asks(name="t", arguments="{}"):
    function = {"name": name, "arguments": arguments}
    return {
        "role": "assistant",
        "tool_calls": [{"id": "1", "type": "function", "function": function}],
    }


def offers(name="t", **parameters):
    return [{"type": "function", "function": {"name": name, "parameters": parameters}}]


def send(endpoint, **request):
    with openai.OpenAI(base_url=endpoint.url, api_key="none") as client:
        return client.chat.completions.create(**{"model": "m", "messages": [USER], **request})


def test_it_serves_the_official_client_without_streaming():
    with ScriptedEndpoint([call("t", a=1)]) as endpoint:
        reply = send(endpoint, messages=[USER, asks(), RESULT], tools=offers())
    assert reply.choices[0].message.tool_calls[0].function.arguments == '{"a": 1}'


@pytest.mark.parametrize(
    ("request_", "told"),
    [
        ({"messages": [USER, asks()]}, "no result"),
        ({"messages": [USER, asks(), USER, RESULT]}, "no result before"),
        ({"messages": [USER, RESULT]}, "no open call"),
        ({"messages": [USER, asks(), RESULT, asks(), RESULT]}, "repeated"),
        ({"messages": [USER, asks(arguments="{"), RESULT]}, "not JSON"),
        ({"messages": [USER, asks("a.b"), RESULT]}, "illegal tool name"),
        ({"messages": [USER, {"role": "system", "content": "x"}]}, "system message"),
        ({"messages": [USER, {"role": "assistant", "content": ""}]}, "empty"),
        ({"tools": offers("x" * 65)}, "illegal tool name"),
        ({"tools": offers() * 2}, "unique"),
        ({"tools": offers(type="object", properties={"a": {"type": "array"}})}, "needs items"),
        ({"tool_choice": "none"}, "needs tools"),
    ],
)
def test_it_refuses_what_hosted_apis_refuse(request_, told):
    with (
        ScriptedEndpoint(["unused"]) as endpoint,
        pytest.raises(openai.BadRequestError, match=told),
    ):
        send(endpoint, **request_)
    assert told in " ".join(endpoint.refusals)


@pytest.mark.parametrize(
    "extra",
    [
        {"messages": [{"role": "user", "content": "x" * 400}]},
        {"messages": [{"role": "user", "content": "字" * 100}]},
        {"tools": offers(description="x" * 400)},
    ],
)
def test_a_request_past_the_window_is_refused_and_uses_up_no_step(extra):
    with ScriptedEndpoint(["OK."], window=100, keep_requests=False) as endpoint:
        with pytest.raises(openai.BadRequestError, match="length is 100 tokens") as refused:
            send(endpoint, **extra)
        assert refused.value.code == "context_length_exceeded"
        reply = send(endpoint, messages=[{"role": "user", "content": "字" * 50 + "x" * 160}])
    assert 90 < reply.usage.prompt_tokens <= 100
    assert (endpoint.overflows, endpoint.refusals, endpoint.requests) == (1, [], [])
