import openai
import pytest

from amanu.testing import Reply, ScriptedEndpoint, call

USER = {"role": "user", "content": "Go"}
SEALED = {"store": False, "include": ["reasoning.encrypted_content"]}


def send(endpoint, **request):
    with openai.OpenAI(base_url=endpoint.url, api_key="none") as client:
        return client.responses.create(**{"model": "m", "input": [USER], **SEALED, **request})


def without(item, name):
    return {key: value for key, value in item.items() if key != name}


@pytest.fixture(scope="module")
def turn():
    """A reasoning item, its call, and the call's result."""
    with ScriptedEndpoint([Reply(calls=[call("t", a=1)], reasoning="Hm")]) as endpoint:
        thought, asks = (item.to_dict() for item in send(endpoint).output)
    return (
        thought,
        asks,
        {"type": "function_call_output", "call_id": asks["call_id"], "output": "x"},
    )


def test_it_serves_the_official_client_whole_and_streamed(turn):
    with ScriptedEndpoint(["One.", Reply("Two, at some length.", [call("t")], "Hm")]) as endpoint:
        assert send(endpoint, input=[USER, *turn]).output_text == "One."
        with (
            openai.OpenAI(base_url=endpoint.url, api_key="none") as client,
            client.responses.stream(model="m", input="Go") as stream,
        ):
            final = stream.get_final_response()
    assert [item.type for item in final.output] == ["reasoning", "message", "function_call"]
    assert final.output_text == "Two, at some length."


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda thought, asks, result: [thought, asks], "no result"),
        (lambda thought, asks, result: [result], "no open call"),
        (lambda thought, asks, result: [asks, result], "required 'reasoning' item"),
        (lambda thought, asks, result: [thought, USER], "required following item"),
        (lambda thought, asks, result: [thought, without(asks, "id"), result], "following item"),
        (lambda thought, *rest: [without(thought, "encrypted_content"), *rest], "not persisted"),
        (lambda thought, *rest: [without(thought, "summary"), *rest], "Missing required"),
        (lambda thought, *rest: [{**thought, "index": 0}, *rest], "Unknown parameter"),
        (lambda thought, asks, result: [{**asks, "id": "call_1"}, result], "begins with 'fc_'"),
        (lambda *turn: [*turn, *turn], "Duplicate item"),
        (lambda *_: [{"type": "thinking"}], "item's type"),
        (
            lambda *_: [{"role": "user", "content": [{"type": "text", "text": "x"}]}],
            "Invalid value",
        ),
    ],
)
def test_it_refuses_a_history_that_the_api_refuses(turn, change, told):
    with ScriptedEndpoint(["unused"]) as endpoint, pytest.raises(openai.BadRequestError):
        send(endpoint, input=[USER, *change(*turn)])
    assert told in " ".join(endpoint.refusals)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"model": "another"}, "could not be verified"),
        ({"extra_body": {"max_tokens": 9}}, "Unknown parameter"),
        ({"tools": [{"type": "function", "function": {"name": "t"}}]}, "Missing required"),
        ({"tools": [{"type": "function", "name": "a.b"}]}, "illegal tool name"),
        ({"tool_choice": "none"}, "needs tools"),
    ],
)
def test_it_refuses_fields_that_the_api_refuses(turn, fields, told):
    with ScriptedEndpoint(["unused"]) as endpoint, pytest.raises(openai.BadRequestError):
        send(endpoint, input=[USER, *turn], **fields)
    assert told in " ".join(endpoint.refusals)


def test_a_request_past_the_window_is_refused():
    with ScriptedEndpoint(["unused"], window=100) as endpoint:
        with pytest.raises(openai.BadRequestError) as refused:
            send(endpoint, input="x" * 500)
        assert (refused.value.code, endpoint.overflows) == ("context_length_exceeded", 1)
