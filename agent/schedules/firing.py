"""The life of a firing, which is one run of a schedule.

It is claimed in the store before it starts, and settled there when it ends.
The callers have the schedule's own hold. A firing that is claimed and not settled, and whose hold
is free, was therefore cut off or is waiting for an answer, and the next process settles it.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

from ...core.errors import BusyThreadError, UnknownThreadError
from ...core.results import Frozen, Question, Result, Status
from ...core.text import count
from ...display.wording import describe, failed_checks, stopped
from ...storage.index import read_record
from ...storage.schedules import (
    EDITING,
    NOTICES,
    Kind,
    ScheduleRecord,
    all_schedules,
    firing_hold,
    item_id,
    read_schedule,
    waiting_for,
    write_schedule,
)
from ..threads import ThreadStore
from .notices import post
from .questions import question_of
from .times import Timing

MAX_FAILURES = 3
LATE = timedelta(minutes=10)  # a run that starts later than this was missed
CLOCK_FAULT = timedelta(days=1)  # a clock that is set back by more than this is told of
INTERRUPTED = "interrupted"  # the reason of a firing that stopped because its program did
_MISSED_COUNTED = 1000
_DIED = "Its process ended in the middle of the run."


class Firing(Frozen):
    """How one run of a schedule ended. It has no thread if it could not start."""

    schedule: str
    thread: str | None
    status: Status
    reason: str | None = None
    answer: str = ""
    question: Question | None = None


def timing_of(record: ScheduleRecord) -> Timing:
    return Timing(cron=record.cron, timezone=record.timezone)


def due_times(record: ScheduleRecord, now: datetime, most: int = _MISSED_COUNTED) -> list[datetime]:
    coming = () if record.paused else timing_of(record).after(record.done_until)
    return list(islice(takewhile(lambda time: time <= now, coming), most))


def error_result(thread: str, cause: str) -> Result:
    return Result(thread=thread, status="error", reason=cause, answer=cause)


@dataclass(frozen=True)
class Firings:
    """Every change that running makes to the schedules of one store."""

    threads: ThreadStore
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)

    async def needs_a_look(self, record: ScheduleRecord) -> bool:
        """Whether anything is to be run, settled or told. It takes no hold and writes nothing."""
        now = self.clock()
        is_due = bool(due_times(record, now, 1))
        if is_due and not record.told_missed:
            return True
        if _clock_is_behind(record, now) and not record.told_missed:
            return True
        return (is_due or record.is_unsettled) and await self._has_moved_on(record)

    async def catch_up_all(self) -> list[ScheduleRecord]:
        """The schedules as they stand, for a reader who cannot count on a runner's next look."""
        for record in await all_schedules(self.threads.store):
            if record.is_unsettled and await self._has_moved_on(record):
                with suppress(BusyThreadError):
                    async with self.threads.database.hold(firing_hold(record.name)):
                        await self.catch_up(record.name)
        return await all_schedules(self.threads.store)

    async def _has_moved_on(self, record: ScheduleRecord) -> bool:
        """Whether no process holds the last firing, and it is over or has a new question."""
        if await self.threads.database.held([firing_hold(record.name)]):
            return False
        last = await self.last_is(record)
        if isinstance(last, Question) and record.is_unsettled:
            return last.id != record.told_question
        return last is None

    async def last_is(self, record: ScheduleRecord) -> Question | str | None:
        """What keeps the last firing from being over: its question, or that it is `running`."""
        if not (thread := record.last_thread):
            return None
        if await self.threads.database.held([thread]):
            return "running"
        found = await read_record(self.threads.store, thread)
        return found and await question_of(self.threads, found)

    async def catch_up(self, name: str) -> None:
        """Settle a firing that was cut off, or that has gone on elsewhere since it asked."""
        record = await read_schedule(self.threads.store, name)
        if not (record and record.is_unsettled and (thread := record.last_thread)):
            return
        # Were it to end while it is being read, it would look as if it had been cut off.
        if await self.threads.database.held([thread]):
            return
        try:
            found = await self.threads.transcript(thread)
        except UnknownThreadError:
            result = error_result(thread, "Its process ended before the run began.")
            if record.last_status == "waiting":  # deleting its thread is one way to answer
                result = Result(thread=thread, status="finished")
        else:
            if found.info.status == "running":
                return
            result = found.result
            if found.info.status == "idle" and result.status == "error":
                result = error_result(thread, f"{_DIED} The thread can be resumed.")
            elif found.info.status == "error" and result.status != "error":
                result = error_result(thread, "The run failed. The thread can be resumed.")
        await self.settle(record, result)

    async def claim(self, name: str, *, forced: bool) -> ScheduleRecord | None:
        """Note that a firing begins, if one is due. It stands for all the times that are due."""
        async with waiting_for(self.threads.database, EDITING):
            record, now = await read_schedule(self.threads.store, name), self.clock()
            if not record:
                return None
            due = due_times(record, now)
            if not due and not forced:
                if _clock_is_behind(record, now):
                    await self._tell_missed(record, _clock_text(record))
                return None
            if due and (len(due) > 1 or now - due[0] > LATE):
                await self._tell_missed(record, _missed_text(record, due))
            return await write_schedule(
                self.threads.store,
                record,
                done_until=now if due else record.done_until,
                last_thread="-".join([*name.split(), secrets.token_hex(4)]),
                last_status="running",
                told_question=None,
                told_missed=record.told_missed and not due,
            )

    async def hold_back(self, name: str) -> None:
        """Post a notice that a time has come while the last firing goes on. It stays due."""
        async with waiting_for(self.threads.database, EDITING):
            record = await read_schedule(self.threads.store, name)
            due = record and due_times(record, self.clock(), 1)
            # With neither, the hold is that of a rival, which is about to run this very time.
            last = record and due and await self.last_is(record)
            if record and due and last:
                state = "is still running" if last == "running" else "still waits for an answer"
                text = (
                    f"The run of {timing_of(record).shown(due[0])} has not started, because the "
                    f"last one {state}. It runs once when that is over."
                )
                await self._tell_missed(record, text, record.last_thread)

    async def settle(self, fired: ScheduleRecord, result: Result) -> Firing:
        """Record how a firing has ended, post its notice, and count it if it failed."""
        store, thread, now = self.threads.store, result.thread, self.clock()
        async with waiting_for(self.threads.database, EDITING):
            kept = thread if await read_record(store, thread) else None
            asked = result.question and result.question.id
            record = await read_schedule(store, fired.name)
            # The notice is stored first, so a crash here can lose none.
            if (news := _news(result)) and not (asked and asked == fired.told_question):
                id = item_id(thread, asked or "ending")
                await post(self.threads, fired, *news, id=id, time=now, thread=kept)
            if fired.told_question and fired.told_question != asked:
                await store.adelete(NOTICES, item_id(thread, fired.told_question))
            if record and record.last_thread == thread:  # it may have been removed meanwhile
                failures = _failures_after(record.failures, result)
                if pauses := failures > record.failures >= MAX_FAILURES - 1 and not record.paused:
                    text = f"It failed {failures} times in a row, so it is paused until resumed."
                    id = item_id(thread, "paused")
                    await post(self.threads, record, "paused", text, id=id, time=now, thread=kept)
                await write_schedule(
                    store,
                    record,
                    paused=record.paused or pauses,
                    failures=failures,
                    last_thread=kept,
                    last_status=result.status if kept or result.status == "error" else None,
                    told_question=asked,
                )
        fields = {
            name: getattr(result, name) for name in ("status", "reason", "answer", "question")
        }
        return Firing(schedule=fired.name, thread=kept, **fields)

    async def _tell_missed(
        self, record: ScheduleRecord, text: str, thread: str | None = None
    ) -> None:
        if not record.told_missed:
            id = item_id(record.name, record.done_until.isoformat(), text)
            await post(
                self.threads, record, "missed", text, id=id, time=self.clock(), thread=thread
            )
            await write_schedule(self.threads.store, record, told_missed=True)


def _failures_after(before: int, result: Result) -> int:
    if result.status == "finished":
        return 0
    # Neither a question nor a stop that a person asked for says anything against the schedule.
    return before + (result.status != "waiting" and result.reason not in ("cancelled", INTERRUPTED))


def _news(result: Result) -> tuple[Kind, str] | None:
    if result.question:
        return "question", describe(result.question)
    if result.status == "error":
        return "error", result.reason or result.answer
    if result.reason == INTERRUPTED:
        return "stopped", "Stopped, because Amanu was shut down. The thread can be resumed."
    if result.status == "stopped" and result.reason != "check_failed":
        said = "" if result.reason == "cancelled" else result.answer
        return "stopped", f"{stopped(result)}\n{said}".strip()
    if (failed := failed_checks(result)) or result.reason == "check_failed":
        return "check", "\n".join(failed) or stopped(result)
    return None


def _missed_text(record: ScheduleRecord, due: list[datetime]) -> str:
    first, last = (timing_of(record).shown(due[index]) for index in (0, -1))
    if len(due) == 1:
        return f"The run of {first} was missed, since nothing ran the schedules. It was run late."
    span = f"from {first} on" if len(due) == _MISSED_COUNTED else f"from {first} to {last}"
    number = "At least " * (len(due) == _MISSED_COUNTED) + count(len(due), "run")
    return f"{number} were missed, {span}. It was run once for all of them."


def _clock_is_behind(record: ScheduleRecord, now: datetime) -> bool:
    return not record.paused and record.done_until - now > CLOCK_FAULT


def _clock_text(record: ScheduleRecord) -> str:
    return (
        f"The clock has gone back, and no time up to {timing_of(record).shown(record.done_until)} "
        "will run. If the clock is right now, resume the schedule to count from now."
    )
