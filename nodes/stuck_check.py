"""stuck_check: after each step, look for repetition and count the steps that are left."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage

from ..core.events import Stuck
from ..core.history import finished_calls, task_messages
from ..core.results import FinishedCall
from ..core.state import State
from ..core.text import call_line, one_line
from . import prompts
from .run import Run

# A repeat from long ago is more likely a deliberate second look.
_MESSAGES_A_SIGHTING = 25


async def stuck_check(state: State, run: Run) -> State:
    step, threshold = state.get("step", 0), run.settings.duplicate_threshold
    update: State = {"steps_left": run.settings.max_steps - step + state.get("allowance_from", 0)}
    recent = task_messages(state, limit=_MESSAGES_A_SIGHTING * (threshold + 1))
    if not state.get("unusable") and (pattern := find_repetition(recent, threshold)):
        run.emit(Stuck, step, pattern=pattern)
        update["nudge"] = prompts.stuck_nudge(pattern)
    return update


def find_repetition(messages: Sequence[AnyMessage], threshold: int) -> str | None:
    """What the latest step repeats, if it was seen `threshold` times before."""
    replies = [message for message in messages if isinstance(message, AIMessage)]
    if not replies:
        return None
    latest = {call["id"] for call in replies[-1].tool_calls}
    calls = list(finished_calls(messages))
    signatures = [_signature(call) for call in calls]
    for call, signature in zip(calls, signatures, strict=True):
        if call.call_id in latest and (count := signatures.count(signature)) > threshold:
            return f"{call_line(call.name, call.args)} gave the same result {count} times"
    texts = [reply.text.strip() for reply in replies]
    if texts[-1] and (count := texts.count(texts[-1])) > threshold:
        return f"the text {one_line(texts[-1], 80)!r} was written {count} times"
    return None


def _signature(call: FinishedCall) -> tuple[object, ...]:
    # A shortened output names its own call's id, which would hide a repeat.
    return call.name, call.args, (call.output or call.error or "").replace(call.call_id, "")
