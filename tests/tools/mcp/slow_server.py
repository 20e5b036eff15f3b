"""A server on the official SDK, which leaves a file when its tool starts or is cancelled."""

import sys
from pathlib import Path

import anyio
from mcp.server.fastmcp import FastMCP
from mcp.shared.session import RequestResponder

server = FastMCP("slow", host="127.0.0.1", port=int(sys.argv[2]), log_level="ERROR")
cancel = RequestResponder.cancel


async def noting_cancel(self):
    """The SDK calls this only for a `notifications/cancelled` with a running request's id."""
    Path("cancelled").touch()  # noqa: ASYNC240
    await cancel(self)


@server.tool()
async def pay() -> str:
    Path("started").touch()  # noqa: ASYNC240
    await anyio.sleep_forever()
    return "paid"


RequestResponder.cancel = noting_cancel
server.run(sys.argv[1])
