import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessageChunk

from amanu.core.history import marks
from amanu.models.replies import assemble, is_written_call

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
        assert (made["id"] not in marks(reply).get("faults", {}), made["args"]) == (
            whole,
            args if whole else {},
        )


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


TOOLS = ["download", "write_file", "list_files"]
AS_JSON = '{"name": "write_file", "arguments": {"path": "a"}}'


@pytest.mark.parametrize(
    "text",
    [
        'Use this:\n```python\ndownload(url, "a.zip")\n```',
        '```python\ndownload(url, "a.zip")\n```',
        'download(url, "a.zip")',
        'Call it so:\n\n    download("http://a", "a.zip")\n',
        'Call it so:\n~~~\ndownload("http://a", "a.zip")\n~~~\nLet me know how it goes.',
        'I will use requests:\n```python\nimport x\ndownload("http://a", "a.zip")\n```',
        "Let me show you:\n```\nlist_files()\n```",
        'The helper is\n`download("http://a", "a.zip")`\nand it blocks.',
        f"A call looks like this:\n```json\n{AS_JSON}\n```",
        f"The model sends {AS_JSON} and then waits.",
        f"Qwen writes:\n```\n<tool_call>{AS_JSON}</tool_call>\n```",
        "Qwen wraps calls in <tool_call> tags, and Llama in `<function=name>`.",
        '{"name": "download", "version": "1.0"}',
        '```json\n{"name": "download", "description": "Saves", "parameters": {}}\n```',
        "格式如下：\n```\nAction: download\n```",
    ],
)
def test_an_answer_that_shows_code_is_an_answer(text):
    assert not is_written_call(text, TOOLS)


@pytest.mark.parametrize(
    "text",
    [
        AS_JSON,
        f"Sure.\n{AS_JSON}\nDone.",
        f"I'll save it: {AS_JSON}",
        f"```json\n{AS_JSON}\n```",
        f"我来写入文件：\n```json\n{AS_JSON}\n```",
        f"Sure. <tool_call>\n{AS_JSON}",
        f"[TOOL_CALLS] [{AS_JSON}]",
        '{\n  "arguments": {},\n  "name": "list_files"\n}',
        '{"tool": "write_file", "path": "a"}',
        '<function=write_file>{"path": "a"}</function>',
        '<invoke name="list_files">',
        "Thought: look first.\nAction: list_files\nAction Input: {}",
        "list_files()",
        "`list_files()`",
        'functions.write_file(\n  path="a",\n  content="`x`"\n)',
        'Let me fetch it.\n```python\ndownload(url="http://a", path="a.zip")\n```',
    ],
)
def test_an_attempt_at_a_call_is_caught(text):
    assert is_written_call(text, TOOLS)


def test_an_answer_with_a_code_block_is_streamed_once(make_agent, endpoint):
    answer = 'Use this:\n```python\ndownload(url, "a.zip")\n```'
    events = list(make_agent(answer).stream("How?"))
    assert "".join(event.text for event in events if event.type == "message") == answer
    assert len(endpoint.requests) == 1
