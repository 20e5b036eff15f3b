import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from amanu.testing import call

SERVER = ["-I", str(Path(__file__).with_name("slow_server.py"))]


@pytest.fixture(params=["stdio", "streamable-http"])
def entry(request, wait_for):
    if request.param == "stdio":
        yield {"command": sys.executable, "args": [*SERVER, "stdio", "0"]}
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, *SERVER, request.param, str(port)]) as server:
        try:
            wait_for(listening)
            yield {"url": f"http://127.0.0.1:{port}/mcp"}
        finally:
            server.kill()


def test_a_call_that_times_out_is_cancelled_and_not_repeated_unasked(with_servers, entry, work):
    servers = {"s": {**entry, "timeout": 0.5}}
    result = with_servers(servers, call("s__pay"), call("s__pay", note="again")).run("Go")
    assert result.calls[0].error.startswith("Timed out after 0.5 s")
    assert (result.question.kind, (work / "cancelled").exists()) == ("uncertain", True)


def test_ctrl_c_cancels_the_call_on_the_server(cli, endpoint, entry, work, wait_for):
    (work / "mcp.json").write_text(json.dumps({"mcpServers": {"s": entry}}))
    endpoint.add(call("s__pay"))
    process = cli.start("run", "Go", "--mode", "trust", "--mcp-config", "mcp.json")
    wait_for((work / "started").exists)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, (work / "cancelled").exists()) == (130, True)
