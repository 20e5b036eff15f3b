import asyncio
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from amanu import StoreError
from amanu.storage.formats import FORMAT
from amanu.testing import call


def test_a_store_from_a_newer_format_is_refused_and_left_untouched(make_agent, home):
    with make_agent("OK.") as agent:
        agent.run("Go")
    with closing(sqlite3.connect(home / "threads.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (FORMAT,)
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (home / "threads.sqlite").read_bytes()
    with pytest.raises(StoreError, match=f"format {FORMAT + 1}"):
        make_agent().threads()
    assert (home / "threads.sqlite").read_bytes() == before


def test_a_damaged_store_is_named(make_agent, home):
    home.mkdir()
    (home / "threads.sqlite").write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"threads\.sqlite: file is not a database"):
        make_agent().run("Go")


def test_a_damaged_checkpoint_is_named(make_agent, home):
    agent = make_agent("OK.")
    agent.run("Go", thread="t")
    with closing(sqlite3.connect(home / "threads.sqlite")) as connection, connection:
        connection.execute("UPDATE checkpoints SET checkpoint = substr(checkpoint, 1, 20)")
    with pytest.raises(StoreError, match=r"threads\.sqlite: .*decompressing"):
        agent.resume("t")


def test_a_closed_store_leaves_no_thread_and_says_that_it_is_closed(make_agent, wait_for):
    before = set(threading.enumerate())
    with make_agent("OK.") as agent:
        graph = agent.graph
        agent.run("Go", thread="t")
        [writer] = [t for t in set(threading.enumerate()) - before if "sqlite" in t.name]
    wait_for(lambda: not writer.is_alive())
    with pytest.raises(StoreError, match="closed"):
        asyncio.run(graph.aget_state({"configurable": {"thread_id": "t"}}))


def test_the_store_is_private_and_nothing_of_it_is_in_the_workspace(make_agent, home, work):
    make_agent("OK.").run("Go")
    assert (home / "threads.sqlite").stat().st_mode & 0o077 == 0
    assert list(work.iterdir()) == []


def test_the_store_grows_in_line_with_the_steps(make_agent, tmp_path):
    def fill(n: int) -> str:
        return f"{n} " + "x" * 2000

    sizes = []
    for steps in (20, 80):
        script = [call("fill", n=n) for n in range(steps)]
        folder = tmp_path / str(steps)
        with make_agent(*script, "OK.", tools=[fill], max_steps=99, home=folder) as agent:
            assert agent.run("Go").steps == steps + 1
        sizes.append((folder / "threads.sqlite").stat().st_size)
    assert sizes[1] < 4.5 * sizes[0]


# Forked after the imports, which is cheaper than eight starts and makes them meet at the store.
EIGHT_RUNS = """
import os, sys
import amanu.agent.agent, amanu.cli.commands, amanu.models.completions.chat, openai.resources
from amanu.cli.main import main

for n in range(8):
    if not os.fork():
        os._exit(main(["run", "Write", "--thread", f"t{n}", "-w", f"w{n}"]))
sys.exit(any([os.wait()[1] for _ in range(8)]))
"""


def test_eight_commands_at_once_on_a_new_home_all_finish(cli, endpoint, make_agent, work):
    together = threading.Barrier(8, timeout=120)

    def reply(request):
        if request["messages"][-1]["role"] == "tool":
            return "Written."
        together.wait()
        return call("write_file", path="a.txt", content="A")

    endpoint.add(*[reply] * 16)
    done = subprocess.run([sys.executable, "-c", EIGHT_RUNS], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("Written.")) == (0, 8), done.stderr
    assert [info.status for info in make_agent().threads()] == ["finished"] * 8
    assert len(list(work.glob("w*/a.txt"))) == 8


def test_the_store_does_not_load_numpy():
    code = "import sys, amanu.storage.sqlite; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
