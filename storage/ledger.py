"""What a checkpoint cannot hold: calls that have started, and what happened between runs."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.store.base import BaseStore

from ..core.history import note

_NAMESPACE = ("amanu", "calls")
_NEWS = ("amanu", "news")


@dataclass(frozen=True)
class Attempt:
    """The calls that one run of `act` started. A call with no result may still have acted."""

    checkpoint: str
    results: dict[str, ToolMessage | None]
    only_reads: bool = False


@dataclass(frozen=True)
class Ledger:
    """Holds a thread's latest attempt only: each earlier one is already in a checkpoint."""

    store: BaseStore
    thread: str

    async def read(self) -> Attempt:
        item = await self.store.aget(_NAMESPACE, self.thread)
        if item is None:
            return Attempt("", {})
        results = {
            call_id: ToolMessage(**fields) if fields else None
            for call_id, fields in item.value["results"].items()
        }
        return Attempt(item.value["checkpoint"], results, item.value["only_reads"])

    async def write(self, attempt: Attempt) -> None:
        results = {
            call_id: message.model_dump(mode="json") if message else None
            for call_id, message in attempt.results.items()
        }
        value = {
            "checkpoint": attempt.checkpoint,
            "results": results,
            "only_reads": attempt.only_reads,
        }
        await self.store.aput(_NAMESPACE, self.thread, value, index=False)

    async def tell(self, text: str) -> None:
        """Leave word for the model's next step. Writing it to the state would drop a question."""
        item = await self.store.aget(_NEWS, self.thread)
        news = [*(item.value["news"] if item else []), [secrets.token_hex(8), text]]
        await self.store.aput(_NEWS, self.thread, {"news": news}, index=False)

    async def untold(self, history: Sequence[AnyMessage]) -> list[AnyMessage]:
        item = await self.store.aget(_NEWS, self.thread)
        if item is None:
            return []
        told = {message.id for message in history}
        news = item.value["news"]
        return [note(text).model_copy(update={"id": id_}) for id_, text in news if id_ not in told]

    async def delete(self) -> None:
        for namespace in (_NAMESPACE, _NEWS):
            await self.store.adelete(namespace, self.thread)
