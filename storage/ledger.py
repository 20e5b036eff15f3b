"""What a checkpoint cannot hold: calls that have started, and what happened between runs."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from langgraph.store.base import BaseStore

from ..core.history import note
from ..core.state import State

_NAMESPACE = ("amanu", "calls")
_NEWS = ("amanu", "news")
TRAIL = ("amanu", "trail")  # `LateLedger`'s


@dataclass(frozen=True)
class Attempt:
    """The calls that one run of `act` started. A call with no result may still have acted."""

    checkpoint: str
    results: dict[str, ToolMessage | None]
    only_reads: bool = False
    tries: int = 1

    def was_cut_off(self, call_id: str) -> bool:
        """Whether the call may have taken effect, and left no result."""
        return not self.only_reads and call_id in self.results and not self.results[call_id]

    @classmethod
    def load(cls, data: dict[str, Any]) -> "Attempt":
        results = {
            call_id: ToolMessage(**fields) if fields else None
            for call_id, fields in data["results"].items()
        }
        return cls(data["checkpoint"], results, data["only_reads"], data.get("tries", 1))

    def dump(self) -> dict[str, Any]:
        results = {
            call_id: message.model_dump(mode="json") if message else None
            for call_id, message in self.results.items()
        }
        return {**vars(self), "results": results}


@dataclass(frozen=True)
class Ledger:
    """Holds a thread's latest attempt only: each earlier one is already in a checkpoint.

    That is so under `durability="sync"`. `LateLedger` is for runners that checkpoint later.
    """

    store: BaseStore
    thread: str

    async def read(self, call_id: str = "") -> Attempt:
        """The attempt that holds the call, if any does."""
        item = await self.store.aget(_NAMESPACE, self.thread)
        return Attempt.load(item.value) if item else Attempt("", {})

    async def write(self, attempt: Attempt, state: State | None = None) -> None:
        await self.store.aput(_NAMESPACE, self.thread, attempt.dump(), index=False)

    async def was_forked(self, attempt: Attempt, checkpoint: str) -> bool:
        """Whether a run at `checkpoint` meets the attempt's call again on purpose."""
        return attempt.checkpoint != checkpoint

    async def lost_reply(self, state: State) -> AIMessage | None:
        """The earliest reply whose calls were started, and that the state no longer has."""
        return None

    async def end_task(self) -> None:
        """Note that no call of the task is under way any more."""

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
        for namespace in (_NAMESPACE, _NEWS, TRAIL):
            await self.store.adelete(namespace, self.thread)
