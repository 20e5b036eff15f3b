"""A real `langgraph dev`, with its check for blocking calls left on."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from amanu.testing import call


@pytest.fixture
def serve(cli, checkout, work, tmp_path, wait_for):
    """Serves from a folder of the user's, and ends with SIGKILL."""
    shutil.copy(checkout / "langgraph.json", work)
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    quiet = {"LANGGRAPH_NO_VERSION_CHECK": "true", "LANGGRAPH_CLI_NO_ANALYTICS": "1"}
    log = tmp_path / "server.log"

    @contextmanager
    def serving():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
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

    return serving


def run(client, thread, **given):
    parts = list(client.runs.stream(thread, "amanu", stream_mode="custom", **given))
    assert [part for part in parts if part.event == "error"] == []
    return [part.data for part in parts if part.event == "custom"]


def say(text):
    return {"messages": [{"role": "user", "content": text}]}


def test_questions_approvals_settings_and_forks(serve, endpoint, work, home):
    home.mkdir()
    server = {"command": sys.executable, "args": ["-m", "mcp_server_time"], "trusted": True}
    script = Path(__file__).parents[1] / "tools/mcp/asking_server.py"
    asking = {"command": sys.executable, "args": [str(script), str(home)], "trusted": True}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": {"time": server, "s": asking}}))
    (work / "workspace").mkdir()
    with serve() as client:
        check_what_studio_shows(client)
        thread = client.threads.create()["thread_id"]
        check_questions(client, thread, endpoint, work / "workspace" / thread)
        check_forks(client, thread, endpoint, work / "workspace" / thread)
        thread = client.threads.create()["thread_id"]
        check_children(client, thread, endpoint, work / "workspace" / thread)
        check_a_servers_question(client, client.threads.create()["thread_id"], endpoint)


def check_a_servers_question(client, thread, endpoint):
    form = {"message": "Age?", "requestedSchema": {"properties": {"age": {"type": "integer"}}}}
    endpoint.add(call("s__look", forms=[form]), "Thanks.")
    assert "'s' asks: Age?" in run(client, thread, input=say("Go"))[-1]["question"]["text"]
    assert "does not fit" in run(client, thread, input=say("old"))[-1]["question"]["text"]
    done = run(client, thread, command={"resume": {"age": 30}})[-1]
    assert done["calls"][0]["output"].endswith('"content": {"age": 30}}]')


def check_what_studio_shows(client):
    (assistant,) = client.assistants.search(graph_id="amanu")
    edges = client.assistants.get_graph(assistant["assistant_id"])["edges"]
    assert ("stuck_check", "human", "still stuck") in {
        (edge["source"], edge["target"], edge.get("data")) for edge in edges
    }
    schemas = client.assistants.get_schemas(assistant["assistant_id"])
    offered = schemas["context_schema"]["properties"]
    assert {"system_prompt", "next_step_prompt", "max_steps"} <= offered.keys()
    assert not {"model", "base_url", "workspace", "mode"} & offered.keys()
    assert all(field["description"] for field in offered.values())
    assert "messages" in schemas["input_schema"]["properties"]


def check_questions(client, thread, endpoint, folder):
    endpoint.add(
        call("ask_human", inquire="Name?"),
        [
            call("write_file", path="name.txt", content="Mei"),
            call("time__get_current_time", timezone="UTC"),
        ],
        call("run_shell", command="cp name.txt copy.txt"),
        "Saved.",
    )
    form = {"system_prompt": "Mine.", "max_steps": "", "tool_choice": ""}  # two were cleared
    (done,) = run(client, thread, input=say("Save my name"), context=form)
    assert (done["status"], done["question"]["text"]) == ("waiting", "Name?")
    assert client.threads.get(thread)["status"] == "interrupted"
    assert endpoint.requests[0]["messages"][0]["content"] == "Mine."

    unsafe = {"mode": "trust", "workspace": str(folder.parent), "base_url": endpoint.url + "/no"}
    events = run(
        client, thread, command={"resume": {done["question"]["id"]: "Mei"}}, context=unsafe
    )
    assert [event.get("error") for event in events if event["type"] == "tool_error"] == []
    assert [event["type"] for event in events] == ["tool_call", "tool_result"] * 3 + ["done"]
    assert events[-1]["question"]["kind"] == "approval"

    notice, done = run(client, thread, command={"resume": {"decisions": "yes"}})
    assert (notice["type"], done["question"]["kind"]) == ("notice", "approval")
    done = run(client, thread, command={"resume": {"decisions": [{"type": "approve"}]}})[-1]
    assert (done["status"], done["answer"]) == ("finished", "Saved.")
    assert (folder / "copy.txt").read_text() == "Mei"


def check_forks(client, thread, endpoint, folder):
    history = client.threads.get_history(thread, limit=50)
    asking = next(state for state in history if state["next"] == ["human"])
    (folder / "copy.txt").unlink()
    endpoint.add("Saved again.")
    done = run(client, thread, input=None, checkpoint=asking["checkpoint"])[-1]
    assert done["question"]["kind"] == "approval"
    assert run(client, thread, command={"resume": "yes"})[-1]["answer"] == "Saved again."
    assert (folder / "copy.txt").exists()

    start = [state for state in history if state["next"] == ["think"]][-1]
    edited = {**start["values"]["messages"][0], "content": "Say hello"}
    fork = client.threads.update_state(
        thread, {"messages": [edited]}, checkpoint=start["checkpoint"]
    )
    endpoint.add(call("list_files"), "Listed.")
    done = run(client, thread, input=None, checkpoint=fork["checkpoint"], context={"max_steps": 1})[
        -1
    ]
    assert (done["reason"], done["answer"]) == ("max_steps", "Listed.")
    assert [message["content"] for message in endpoint.requests[-2]["messages"][1:]] == [
        "Say hello"
    ]


def check_children(client, thread, endpoint, folder):
    ran = call("run_shell", command="echo x >> made")
    endpoint.add(call("delegate", tasks=[{"task": "Help"}]), ran, "Helped.", "All done.")
    *events, done = run(client, thread, input=say("Share it out"), stream_subgraphs=True)
    assert {event["type"] for event in events} == {"tool_call", "subtask"}
    assert (done["question"]["kind"], done["question"]["child"]) == ("approval", "Sub-agent 1")
    done = run(client, thread, command={"resume": {"decisions": [{"type": "approve"}]}})[-1]
    assert (done["answer"], done["files"]) == ("All done.", [str(folder / "made")])
    assert (folder / "made").read_text() == "x\n"


class Site(BaseHTTPRequestHandler):
    """A page with a file to download, and a provider of SMS."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<p>Opening hours</p><a href=/hours.txt download>Save</a>")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"sid": "SM1"}')

    def log_message(self, *_):
        pass


def test_no_tool_holds_up_the_servers_event_loop(serve, endpoint, home, program):
    program("chromium", "chromium-browser", "google-chrome")
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://{(host := f'127.0.0.1:{site.server_port}')}"
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(
            f'mode = "trust"\nallow_hosts = ["{host}"]\n[sms]\nprovider = "twilio"\n'
            f'base_url = "{url}"\naccount_sid = "AC1"\n'
            'auth_token = "a-secret"\nsender = "+15005550006"'
        )
        calls = [
            call("generate_pdf", path="a.pdf", content="# Roadmap"),
            call("generate_document", path="a.xlsx", content="| km |\n|---|\n| 3 |"),
            call("read_file", path="a.pdf"),
            call("query_table", path="a.xlsx", sql="SELECT km FROM a"),
            call("run_python", code="print(6 * 7)"),
            call("scrape", url=url),
            call("download", url=url, path="page.html"),
            call("list_files", contains="Opening"),
            call("browse", action="open", url=url),
            call("browse", action="click", ref="e3"),
            call("send_sms_code", to="+8613800138000"),
        ]
        endpoint.add(*calls, "Done.")
        with serve() as client:
            done = run(client, client.threads.create()["thread_id"], input=say("Go"))[-1]
        site.shutdown()
    assert [each["error"] for each in done["calls"]] == [None] * len(calls)
    assert "hours.txt" in done["calls"][-2]["output"]


@pytest.mark.parametrize("by_a_child", [False, True])
def test_a_call_that_the_servers_crash_has_lost_is_not_repeated(
    serve, endpoint, work, wait_for, monkeypatch, by_a_child
):
    monkeypatch.setenv("AMANU_MODE", "trust")
    endpoint.add(*[call("delegate", tasks=["Pay it"])] * by_a_child)
    endpoint.add(call("run_shell", command="echo x >> paid; sleep 5"))
    with serve() as client:
        thread = client.threads.create()["thread_id"]
        client.runs.create(thread, "amanu", input=say("Pay"))
        paid = work / "workspace" / thread / "paid"
        wait_for(paid.exists)
    shutil.rmtree(work / ".langgraph_api", ignore_errors=True)  # as when nothing was flushed yet
    with serve() as client:
        client.threads.create(thread_id=thread)
        done = run(client, thread, input=say("Pay"))[-1]
    assert (done["question"]["kind"], paid.read_text()) == ("uncertain", "x\n")
