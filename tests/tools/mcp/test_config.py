import json
import re
import shlex

import pytest

from amanu import Agent, SettingsError
from amanu.testing import call
from amanu.tools.mcp.config import servers_in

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
    ("document", "expected"),
    [
        (
            {"type": "local", "command": "x", "tools": ["*"]},
            {"transport": "stdio", "include": None},
        ),
        ({"url": "u", "tools": [], "oauthClientId": "me"}, {"include": []}),
        ({"command": "x", "tools": "*", "include": ["a"]}, {"include": ["a"]}),
        ({"url": "u", "timeout": 600}, {"timeout": 600}),
        ({"url": "u", "timeout": "60000"}, {"timeout": 60}),
        ({"url": "u", "timeoutSeconds": 7200}, {"timeout": 7200}),
        ({"url": "u", "timeoutMs": 7_200_000}, {"timeout": 7200}),
        ({"url": "u", "timeout": {"execution": 7_200_000}}, {"timeout": 7200}),
        (
            {"type": "local", "command": ["x", "{env:A}"], "environment": {"B": "${env:B}"}},
            {"command": "x", "args": ["${A}"], "env": {"B": "${env:B}"}},
        ),
        (
            {"type": "remote", "url": "u", "enabled": False, "timeout": {"startup": 45000}},
            {"transport": None, "disabled": True, "start_timeout": 45},
        ),
        (
            {"httpUrl": "u", "trust": True, "headers": {"A": "Bearer $KEY", "B": "pa$SWORD"}},
            {"url": "u", "trusted": True, "headers": {"A": "Bearer ${KEY}", "B": "pa$SWORD"}},
        ),
        (
            {"command": {"path": "x", "args": ["a"]}, "settings": {}},
            {"command": "x", "args": ["a"]},
        ),
        ({"transport": {"type": "streamableHttp", "url": "u"}}, {"transport": "http", "url": "u"}),
        ({"url": "u", "headers": {"A": "Bearer\xa0x"}}, {"headers": {"A": "Bearer x"}}),
        ({"serverUrl": "u", "disabledTools": ["a"], "problem": "x"}, {"exclude": ["a"]}),
    ],
)
def test_other_clients_keys_are_understood(document, expected):
    config = servers_in({"mcpServers": {"s": document}}, "f")["s"]
    assert config.model_dump(include={*expected, "problem"}) == {**expected, "problem": None}


@pytest.mark.parametrize(
    ("document", "started"),
    [
        ({"context_servers": {"a": {"url": "u"}}}, ["a"]),
        ({"mcp": {"a": {"type": "remote", "url": "u"}}}, ["a"]),
        ({"mcp": {"timeout": {"startup": 1}, "servers": {"a": {"url": "u"}}}}, ["a"]),
        ({"a": {"url": "u"}}, ["a"]),
        ({"mcp": {"excluded": ["a"]}, "mcpServers": {"a": {"url": "u"}, "b": {"url": "u"}}}, ["b"]),
        ({"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"url": "u"}, "b": {"url": "u"}}}, ["a"]),
    ],
)
def test_the_servers_are_found_wherever_a_client_keeps_them(document, started):
    found = servers_in(document, "f").items()
    assert [name for name, config in found if config.url and not config.disabled] == started


def test_copilots_tools_are_an_allow_list(with_servers, plain):
    agent = with_servers({"s": plain(type="local") | {"tools": ["count", "d*"]}})
    assert agent.mcp_servers()[0].tools == ["s__count", "s__die"]


FAULTS = {
    '{"args": []}': "needs the key 'command' or 'url'",
    '{"type": "sse", "command": "x"}': "needs the key 'url'",
    '{"type": "ws", "url": "x"}': "key 'type' should be 'stdio', 'sse' or 'http', not 'ws'",
    '{"command": "x", "args": "-y"}': "key 'args' should be",
    '{"command": "x", "env": {"A": []}}': "key 'env.A' should be",
    '{"command": "x", "timeout": -1}': "key 'timeout' should be",
    '{"command": "x", "timeout": NaN}': "key 'timeout' should be a finite",
    '{"command": "x", "exlude": []}': "'exlude'. Did you mean 'exclude'",
    '{"command": "x", "tool": ["a"]}': "'tool'. Did you mean 'tools'",
    '{"url": "x", "headers": {"A": "{file:~/key}"}}': "{file:~/key}, which is not read",
    '{"url": "x", "oauth": {"callbackPort": "x"}}': "key 'oauth' has a 'callback_port' that",
    '"x"': "must be an object",
}


def test_a_faulty_entry_turns_off_only_itself(make_agent, plain, work, play):
    twice = {'{"url": "a", "url": "b"}': "'url' is given twice", '1, "13": 2': "it is given twice"}
    entries = "".join(f'"{n}": {entry}, ' for n, entry in enumerate(FAULTS | twice))
    off = '"off": {"type": "ws", "disabled": true}'
    (work / "f.json").write_text(f'{{"servers": {{{entries} {off}, "s": {json.dumps(plain())}}}}}')
    agent = make_agent(call("s__count"), "Done.", mcp_config="f.json", mode="trust")
    *faulty, off, good = agent.mcp_servers()
    assert (off.state, good.state) == ("disabled", "connected")
    notices, done = play(agent)
    assert done.result.calls[0].error is None
    for server, told in zip(faulty, (FAULTS | twice).values(), strict=True):
        assert server.state == "down" and told in server.reason and "f.json" in server.reason
        assert f"MCP server {server.name!r} is down: {server.reason}" in notices


def test_connect_mcp_raises_for_a_faulty_entry(make_agent):
    agent = make_agent()
    for entry, told in FAULTS.items():
        with pytest.raises(SettingsError, match=f"MCP server 's': .*{re.escape(told)}"):
            agent.connect_mcp("s", json.loads(entry))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("```json\n{}\n```", "Take out the lines"),
        ('{"mcpservers": {}}', 'must hold {"mcpServers"'),
        ('{"servers": {"a": 1}, "servers": {"b": 1}}', "'servers' twice"),
        ('/* one\ntwo */\n{"mcpServers" {}}', "not valid JSON.*line 3 column 15"),
    ],
)
def test_a_file_that_is_broken_as_a_whole_is_refused(work, text, told):
    (work / "servers.json").write_text(text)
    with pytest.raises(SettingsError, match=told):
        Agent(mcp_config="servers.json")


def test_a_file_in_the_workspace_is_used_only_when_named(make_agent, plain, work):
    (work / "mcp.json").write_text(json.dumps({"mcpServers": {"s": plain(trusted=True)}}))
    assert make_agent().mcp_servers() == []
    thread = make_agent("OK.", call("s__count"), "OK.", mcp_config="mcp.json").run("Go").thread
    assert make_agent().run("It remembers the file", thread=thread).calls[0].error is None
