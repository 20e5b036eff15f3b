"""terminate: the model's way to end a task with a call."""

from typing import Literal

from ..core.state import Outcome
from .base import Output
from .functions import builtin


@builtin("read", ends_task=True)
async def terminate(answer: str = "", status: Literal["success", "failure"] = "success") -> Output:
    """End the task with your final answer. Use status "failure" if it cannot be done."""
    outcome: Outcome = {"status": "finished", "reason": None, "answer": answer.strip()}
    if status == "failure":
        outcome["status"], outcome["reason"] = "stopped", "gave_up"
    return Output(f"The task ended with status {status}.", update={"outcome": outcome})
