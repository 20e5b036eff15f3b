"""An MCP call through `act`, beside the same call through the adapters' default.

Amanu's time runs from one call's start to the next one's, so it includes judging the call,
recording it, and the checkpoint. The server is PyPI's mcp-server-time.
"""

import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

from langchain_mcp_adapters.client import MultiServerMCPClient

from amanu import Agent
from amanu.testing import ScriptedEndpoint, call

COMMAND = str(Path(sys.executable).with_name("mcp-server-time"))


async def adapters(calls: int) -> list[float]:
    client = MultiServerMCPClient({"time": {"transport": "stdio", "command": COMMAND, "args": []}})
    tool = next(each for each in await client.get_tools() if each.name == "get_current_time")
    starts = []
    for _ in range(calls + 1):
        starts.append(time.perf_counter())
        assert "UTC" in str(await tool.ainvoke({"timezone": "UTC"}))
    return starts


async def amanu(calls: int) -> list[float]:
    script = [[call("time__get_current_time", timezone="UTC")] * (calls + 1), "Done."]
    starts = []
    with tempfile.TemporaryDirectory() as folder, ScriptedEndpoint(script) as endpoint:
        async with Agent(
            "scripted",
            base_url=endpoint.url,
            mode="trust",
            home=Path(folder, "home"),
            workspace=Path(folder, "work"),
            mcp_config={"mcpServers": {"time": {"command": COMMAND}}},
        ) as agent:
            async for event in agent.astream("What time is it?"):
                assert event.type != "tool_error", event
                if event.type == "tool_call":
                    starts.append(time.perf_counter())
    return starts


def median_ms(starts: list[float]) -> float:
    return 1000 * statistics.median(b - a for a, b in itertools.pairwise(starts))


if __name__ == "__main__":
    theirs, ours = median_ms(asyncio.run(adapters(10))), median_ms(asyncio.run(amanu(50)))
    print(f"adapters' default: {theirs:.0f} ms a call")
    print(f"through act: {ours:.1f} ms a call")
    print(f"ratio: {theirs / ours:.0f}")
