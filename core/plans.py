"""The checklist that the model keeps: reading it from a call, and writing it as text."""

from collections.abc import Iterable
from typing import Any

from .results import FinishedCall, PlanStep

TOOL = "plan"
_MARKS = {"pending": "[ ]", "in_progress": "[>]", "done": "[x]"}
# Models bring the words of other agents' planning tools.
_TEXT_KEYS = ("step", "text", "title", "content", "description", "task", "name")
_STATUSES = {
    **dict.fromkeys(("todo", "not_started", "open", "blocked"), "pending"),
    **dict.fromkeys(("doing", "active", "running", "started", "current"), "in_progress"),
    **dict.fromkeys(("completed", "complete", "finished"), "done"),
}


def usual_form(step: Any) -> Any:
    """A step as a model may write it, with the names that `PlanStep` has."""
    if isinstance(step, str):
        return {"step": step}
    if not isinstance(step, dict):
        return step
    status = str(step.get("status") or "pending").strip().lower()
    status = status.replace("-", "_").replace(" ", "_")
    text = next((step[key] for key in _TEXT_KEYS if key in step), None)
    return {"step": text, "status": _STATUSES.get(status, status)}


def plan_of(args: dict[str, Any]) -> list[PlanStep]:
    """The steps in the arguments of a `plan` call that worked. Empty if they are no plan."""
    try:
        return [PlanStep.model_validate(usual_form(step)) for step in args["steps"]]
    except (KeyError, TypeError, ValueError):
        return []


def latest_plan(calls: Iterable[FinishedCall]) -> list[PlanStep]:
    made = [call for call in calls if call.name == TOOL and call.error is None]
    return plan_of(made[-1].args) if made else []


def checklist(steps: Iterable[PlanStep]) -> str:
    return "\n".join(f"{_MARKS[each.status]} {each.step}" for each in steps)
