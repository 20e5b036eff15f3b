"""What Aegra's tables say about a thread. No other module knows their layout."""

from dataclasses import dataclass
from typing import Any

Database = Any  # Aegra's `db_manager`. It is passed in, so that the package needs no Aegra.

_HEAD = """
SELECT checkpoint_id, metadata FROM checkpoints
WHERE thread_id = %(thread)s AND checkpoint_ns = '' ORDER BY checkpoint_id DESC LIMIT 1
"""
_ACTIVE = """
SELECT run_id FROM runs WHERE thread_id = %(thread)s AND status IN ('pending', 'running')
"""
_WAITS = f"""
EXISTS (
    SELECT FROM checkpoint_writes JOIN ({_HEAD}) AS latest USING (checkpoint_id)
    WHERE thread_id = %(thread)s AND checkpoint_ns = '' AND channel = '__interrupt__'
)
"""
_STATUS = f"""
WITH head AS ({_HEAD}) SELECT
    (SELECT user_id FROM thread WHERE thread_id = %(thread)s) AS owner,
    (SELECT checkpoint_id FROM head) AS head,
    (SELECT metadata ->> 'run_id' FROM head) AS last_run,
    {_WAITS} AS waits,
    ARRAY({_ACTIVE}) AS active
"""
_MEND = f"""
UPDATE thread SET status = CASE WHEN {_WAITS} THEN 'interrupted' ELSE 'idle' END
WHERE thread_id = %(thread)s AND status <> 'interrupted' AND NOT EXISTS ({_ACTIVE})
"""


@dataclass(frozen=True)
class ThreadStatus:
    """A thread at one instant."""

    owner: str | None
    head: str | None  # its latest checkpoint
    last_run: str | None  # the run that wrote it
    waits: bool  # for an answer
    active: list[str]  # the runs that are queued or running


async def read_status(database: Database, thread: str) -> ThreadStatus:
    async with database.lg_pool.connection() as connection:
        cursor = await connection.execute(_STATUS, {"thread": thread})
        return ThreadStatus(**await cursor.fetchone())


async def mend_status(database: Database, thread: str) -> None:
    """Make the status tell whether a question waits, since Aegra takes answers only then.

    Aegra sets it from the run that ended last, even one that was refused or cancelled.
    """
    async with database.lg_pool.connection() as connection:
        await connection.execute(_MEND, {"thread": thread})
