"""A thread's title, its own model and mode, and compacting it when asked."""

import json

import pytest

from amanu import Agent, SettingsError, UnknownThreadError, UsageError
from amanu.testing import Failure, ScriptedEndpoint, call

KEY = "sk-given-for-the-first"
PRICE = {"input": 1, "output": 1}


def test_a_thread_is_titled_by_its_first_task(make_agent, work):
    agent = make_agent("One.", "Two.")
    agent.run("Plan a\ntrip", thread="t")
    agent.run("Shorter", thread="t")
    (info,) = agent.threads()
    assert (info.title, info.task, info.workspace) == ("Plan a trip", "Shorter", str(work))
    assert all("Plan a trip" in v and "work/" in v for v in info._repr_mimebundle_().values())


def test_a_thread_that_was_cut_off_lists_what_it_has_used(make_agent):
    agent = make_agent(call("list_files"), Failure(500), price=PRICE, retry_seconds=60)
    events = agent.stream("Go", thread="t")
    next(event for event in events if event.type == "tool_result")
    events.close()
    (info,) = agent.threads()
    assert (info.status, info.usage.cost > 0) == ("idle", True)


def test_a_switch_is_for_one_thread_and_is_remembered_until_a_keyword_says_otherwise(
    make_agent, endpoint
):
    agent = make_agent(*["OK."] * 6)
    agent.run("Go", thread="t")
    agent.switch("t", model="second", mode="trust")
    agent.run("Go", thread="t")
    agent.run("Go", thread="other")
    with Agent() as later:
        later.run("Go", thread="t")
        assert later.settings_of("t").mode == "trust"
    with Agent("third", mode="ask") as later:
        later.run("Go", thread="t")
    with Agent() as later:
        later.run("Go", thread="t")
        assert later.settings_of("t").mode == "ask"
    models = [request["model"] for request in endpoint.requests]
    assert models == ["scripted", "second", "scripted", "second", "third", "third"]


@pytest.mark.parametrize("source", ["keywords", "environment", "file"])
def test_a_url_and_a_key_never_follow_to_another_provider(source, endpoint, home, monkeypatch):
    given = {"model": "mine", "base_url": endpoint.url, "api_key": KEY}
    home.mkdir()
    if source == "file":
        (home / "config.toml").write_text("\n".join(f'{k} = "{v}"' for k, v in given.items()))
    for name, value in given.items() if source == "environment" else ():
        monkeypatch.setenv(f"AMANU_{name.upper()}", value)
    keywords = given if source == "keywords" else {}
    endpoint.add("One.", "Three.")
    endpoint.api_key = KEY
    with ScriptedEndpoint(["Two."], api_key="its-own-key") as azure:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", azure.url.removesuffix("/v1"))
        monkeypatch.setenv("AZURE_OPENAI_API_KEY", "its-own-key")
        with Agent(**keywords, extra_body={"top_k": 1}) as agent:
            agent.run("Go", thread="t")
            agent.switch("t", model="azure:deployment")
            assert agent.run(f"Is {KEY} my key?", thread="t").answer == "Two."
            with Agent() as later:
                remembered = later.settings_of("t")
            agent.switch("t", model="mine")
            assert agent.run("Go", thread="t").answer == "Three."
    assert (remembered.model, remembered.base_url) == ("azure:deployment", None)
    assert (remembered.api_key, remembered.extra_body) == (None, {})
    assert KEY not in json.dumps(azure.requests)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"model": "deepseek:deepseek-flash"}, "Set DEEPSEEK_API_KEY"),
        ({"model": "openai:"}, "Name a model"),
        ({"model": "unpriced"}, "cost_budget needs a price"),
        ({"model": "two words"}, "one word"),
        ({"mode": "yolo"}, "'ask', 'auto' or 'trust'"),
    ],
)
def test_a_switch_that_cannot_work_changes_nothing(make_agent, change, told):
    agent = make_agent("One.", price=PRICE, cost_budget=1)
    agent.run("Go", thread="t")
    before = agent.settings_of("t")
    with pytest.raises((SettingsError, UsageError), match=told):
        agent.switch("t", **change)
    with Agent() as later:
        assert agent.settings_of("t") == later.settings_of("t") == before


def test_compacting_keeps_the_users_words_and_the_last_answer(make_agent, endpoint, work):
    (work / "a.txt").write_text("filler " * 1000)
    script = "Noted.", call("read_file", path="a.txt"), "It is filler.", "The notes.", "Yes."
    agent = make_agent(*script, price=PRICE)
    agent.run("Always answer in French.", thread="t")
    before = agent.run("Read a.txt", thread="t")
    notice, done = agent.stream_compact("t")
    assert (notice.text[:9], done.answer, done.usage) == ("Compacted", before.answer, before.usage)
    assert done.window.used < before.window.used - 1500
    assert agent.threads()[0].usage.cost == done.thread_usage.cost > before.thread_usage.cost
    assert agent.resume("t").answer == before.answer
    with Agent() as later:
        assert later.run("Sure?", thread="t").answer == "Yes."
    sent = json.dumps(endpoint.requests[-1]["messages"])
    assert all(kept in sent for kept in ("in French", "The notes.", "It is filler.", "a.txt"))
    assert "filler filler" not in sent


def test_a_stopped_task_goes_on_after_it_is_compacted(make_agent, endpoint, work):
    (work / "a.txt").write_text("filler " * 1000)
    script = call("read_file", path="a.txt"), "So far.", "The notes.", "Done."
    agent = make_agent(*script, max_steps=1)
    agent.run("Read a.txt", thread="t")
    assert agent.compact("t").reason == "max_steps"
    assert agent.resume("t").answer == "Done."
    assert endpoint.requests[-1]["messages"][-1]["role"] == "user"


def test_compacting_leaves_a_short_history_and_a_waiting_question_alone(make_agent, endpoint):
    agent = make_agent("One.", call("ask_human", inquire="Which?"), "Done.")
    with pytest.raises(UnknownThreadError):
        agent.compact("t")
    agent.run("Go", thread="t")
    assert "too short" in next(iter(list(agent.stream_compact("t")))).text
    agent.run("Again", thread="t")
    with pytest.raises(UsageError, match="middle of a task"):
        agent.compact("t")
    assert agent.resume("t", "That").answer == "Done."
