"""One runner a thread, across machines. Postgres drops an advisory lock with its connection.

It needs no tables, so a server that has its own saver can use it alone:

    holds = AdvisoryHolds(SharedConnection(url))  # one for the process
    async with holds.hold(thread) as hold:
        await hold.check()  # before each side effect
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial

from ...core.errors import StoreError
from ..holds import take_or_refuse
from .session import Connection, SharedConnection

_LOCKS = """
SELECT classid::bigint << 32 | objid::bigint FROM pg_locks
WHERE locktype = 'advisory' AND objsubid = 1 AND granted
AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


def lock_key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"amanu {name}".encode()).digest()[:8]) >> 1


@dataclass
class Hold:
    session: SharedConnection
    key: int
    connection: Connection | None = None  # the one that has the lock
    released: bool = False  # as opposed to held, or lost

    async def check(self) -> None:
        """Raises `StoreError` unless the server confirms the hold. A lost one stays lost."""

        def ask() -> None:
            with self.session.use(self.connection) as connection:
                ours = connection.execute(_LOCKS + "AND pid = pg_backend_pid()").fetchall()
            if self.released or (self.key,) not in ours:
                raise StoreError(f"This run no longer holds its thread in {self.session.place}.")

        await self.session.run(ask)


class AdvisoryHolds:
    """All of a process's holds are on one connection."""

    def __init__(self, session: SharedConnection) -> None:
        self._session = session
        # Postgres would grant a connection the same lock twice. Only the worker touches this.
        self._taken: set[int] = set()

    @asynccontextmanager
    async def hold(self, thread: str) -> AsyncIterator[Hold]:
        """Raises `BusyThreadError` if another run has the thread, here or anywhere."""
        hold = Hold(self._session, lock_key(f"thread {thread}"))
        try:
            await take_or_refuse(thread, lambda: self._session.run(partial(self._take, hold)))
            yield hold
        finally:
            # Queued, so that it also follows a `_take` whose caller was cancelled.
            with suppress(StoreError):  # the session is closed
                released = self._session.submit(partial(self._release, hold))
                await asyncio.shield(asyncio.wrap_future(released))

    def _take(self, hold: Hold) -> bool:
        if hold.key in self._taken:
            return False
        with self._session.use() as connection:
            reply = connection.execute("SELECT pg_try_advisory_lock(%s)", [hold.key]).fetchone()
        if reply == (True,):
            self._taken.add(hold.key)
            hold.connection = connection
        return reply == (True,)

    def _release(self, hold: Hold) -> None:
        if hold.connection:
            self._taken.remove(hold.key)
            with suppress(StoreError), self._session.use(hold.connection) as connection:
                connection.execute("SELECT pg_advisory_unlock(%s)", [hold.key])
                hold.released = True

    async def held(self, threads: Iterable[str]) -> set[str]:
        def ask() -> set[int]:
            with self._session.use() as connection:
                return {key for (key,) in connection.execute(_LOCKS)}

        keys = await self._session.run(ask)
        return {thread for thread in threads if lock_key(f"thread {thread}") in keys}
