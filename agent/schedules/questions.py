"""Which threads wait for an answer, read from the index of threads."""

from ...core.results import Question
from ...storage.index import THREADS, ThreadRecord
from ...storage.schedules import ALL
from ..threads import ThreadStore


async def waiting_threads(threads: ThreadStore) -> list[tuple[ThreadRecord, Question]]:
    records = [
        ThreadRecord(**item.value)
        for status in ("waiting", "idle")
        for item in await threads.store.asearch(THREADS, filter={"status": status}, limit=ALL)
    ]
    running = await threads.database.held(r.thread for r in records if r.status == "idle")
    return [
        (record, question)
        for record in records
        if record.thread not in running and (question := await question_of(threads, record))
    ]


async def question_of(threads: ThreadStore, record: ThreadRecord) -> Question | None:
    """The pending question. If its process died just as it asked, only the checkpoint has it."""
    if record.status != "idle":
        return record.question
    # Reading the state takes long for a long thread, so the bare checkpoint is looked at first.
    last = await threads.database.saver.aget_tuple({"configurable": {"thread_id": record.thread}})
    if last and any(channel == "__interrupt__" for _, channel, _ in last.pending_writes or ()):
        return (await threads.stored(record.thread)).question
    return None
