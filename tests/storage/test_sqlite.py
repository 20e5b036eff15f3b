import sqlite3
from contextlib import closing

import pytest

from amanu import StoreError
from amanu.testing import call


def test_a_store_from_a_newer_format_is_refused_and_left_untouched(make_agent, home):
    with make_agent("OK.") as agent:
        agent.run("Go")
    with closing(sqlite3.connect(home / "threads.sqlite")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)
        connection.execute("PRAGMA user_version = 2")
    before = (home / "threads.sqlite").read_bytes()
    with pytest.raises(StoreError, match="format 2"):
        make_agent().threads()
    assert (home / "threads.sqlite").read_bytes() == before


def test_a_damaged_store_is_named(make_agent, home):
    home.mkdir()
    (home / "threads.sqlite").write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"threads\.sqlite: file is not a database"):
        make_agent().run("Go")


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
