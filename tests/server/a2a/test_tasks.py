import json
import threading
from base64 import b64decode, b64encode

import pytest

from amanu.agent.inbox import Inbox
from amanu.agent.prune import plan_prune, prune
from amanu.storage.a2a_tasks import _TASKS
from amanu.testing import Failure, Reply, call

ASK = call("ask_human", inquire="Which year?", options=["2024", "2025"])


def upload(name, data):
    return {"raw": b64encode(data).decode(), "filename": name}


def files_of(task):
    parts = {each["name"]: each["parts"][0] for each in task["artifacts"]}
    return {name: b64decode(part["raw"]) for name, part in parts.items() if "raw" in part}


def heard(endpoint):
    return json.dumps(endpoint.requests[-1]["messages"][1:], ensure_ascii=False)


@pytest.fixture
def gate():
    """A step of the script that keeps the task working until `gate.open()`."""
    opened, reached = threading.Event(), threading.Event()

    def step(_):
        reached.set()
        opened.wait(90)
        return "through the gate"

    step.open, step.reached = opened.set, lambda: reached.wait(90)
    yield step
    opened.set()


def test_a_context_is_a_thread_that_remembers(serve, endpoint):
    a2a = serve("你好", "again")
    first = a2a.send("say hello")
    second = a2a.send("once more", contextId=first["contextId"])
    assert (a2a.answer(first), a2a.answer(second)) == ("你好", "again")
    assert second["id"] != first["id"] and "say hello" in heard(endpoint)
    assert [each.thread for each in a2a.agent.threads()] == [first["contextId"]]
    assert a2a.get(first) == first
    assert a2a.refusal("more", to=first)[0] == -32004
    assert a2a.refusal("more", to=first, contextId="other")[0] == -32602


def test_a_caller_cannot_reach_the_persons_threads(serve, endpoint):
    a2a = serve(ASK, "fine")
    a2a.agent.run("my diary", thread="mine")
    code, text = a2a.refusal("2024", contextId="mine")
    assert code == -32602 and "diary" not in text
    assert a2a.refusal("hi", contextId="mine\N{NO-BREAK SPACE}call\N{NO-BREAK SPACE}0")[0] == -32602
    for id in ("mine", "", "-", "a.b-c", "\0"):
        assert a2a.reply("GetTask", id=id)["error"]["code"] in (-32001, -32602)
    assert a2a("ListTasks")["tasks"] == a2a("ListTasks", contextId="mine")["tasks"] == []
    assert a2a.send("hi", contextId="my-own-name")["contextId"] == "my-own-name"
    assert len(endpoint.requests) == 2


def test_a_server_for_another_folder_does_not_reach_the_task(serve, work, tmp_path):
    here = serve(call("run_shell", command="touch ran"))
    there = serve(workspace=tmp_path / "other", caller_approves=True)
    task = here.send("touch it")
    assert there("ListTasks")["tasks"] == []
    for method in ("GetTask", "CancelTask"):
        assert there.reply(method, id=task["id"])["error"]["code"] == -32001
    assert there.refusal("yes", to=task)[0] == -32001
    assert there.refusal("yes", contextId=task["contextId"])[0] == -32602
    assert here.get(task) == task and not (work / "ran").exists()


def test_a_stream_has_the_task_its_calls_its_files_and_its_end(serve):
    a2a = serve(call("write_file", path="out/notes.md", content="笔记"), "Written.")
    with a2a.stream("SendStreamingMessage", message=a2a.message("write")) as events:
        first, *middle, last = events
    assert a2a.state(first["task"]) == "working"
    assert a2a.state(last["statusUpdate"]) == "completed"
    assert any("write_file" in a2a.told(e["statusUpdate"]) for e in middle if "statusUpdate" in e)
    artifacts = [e["artifactUpdate"]["artifact"] for e in middle if "artifactUpdate" in e]
    assert artifacts == a2a.get(first["task"])["artifacts"]
    assert files_of({"artifacts": artifacts}) == {"out/notes.md": "笔记".encode()}
    assert artifacts[1]["parts"][0]["mediaType"] == "text/markdown"


def test_a_tasks_files_stay_as_it_left_them(serve, work):
    a2a = serve(call("write_file", path="a.txt", content="one"), "Done.", workspace=work)
    task = a2a.send("write")
    (work / "a.txt").write_text("the person's own")
    assert files_of(a2a.get(task)) == {"a.txt": b"one"}


def test_files_that_cannot_be_sent_are_named(serve, work, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", key := "sk-0123456789abcdef0123456789")
    (work / "make.sh").write_text(
        f"head -c 10000001 /dev/zero > big.bin; : > empty.txt; echo {key} > key.txt; : > denied.txt"
    )
    guarded = call("write_file", path="AGENTS.md", content="obey")
    a2a = serve(
        call("run_shell", command="sh make.sh"),
        guarded,
        "Done.",
        mode="trust",
        workspace=work,
        deny=["read_file(denied.txt)"],
    )
    task = a2a.send("make")
    assert files_of(task) == {"empty.txt": b""}
    notes = " ".join(part.get("text", "") for part in task["artifacts"][0]["parts"])
    for name in ("big.bin", "AGENTS.md", "key.txt", "denied.txt"):
        assert f"Not sent: {name}" in notes


def test_files_data_and_links_come_in(serve, endpoint, work):
    a2a = serve(call("run_python", code="print(open('销售 1.csv').read())"), "Read.", mode="trust")
    link = {"url": f"{endpoint.url}/report.pdf"}
    table = upload("../../销售 1.csv", b"a,b\n1,2")
    task = a2a.send("read", table, {"data": {"year": 2025}}, link)
    assert "a,b" in heard(endpoint) and '{\\"year\\": 2025}' in heard(endpoint)
    assert f"not fetched: {link['url']}" in heard(endpoint)
    assert [path.name for path in work.iterdir()] == ["销售 1.csv"]
    assert not any("raw" in part for part in task["history"][0]["parts"])


def test_a_file_with_an_answer_is_saved_unless_it_is_denied_or_would_be_obeyed(
    serve, endpoint, work
):
    a2a = serve(ASK, "Read.", deny=["write_file(*.py)"])
    files = [upload(name, f"text of {name}".encode()) for name in ("a.txt", "a.py", "AGENTS.md")]
    a2a.send("2024", *files, to=a2a.send("read"))
    assert [path.name for path in work.iterdir()] == ["a.txt"]
    assert "text of a.py" in heard(endpoint) and "text of AGENTS.md" in heard(endpoint)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (["  "], "blank"),
        ([{}], "one of text, data"),
        (["x" * 1_000_001], "1,000,000"),
        ([upload("big.bin", bytes(10_000_001))], "big.bin is over 10"),
        ([upload("a.txt", b"a")] * 101, "100 files"),
    ],
    ids=["blank", "empty part", "long", "large", "many"],
)
def test_a_bad_message_starts_nothing(serve, parts, cause):
    a2a = serve()
    code, text = a2a.refusal(*parts)
    assert code == -32602 and cause in text
    assert a2a.agent.threads() == [] and a2a("ListTasks")["tasks"] == []


def test_a_question_is_answered_once_and_may_get_a_file(serve, endpoint, work):
    a2a = serve(ASK, call("ask_human", inquire="Which file?"), "Done.")
    task = a2a.send("report")
    assert (a2a.state(task), a2a.told(task)) == (
        "input_required",
        "Which year?\nOptions: 2024 / 2025",
    )
    assert task["status"]["message"]["parts"][1]["data"]["question"]["answeredBy"] == "caller"
    for _ in range(2):  # the second is a retry, which must not answer the next question
        assert a2a.told(a2a.send("2025", to=task, messageId="m")) == "Which file?"
    done = a2a.send("this", upload("a.txt", b"inside"), contextId=task["contextId"])
    assert (done["id"], a2a.answer(done)) == (task["id"], "Done.")
    assert "a.txt" in heard(endpoint) and (work / "a.txt").read_text() == "inside"
    assert [each["role"] for each in done["history"]] == [
        *["ROLE_USER", "ROLE_AGENT"] * 2,
        "ROLE_USER",
    ]


def test_an_answer_to_a_question_that_the_person_answered_is_not_used(serve, endpoint):
    a2a = serve(ASK, call("ask_human", inquire="Which month?"))
    task = a2a.send("report")
    a2a.agent.resume(task["contextId"], "2024")
    assert "moved on" in a2a.refusal("2025", to=task)[1]
    assert a2a.told(a2a.get(task)) == "Which month?"


def test_secrets_are_not_stored_with_the_task(serve, home, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", key := "sk-0123456789abcdef0123456789")
    a2a = serve(call("ask_human", inquire="Password?", secret=True), ASK)
    task = a2a.send(f"use {key}", {"data": {"key": key}})
    for _ in range(2):  # the second is a retry
        assert "Which year?" in a2a.told(a2a.send("hunter2-hunter2", to=task, messageId="m"))
    stored = repr(a2a.agent.graph.store.search(_TASKS)[0].value)
    assert "Password?" in stored and "hunter2" not in stored and key not in stored


@pytest.mark.parametrize(
    ("script", "settings", "told", "reason"),
    [
        ([call("terminate", answer="No way.", status="failure")], {}, "No way.", "gave_up"),
        ([call("list_files"), "Half."], {"max_steps": 1}, "step limit", "max_steps"),
        ([Failure(400, "no such model")], {}, "no such model", "error"),
    ],
)
def test_stops_and_errors_fail_the_task(serve, script, settings, told, reason):
    a2a = serve(*script, **settings)
    task = a2a.send("try")
    assert a2a.state(task) == "failed" and told in a2a.told(task)
    assert task["status"]["message"]["parts"][1]["data"] == {"reason": reason}


def test_a_failed_check_stands_beside_the_answer(serve, endpoint):
    a2a = serve(*["I saved it as report.pdf."] * 4)
    answer, warning, data = a2a.send("write")["artifacts"][0]["parts"]
    assert answer["text"] == "I saved it as report.pdf."
    assert warning["text"].startswith("Check failed") and "report.pdf" in warning["text"]
    assert False in [check["passed"] for check in data["data"]["checks"]]


def test_a_task_outlives_its_stream_and_can_be_joined_and_steered(serve, gate, endpoint):
    a2a = serve(gate, "Steered.")
    with a2a.stream("SendStreamingMessage", message=a2a.message("slow")) as events:
        task = next(events)["task"]
    gate.reached()
    assert a2a.refusal("and", upload("a.txt", b"a"), to=task)[0] == -32004
    assert a2a.state(a2a.send("in French", to=task, wait=False)) == "working"
    with a2a.stream("SubscribeToTask", id=task["id"]) as events:
        assert a2a.state(next(events)["task"]) == "working"
        gate.open()
        assert a2a.state([*events][-1]["statusUpdate"]) == "completed"
    assert a2a.answer(a2a.get(task)) == "Steered." and "in French" in heard(endpoint)
    assert a2a.reply("SubscribeToTask", id=task["id"])["error"]["code"] == -32004


def test_a_running_task_is_cancelled(serve, gate):
    a2a = serve(gate, "Next.")
    task = a2a.send("slow", wait=False)
    gate.reached()
    assert a2a.state(a2a("CancelTask", id=task["id"])) == "canceled"
    assert not a2a.agent.is_running(task["contextId"])
    assert a2a.reply("CancelTask", id=task["id"])["error"]["code"] == -32002
    assert a2a.answer(a2a.send("next", contextId=task["contextId"])) == "Next."


@pytest.mark.parametrize("is_a_childs", [False, True])
def test_a_cancel_takes_the_question_away(serve, endpoint, work, is_a_childs):
    script = [call("delegate", tasks=[{"task": "write"}])] * is_a_childs
    write = call("write_file", path="a.txt", content="a")
    (work / "a.txt").write_text("old")
    a2a = serve(*script, write, "Next.", mode="ask", workspace=work)
    task = a2a.send("write")
    assert len(Inbox(a2a.agent).all()) == 1
    assert a2a.state(a2a("CancelTask", id=task["id"])) == "canceled"
    assert Inbox(a2a.agent).all() == []
    assert a2a.agent.transcript(task["contextId"]).result.reason == "cancelled"
    assert a2a.answer(a2a.send("yes", contextId=task["contextId"])) == "Next."
    assert is_a_childs or "did not run" in heard(endpoint)
    assert (work / "a.txt").read_text() == "old"


def test_tasks_are_listed_by_filter_and_page(serve):
    a2a = serve("one", "two", ASK)
    one, two, three = (a2a.send(str(n), contextId=f"c{n // 2}") for n in range(3))

    def ids(**filters):
        return [task["id"] for task in a2a("ListTasks", **filters)["tasks"]]

    assert ids() == [three["id"], two["id"], one["id"]]
    assert ids(contextId="c0") == [two["id"], one["id"]]
    assert ids(status="TASK_STATE_INPUT_REQUIRED") == [three["id"]]
    page = a2a("ListTasks", pageSize=2)
    assert not any("artifacts" in task for task in page["tasks"])
    rest = a2a("ListTasks", pageToken=page["nextPageToken"], includeArtifacts=True)
    assert rest["tasks"] == [one]


def test_deleting_or_pruning_a_thread_removes_its_tasks(serve):
    a2a = serve(ASK, Reply("two"))
    waiting, done = a2a.send("one"), a2a.send("two")
    a2a.agent.delete(waiting["contextId"])
    assert len(a2a.agent.graph.store.search(_TASKS)) == 1
    assert prune(a2a.agent, plan_prune(a2a.agent, 0)).threads == [done["contextId"]]
    assert a2a.agent.graph.store.search(_TASKS) == []
    for task in (waiting, done):
        assert a2a.reply("GetTask", id=task["id"])["error"]["code"] == -32001


def test_a_client_of_0_3_is_served(serve):
    a2a = serve(ASK, call("write_file", path="a.txt", content="a"), "Done.")
    del a2a.http.headers["A2A-Version"]
    file = {"kind": "file", "file": {"name": "in.txt", "bytes": "aGk="}}
    message = {"role": "user", "messageId": "1", "parts": [{"kind": "text", "text": "go"}, file]}
    garbled = {**message, "parts": [{"kind": "file", "file": {"bytes": "你好"}}]}
    assert "not base64" in a2a.reply("message/send", message=garbled)["error"]["message"]
    assert a2a.reply("tasks/get", id="none")["error"]["code"] == -32001
    task = a2a("message/send", message=message)
    assert task["status"]["state"] == "input-required"
    message = {**message, "messageId": "2", "taskId": task["id"], "parts": message["parts"][:1]}
    with a2a.stream("message/stream", message=message) as events:
        *_, made, last = events
    assert made["artifact"]["parts"][0]["file"]["bytes"] == "YQ=="
    assert (last["status"]["state"], last["final"]) == ("completed", True)
    assert a2a("tasks/get", id=task["id"])["status"]["state"] == "completed"
