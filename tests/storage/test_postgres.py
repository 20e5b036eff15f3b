import asyncio
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from PIL import Image

from amanu import Agent, SettingsError, StoreError, UsageError
from amanu.storage.postgres.database import dump_json, load_json
from amanu.testing import call


def test_a_hundred_threads_at_once_share_one_connection(postgres, database_url):
    together, connections = asyncio.Barrier(100), []

    class Model(GenericFakeChatModel):
        async def _astream(self, *args, **kwargs):
            if await together.wait() == 0:
                connections.extend(postgres.sessions())
            for chunk in self._stream(*args, **kwargs):
                yield chunk

        def bind_tools(self, *_, **__):
            return self

    async def run_all():
        model = Model(messages=iter([AIMessage("OK.") for _ in range(100)]))
        async with Agent(model, builtin_tools=["terminate"]) as agent:
            return await asyncio.gather(*(agent.arun("Go") for _ in range(100)))

    assert [result.answer for result in asyncio.run(run_all())] == ["OK."] * 100
    assert len(connections) == 1


def test_agents_that_start_together_set_the_tables_up_once(make_agent, database_url):
    together = threading.Barrier(8)

    def first_use(agent):
        assert agent.graph
        together.wait()
        return agent.threads()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(first_use, [make_agent() for _ in range(8)])) == [[]] * 8


def test_another_application_s_tables_are_left_alone(make_agent, postgres, database_url):
    config = {"configurable": {"thread_id": "t", "checkpoint_ns": ""}}
    with PostgresSaver.from_conn_string(database_url) as theirs:
        theirs.setup()
        theirs.put(config, checkpoint := empty_checkpoint(), {}, {})
        with theirs.conn.transaction():  # a long one, which must not hold up the set-up
            theirs.conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            theirs.conn.execute("TABLE checkpoints")
            agent = make_agent("OK.")
            assert agent.run("Go", thread="t").answer == "OK."
        agent.delete("t")
        assert [found.checkpoint["id"] for found in theirs.list(None)] == [checkpoint["id"]]
    for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes", "store"):
        assert postgres.sql(f"TABLE amanu_threads.{table}", database_url) == []


def test_a_role_needs_only_a_schema_of_its_own(make_agent, postgres, database_url):
    postgres.sql(f"CREATE ROLE modest LOGIN PASSWORD '{postgres.password}'")
    agent = make_agent("OK.", database_url=database_url.replace("amanu:", "modest:"))
    with pytest.raises(StoreError, match="permission denied for database"):
        agent.run("Go")
    postgres.sql("CREATE SCHEMA amanu_threads AUTHORIZATION modest", database_url)
    assert agent.run("Go").answer == "OK."


def test_other_spellings_of_the_url_work(make_agent, database_url):
    make_agent("OK.").run("Go")
    for scheme in ("postgres", "postgresql+psycopg", "postgresql+asyncpg"):
        url = database_url.replace("postgresql", scheme, 1)
        assert len(make_agent(database_url=url).threads()) == 1


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:hunter2@/d?host=FOLDER",
        "host=FOLDER password=hunter2",
        "postgresql://u:hunter2%zz@/d?host=FOLDER",
        "postgresql://u:hunter2%ff@/d?host=FOLDER",
        "postgresql://u:a@hunter2@SOCKET/d",
        "postgresql://u:1/hunter2@/d?host=FOLDER",
        "postgresql://u:hunter2@SOCKET:port/d",
        "postgresql://u:hunter2@/d?host=FOLDER&colour=red",
        "postgresql://u:hunter2@/d?host=FOLDER&connect_timeout=soon",
    ],
)
def test_a_malformed_url_is_refused_without_being_shown(make_agent, url, tmp_path):
    url = url.replace("FOLDER", str(tmp_path)).replace("SOCKET", str(tmp_path).replace("/", "%2F"))
    with pytest.raises(SettingsError, match="should look like postgresql://") as caught:
        make_agent(database_url=url).threads()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_database_that_cannot_be_used_is_named_with_the_cause(make_agent, postgres):
    postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    causes = {
        postgres.url("postgres").replace("s3cret", "hunter2"): "password authentication failed",
        postgres.url("absent"): 'database "absent" does not exist',
        postgres.url("postgres") + "/nowhere": "No such file",
        postgres.url("latin"): "ENCODING 'UTF8'",
    }
    for url, cause in causes.items():
        with pytest.raises(StoreError, match=f"Postgres at {postgres.folder}.*{cause}") as caught:
            make_agent(database_url=url).run("Go")
        shown = "".join(traceback.format_exception(caught.value))
        assert "s3cret" not in shown and "hunter2" not in shown


def test_without_the_extra_one_message_says_how_to_install_it(make_agent, monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "amanu.storage.postgres.database")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(SettingsError, match=r"pip install '\.\[postgres\]'"):
        make_agent(database_url=f"postgresql:///d?host={tmp_path}").run("Go")


def test_the_password_reaches_no_command_event_request_or_row(
    make_agent, endpoint, postgres, database_url, work, monkeypatch
):
    monkeypatch.setenv("OTHER_URL", database_url.replace("postgresql", "postgres", 1))
    (work / "notes").write_text(f"the password is {postgres.password}")
    script = [call("run_shell", command="cat notes; echo; env > env.txt"), "OK."]
    events = list(make_agent(*script, mode="trust").stream(f"Look at {database_url}"))
    assert "the password is [hidden]" in events[-1].result.calls[0].output
    rows = [
        postgres.sql(f"TABLE amanu_threads.{t}", database_url)
        for t in ("store", "checkpoint_writes")
    ]
    environment = (work / "env.txt").read_text()
    assert "PATH=" in environment
    assert "s3cret" not in str([events, endpoint.requests, rows, environment])


def test_a_stock_password_is_hidden_only_beside_its_user(make_agent, postgres, database_url, work):
    postgres.sql("CREATE ROLE postgres LOGIN SUPERUSER PASSWORD 'postgres'")
    url = "postgresql://postgres:postgres@" + database_url.partition("@")[2]
    (work / "notes").write_text("postgres is at db://postgres:postgres@here")
    result = make_agent(call("read_file", path="notes"), "OK.", database_url=url).run("Go")
    assert "postgres is at db://[hidden]here" in result.calls[0].output


@given(st.lists(st.sampled_from(["\0", "\\", "u0000", "\ufdd0", "0", "1", '"'])).map("".join))
def test_escaping_nul_loses_nothing(text):
    dumped = dump_json({text: [text]})
    assert load_json(dumped) == {text: [text]}
    assert "\\u0000" not in dumped.replace("\\\\", "")


def test_on_another_home_what_is_missing_is_named(make_agent, database_url, work, tmp_path):
    def long() -> str:
        return "x" * 20_000

    def read_the_rest(request):
        ids = [m["tool_call_id"] for m in request["messages"] if m["role"] == "tool"]
        return call("read_file", path=f"output:{ids[0]}")

    Image.new("RGB", (8, 8)).save(work / "a.png")
    calls = [call("long"), call("write_file", path="a", content="A")]
    calls += [call("read_file", path="a.png"), call("ask_human", inquire="Go on?")]
    make_agent(calls, tools=[long], vision=True).run("Go", thread="t")
    elsewhere = make_agent(read_the_rest, "OK.", home=tmp_path / "other")
    events = list(elsewhere.stream_resume("t", "yes"))
    assert "images are not in this AMANU_HOME" in events[0].text
    assert "no saved output:" in events[-1].result.calls[-1].error
    undone = elsewhere.undo("t")
    assert undone.left_alone == {str(work / "a"): "this AMANU_HOME has no snapshot of it"}
    undone = make_agent().undo("t")
    assert (undone.removed, undone.left_alone) == ([str(work / "a")], {})


def test_a_task_does_not_go_on_without_its_secrets(make_agent, database_url, tmp_path):
    ask = call("ask_human", inquire="PIN?", secret=True)
    here = make_agent(ask, call("ask_human", inquire="Go on?"), "OK.", workspace=tmp_path / "w")
    elsewhere = make_agent(ask, "Done.", home=tmp_path / "other")
    here.run("Go", thread="t")
    here.resume("t", "12345")
    with pytest.raises(UsageError, match=r"secret answers \(SECRET_1\) are not in"):
        elsewhere.resume("t", "yes")
    assert here.resume("t", "yes").answer == "OK."

    (tmp_path / "w").rmdir()
    workspace, secrets, *_ = elsewhere.stream("A new task", thread="t")
    assert "was missing, so it starts empty" in workspace.text
    assert "This task goes without them" in secrets.text
    assert "SECRET_2" in elsewhere.resume("t", "67890").calls[0].output
