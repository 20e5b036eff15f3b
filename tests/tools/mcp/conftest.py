import json
import sys
from pathlib import Path

import pytest


@pytest.fixture
def plain(tmp_path):
    """The entry of a quick server, with its usual tools or with `tools`."""

    def entry(tools=None, **options):
        args = ["-I", str(Path(__file__).with_name("plain_server.py"))]
        if tools is not None:
            file = tmp_path / f"tools-{len(list(tmp_path.iterdir()))}.json"
            file.write_text(json.dumps(tools))
            args.append(str(file))
        return {"command": sys.executable, "args": args, **options}

    return entry


@pytest.fixture
def with_servers(make_agent):
    def make(servers, *script, **options):
        options = {"mode": "trust", **options}
        return make_agent(*script, mcp_config={"mcpServers": servers}, **options)

    return make


@pytest.fixture
def play():
    """Runs a task, and returns its notices as one text, and its `done`."""

    def run(agent):
        events = list(agent.stream("Go"))
        return "\n".join(event.text for event in events if event.type == "notice"), events[-1]

    return run
