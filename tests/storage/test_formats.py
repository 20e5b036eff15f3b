import hashlib
import shutil
from pathlib import Path

import pytest

from amanu import StoreError
from amanu.storage.formats import FORMAT

FORMAT_1 = Path(__file__).with_name("format-1")


def install(name, digest, home):
    assert hashlib.sha256((FORMAT_1 / name).read_bytes()).hexdigest()[:16] == digest
    home.mkdir()
    shutil.copyfile(FORMAT_1 / name, home / "threads.sqlite")


def test_every_thread_of_a_format_1_store_opens_and_resumes(make_agent, endpoint, home, work):
    install("threads.sqlite", "c826a5cf9ff563f1", home)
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


def test_a_compressed_store_keeps_its_summary_its_plan_and_its_reasoning(
    make_agent, endpoint, home, work
):
    install("compressed.sqlite", "371c1eca3b6ade03", home)
    agent = make_agent("Read.", "Mended.", "Booked.", workspace=work, context_window=100_000)
    questions = {info.thread: info.question for info in agent.threads()}

    def answer(thread, text):
        result = agent.resume(thread, text, question=questions[thread].id)
        return result, endpoint.requests[-1]["messages"]

    result, sent = answer("compacted", "No")
    assert (result.answer, result.steps, len(result.calls)) == ("Read.", 7, 6)
    assert sent[1]["content"] == "Read the pages, and never touch the blue folder."
    assert "Notes: the pages hold only words." in sent[2]["content"]
    assert "Reading page 0" not in str(sent[3:])

    result, sent = answer("stuck", "Use a number")
    assert (questions["stuck"].kind, result.answer) == ("stuck", "Mended.")
    assert "Use a number" in sent[-1]["content"]

    result, sent = answer("reasoning", "Oslo")
    assert [(each.step, each.status) for each in result.plan] == [
        ("Choose a city", "in_progress"),
        ("订票", "pending"),
    ]
    first, second = (message for message in sent if message["role"] == "assistant")
    assert first["reasoning_content"] == "First a plan."
    assert second["reasoning_details"][0]["data"] == "sealed"
    assert second["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": "signed"}}
    assert sent[-1] == {"role": "tool", "tool_call_id": "theirs", "content": "Oslo"}


def test_a_newer_postgres_store_is_refused_and_left_untouched(make_agent, postgres, database_url):
    with make_agent("OK.") as agent:
        agent.run("Go", thread="t")
    assert postgres.sql("TABLE amanu_threads.format", database_url) == [(FORMAT,)]
    # A newer format may have other tables, and they must not be made again.
    postgres.sql(f"INSERT INTO amanu_threads.format VALUES ({FORMAT + 1})", database_url)
    postgres.sql("DROP TABLE amanu_threads.checkpoint_migrations", database_url)

    def contents():
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'amanu_threads'"
        names = [name for (name,) in postgres.sql(tables, database_url)]
        return {name: postgres.sql(f"TABLE amanu_threads.{name}", database_url) for name in names}

    before, agent = contents(), make_agent()
    for attempt in (agent.threads, lambda: agent.run("Go"), lambda: agent.delete("t")):
        with pytest.raises(StoreError, match=rf"has format {FORMAT + 1}.*Upgrade Amanu"):
            attempt()
    assert contents() == before
