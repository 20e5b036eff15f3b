"""The graph as Aegra's workers run it: a workspace for each thread, and one run on it at a time."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from langgraph_sdk.runtime import ServerRuntime

from ...core.errors import BusyThreadError, SettingsError, UnknownThreadError
from ...core.settings import Settings
from ...graph.build import Graph, Services
from ...storage.paths import file_name
from ...storage.postgres.holds import AdvisoryHolds, Hold
from ...storage.postgres.session import SharedConnection
from .auth import ACCEPTED_AT
from .fence import Fenced
from .idle import Idle
from .rows import Database, ThreadStatus, mend_status, read_status
from .users import Users

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def thread_settings(settings: Settings, thread: str) -> Settings:
    """The server's settings, with the thread's own folder, and the sandbox unless it is waived."""
    # Any other id is hashed. A hash has no dashes, so no id can name another's folder.
    name = thread if _UUID.fullmatch(thread) else file_name(thread)
    required = settings.require_sandbox or "require_sandbox" not in settings.model_fields_set
    return settings.model_copy(
        update={"workspace": settings.workspace / name, "require_sandbox": required}
    )


def why_not_run(now: ThreadStatus, run: str, accepted_at: str | None) -> str | None:
    """A run goes on from the checkpoint that its sender could see, or from one of its own."""
    if run not in now.active:
        return "this run has ended elsewhere"
    if now.head != accepted_at and now.last_run != run:
        return f"run {now.last_run} got there first"
    return None


class Worker:
    def __init__(self, database: Database, *, idle_seconds: float) -> None:
        services = Services.create({})
        settings = services.settings
        if not settings.database_url:
            raise SettingsError("A server needs AMANU_DATABASE_URL, with Aegra's database.")
        self._database, self._users = database, Users(settings.home)
        self._holds = AdvisoryHolds(SharedConnection(settings.database_url.get_secret_value()))
        self._idle = Idle(services.resources, idle_seconds)
        self._graph = services.compile(settings_for=lambda id_: thread_settings(settings, id_))
        self._mending: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def graph(
        self, config: dict[str, Any], runtime: ServerRuntime
    ) -> AsyncIterator[Graph | Fenced]:
        """Aegra's graph factory. It is open for the whole of a run, or of a look at the state."""
        if runtime.access_context != "threads.create_run":
            yield self._graph
            return
        given, user = config["configurable"], runtime.ensure_user().identity
        thread, run, accepted_at = given["thread_id"], given["run_id"], given.pop(ACCEPTED_AT)
        async with AsyncExitStack() as stack:
            hold = await self._take(stack, thread, run, accepted_at)
            now = await self._status(thread, run, accepted_at)
            if now.owner != user or not await asyncio.to_thread(self._users.claim, thread, user):
                raise UnknownThreadError(f"There is no thread {thread!r}.")
            # After a takeover Aegra sends the input again. With this, LangGraph sees that it has
            # had that input, and carries on; and a fork is not made a second time.
            config["metadata"]["run_id"] = run
            # Naming the latest checkpoint makes no fork either: that would repeat a finished call.
            if now.last_run == run or given.get("checkpoint_id") == now.head:
                given.pop("checkpoint_id", None)
            config.pop("recursion_limit", None)  # `max_steps` ends a task, and with an answer
            with self._idle.running(thread, run, after=now.last_run):
                yield Fenced(self._graph, hold.check)

    async def _take(self, stack: AsyncExitStack, thread: str, run: str, at: str | None) -> Hold:
        """Wait for the hold while the run may still go on.

        A worker that has only stalled loses its lease and keeps its hold. It may be in the middle
        of a call, so the hold is never taken from it: it lets go when it wakes or dies.
        """
        while True:
            try:
                return await stack.enter_async_context(self._holds.hold(thread))
            except BusyThreadError:
                await self._status(thread, run, at)

    async def _status(self, thread: str, run: str, accepted_at: str | None) -> ThreadStatus:
        now = await read_status(self._database, thread)
        if reason := why_not_run(now, run, accepted_at):
            self._mend_afterwards(thread)
            raise BusyThreadError(f"Thread {thread!r} was busy: {reason}. Nothing was done.")
        return now

    def _mend_afterwards(self, thread: str) -> None:
        """Aegra will mark the thread as failed when this run is refused, so undo that later."""

        def mend(_: object) -> None:
            task = asyncio.create_task(mend_status(self._database, thread))
            self._mending.add(task)
            task.add_done_callback(self._mending.discard)

        job = asyncio.current_task()
        assert job
        job.add_done_callback(mend)
