"""The async half of a sync saver. LangGraph's async ones would tie an `Agent` to one loop."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple


class OffloadedSaver(BaseCheckpointSaver[str]):
    offload: Callable[[Callable[[], Any]], Awaitable[Any]]  # runs the work off the event loop

    async def offload_write(self, write: Callable[[], Any]) -> Any:
        """A saver may commit it together with other threads' writes."""
        return await self.offload(write)

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await self.offload(lambda: self.get_tuple(*args, **kwargs))

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await self.offload(lambda: list(self.list(*args, **kwargs))):
            yield found

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await self.offload_write(lambda: self.put(*args, **kwargs))

    async def aput_writes(self, config: Any, writes: Any, *args: Any, **kwargs: Any) -> None:
        # A node cancelled between its update and its edge would count as done, with no successor.
        writes = [write for write in writes if write[0] == "__error__"] or writes
        await self.offload_write(lambda: self.put_writes(config, writes, *args, **kwargs))

    async def adelete_thread(self, thread_id: str) -> None:
        await self.offload(lambda: self.delete_thread(thread_id))

    async def aget_delta_channel_history(self, **kwargs: Any) -> Any:
        return await self.offload(lambda: self.get_delta_channel_history(**kwargs))
