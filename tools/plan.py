"""plan: the checklist lives in the history, as the arguments of the latest call."""

from typing import Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from ..core.errors import ToolError
from ..core.plans import checklist, usual_form
from ..core.results import PlanStep
from .functions import builtin

MAX_STEPS = 50
MAX_STEP_CHARS = 300
# Written out, because some endpoints refuse a `$ref`.
_SCHEMA = {
    "type": "object",
    "properties": {
        "step": {"type": "string"},
        "status": {"type": "string", "enum": ["pending", "in_progress", "done"]},
    },
    "required": ["step", "status"],
}
_Step = Annotated[PlanStep, BeforeValidator(usual_form), WithJsonSchema(_SCHEMA)]


@builtin("read")
async def plan(steps: Annotated[list[_Step], Field(max_length=MAX_STEPS)]) -> str:
    """Keep a checklist for a long task, which the user sees. Send all the steps each time."""
    if any(not 0 < len(each.step.strip()) <= MAX_STEP_CHARS for each in steps):
        raise ToolError(f"Each step is a text of 1 to {MAX_STEP_CHARS} characters.")
    return checklist(steps) or "The plan is empty."
