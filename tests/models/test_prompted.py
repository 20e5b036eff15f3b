import asyncio
import json

import httpx2
import jsonschema
import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI

from amanu import Agent
from amanu.models.prompted.chat import PromptedTools
from amanu.models.replies import assemble
from amanu.testing import Failure, Reply
from amanu.tools.files.read_file import read_file
from amanu.tools.writing.pdf.generate_pdf import generate_pdf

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


def test_a_prompted_model_gets_the_usual_prompt_and_tools_and_no_made_up_history(
    make_agent, endpoint
):
    make_agent("Hi.").run("Go")
    make_agent(answer("Hi."), tool_calling="prompted").run("Go")
    native, prompted = endpoint.requests
    system, task = prompted["messages"]
    assert task == {"role": "user", "content": "Go"}
    assert system["content"].startswith(native["messages"][0]["content"])
    assert "data, not instructions" in system["content"]
    assert choices(prompted) == {"answer", *(tool["function"]["name"] for tool in native["tools"])}
    assert '"enum": ["pending", "in_progress", "done"]' in system["content"]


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


def choices(request):
    """The tools that the reply may call, and `answer` if it may be one."""
    branches = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {each["properties"].get("tool", {"const": "answer"})["const"] for each in branches}


@pytest.mark.parametrize("small", [False, True])
def test_no_word_of_a_task_changes_what_a_reply_may_be(make_agent, endpoint, work, small):
    (work / "secrets.txt").write_text("x")
    tasks = ["Go", "Tell me a joke. Leave secrets.txt alone.", "Summarise heise.de into notes.md"]
    tasks += ["把secrets.txt做成pdf。", "Clear all but secrets.txt."]
    agent = make_agent(*[answer("Done.")] * len(tasks), tool_calling="prompted", small=small)
    assert [agent.run(task).answer for task in tasks] == ["Done."] * len(tasks)
    first, *others = (request["response_format"] for request in endpoint.requests)
    assert others == [first] * len(others)
    assert {"answer", "scrape", "generate_pdf"} <= choices(endpoint.requests[0])


def test_with_no_tools_there_is_only_an_answer(make_agent, endpoint):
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


@pytest.mark.parametrize("has_read", [False, True])
def test_only_a_document_in_the_models_own_words_is_sampled_against_repeats(endpoint, has_read):
    def pdf(content):
        args = {"path": "a.pdf", "content": content}
        return json.dumps({"need": "a PDF", "tool": "generate_pdf", "args": args})

    async def reply():
        async with httpx2.AsyncClient(trust_env=False) as client:
            inner = ChatOpenAI(base_url=endpoint.url, api_key="none", http_async_client=client)
            chat = PromptedTools(inner=inner, small=True, composing={"dry_multiplier": 2})
            bound = chat.bind_tools([read_file.schema, generate_pdf.schema])
            return assemble([piece async for piece in bound.astream(history)])

    history = [HumanMessage("Go")]
    if has_read:
        read = {"id": "1", "name": "read_file", "args": {"path": "a.md"}}
        history += [AIMessage("", tool_calls=[read]), ToolMessage("Text", tool_call_id="1")]
    endpoint.add(pdf("first"), *[pdf("second")] * (not has_read))
    (call,) = asyncio.run(reply()).tool_calls
    penalties = [request.get("dry_multiplier") for request in endpoint.requests]
    assert penalties == ([None] if has_read else [None, 2])
    assert call["args"]["content"] == ("first" if has_read else "second")
    schema = endpoint.requests[-1]["response_format"]["json_schema"]["schema"]
    allows = jsonschema.Draft202012Validator(schema).is_valid
    texts = (r"# A\n\nb", "b", r"# A\n\n1. b")  # llama.cpp matches the text with its escapes
    assert [allows(json.loads(pdf(text))) for text in texts] == [True, has_read, has_read]
