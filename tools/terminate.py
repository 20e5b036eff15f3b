"""terminate: `act` ends the task once this has run."""

from typing import Literal

from .functions import builtin


@builtin("read")
async def terminate(answer: str = "", status: Literal["success", "failure"] = "success") -> str:
    """End the task with your final answer. Use status "failure" if it cannot be done."""
    return f"The task ended with status {status}."
