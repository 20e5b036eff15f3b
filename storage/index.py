"""The list of threads, with what each one remembers between processes."""

from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore

from ..core.results import ThreadInfo

THREADS = ("amanu", "threads")
_ALL = 2**31 - 1


class ThreadRecord(ThreadInfo):
    options: dict[str, dict[str, Any]]
    started_in: str  # the folder that relative paths in the MCP file count from
    # The task's message, in case the run is cut off before its first checkpoint.
    unsaved: dict[str, str] | None = None
    # The names of its secret answers, which another home will lack, and of those it went without.
    secrets: list[str] = []
    lost_secrets: list[str] = []
    attached: list[str] = []  # the paths that the person has handed over, which it may read
    cancelled: bool = False  # why it is idle

    @property
    def places(self) -> dict[str, Path]:
        """As settings."""
        return {"workspace": Path(self.workspace), "started_in": Path(self.started_in)}

    @property
    def is_complete(self) -> bool:
        """Not while a run may have spent more, nor if it was stored before threads had titles."""
        return bool(self.title) and self.status != "idle"


async def read_record(store: BaseStore, thread: str) -> ThreadRecord | None:
    item = await store.aget(THREADS, thread)
    return ThreadRecord(**item.value) if item else None


async def write_record(store: BaseStore, record: ThreadRecord) -> None:
    await store.aput(THREADS, record.thread, record.model_dump(mode="json"))


async def all_records(store: BaseStore) -> list[ThreadRecord]:
    """Newest first."""
    records = [ThreadRecord(**item.value) for item in await store.asearch(THREADS, limit=_ALL)]
    return sorted(records, key=lambda record: record.updated, reverse=True)
