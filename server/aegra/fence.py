"""Storage that a run can write only while it holds its thread.

A worker can lose its hold and live on, as when the network drops its connection. Its successor
must not find the thread changing under it.
"""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.base import BaseStore, Op, PutOp, Result

from ...graph.build import Graph

Check = Callable[[], Awaitable[None]]
_COMMAND = str(UUID(int=0))  # the task under which LangGraph stores a plain answer


class _Saver(AsyncPostgresSaver):
    def __init__(self, shared: AsyncPostgresSaver, check: Check) -> None:
        super().__init__(shared.conn, serde=shared.serde)
        self._check = check

    async def aput(self, *args: Any, **kwargs: Any) -> RunnableConfig:
        await self._check()
        return await super().aput(*args, **kwargs)

    async def aput_writes(
        self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = ""
    ) -> None:
        # A stored answer that its run never used could be picked up by another run, which the
        # replay guard does not know. Aegra keeps the answer itself, for a takeover.
        if task_id != _COMMAND:
            await self._check()
            await super().aput_writes(config, writes, task_id, task_path)


class _Store(BaseStore):
    def __init__(self, shared: BaseStore, check: Check) -> None:
        self._shared, self._check = shared, check

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        if not any(isinstance(op, PutOp) for op in ops):
            return await self._shared.abatch(ops)
        await self._check()
        results = await self._shared.abatch(ops)
        # A call runs after its start is recorded. If the hold still stands now, then any
        # successor will find that record, however long this worker stalls.
        await self._check()
        return results

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        raise NotImplementedError("A node uses the store's async methods.")


@dataclass(frozen=True)
class Fenced:
    """Stands in for the graph until Aegra calls `copy` to give it the saver and the store."""

    graph: Graph
    check: Check

    def copy(self, update: dict[str, Any]) -> Graph:
        saver, store = update["checkpointer"], update["store"]
        fenced = {"checkpointer": _Saver(saver, self.check), "store": _Store(store, self.check)}
        return self.graph.copy({**update, **fenced})
