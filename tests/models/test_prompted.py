import json
from itertools import pairwise

import jsonschema
import pytest
from langchain_core.language_models import FakeListChatModel

from amanu import Agent
from amanu.testing import Failure, Reply

WRITE = json.dumps(
    {"need": "a file", "tool": "write_file", "args": {"path": "a", "content": "{x}"}}
)


def answer(text):
    return json.dumps({"need": "nothing", "answer": text})


def test_any_endpoint_can_be_prompted_and_the_graph_sees_ordinary_calls(make_agent, endpoint, work):
    text = 'Wrote "a" 😀😀😀\n写好了, as you asked.'
    events = list(make_agent(WRITE, answer(text), tool_calling="prompted").stream("Go"))
    assert [event.type for event in events[:3]] == ["tool_call", "tool_result", "message"]
    pieces = [event.text for event in events if event.type == "message"]
    assert len(pieces) > 1
    assert "".join(pieces) == events[-1].answer == text
    assert (work / "a").read_text() == "{x}"
    assert events[-1].usage.output_tokens > 0

    request = endpoint.requests[1]
    assert "tools" not in request
    roles = [message["role"] for message in request["messages"][1:]]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert request["messages"][-2]["content"] == WRITE
    assert "edit_file" not in json.dumps(request)


def test_the_schema_allows_exactly_the_offered_calls_and_an_answer(make_agent, endpoint):
    make_agent(WRITE, answer("So far."), tool_calling="prompted", max_steps=1).run("Go")
    free, closing = (
        jsonschema.Draft202012Validator(r["response_format"]["json_schema"]["schema"])
        for r in endpoint.requests
    )
    assert free.is_valid(json.loads(WRITE))
    assert free.is_valid({"need": "", "answer": "x"})
    assert not free.is_valid({"need": "", "tool": "write_file", "args": {"path": "a"}})
    assert not free.is_valid({"need": "", "tool": "invented", "args": {}})
    assert not closing.is_valid(json.loads(WRITE))


@pytest.mark.parametrize("lost", [1, 2, 4, 20])
def test_a_call_that_is_cut_off_never_runs(make_agent, work, lost):
    cut = Reply(WRITE[:-lost], finish_reason="length")
    result = make_agent(cut, answer("Sorry."), tool_calling="prompted").run("Go")
    assert "cut off" in result.calls[0].error
    assert list(work.iterdir()) == []


def test_an_endpoint_without_schemas_is_asked_without_one(make_agent, endpoint, work):
    script = [
        Failure(400, "response_format is unavailable"),
        f"```json\n{WRITE}\n```",
        "Plain words.",
    ]
    assert make_agent(*script, tool_calling="prompted").run("Go").answer == "Plain words."
    assert ["response_format" in request for request in endpoint.requests] == [True, False, False]
    assert (work / "a").exists()


def test_a_langchain_model_with_no_tool_calls_is_prompted(work):
    with Agent(FakeListChatModel(responses=[WRITE, answer("Done.")])) as agent:
        assert agent.run("Go").files == [str(work / "a")]


def use(tool, **args):
    return json.dumps({"need": "this", "tool": tool, "args": args})


def choices(request):
    """The tools that the reply may call, and `answer` if it may be one."""
    branches = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {each["properties"].get("tool", {"const": "answer"})["const"] for each in branches}


READ, LOOK = use("read_file", path="in.txt"), use("list_files")
SAVE = use("write_file", path="out.txt", content="x")
CRASH = use("run_shell", command="exit 3")


@pytest.mark.parametrize(
    ("task", "script", "may_answer"),
    [
        ("What is Node.js?", [], [True]),
        ("Copy in.txt to out.txt.", [READ, SAVE], [False, False, True]),
        ("把in.txt写入out.txt。", [READ, SAVE], [False, False, True]),
        ("Fill out.txt.", [LOOK, READ], [False, False, True]),
        ("Copy gone.txt to out.txt.", [use("read_file", path="gone.txt")], [False, True]),
        ("Clear all but in.txt.", [], [True]),
        ("Write a lot.", [Reply(SAVE[:-5], finish_reason="length")], [True, False]),
        ("Build it.", [CRASH, CRASH], [True, False, True]),
    ],
)
def test_an_answer_must_wait_for_the_work_but_never_for_long(
    make_agent, endpoint, work, task, script, may_answer
):
    (work / "in.txt").write_text("x")
    make_agent(*script, answer("Done."), tool_calling="prompted", mode="trust").run(task)
    assert ["answer" in choices(request) for request in endpoint.requests] == may_answer
    for before, after in pairwise(request["messages"] for request in endpoint.requests):
        assert after[: len(before)] == before


def test_a_refusal_leaves_the_model_free_to_answer(make_agent, endpoint):
    remove = use("run_shell", command="rm a.txt")
    agent = make_agent(remove, answer("No."), tool_calling="prompted")
    agent.resume(agent.run("Delete a.txt and b.txt").thread, "no")
    assert ["answer" in choices(request) for request in endpoint.requests] == [False, True]


def test_a_pdf_is_made_only_if_asked_for_and_after_its_source_is_read(make_agent, endpoint, work):
    (work / "in.txt").write_text("x")
    agent = make_agent(answer("No."), READ, answer("No."), tool_calling="prompted")
    agent.run("Sum up in.txt.")
    agent.run("Make a PDF of in.txt.")
    unasked, unread, read = map(choices, endpoint.requests)
    assert "generate_pdf" in read - unasked
    assert unread == {"read_file"}


def test_a_file_is_not_taken_for_a_site(make_agent, endpoint):
    agent = make_agent(answer("No."), answer("No."), tool_calling="prompted")
    agent.run("Sum up notes.md.")
    agent.run("Sum up example.org in notes.md.")
    assert ["scrape" in choices(request) for request in endpoint.requests] == [False, True]


def test_results_are_shown_without_line_numbers_or_library_frames(make_agent, endpoint, work):
    (work / "in.txt").write_text("a\n2| b\n")
    crash = use("run_python", code="import json\nprint('so far')\njson.loads('?')")
    make_agent(READ, crash, answer("No."), tool_calling="prompted", mode="trust").run("Go")
    read, crashed = (request["messages"][-1]["content"] for request in endpoint.requests[1:])
    assert read == "Result of read_file:\na\n2| b"
    assert crashed.startswith('Error from run_python:\nso far\n  File "<call 1>", line 3')
    assert "JSONDecodeError" in crashed
    assert "decoder.py" not in crashed
    assert "answer" not in choices(endpoint.requests[2])


def test_with_no_tools_there_are_no_examples_and_only_an_answer(make_agent, endpoint):
    agent = make_agent(answer("Notes."), tool_calling="prompted", builtin_tools=[])
    assert agent.run("Sum up in.txt.").answer == "Notes."
    assert len(endpoint.requests[0]["messages"]) == 2
    assert choices(endpoint.requests[0]) == {"answer"}


def test_a_reply_may_have_raw_line_breaks_and_its_keys_in_any_order(make_agent, work):
    write = '{\n"args": {"path": "a", "content": "x\ny"},\n"tool": "write_file"}'
    agent = make_agent(write, '{"need": "nothing", "answer": "a\nb"}', tool_calling="prompted")
    assert (agent.run("Go").answer, (work / "a").read_text()) == ("a\nb", "x\ny")


def test_malformed_arguments_are_reported_to_the_model(make_agent):
    agent = make_agent(WRITE.replace('"a"', "a"), answer("Sorry."), tool_calling="prompted")
    assert "not valid JSON" in agent.run("Go").calls[0].error
