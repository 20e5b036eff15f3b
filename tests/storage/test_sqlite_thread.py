import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from langgraph.checkpoint.base import empty_checkpoint

from amanu.storage.sqlite import Sqlite


@pytest.fixture
def database(tmp_path):
    with closing(Sqlite(tmp_path)) as opened:
        yield opened


def all_at_once(database, writes, cancel=None):
    """The results of writes that all arrive while the database is busy."""

    async def main():
        free = threading.Event()
        busy = asyncio.create_task(database.saver.offload(free.wait))
        tasks = [asyncio.create_task(write) for write in writes]
        await asyncio.sleep(0)
        if cancel is not None:
            tasks[cancel].cancel()
            await asyncio.wait([tasks[cancel]])
        free.set()
        await busy
        return await asyncio.gather(*tasks, return_exceptions=True)

    return asyncio.run(main())


def checkpoint(database, thread, value="fine"):
    config = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
    saved = {**empty_checkpoint(), "channel_values": {"value": value}}
    return database.saver.aput(config, saved, {}, {})


def item(database, thread, value="fine"):
    return database.store.aput(("test",), thread, {"value": value})


def stored(database):
    """As another process sees it."""
    with closing(sqlite3.connect(database.path)) as other:
        rows = other.execute("SELECT thread_id FROM checkpoints UNION SELECT key FROM store")
        return {name for (name,) in rows}


@pytest.mark.parametrize("write", [checkpoint, item])
def test_writes_that_wait_together_share_one_commit(database, write):
    statements = []
    for connection in (database.saver.conn, database.store.conn):
        connection.set_trace_callback(statements.append)
    results = all_at_once(database, [write(database, name) for name in "abc"])
    assert statements.count("COMMIT") == 1
    assert stored(database) == set("abc")
    if write is checkpoint:
        assert [each["configurable"]["thread_id"] for each in results] == list("abc")


@pytest.mark.parametrize("write", [checkpoint, item])
def test_a_write_that_fails_or_is_cancelled_takes_no_other_along(database, write):
    writes = [write(database, name, object() if name == "b" else "fine") for name in "abcd"]
    results = all_at_once(database, writes, cancel=2)
    assert [isinstance(each, BaseException) for each in results] == [False, True, True, False]
    assert stored(database) == {"a", "d"}


def test_a_sync_write_after_shared_ones_is_committed(database):
    all_at_once(database, [checkpoint(database, "a"), checkpoint(database, "b", object())])
    config = {"configurable": {"thread_id": "c", "checkpoint_ns": ""}}
    database.saver.put(config, empty_checkpoint(), {}, {})
    assert stored(database) == {"a", "c"}
