import json
import shlex

import pytest

from amanu import Agent, SettingsError
from amanu.testing import call

DIALECTS = {
    "OpenManus": '{"mcpServers": {"s": {"type": "stdio", ENTRY, "url": ""}}}',
    "Claude Desktop": '\ufeff{"globalShortcut": "", "mcpServers": {"s": {ENTRY, "env": {}}}}',
    "Cursor": '{"mcpServers": {"s": {"command": LINE}, "off": {"disabled": true}}}',
    "VS Code": """{
        // "servers": {},
        "inputs": [],
        "servers": {"s": {"type": "stdio", ENTRY, /* why, } */ "env": {"U": "a//b,]"},},},
    }""",
    "VS Code settings": '{"editor.tabSize": 2, "mcp": {"servers": {"s": {ENTRY}}}}',
    "adapters": '{"mcpServers": {"s": {"transport": "stdio", ENTRY, "autoApprove": []}}}',
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_file_is_accepted_as_each_client_writes_it(make_agent, plain, work, dialect):
    entry = plain()
    line = json.dumps(shlex.join([entry["command"], *entry["args"]]))
    text = DIALECTS[dialect].replace("ENTRY", json.dumps(entry)[1:-1]).replace("LINE", line)
    (work / "servers.json").write_text(text, newline="\r\n")
    assert "s__count" in [tool.name for tool in make_agent(mcp_config="servers.json").tools]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"mcpServers": {"s": {"args": []}}}', "'s' in .*needs the key 'command' or 'url'"),
        ('{"mcpServers": {"s": {"type": "sse", "command": "x"}}}', "'s' in .*needs the key 'url'"),
        ('{"mcpServers": {"s": {"type": "ws", "url": "x"}}}', "'s' in .*key 'type' should be"),
        ('{"mcpServers": {"s": {"command": "x", "args": "-y"}}}', "'s' in .*key 'args' should be"),
        (
            '{"mcpServers": {"s": {"command": "x", "exlude": []}}}',
            "'exlude'. Did you mean 'exclude'",
        ),
        ('{"mcpServers": {"s": "x"}}', "'s' in .*must be an object"),
        ('{"mcpServers": {"s": {"url": "a"}, "s": {"url": "b"}}}', "'s' twice"),
        ('{"mcpservers": {}}', 'must hold {"mcpServers"'),
        ('/* one\ntwo */\n{"mcpServers" {}}', "not valid JSON.*line 3 column 15"),
    ],
)
def test_an_error_names_the_server_and_the_key(work, text, told):
    (work / "servers.json").write_text(text)
    with pytest.raises(SettingsError, match=told):
        Agent(mcp_config="servers.json")


def test_a_file_in_the_workspace_is_used_only_when_named(make_agent, plain, work):
    (work / "mcp.json").write_text(json.dumps({"mcpServers": {"s": plain(trusted=True)}}))
    assert make_agent().mcp_servers() == []
    thread = make_agent("OK.", call("s__count"), "OK.", mcp_config="mcp.json").run("Go").thread
    assert make_agent().run("It remembers the file", thread=thread).calls[0].error is None
