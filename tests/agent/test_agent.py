import asyncio
import socket
import threading

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_openai import ChatOpenAI

from amanu import Agent, BusyThreadError, SettingsError, UnknownThreadError, UsageError
from amanu.testing import Reply, ScriptedEndpoint, call


def test_history_belongs_to_the_thread_and_counters_to_the_task(make_agent, endpoint):
    agent = make_agent(call("write_file", path="a", content="x"), "One.", "Two.")
    first = agent.run("First")
    second = agent.run("Second", thread=first.thread)
    assert (second.steps, second.calls, second.files) == (1, [], [])
    assert [m["content"] for m in endpoint.requests[2]["messages"][-2:]] == ["One.", "Second"]
    (listed,) = agent.threads()
    assert (listed.thread, listed.status, listed.task) == (first.thread, "finished", "Second")


def test_resuming_a_finished_thread_gives_its_result_and_asks_no_model(make_agent):
    agent = make_agent("Done.")
    result = agent.run("Go")
    assert agent.resume(result.thread) == result
    with pytest.raises(UsageError, match="no question"):
        agent.resume(result.thread, "yes")


@pytest.mark.parametrize("task", ["", " \n\u3000", None, "x" * 1_000_001], ids=range(4))
def test_a_bad_task_is_refused_and_starts_no_thread(make_agent, task):
    agent = make_agent()
    with pytest.raises(UsageError):
        agent.run(task)
    assert agent.threads() == []


def test_an_unknown_thread_is_refused_with_the_nearest(make_agent):
    agent = make_agent("OK.")
    agent.run("Go", thread="../odd id. 报告")
    with pytest.raises(UnknownThreadError, match="Did you mean"):
        agent.resume("../odd id. 报")


def test_a_thread_has_one_runner(make_agent, endpoint, wait_for):
    agent = make_agent(Reply("Slow.", delay=600), "Now.")
    with_agent = make_agent()
    running = threading.Thread(target=lambda: list(with_agent.stream("Go", thread="t")))
    running.start()
    wait_for(lambda: endpoint.requests)
    assert agent.threads()[0].status == "running"
    with pytest.raises(BusyThreadError):
        agent.run("Me too", thread="t")
    with_agent.close()
    running.join()
    assert agent.resume("t").answer == "Now."


def test_one_agent_serves_many_threads_at_once_on_the_callers_loop():
    def script(request):
        last = request["messages"][-1]
        return call("meet", name=last["content"]) if last["role"] == "user" else last["content"]

    async def main(url):
        together, loop = asyncio.Barrier(10), asyncio.get_running_loop()

        async def meet(name: str) -> str:
            assert asyncio.get_running_loop() is loop
            await together.wait()
            return name

        async with Agent("scripted", base_url=url, tools=[meet]) as agent:
            return await asyncio.gather(*(agent.arun(f"task {n}") for n in range(10)))

    with ScriptedEndpoint(script) as endpoint:
        results = asyncio.run(main(endpoint.url))
    assert [result.answer for result in results] == [f"task {n}" for n in range(10)]


def test_sync_and_async_calls_mix_inside_a_running_loop(endpoint):
    endpoint.add(call("ask_human", inquire="One?"), call("ask_human", inquire="Two?"), "Done.")

    async def main():
        async with Agent("scripted", base_url=endpoint.url) as agent:
            thread = agent.run("Go").thread
            await agent.aresume(thread, "1")
            return [event async for event in agent.astream_resume(thread, "2")][-1]

    assert [each.output for each in asyncio.run(main()).calls] == ["1", "2"]


def test_closing_kills_the_command_of_an_abandoned_async_stream(endpoint, work, wait_for, is_gone):
    endpoint.add(call("run_shell", command="echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600"))

    async def main():
        async with Agent("scripted", base_url=endpoint.url, mode="trust") as agent:
            events = agent.astream("Go")
            await anext(events)
            await asyncio.to_thread(wait_for, (work / "pid").exists)
        return is_gone((work / "pid").read_text())

    assert asyncio.run(main())


def test_a_tool_can_run_another_agent(make_agent):
    inner = make_agent(call("delegate"), call("list_files"), "Inner answer.", "Outer answer.")

    def delegate() -> str:
        return inner.run("Inner task", thread="inner").answer

    outer = make_agent(tools=[delegate]).run("Outer task")
    assert (outer.answer, outer.calls[0].output) == ("Outer answer.", "Inner answer.")
    assert inner.transcript("inner").result.answer == "Inner answer."


@pytest.mark.parametrize("streaming", [True, False])
def test_any_langchain_chat_model_works(work, streaming):
    class Fake(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    args = '{"path": "a", "content": "x"}'
    raw = [{"id": "1", "type": "function", "function": {"name": "write_file", "arguments": args}}]
    replies = [AIMessage("Writing.", additional_kwargs={"tool_calls": raw}), "All done."]
    with Agent(Fake(messages=iter(replies), disable_streaming=not streaming)) as agent:
        result = agent.run("Go")
    assert (result.answer, result.files) == ("All done.", [str(work / "a")])


def test_a_wrong_key_is_an_error_result_and_the_right_one_resumes(make_agent, endpoint):
    endpoint.api_key = "sk-the-right-key"
    result = make_agent("Done.", api_key="sk-the-wrong-key").run("Go")
    assert result.status == "error"
    assert "refused the API key" in result.reason
    assert len(endpoint.requests) == 1
    assert make_agent(api_key="sk-the-right-key").resume(result.thread).answer == "Done."


def test_an_endpoint_that_is_down_is_named(make_agent):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = make_agent("Done.", base_url=url).run("Go")
    assert result.reason.startswith(f"Cannot reach the model at {url}")
    assert make_agent().resume(result.thread).answer == "Done."


def test_a_task_stays_in_its_workspace_and_a_new_one_may_move(make_agent, work):
    script = [
        call("run_shell", command="touch a"),
        "Done.",
        call("write_file", path="b", content=""),
        "Done.",
    ]
    thread = make_agent(*script, workspace="first").run("Go").thread
    elsewhere = make_agent(workspace="second")
    assert elsewhere.resume(thread, "yes").files == [str(work / "first" / "a")]
    assert elsewhere.run("More", thread=thread).files == [str(work / "second" / "b")]


def test_a_workspace_that_cannot_be_used_is_the_callers_mistake(make_agent, work, home):
    (work / "file").touch()
    for workspace, told in ((work / "file", "it is a file"), (home / "x", "inside AMANU_HOME")):
        with pytest.raises(SettingsError, match=told):
            make_agent(workspace=workspace).run("Go")


def test_a_url_that_could_not_be_stored_is_asked_for_rather_than_replaced(make_agent, endpoint):
    url = f"{endpoint.url}?key=secret"
    script = [call("ask_human", inquire="?"), "Done."]
    thread = make_agent(*script, model="ollama:m", base_url=url).run("Go").thread
    with pytest.raises(SettingsError, match="Pass --base-url again"):
        make_agent(model=None, base_url=None).resume(thread, "yes")
    assert make_agent(model=None, base_url=url).resume(thread, "yes").answer == "Done."


def test_wrapped_langchain_models_work(make_agent, endpoint):
    chat = ChatOpenAI(model="m", base_url=endpoint.url, api_key="none")
    for model in (chat.bind(seed=1), chat.with_config(tags=["x"]), chat.with_fallbacks([chat])):
        assert make_agent(call("list_files"), "OK.", model=model).run("Go").answer == "OK."


def test_sync_close_stops_an_async_run(make_agent):
    async def main():
        started = asyncio.Event()

        async def hang() -> None:
            started.set()
            await asyncio.Event().wait()

        agent = make_agent(call("hang"), tools=[hang])
        running = asyncio.create_task(agent.arun("Go"))
        await started.wait()
        await asyncio.to_thread(agent.close)
        with pytest.raises(UsageError, match="closed during the run"):
            await running

    asyncio.run(main())


@pytest.mark.parametrize("vague", ["OK!", "好的。", "1"])
def test_interact_asks_again_after_a_vague_yes(make_agent, monkeypatch, vague):
    typed = iter([vague, vague, "ok, but not now"])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    agent = make_agent(
        call("ask_human", inquire="Ready?"), call("run_shell", command="rm a"), "No."
    )
    asked, refused = agent.interact(agent.run("Go")).calls
    assert asked.output == vague
    assert refused.error.endswith("The user said: ok, but not now")
