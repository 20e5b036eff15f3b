"""Failures that pass, through the Python API."""

import asyncio
import socket
from contextlib import aclosing

import openai
import pytest
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI

from amanu import Agent
from amanu.models import attempts
from amanu.models.failures import retries
from amanu.testing import Failure, Reply, ScriptedEndpoint, call

TEXT = {"choices": [{"delta": {"content": "Half"}}]}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "_LONGEST_WAIT", 0.001)
    monkeypatch.setenv("AMANU_RETRY_SECONDS", "120")


def watch(agent, **options):
    """The text that a reader of the events is left with, the notices, and the result."""
    text, notices = "", []
    for event in agent.stream("Go", **options):
        if event.type == "message":
            text += event.text
        elif event.type == "notice":
            notices.append(event)
            text = "" if event.discarded else text
    return text, notices, event


def test_each_retry_is_told_and_a_partial_reply_is_taken_back(make_agent, endpoint, work):
    failures = [
        (Failure(429, "Slow down, sk-my-secret-key", {"Retry-After": "0"}), False),
        (Failure(503, headers={"retry-after-ms": "1"}), False),
        (Reply("Half", cut=True), True),
        (Reply(reasoning="Hm", cut=True), True),
        (Reply(calls=[call("write_file", path="a", content="x")], cut=True), False),
        (Reply("Half", finish_reason="error"), True),
        (Reply("Half", finish_reason="insufficient_system_resource"), True),
        (Reply(raw=[TEXT, {"error": {"code": 502, "message": "Provider disconnected"}}]), True),
        (Reply(raw=[TEXT, {"choices": [{"error": {"message": "Lost"}}]}]), True),
        (Reply(raw=[TEXT, [{"error": {"code": 503, "message": "Overloaded"}}]]), True),
        (Failure(200, {"error": {"message": "Upstream is busy"}}), False),
    ]
    agent = make_agent(*(step for step, _ in failures), "Whole.", api_key="sk-my-secret-key")
    text, notices, done = watch(agent)
    assert (text, done.answer, done.steps, list(work.iterdir())) == ("Whole.", "Whole.", 1, [])
    for notice, (_, partial) in zip(notices, failures, strict=True):
        assert (notice.discarded, "discarded" in notice.text) == (partial, partial)
        assert "Trying again" in notice.text
    assert "429: Slow down, [hidden]" in notices[0].text
    assert all(request == endpoint.requests[0] for request in endpoint.requests)


@pytest.mark.parametrize("stalled", [Reply("Half", stall=600), Reply("Half", delay=600)])
def test_a_stall_is_retried(make_agent, endpoint, stalled):
    endpoint.add(stalled, *["Whole."] * 20)  # a loaded machine may stall by itself
    text, notices, done = watch(make_agent(request_timeout=0.4))
    assert (text, done.answer) == ("Whole.", "Whole.")
    assert "did not answer in time" in notices[0].text


def test_it_gives_up_resumably_and_takes_back_the_last_partial_reply(make_agent, endpoint):
    agent = make_agent(*[Reply("Half", cut=True)] * 3, "Whole.", retry_seconds=1e-9)
    text, notices, done = watch(agent)
    assert (text, [notice.discarded for notice in notices]) == ("", [True] * 3)
    assert "was cut off. Gave up after 3 tries." in done.reason
    assert agent.resume(done.thread).answer == "Whole."


def test_a_wait_longer_than_the_setting_stops_at_once(make_agent, endpoint):
    result = make_agent(Failure(429, headers={"Retry-After": "86400"})).run("Go")
    assert "a wait of 86400 s, more than retry_seconds" in result.reason
    assert len(endpoint.requests) == 1


def test_an_address_that_never_answered_gets_less_time_than_one_that_did(monkeypatch):
    monkeypatch.setattr("amanu.models.attempts._UNPROVEN_SECONDS", 1e-9)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # ours, and not listening
        url = f"http://127.0.0.1:{held.getsockname()[1]}/never/v1"
        with Agent(model="m", base_url=url) as agent:
            reason = agent.run("Go").reason
    assert reason.startswith(f"Cannot reach the model at {url}")
    assert reason.endswith("Gave up after 3 tries.")

    async def notices_after_it_went_down():
        with ScriptedEndpoint(["OK."]) as endpoint:
            agent = Agent(model="m", base_url=endpoint.url)
            await agent.arun("Go")
        notices = []
        async with agent, aclosing(agent.astream("Again")) as events:
            async for event in events:
                notices += [event.text] if event.type == "notice" else []
                if len(notices) == 5:
                    break
        return notices

    assert "(try 6)" in asyncio.run(notices_after_it_went_down())[-1]


class Flaky(BaseChatModel):
    """Loses its connection, then stalls, then answers."""

    tries: int = 0

    @property
    def _llm_type(self):
        return "flaky"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, *args, **options):
        raise NotImplementedError

    async def _astream(self, *args, **options):
        self.tries += 1
        yield ChatGenerationChunk(message=AIMessageChunk("Who"))
        if self.tries == 1:
            raise ConnectionResetError
        if self.tries == 2:
            await asyncio.Event().wait()
        yield ChatGenerationChunk(message=AIMessageChunk("le."))


def test_any_langchain_model_is_retried():
    with Agent(model=Flaky(), request_timeout=0.3) as agent:
        text, notices, done = watch(agent)
    assert (text, done.answer) == ("Whole.", "Whole.")
    assert ["cut off" in notices[0].text, "in time" in notices[1].text] == [True, True]


def test_a_reply_that_never_ends_is_stopped(monkeypatch):
    class Endless(Flaky):
        async def _astream(self, *args, **options):
            while True:
                yield ChatGenerationChunk(message=AIMessageChunk("and "))
                await asyncio.sleep(0.01)

    monkeypatch.setattr(attempts, "_TIMEOUTS_A_REPLY", 0)
    monkeypatch.setattr(attempts, "_LEAST_SECONDS", 0.1)
    with Agent(model=Endless()) as agent:
        text, _, done = watch(agent)
    assert (text, done.status, "had not ended" in done.reason) == ("", "error", True)


def test_a_users_own_chatopenai_gets_the_same_care(endpoint):
    endpoint.add(
        Failure(429),
        Reply("Half", cut=True),
        Failure(400, "Thinking mode does not support this tool_choice"),
        call("terminate", answer="Whole."),
    )

    async def run():
        async with openai.DefaultAsyncHttpxClient(trust_env=False) as client:
            options = {"base_url": endpoint.url, "max_retries": 0, "http_async_client": client}
            model = ChatOpenAI(model="m", api_key="none", http_socket_options=(), **options)
            async with Agent(model=model, tool_choice="required") as agent:
                return await agent.arun("Go")

    result = asyncio.run(run())
    assert (result.answer, result.steps) == ("Whole.", 1)
    assert ["tool_choice" in request for request in endpoint.requests] == [True] * 3 + [False]
