import hashlib
import shutil
from pathlib import Path

import pytest

from amanu import StoreError

FORMAT_1 = Path(__file__).with_name("format-1") / "threads.sqlite"


def test_every_thread_of_a_format_1_store_opens_and_resumes(make_agent, endpoint, home, work):
    assert hashlib.sha256(FORMAT_1.read_bytes()).hexdigest()[:16] == "c826a5cf9ff563f1"
    home.mkdir()
    shutil.copyfile(FORMAT_1, home / "threads.sqlite")
    paid = []

    def pay(amount: int) -> None:
        paid.append(amount)

    agent = make_agent("Added.", "Booked.", "Ran.", "Paid.", workspace=work, tools=[pay])
    threads = {info.thread: info for info in agent.threads()}
    assert {thread: info.status for thread, info in threads.items()} == {
        "finished": "finished",
        "asking": "waiting",
        "approving": "waiting",
        "cut-off": "idle",
    }

    old = agent.resume("finished")
    assert (old.answer, old.calls[0].name) == ("The plan is in plan.txt.", "write_file")
    assert agent.run("Add a week", thread="finished").answer == "Added."
    assert "第一周: basics" in str(endpoint.requests[-1]["messages"])

    question = threads["asking"].question
    assert question.options == ["Oslo", "杭州"]
    booked = agent.resume("asking", "杭州", question=question.id)
    assert (booked.answer, booked.steps) == ("Booked.", 2)
    assert "杭州" in booked.calls[0].output

    assert agent.resume("approving", "yes").answer == "Ran."
    assert (work / "approved.txt").read_text() == "approved\n"

    assert (agent.resume("cut-off").question.kind, paid) == ("uncertain", [])
    assert (agent.resume("cut-off", "retry").answer, paid) == ("Paid.", [5])


def test_a_newer_postgres_store_is_refused_and_left_untouched(make_agent, postgres, database_url):
    with make_agent("OK.") as agent:
        agent.run("Go", thread="t")
    assert postgres.sql("TABLE amanu_threads.format", database_url) == [(1,)]
    # A newer format may have other tables, and they must not be made again.
    postgres.sql("INSERT INTO amanu_threads.format VALUES (2)", database_url)
    postgres.sql("DROP TABLE amanu_threads.checkpoint_migrations", database_url)

    def contents():
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'amanu_threads'"
        names = [name for (name,) in postgres.sql(tables, database_url)]
        return {name: postgres.sql(f"TABLE amanu_threads.{name}", database_url) for name in names}

    before, agent = contents(), make_agent()
    for attempt in (agent.threads, lambda: agent.run("Go"), lambda: agent.delete("t")):
        with pytest.raises(StoreError, match=r"has format 2.*Upgrade Amanu"):
            attempt()
    assert contents() == before
