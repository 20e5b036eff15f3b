"""`Schedules`: adding, listing and running the schedules of an agent's store."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any, Literal, Self

from ...core.errors import UsageError
from ...core.results import Status
from ...core.text import encodable, one_line, suggest
from ...safety.secrets import Secrets
from ...storage.schedules import (
    EDITING,
    SCHEDULES,
    ScheduleRecord,
    all_notices,
    all_schedules,
    waiting_for,
    write_schedule,
)
from ..agent import Agent
from ..inputs import NewMessage
from ..threads import ThreadStore
from . import own_settings
from .firing import CLOCK_FAULT, LATE, Firing, Firings, due_times, timing_of
from .notices import send_unsent
from .running import Attempt
from .times import Timing, preview

logger = logging.getLogger("amanu")
MAX_NAME_CHARS = 60
_NAME = re.compile(r"\w[\w .-]*")
_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 5, 600
_CLOSING_SECONDS = 15


class ScheduleInfo(Timing):
    """A schedule. One that is paused has no `next_runs`."""

    name: str
    task: str
    settings: dict[str, Any]  # those that it keeps
    paused: bool = False
    failures: int = 0  # in a row
    last_thread: str | None = None
    last_status: Status | Literal["running"] | None = None
    overdue: datetime | None = None  # a time that is well past, and that nothing has run yet


class Schedules:
    """An agent's schedules. Many programs, and many Python threads, may use them at once."""

    def __init__(self, agent: Agent, *, clock: Callable[[], datetime] | None = None) -> None:
        self._agent, self._clock = agent, clock or (lambda: datetime.now(UTC))
        self._lock = threading.RLock()
        self._attempts: list[Attempt] = []
        self._sending: Future[None] | None = None
        self._retry_at, self._retry_seconds = 0.0, _RETRY_SECONDS

    def add(
        self,
        cron: str,
        task: str,
        *,
        name: str | None = None,
        timezone: str | None = None,
        replace: bool = False,
        **settings: Any,
    ) -> ScheduleInfo:
        """It keeps the agent's settings with `settings` on top, but no key.

        With `replace` it takes the place of the schedule of that name, and keeps its history.
        """
        timing = preview(cron, timezone, now=self._clock())
        task = Secrets.of(self._agent.settings).redact(encodable(NewMessage(task).text))
        if name and not (_NAME.fullmatch(name) and len(name) <= MAX_NAME_CHARS and name[-1] != " "):
            raise UsageError(
                f"A schedule's name has up to {MAX_NAME_CHARS} letters, digits, spaces, dots, - "
                "and _, and begins with a letter or a digit."
            )
        fields = {"cron": timing.cron, "timezone": timing.timezone, "task": task}
        fields |= own_settings.to_store(self._agent, settings)
        return self._info(self._agent._do(partial(self._add, name, fields, replace)))

    def all(self) -> list[ScheduleInfo]:
        """Every schedule, sorted by name."""
        records = self._agent._do(lambda threads: Firings(threads, self._clock).catch_up_all())
        return list(map(self._info, records))

    def remove(self, name: str) -> None:
        """Remove a schedule. Its threads and notices stay, and a run under way goes on."""

        async def remove(threads: ThreadStore) -> None:
            async with waiting_for(threads.database, EDITING):
                await threads.store.adelete(SCHEDULES, (await _named(threads, name)).name)

        self._agent._do(remove)

    def pause(self, name: str) -> ScheduleInfo:
        return self._change(name, lambda _: {"paused": True})

    def resume(self, name: str) -> ScheduleInfo:
        """Start a paused schedule again. Its failures and the times that passed are forgotten."""

        def changes(record: ScheduleRecord) -> dict[str, Any]:
            is_behind = record.done_until - self._clock() > CLOCK_FAULT
            afresh = self._from_now(record) if record.paused or is_behind else {}
            return {"paused": False, "failures": 0, **afresh}

        return self._change(name, changes)

    def run(self, name: str | None = None) -> list[Firing]:
        """Run what is due, or that one now, to the end. Then try every unsent notice."""
        attempts = self._attempt(name)
        try:
            pending = {attempt.ended for attempt in attempts}
            while pending:  # a notice does not wait for a slower schedule
                self._send_in_time()
                pending = wait(pending, 0.5).not_done
        except KeyboardInterrupt:
            self._stop(attempts)
            raise
        self._send_now()
        return [firing for attempt in attempts if (firing := attempt.ended.result())]

    def start(self, name: str | None = None) -> list[str]:
        """`run` in the background. Returns the threads that have started.

        It is cheap when nothing is due, so a server may call it every few seconds.
        """
        attempts = self._attempt(name)
        for attempt in attempts:
            either: list[Future[Any]] = [attempt.started, attempt.ended]
            wait(either, return_when=FIRST_COMPLETED)
            if name is not None and not attempt.started.done():
                attempt.ended.result()
        self._send_in_time()
        return [attempt.started.result() for attempt in attempts if attempt.started.done()]

    def agent_of(self, thread: str) -> Agent | None:
        """The agent that runs this firing here, to watch, steer or cancel it."""
        with self._lock:
            return next((each.agent for each in self._attempts if each.thread == thread), None)

    def close(self) -> None:
        """Stop the firings that run here. Each is told in the inbox, and can be resumed."""
        with self._lock:
            attempts, sending = list(self._attempts), self._sending
        self._stop(attempts)
        if sending:
            wait([sending], _CLOSING_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _add(
        self, name: str | None, fields: dict[str, Any], replace: bool, threads: ThreadStore
    ) -> ScheduleRecord:
        async with waiting_for(threads.database, EDITING):
            taken = {record.name: record for record in await all_schedules(threads.store)}
            name = name or _name_for(fields["task"], taken)
            if not (old := taken.get(name)):
                record = ScheduleRecord(name=name, done_until=self._clock(), **fields)
                return await write_schedule(threads.store, record)
            if not replace:
                raise UsageError(
                    f"There is a schedule named {name!r} already. Choose another name, "
                    "or replace that one (--replace)."
                )
            if (old.cron, old.timezone) != (fields["cron"], fields["timezone"]):
                fields |= self._from_now(old)
            return await write_schedule(threads.store, old, **fields, failures=0)

    def _from_now(self, record: ScheduleRecord) -> dict[str, Any]:
        now = self._clock()
        has_run = now < record.done_until <= now + CLOCK_FAULT  # and then the clock was set back
        return {"done_until": record.done_until if has_run else now, "told_missed": False}

    def _change(
        self, name: str, changes: Callable[[ScheduleRecord], dict[str, Any]]
    ) -> ScheduleInfo:
        async def change(threads: ThreadStore) -> ScheduleRecord:
            async with waiting_for(threads.database, EDITING):
                record = await _named(threads, name)
                return await write_schedule(threads.store, record, **changes(record))

        return self._info(self._agent._do(change))

    def _info(self, record: ScheduleRecord) -> ScheduleInfo:
        timing, now = timing_of(record), self._clock()
        coming = timing.counted_from(max(now, record.done_until)).next_runs
        return ScheduleInfo(
            **record.model_dump(include=set(ScheduleInfo.model_fields)),
            settings=own_settings.shown(record),
            next_runs=[] if record.paused else coming,
            overdue=next(iter(due_times(record, now - LATE, 1)), None),
        )

    def _attempt(self, name: str | None) -> list[Attempt]:
        async def wanted(threads: ThreadStore) -> list[str]:
            if name is not None:
                return [(await _named(threads, name)).name]
            firings, records = Firings(threads, self._clock), await all_schedules(threads.store)
            return [record.name for record in records if await firings.needs_a_look(record)]

        names = self._agent._do(wanted)
        attempts = [Attempt(self._agent, each, self._clock, name is not None) for each in names]
        with self._lock:
            self._attempts += attempts
        for attempt in attempts:
            attempt.ended.add_done_callback(partial(self._forget, attempt))
        return attempts

    def _forget(self, attempt: Attempt, ended: Future[Any]) -> None:
        with self._lock:
            self._attempts.remove(attempt)
            self._retry_at = 0  # it may have left a new notice
        if not (attempt.forced or ended.cancelled()) and (error := ended.exception()):
            # Only the store can fail here, and the next look finds what was left unsettled.
            logger.warning("Schedule %s could not be recorded: %s", attempt.name, error)

    def _stop(self, attempts: list[Attempt]) -> None:
        for attempt in attempts:
            attempt.stop()
        wait([attempt.ended for attempt in attempts], 2 * _CLOSING_SECONDS)
        if attempts:
            wait([self._send()], _CLOSING_SECONDS)

    def _send(self) -> Future[None]:
        return self._agent._runs.background().submit(send_unsent(self._agent._store()))

    def _send_now(self) -> None:
        if sending := self._sending:
            wait([sending])
        self._send().result()

    def _send_in_time(self) -> None:
        """Begin a round of sending, at longer and longer gaps while the rounds fail."""
        if not self._agent._do(lambda each: all_notices(each.store, only_unsent=True)):
            self._retry_at, self._retry_seconds = 0, _RETRY_SECONDS
            return
        with self._lock:
            if time.monotonic() < self._retry_at or (self._sending and not self._sending.done()):
                return
            self._retry_at = time.monotonic() + self._retry_seconds
            self._retry_seconds = min(2 * self._retry_seconds, _LONGEST_RETRY_SECONDS)
            self._sending = self._send()


async def _named(threads: ThreadStore, name: str) -> ScheduleRecord:
    records = {record.name: record for record in await all_schedules(threads.store)}
    if name in records:
        return records[name]
    name = one_line(str(name), MAX_NAME_CHARS)
    raise UsageError(
        f"There is no schedule {name!r}.{suggest(name, records)} `amanu schedule list` lists them."
    )


def _name_for(task: str, taken: Iterable[str]) -> str:
    """The first words of the task, with a number if another schedule has those."""
    words = "-".join(re.findall(r"[^\W_]+", task[:200].lower())[:3])[:24].strip("-") or "task"
    names = (words if number == 1 else f"{words}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
