import base64
import io
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from amanu.testing import call
from amanu.testing.strict import objections
from amanu.tools.mcp.offers import legal_name
from amanu.tools.mcp.schemas import HopelessError, normalise


def listed(*names, **schemas):
    schemas |= {name: {"type": "object"} for name in names}
    return [{"name": name, "inputSchema": schema} for name, schema in schemas.items()]


def test_clashing_dotted_and_long_names_are_all_callable(with_servers, plain):
    long = "x" * 70
    servers = {
        "a": plain(listed("read_file", "b__c", "do.it", "do_it", f"{long}1", f"{long}2")),
        "a__b": plain(listed("c")),
        "天气": plain(listed("read_file")),
    }
    names = [name for server in with_servers(servers).mcp_servers() for name in server.tools]
    agent = with_servers(servers, [call(name, config=1, runtime=2) for name in names], "OK.")
    outputs = [json.loads(each.output) for each in agent.run("Go").calls]
    own = ["read_file", "b__c", "do.it", "do_it", f"{long}1", f"{long}2", "c", "read_file"]
    assert outputs == [{name: {"config": 1, "runtime": 2}} for name in own]
    assert next(tool for tool in agent.tools if tool.name == "read_file").source == "built-in"


@given(st.text(max_size=80), st.text(max_size=80))
def test_every_name_is_legal(server, tool):
    assert re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", legal_name(server, tool))


def test_loose_schemas_are_normalised_and_hopeless_ones_dropped(
    with_servers, plain, play, endpoint
):
    node = {"properties": {"next": {"$ref": "#/$defs/node"}, "tags": {"type": "array"}}}
    tools = listed(
        bare={},
        none=None,
        tree={"properties": {"root": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}},
        typed={
            "properties": {"n": {"type": ["integer", "null"]}, "s": {"type": "string"}},
            "required": ["n"],
        },
        dangling={"properties": {"a": {"$ref": "#/nowhere"}}},
        scalar={"type": "string"},
    )
    calls = [
        call("s__tree", root={"next": {}}),
        call("s__typed", n=None, s=None),
        call("s__typed", n="x"),
    ]
    notices, done = play(
        with_servers({"s": plain([*tools, "junk"])}, calls, "OK.", builtin_tools=[])
    )
    offered = {
        t["function"]["name"]: t["function"]["parameters"] for t in endpoint.requests[0]["tools"]
    }
    assert list(offered) == ["s__bare", "s__none", "s__tree", "s__typed"]
    assert offered["s__typed"]["properties"]["n"] == {"type": "integer"}
    assert "$ref" not in json.dumps(offered)
    assert "dangling is left out" in notices
    assert "scalar is left out" in notices
    assert [each.output for each in done.calls[:2]] == [
        '{"tree": {"root": {"next": {}}}}',
        '{"typed": {"n": null}}',
    ]
    assert "nothing ran" in done.calls[2].error


WORDS = st.sampled_from(
    ["object", "array", "string", "null", "any", "#", "#/properties/type", True, None]
)
KEYS = st.sampled_from(
    ["type", "properties", "items", "anyOf", "allOf", "$ref", "required", "default"]
)
ANY_SCHEMA = st.recursive(
    WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner)
)


@given(st.dictionaries(KEYS, ANY_SCHEMA))
def test_any_schema_is_acceptable_afterwards_or_named_hopeless(schema):
    try:
        parameters = normalise({"properties": {"a": schema}})
    except HopelessError:
        return
    tool = {"function": {"name": "t", "parameters": parameters}}
    request = {"model": "m", "messages": [{"role": "user", "content": "x"}], "tools": [tool]}
    assert list(objections(request)) == []


@pytest.mark.parametrize("vision", [True, False])
def test_rich_results_become_text_and_files(with_servers, plain, endpoint, vision):
    Image.new("RGB", (4, 4), "red").save(png := io.BytesIO(), "png")
    content = [
        {
            "type": "image",
            "mimeType": "image/png",
            "data": base64.b64encode(png.getvalue()).decode(),
        },
        {"type": "audio", "mimeType": "audio/wav; rate=8000", "data": "UklGRg=="},
        {"type": "resource_link", "uri": "demo://report", "name": "Report"},
        {"type": "resource", "resource": {"uri": "demo://note", "text": "a note"}},
    ]
    calls = [
        call("s__reply", content=content, structuredContent={"rows": 7}),
        call("s__reply", content=[{"type": "text", "text": "7"}], structuredContent={"result": 7}),
        call("s__reply", content=[{"type": "text", "text": "no"}], isError=True),
    ]
    rich, repeated, failed = (
        with_servers({"s": plain()}, calls, "OK.", vision=vision).run("Go").calls
    )
    saved = [
        Path(path).read_bytes() for path in re.findall(r"saved for the user as (.*)\]", rich.output)
    ]
    assert saved == [png.getvalue(), b"RIFF"]
    assert ".wav]" in rich.output
    assert all(part in rich.output for part in ("demo://report", "a note", '{"rows": 7}'))
    assert (repeated.output, failed.error) == ("7", "no")
    assert ("data:image/png" in json.dumps(endpoint.requests[1])) == vision


def test_include_and_exclude_choose_tools_and_a_slip_is_named(with_servers, plain, play):
    entry = plain(
        listed("get_a", "get_b", "put_a"),
        include=["get_*"],
        exclude=["get_b"],
        disabledTools=["put_b"],
    )
    agent = with_servers({"s": entry}, call("s__get_b"), "OK.")
    notices, done = play(agent)
    assert agent.mcp_servers()[0].tools == ["s__get_a"]
    assert "no tool named" in done.calls[0].error
    assert "has no tool 'put_b'. Did you mean 'put_a'?" in notices
