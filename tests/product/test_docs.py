"""Every `python` block of the manual is run. A page's blocks share their variables."""

import ast
import asyncio
import os
import re
import sys
import textwrap
from pathlib import Path

import pytest

import amanu
from amanu.testing import ScriptedEndpoint, call

ROOT = Path(__file__).parents[2]
NEED_A_SERVER = {"deployment.md"}
BLOCK = re.compile(r"^( *)```py(?:thon3?)?\b.*\n((?s:.*?))^\1```", re.MULTILINE)


def examples(page):
    """Each block, behind blank lines, so that a traceback has the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        for block in BLOCK.finditer(text)
    ]


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if page.name not in NEED_A_SERVER and examples(page)
]


@pytest.fixture
def run_page(monkeypatch, tmp_path, work):
    """Runs a page as a reader would: with a model, a keyboard, `uvx` and a `servers.json`."""
    source = ""

    def model(request):
        # Only an example that deals with questions gets one, and then it always does.
        asks = re.search("question|interact", source) and request["messages"][-1]["role"] == "user"
        return call("ask_human", inquire="Which city?") if asks else "Done."

    def run(page):
        nonlocal source
        variables = {"__name__": "__main__"}
        for source in examples(page):
            if "amanu import" not in source:  # a fragment, which takes the imports as read
                variables |= {name: getattr(amanu, name) for name in amanu.__all__}
            code = compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            if awaited := eval(code, variables):
                asyncio.run(awaited)
        for value in variables.values():
            if isinstance(value, amanu.Agent):
                value.close()
        assert endpoint.refusals == []
        assert failures() == []

    def connect_mcp(agent, *args, connect=amanu.Agent.connect_mcp, **options):
        server = connect(agent, *args, **options)
        assert server.state == "connected", server.reason  # it raises nothing by itself
        return server

    monkeypatch.setattr(amanu.Agent, "connect_mcp", connect_mcp)
    uvx = tmp_path / "bin" / "uvx"
    uvx.parent.mkdir()
    uvx.write_text(f'#!/bin/sh\nname=$1; shift; exec "{Path(sys.executable).parent}/$name" "$@"\n')
    uvx.chmod(0o755)
    (work / "servers.json").write_text('{"mcpServers": {}}')
    monkeypatch.setenv("PATH", str(uvx.parent), prepend=os.pathsep)
    monkeypatch.setattr("builtins.input", lambda prompt="": "Suzhou")
    with ScriptedEndpoint(model) as endpoint:
        # An example that names a provider is sent here too.
        monkeypatch.setenv("AMANU_BASE_URL", endpoint.url)
        monkeypatch.setenv("AMANU_MODEL", "scripted")
        yield run


def failures():
    """A failing model or tool raises nothing, so what the examples left in the store is read."""
    with amanu.Agent() as agent:
        results = [agent.transcript(info.thread).result for info in agent.threads()]
    errors = [result.reason for result in results if result.status == "error"]
    return errors + [made.error for result in results for made in result.calls if made.error]


def test_the_examples_are_found():
    assert {"README.md", "python.md", "jupyter.md"} <= {page.name for page in PAGES}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, run_page):
    run_page(page)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("Agent(max_step=3)", amanu.SettingsError),
        ("result = agent.run('Go')\nif result.question: result.question.txt", AttributeError),
        ("await agent.arun('Go', thraed='t')", TypeError),
        ("with Agent(base_url=agent.settings.base_url + '/x') as a: a.run('Go')", AssertionError),
    ],
)
def test_a_wrong_example_fails(body, error, run_page, tmp_path):
    code = "with Agent() as agent:\n" + textwrap.indent(body, "    ")
    page = tmp_path / "page.md"
    page.write_text("1. In a list:\n\n" + textwrap.indent(f"```python\n{code}\n```\n", "   "))
    with pytest.raises(error):
        run_page(page)
