"""One agent doing one piece of work, in a process of its own. It prints what that took, as JSON.

Usage: contestant.py AGENT URL MODEL THREADS FOLDER. Each agent streams, keeps its threads in
SQLite, and otherwise has its defaults. The model's name tells the endpoint how many steps to take.
"""

import asyncio
import json
import resource
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

Run = Callable[[str, str], Awaitable[str]]  # from a task and a thread to the answer
MAX_STEPS = 10_000
PROMPT = "Do the task."  # for the peers, which have no default


def page(number: int) -> str:
    """Read one page of the book."""
    return f"Page {number}: {'lorem ipsum ' * 200}"[:2048]


@asynccontextmanager
async def amanu(url: str, model: str, folder: Path, **settings: int) -> AsyncIterator[Run]:
    from amanu import Agent

    places = {"home": folder / "store", "workspace": folder / "work"}
    async with Agent(
        model, base_url=url, tools=[page], max_steps=MAX_STEPS, **places, **settings
    ) as agent:

        async def run(task: str, thread: str) -> str:
            return [event async for event in agent.astream(task, thread=thread)][-1].answer

        yield run


@asynccontextmanager
async def langchain(url: str, model: str, folder: Path, deep: bool) -> AsyncIterator[Run]:
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

    if deep:
        from deepagents import create_deep_agent as create
    else:
        from langchain.agents import create_agent as create

    chat = ChatOpenAI(model=model, base_url=url, api_key="none", stream_usage=True)
    async with AsyncSqliteSaver.from_conn_string(str(folder / "store" / "db")) as saver:
        graph = create(chat, tools=[page], system_prompt=PROMPT, checkpointer=saver)

        async def run(task: str, thread: str) -> str:
            config = {"configurable": {"thread_id": thread}, "recursion_limit": 10 * MAX_STEPS}
            stream = graph.astream({"messages": [("user", task)]}, config, stream_mode="messages")
            return "".join([piece.text async for piece, _ in stream if piece.type != "tool"])

        yield run


@asynccontextmanager
async def openai_agents(url: str, model: str, folder: Path) -> AsyncIterator[Run]:
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)  # it would upload each run
    chat = agents.OpenAIChatCompletionsModel(model, AsyncOpenAI(base_url=url, api_key="none"))
    agent = agents.Agent(
        name="reader", instructions=PROMPT, model=chat, tools=[agents.function_tool(page)]
    )

    async def run(task: str, thread: str) -> str:
        session = agents.SQLiteSession(thread, folder / "store" / "db")
        result = agents.Runner.run_streamed(agent, task, session=session, max_turns=MAX_STEPS)
        async for _ in result.stream_events():
            pass
        session.close()
        return result.final_output

    yield run


AGENTS = {
    "amanu": amanu,
    "amanu-32k": partial(amanu, context_window=32_000),
    "create_agent": partial(langchain, deep=False),
    "deepagents": partial(langchain, deep=True),
    "openai-agents": openai_agents,
}


async def main(name: str, url: str, model: str, threads: str, folder: Path) -> None:
    (folder / "store").mkdir()
    async with AGENTS[name](url, model, folder) as run:
        await run("Warm up.", "warm-up")  # so that no import is counted
        wall, cpu = time.perf_counter(), time.process_time()
        answers = await asyncio.gather(*(run("Read.", str(n)) for n in range(int(threads))))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert all(answer == "Done." for answer in answers), answers
    stored = sum(file.stat().st_size for file in (folder / "store").rglob("*") if file.is_file())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(json.dumps({"wall": wall, "cpu": cpu, "store": stored / 1e6, "memory": peak / 1e6}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:5], Path(sys.argv[5])))
