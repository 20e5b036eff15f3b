"""The inbox: every thread that waits for an answer, and what went wrong with a schedule."""

from datetime import datetime

from langgraph.store.base import GetOp, PutOp

from ..core.errors import UsageError
from ..core.results import Frozen
from ..core.text import encodable, one_line
from ..storage.index import THREADS
from ..storage.schedules import (
    EDITING,
    NOTICES,
    Kind,
    NoticeRecord,
    all_notices,
    all_schedules,
    item_id,
    waiting_for,
)
from .base import AgentBase
from .schedules.firing import Firings
from .schedules.questions import waiting_threads
from .threads import ThreadStore


class InboxItem(Frozen):
    """Something that needs a person's eye."""

    id: str
    kind: Kind
    text: str
    thread: str | None = None  # None if it is about no thread, or that one has been deleted
    schedule: str | None = None
    time: datetime
    unsent: str | None = None  # why its email or webhook has not gone out


class Inbox:
    """The inbox of an agent's store. Its methods may be called from any Python thread."""

    def __init__(self, agent: AgentBase) -> None:
        self._agent = agent

    def all(self) -> list[InboxItem]:
        """Every item, newest first."""
        self._agent._do(lambda threads: Firings(threads).catch_up_all())
        return self._agent._do(_items)

    def dismiss(self, id: str) -> list[InboxItem]:
        """Take an item away, or with "all" every one but the questions. Returns what went."""
        return self._agent._do(lambda threads: _dismiss(threads, id))


async def _items(threads: ThreadStore) -> list[InboxItem]:
    notices = {notice.id: notice for notice in await all_notices(threads.store)}
    names = {each.last_thread: each.name for each in await all_schedules(threads.store)}
    items = []
    # Questions are read from the threads, so one goes as soon as it is answered, wherever that is.
    for record, question in await waiting_threads(threads):
        notice = notices.get(id := item_id(record.thread, question.id))
        items.append(
            InboxItem(
                id=id,
                kind="question",
                text=question.text,
                thread=record.thread,
                schedule=notice.schedule if notice else names.get(record.thread),
                time=record.updated,
                unsent=notice and _why_unsent(notice),
            )
        )
    told = [notice for notice in notices.values() if notice.kind != "question"]
    found = await threads.store.abatch([GetOp(THREADS, each.thread or "") for each in told])
    for notice, thread in zip(told, found, strict=True):
        fields = notice.model_dump(include={"id", "kind", "text", "schedule", "time"})
        items.append(
            InboxItem(
                **fields, thread=notice.thread if thread else None, unsent=_why_unsent(notice)
            )
        )
    return sorted(items, key=lambda item: (item.time, item.kind == "paused"), reverse=True)


def _why_unsent(notice: NoticeRecord) -> str | None:
    return " ".join(notice.unsent.values()) or None


async def _dismiss(threads: ThreadStore, id: str) -> list[InboxItem]:
    async with waiting_for(threads.database, EDITING):
        named = [item for item in await _items(threads) if id in ("all", item.id)]
        gone = [item for item in named if item.kind != "question"]
        if id != "all" and not named:
            raise UsageError(f"The inbox has no item {one_line(encodable(str(id)), 40)!r}.")
        if id != "all" and not gone:
            raise UsageError(
                f"A question goes when it is answered, or when its thread, {named[0].thread}, "
                "is deleted."
            )
        await threads.store.abatch([PutOp(NOTICES, item.id, None) for item in gone])
    return gone
