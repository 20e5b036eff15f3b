"""Freeing the disk of old threads: first a plan, which changes nothing, and then its deletion."""

import asyncio
import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from ..core.errors import BusyThreadError, StoreError, UsageError
from ..core.results import Frozen
from ..safety.undo.copies import Copies, read_json
from ..safety.undo.journal import records_in, sweep
from ..storage import space
from ..storage.index import ThreadRecord, all_records, read_record
from ..storage.outputs import Outputs
from ..storage.paths import file_name
from ..storage.schedules import all_schedules
from .base import AgentBase
from .threads import ThreadStore

MAX_DAYS = 36_500


class Pruning(Frozen):
    """What a prune would delete, or has deleted. The sizes are in bytes, and a little low."""

    before: datetime  # a thread is old if it last ran before this
    threads: list[str]
    kept: list[str]  # old too, but they wait for an answer or are running
    thread_bytes: int  # checkpoints, long outputs and attached files
    snapshot_bytes: int
    deleted: bool = False
    problem: str | None = None  # why the database could not be made smaller


def plan_prune(agent: AgentBase, days: float = 30, *, now: datetime | None = None) -> Pruning:
    """What `prune` would free of the threads that have not run for so many days."""
    if not (math.isfinite(days) and 0 <= days <= MAX_DAYS):
        raise UsageError(
            f"A thread's age is a number of days from 0 to {MAX_DAYS:,}, not {days:g}."
        )
    before = (now or datetime.now(UTC)) - timedelta(days=days)
    old, kept = agent._do(partial(_old_threads, before))
    return _measured(agent, before, old, kept)


def prune(agent: AgentBase, plan: Pruning) -> Pruning:
    """Delete the plan's threads, but none that has run since, and shrink what held them."""
    home, gone = agent.settings.home, []
    sizes = _thread_sizes(agent, plan.threads)
    folders = _snapshot_folders(home, plan.threads)
    had = sum(map(_size, folders))
    try:
        for thread in plan.threads:
            if agent._do(partial(_delete, thread, plan.before, folders)):
                gone.append(thread)
    finally:
        for folder in folders:
            _sweep(folder)
    problem = None
    try:
        space.shrink(agent.settings)
    except StoreError as error:
        problem = f"The database has not shrunk, but it will reuse the space: {error}"
    return Pruning(
        before=plan.before,
        threads=gone,
        kept=[*plan.kept, *sorted(set(plan.threads).difference(gone))],
        thread_bytes=sum(sizes[thread] for thread in gone),
        snapshot_bytes=max(had - sum(map(_size, folders)), 0),
        deleted=True,
        problem=problem,
    )


async def _old_threads(before: datetime, threads: ThreadStore) -> tuple[list[str], list[str]]:
    records = [record for record in await all_records(threads.store) if record.updated < before]
    in_use = await threads.database.held(r.thread for r in records if r.status == "idle")
    # The inbox has yet to be told how these ended.
    schedules = await all_schedules(threads.store)
    in_use |= {s.last_thread or "" for s in schedules if s.is_unsettled}
    in_use |= {r.thread for r in records if r.thread not in in_use and await _waits(threads, r)}
    names = [record.thread for record in records]
    return [name for name in names if name not in in_use], [
        name for name in names if name in in_use
    ]


async def _waits(threads: ThreadStore, record: ThreadRecord) -> bool:
    # A run that was cut off, or whose answer could not be stored, may still have its question.
    if record.status in ("idle", "error"):
        return bool((await threads.stored(record.thread)).question)
    return record.status == "waiting"


async def _delete(thread: str, before: datetime, folders: list[Path], threads: ThreadStore) -> bool:
    with suppress(BusyThreadError):
        async with threads.database.hold(thread):
            record = await read_record(threads.store, thread)
            if not record or record.updated >= before or await _waits(threads, record):
                return False
            await asyncio.to_thread(_drop_records, thread, folders)
            await threads.erase(thread)
            return True
    return False


def _drop_records(thread: str, folders: list[Path]) -> None:
    """`erase` would sweep the copies after each thread, and read all the others' records for it."""
    for folder in folders:
        records = folder / "threads" / file_name(thread)
        if records.is_dir() and not (folder / "calls.json").exists():
            with Copies(records, folder).lock:
                shutil.rmtree(records, ignore_errors=True)


def _sweep(folder: Path) -> None:
    copies = Copies(folder, folder)
    with copies.lock:
        calls = read_json(folder / "calls.json", {})
        sweep(copies, calls, keep_last_look=bool(calls))


def _measured(agent: AgentBase, before: datetime, old: list[str], kept: list[str]) -> Pruning:
    names = set(map(file_name, old))
    folders = _snapshot_folders(agent.settings.home, old)
    return Pruning(
        before=before,
        threads=old,
        kept=kept,
        thread_bytes=sum(_thread_sizes(agent, old).values()),
        snapshot_bytes=sum(_size(path) for each in folders for path in _unneeded(each, names)),
    )


def _thread_sizes(agent: AgentBase, threads: list[str]) -> dict[str, int]:
    stored, home = space.thread_sizes(agent.settings) if threads else {}, agent.settings.home
    return {each: stored.get(each, 0) + _size(Outputs(home, each).folder) for each in threads}


def _snapshot_folders(home: Path, threads: Iterable[str]) -> list[Path]:
    """The snapshot folders of workspaces that the threads changed, or that no thread needs."""
    names, found = set(map(file_name, threads)), []
    for folder in home.glob("snapshots/*/"):
        users = {path.name for path in folder.glob("threads/*")}
        if users & names or not users:
            found.append(folder)
    return found


def _unneeded(folder: Path, names: set[str]) -> Iterator[Path]:
    """What goes from a workspace's snapshots along with the threads of those folder names."""
    needed = set()
    for records in folder.glob("threads/*"):
        if records.name in names:
            yield records
            continue
        for record in records_in(records):
            needed |= {e[2] for pair in (record["changes"] or {}).values() for e in pair if e}
    if not (folder / "calls.json").exists():  # a call that is running needs the last look
        yield folder / "index.json"
        yield from (copy for copy in folder.glob("objects/*") if copy.name not in needed)


def _size(path: Path) -> int:
    total = 0
    for each in (path, *path.rglob("*")):
        with suppress(OSError):  # a running task may remove it
            total += each.stat().st_size if each.is_file() else 0
    return total
