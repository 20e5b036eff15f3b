"""How `home.tar.gz` and `postgres.tar.gz` were made. It runs only on commit 5c0ef68.

Usage: python make.py [POSTGRES_URL]. It fills /amanu-format-1, which is then packed.
"""

import asyncio
import multiprocessing
import os
import sys
from pathlib import Path

from amanu import Agent
from amanu.testing import ScriptedEndpoint, call

ROOT = Path("/amanu-format-1")
WORK = ROOT / "workspace"
PAY = call("pay", amount=5)


def agent(*script, dies=None, **settings):
    def pay(amount: int) -> str:
        if dies == "in the call":
            os._exit(1)
        if dies == "before the checkpoint":
            made.graph.checkpointer.put_writes = lambda *_, **__: os._exit(1)
        return f"Paid {amount}."

    url, database = ScriptedEndpoint(script).url, sys.argv[1] if sys.argv[1:] else None
    places = {"home": ROOT / "home", "workspace": WORK, "database_url": database}
    made = Agent("scripted", base_url=url, tools=[pay], **places, **settings)
    return made


def shell(command):
    return call("run_shell", command=command)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def granted():
    with agent(edit("granted.txt", "1", "2"), shell("echo x >> log"), "Done.") as made:
        made.run("Go", thread="granted")
        made.resume("granted", "always")
        made.resume("granted", "always")


def undone():
    with agent(call("write_file", path="undone.txt", content="new"), "Done.") as made:
        made.run("Go", thread="undone")
        made.undo("undone")


def late():
    made = agent(PAY, dies="in the call")
    graph = made.build_graph(checkpointer=made.graph.checkpointer, store=made.graph.store)
    config = {"configurable": {"thread_id": "late"}}
    asyncio.run(graph.ainvoke({"messages": [("user", "Go")]}, config, durability="exit"))


def start(thread, *script, **options):
    return lambda: agent(*script, **options).run("Go", thread=thread)


def resume(thread, answer=None, *script, **options):
    return lambda: agent(*script, **options).resume(thread, answer)


CHANGES = [edit("changed.txt", "old", "new"), shell("rm removed.txt; mkdir d; echo 1 > d/made")]
STEPS = [
    start("asking", call("ask_human", inquire="Where?", options=["Oslo", "杭州"])),
    start("approving", shell("echo approved > approved.txt")),
    start("overwriting", call("write_file", path="overwritten.txt", content="theirs\n")),
    start("recorded", PAY, dies="before the checkpoint"),
    *(start(name, PAY, dies="in the call") for name in ("cut-off", "uncertain", "retried")),
    start("skipped", PAY, dies="in the call"),
    *(resume(name) for name in ("uncertain", "retried", "skipped")),
    resume("retried", "retry", dies="in the call"),
    resume("skipped", "skip", call("ask_human", inquire="Again?")),
    start("limited", call("list_files"), "Not yet.", max_steps=1),
    granted,
    start("changed", *CHANGES, "Done.", mode="trust"),
    undone,
    late,
    start("killed", shell("echo 1 > killed.txt; kill -9 $PPID"), mode="trust"),
]

if __name__ == "__main__":
    WORK.mkdir(parents=True)
    os.chdir(WORK)
    for name in ("changed", "removed", "overwritten"):
        Path(f"{name}.txt").write_text("old\n")
    Path("granted.txt").write_text("1\n")
    for step in STEPS:
        process = multiprocessing.get_context("fork").Process(target=step)
        process.start()
        process.join()
