"""A store for the length of one run. Its thread is held, so nobody else changes those items."""

from collections.abc import Iterable
from datetime import UTC, datetime

from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result


class Remembering(BaseStore):
    """Reads each item once. Every write goes through."""

    def __init__(self, store: BaseStore) -> None:
        self._store = store
        self._known: dict[tuple[tuple[str, ...], str], Result] = {}

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return [await self._do(op) for op in ops]

    async def _do(self, op: Op) -> Result:
        if isinstance(op, GetOp) and (op.namespace, op.key) in self._known:
            return self._known[op.namespace, op.key]
        if isinstance(op, PutOp):
            self._known.pop((op.namespace, op.key), None)  # unknown, if the write fails
        (result,) = await self._store.abatch([op])
        if isinstance(op, GetOp):
            self._known[op.namespace, op.key] = result
        elif isinstance(op, PutOp) and op.value is not None:
            now, value = datetime.now(UTC), dict(op.value)
            self._known[op.namespace, op.key] = Item(
                value=value, key=op.key, namespace=op.namespace, created_at=now, updated_at=now
            )
        return result

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        raise NotImplementedError("A node uses the store's async methods.")
