"""stuck_check: after each step, count what is left to spend, and look for repetition."""

from ..core.events import Stuck
from ..core.history import task_messages
from ..core.results import Question
from ..core.state import State, limit_reached, tokens_used
from . import prompts
from .questions.replays import raised
from .run import Run
from .stuck.repetition import find_stuck


async def stuck_check(state: State, run: Run) -> State:
    settings, step = run.settings, state.get("step", 0)
    update: State = {"steps_left": settings.max_steps - step + state.get("allowance_from", 0)}
    if budget := settings.token_budget:
        update["tokens_left"] = budget - tokens_used(state) + state.get("budget_from", 0)
    elif state.get("tokens_left") is not None:
        update["tokens_left"] = None
    if not settings.stuck_check or state.get("unusable"):
        return update
    if not (found := find_stuck(task_messages(state), settings)):
        return update

    run.emit(Stuck, step, pattern=found.pattern)
    if not found.ask:
        update["nudge"] = prompts.stuck_nudge(found.pattern, found.nudges)
    elif not limit_reached(update):
        text = f"The task is stuck: {found.pattern}. Say what to try instead, or stop."
        update |= raised(Question(kind="stuck", text=text, options=["stop"]), state, run)
    return update
