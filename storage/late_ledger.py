"""The ledger for runners that checkpoint late, such as `langgraph dev`.

A crash can take their state back by several steps, so the latest calls are kept, each with the
reply that asked for it. A fork also leaves calls behind. The two are told apart by the checkpoint
that a call started from: after a fork it is still there.
"""

from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import BaseCheckpointSaver

from ..core.history import last_reply
from ..core.state import State
from .ledger import TRAIL, Attempt, Ledger

CALLS_KEPT = 50

_Entry = dict[str, Any]


@dataclass(frozen=True)
class LateLedger(Ledger):
    saver: BaseCheckpointSaver[Any]
    namespace: str  # of the checkpoints; not empty inside another graph
    saves_steps: bool  # False under `durability="exit"`

    async def _trail(self) -> list[_Entry]:
        item = await self.store.aget(TRAIL, self.thread)
        return item.value["trail"] if item else []

    async def _keep(self, trail: list[_Entry]) -> None:
        await self.store.aput(TRAIL, self.thread, {"trail": trail[-CALLS_KEPT:]}, index=False)

    async def _is_saved(self, checkpoint: str, namespace: str) -> bool:
        where = {"thread_id": self.thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint}
        return await self.saver.aget_tuple({"configurable": where}) is not None

    async def read(self, call_id: str = "") -> Attempt:
        found = next((each for each in await self._trail() if each["call_id"] == call_id), None)
        return Attempt.load(found["attempt"]) if found else await super().read()

    async def write(self, attempt: Attempt, state: State | None = None) -> None:
        if state is None or not (reply := last_reply(state.get("messages", []))):
            return await super().write(attempt)
        (call_id,) = attempt.results
        trail = {each["call_id"]: each for each in await self._trail()}
        trail[call_id] = {
            "call_id": call_id,
            "attempt": attempt.dump(),
            "reply": reply.model_dump(mode="json"),
            "namespace": self.namespace,
            "task": state.get("task"),
            "ended": False,
        }
        await self._keep(list(trail.values()))

    async def was_forked(self, attempt: Attempt, checkpoint: str) -> bool:
        moved = attempt.checkpoint != checkpoint
        return moved and await self._is_saved(attempt.checkpoint, self.namespace)

    async def lost_reply(self, state: State) -> AIMessage | None:
        trail, lost = await self._trail(), []
        replies = (m for m in state.get("messages", []) if trail and isinstance(m, AIMessage))
        known = {call["id"] for reply in replies for call in reply.tool_calls}
        for entry in reversed(trail):
            # Another task that ended is no loss: a thread's id may be used again.
            if entry["call_id"] in known or (entry["ended"] and entry["task"] != state.get("task")):
                break
            if await self._is_saved(entry["attempt"]["checkpoint"], entry["namespace"]):
                break
            lost.append(entry)
        if not lost:
            return None
        # Only the calls that started. Whether to make the others is for the model to say again.
        reply, started = lost[-1]["reply"], {entry["call_id"] for entry in lost}
        calls = [call for call in reply["tool_calls"] if call["id"] in started]
        return AIMessage(**{**reply, "tool_calls": calls})

    async def end_task(self) -> None:
        trail = await self._trail()
        if trail and not trail[-1]["ended"]:
            # With no checkpoints to look for, a later fork would pass for a crash.
            await self._keep([{**each, "ended": True} for each in trail if self.saves_steps])
