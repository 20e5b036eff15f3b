"""The record of started calls, which a checkpoint cannot give: it is written after the work."""

from dataclasses import dataclass

from langchain_core.messages import ToolMessage
from langgraph.store.base import BaseStore

_NAMESPACE = ("amanu", "calls")


@dataclass(frozen=True)
class Attempt:
    """The calls that one run of `act` started. A call with no result may still have acted."""

    checkpoint: str
    results: dict[str, ToolMessage | None]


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
        return Attempt(item.value["checkpoint"], results)

    async def write(self, attempt: Attempt) -> None:
        results = {
            call_id: message.model_dump(mode="json") if message else None
            for call_id, message in attempt.results.items()
        }
        value = {"checkpoint": attempt.checkpoint, "results": results}
        await self.store.aput(_NAMESPACE, self.thread, value, index=False)
