"""The list of threads, with what each one remembers between processes."""

from dataclasses import dataclass
from typing import Any

from langgraph.store.base import BaseStore

from ..core.results import ThreadInfo

_NAMESPACE = ("amanu", "threads")
_ALL = 2**31 - 1


class ThreadRecord(ThreadInfo):
    options: dict[str, dict[str, Any]]
    started_in: str  # the folder that relative paths in the MCP file count from
    # The task's message, in case the run is cut off before its first checkpoint.
    unsaved: dict[str, str] | None = None
    # The names of its secret answers, which another home will lack, and of those it went without.
    secrets: list[str] = []
    lost_secrets: list[str] = []


@dataclass(frozen=True)
class ThreadIndex:
    store: BaseStore

    async def get(self, thread: str) -> ThreadRecord | None:
        item = await self.store.aget(_NAMESPACE, thread)
        return ThreadRecord(**item.value) if item else None

    async def put(self, record: ThreadRecord) -> None:
        await self.store.aput(_NAMESPACE, record.thread, record.model_dump(mode="json"))

    async def delete(self, thread: str) -> None:
        await self.store.adelete(_NAMESPACE, thread)

    async def all(self) -> list[ThreadRecord]:
        """Newest first."""
        items = await self.store.asearch(_NAMESPACE, limit=_ALL)
        records = [ThreadRecord(**item.value) for item in items]
        return sorted(records, key=lambda record: record.updated, reverse=True)
