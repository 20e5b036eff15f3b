import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessageChunk

from amanu.models.replies import assemble, fault_of

ARGS = st.dictionaries(
    st.text(),
    st.one_of(st.text(), st.integers(-99, 99), st.lists(st.text(), max_size=2)),
    max_size=3,
)


def piece(name=None, args="", id=None, index=0):
    return AIMessageChunk(
        "", tool_call_chunks=[{"name": name, "args": args, "id": id, "index": index}]
    )


@given(ARGS)
def test_no_cut_off_arguments_ever_become_a_call(args):
    text = json.dumps(args)
    for end in range(1, len(text) + 1):
        reply = assemble([piece("t", text[:1]), piece(args=text[1:end])])
        (made,) = reply.tool_calls
        whole = end == len(text)
        assert (fault_of(reply, made["id"]) is None, made["args"]) == (whole, args if whole else {})


@pytest.mark.parametrize(
    "pieces",
    [
        [
            piece("a", '{"n"', "1"),
            piece("b", '{"n"', "2", 1),
            piece(args=":1}"),
            piece(args=":2}", index=1),
        ],
        [piece("a", '{"n":1}', ""), piece("b", '{"n":2}', "")],
        [
            piece("a", '{"n"', "1", None),
            piece(args=":1}", index=None),
            piece("b", '{"n":2}', "2", None),
        ],
        [piece("a", '{"n"', "1"), piece("a", ":1}", "1"), piece("b", '{"n":2}', "2", 1)],
    ],
    ids=["interleaved", "one index, blank ids", "no index", "name repeated"],
)
def test_streamed_calls_are_told_apart(pieces):
    calls = [(made["name"], made["args"]) for made in assemble(pieces).tool_calls]
    assert calls == [("a", {"n": 1}), ("b", {"n": 2})]


def test_what_a_langchain_model_keeps_by_call_id_follows_the_new_id():
    kept = AIMessageChunk("", additional_kwargs={"signatures": {"theirs": "c2ln"}})
    reply = assemble([piece("t", "{}", "theirs"), kept])
    assert reply.additional_kwargs == {"signatures": {reply.tool_calls[0]["id"]: "c2ln"}}
