"""A real `langgraph dev`, with its check for blocking calls left on."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from amanu.testing import call


@pytest.fixture
def client(cli, checkout, work, tmp_path, wait_for):
    shutil.copy(checkout / "langgraph.json", work)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    quiet = {"LANGGRAPH_NO_VERSION_CHECK": "true", "LANGGRAPH_CLI_NO_ANALYTICS": "1"}
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--port", str(port)],
            env=os.environ | quiet,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def is_up():
        assert server.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(is_up)
        with get_sync_client(url=f"http://127.0.0.1:{port}") as connected:
            yield connected
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_it_pauses_on_a_question_and_an_approval_and_resumes(client, endpoint, work):
    endpoint.add(
        call("ask_human", inquire="Name?"),
        [call("write_file", path="name.txt", content="Mei"), call("list_files")],
        call("run_shell", command="cp name.txt copy.txt"),
        "Saved.",
    )
    thread = client.threads.create()["thread_id"]

    def run(**given):
        parts = list(client.runs.stream(thread, "amanu", stream_mode="custom", **given))
        assert [part for part in parts if part.event == "error"] == []
        return [part.data for part in parts if part.event == "custom"]

    (done,) = run(input={"messages": [{"role": "user", "content": "Save my name"}]})
    assert (done["status"], done["question"]["text"]) == ("waiting", "Name?")
    assert client.threads.get(thread)["status"] == "interrupted"

    events = run(command={"resume": {done["question"]["id"]: "Mei"}}, context={"mode": "trust"})
    assert [event["type"] for event in events] == ["tool_call", "tool_result"] * 3 + ["done"]
    assert events[-1]["question"]["kind"] == "approval"

    done = run(command={"resume": "yes"})[-1]
    assert (done["status"], done["answer"]) == ("finished", "Saved.")
    assert (work / "workspace" / thread / "copy.txt").read_text() == "Mei"
