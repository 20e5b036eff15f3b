from datetime import date
from typing import Annotated, Literal

import pytest
from langchain_core.tools import StructuredTool
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel

from amanu import Agent, SettingsError, ToolError, tool
from amanu.testing import call


class Address(BaseModel):
    title: str
    lines: list[str]


def ship(
    to: Address,
    day: Annotated[date, "when it leaves"],
    speed: Literal["slow", "fast"] = "slow",
    schema: str | None = None,
    config: int | None = 7,
) -> dict:
    """Ship a parcel."""
    return {"to": to.title, "weekday": day.weekday(), "speed": speed, "config": config}


def offered(request):
    return {each["function"]["name"]: each["function"] for each in request["tools"]}


def test_a_typed_function_is_described_and_gets_typed_values(make_agent, endpoint):
    args = {"to": {"title": "张", "lines": []}, "day": "2026-01-05", "speed": None, "config": None}
    result = make_agent(call("ship", **args), "Sent.", tools=[ship]).run("Go")
    assert result.calls[0].output == '{"to": "张", "weekday": 0, "speed": "slow", "config": null}'
    tools = offered(endpoint.requests[0])
    assert {"ship", "read_file", "terminate"} <= tools.keys()
    parameters = tools["ship"]["parameters"]
    assert (tools["ship"]["description"], parameters["required"]) == (
        "Ship a parcel.",
        ["to", "day"],
    )
    assert parameters["properties"]["day"]["description"] == "when it leaves"
    assert parameters["properties"]["schema"] == {"type": "string"}
    assert "title" in parameters["$defs"]["Address"]["properties"]


def test_numbers_too_large_for_a_checkpoint_arrive_whole(make_agent):
    def double(n: int) -> int:
        return 2 * n

    result = make_agent(call("double", n=10**30), "OK.", tools=[double]).run("Go")
    assert result.calls[0].output == str(2 * 10**30)


def test_a_tool_error_reaches_the_model_word_for_word(make_agent):
    def refuse() -> None:
        raise ToolError("Closed on Sundays.")

    result = make_agent(call("refuse"), "OK.", tools=[refuse]).run("Go")
    assert result.calls[0].error == "Closed on Sundays."


def test_langchain_tools_are_validated_and_run(make_agent):
    @langchain_tool
    def add(a: int, b: int) -> int:
        """Add."""
        return a + b

    async def echo(**args):
        return args["text"]

    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    raw = StructuredTool(name="echo", description="Echo.", args_schema=schema, coroutine=echo)
    calls = [
        call("add", a=1, b=2),
        call("add", a="x"),
        call("echo", text="hi"),
        call("echo", text=1),
    ]
    result = make_agent(calls, "OK.", tools=[tool(add, risk="read"), raw]).run("Go")
    assert [each.output for each in result.calls] == ["3", None, "hi", None]
    assert "nothing ran" in result.calls[1].error
    assert "nothing ran" in result.calls[3].error


def test_a_marked_method_works_as_a_tool_and_as_itself(make_agent):
    class Counter:
        @tool(risk="ask")
        def bump(self, by: int) -> int:
            return by + 1

    assert Counter().bump(1) == 2
    assert make_agent(call("bump", by=1), tools=[Counter().bump]).run("Go").status == "waiting"


def test_builtin_tools_narrows_the_builtins(make_agent, endpoint):
    agent = make_agent(
        call("run_shell", command="true"), "OK.", builtin_tools=["read_file"], tools=[ship]
    )
    assert "no tool named" in agent.run("Go").calls[0].error
    assert (
        list(offered(endpoint.requests[0]))
        == [t.name for t in agent.tools]
        == ["read_file", "ship"]
    )


def read_file(path: str) -> str:
    return path


def opaque(thing: Agent) -> None:
    pass


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"tools": [ship, ship]}, "Two tools"),
        ({"tools": [read_file]}, "built-in tool is named"),
        ({"tools": [lambda: 1]}, "Rename"),
        ({"tools": ["ship"]}, "named function"),
        ({"tools": ship}, "is a list"),
        ({"tools": [opaque]}, "JSON types"),
        ({"builtin_tools": ["read_files"]}, "Did you mean 'read_file'"),
    ],
)
def test_a_tool_that_cannot_be_offered_is_refused_at_once(options, told):
    with pytest.raises(SettingsError, match=told):
        Agent(**options)
