"""think: ask the model what to do next, and sort out what kind of reply it gave."""

import asyncio

from langchain_core.messages import AIMessage

from ..core.errors import FixableError, ModelError
from ..core.history import kind, mark, marks, note, open_calls
from ..core.state import State, failed
from ..core.text import encodable
from ..models.replies import is_written_call
from ..tools.terminate import after_misfit
from . import prompts
from .calls.judge import judge
from .calls.recover import lost_reply
from .context.on_demand import why_not_callable
from .output import correction_for, ending_with
from .questions.replays import raised
from .request import Exchange
from .run_context import RunContext

MAX_EMPTY_REPLIES = 3
_NO_ROOM = "The model was still thinking when it reached the output limit (the setting max_tokens)."
_MORE_ROOM = "Raise it, or lower reasoning_effort."
_THINK_LESS = "You reached the output limit while thinking. Think less, then call a tool or answer."


async def think(state: State, run: RunContext) -> State:
    run.step += 1
    update: State = {"step": run.step}
    if lost := await lost_reply(state, run):
        # Put back, so that `act` meets its calls as it would after any crash.
        run.notify("The stored thread had lost calls that were started. They are put back.")
        return {**update, "messages": [lost]}

    exchange = Exchange(run, state)
    remark = "\n\n".join(filter(None, [state.get("nudge"), run.settings.next_step_prompt]))
    try:
        reply = await exchange.ask(run.settings.tool_choice, remark)
    except ModelError as error:
        return {**exchange.update(), "outcome": failed(str(error))}

    if state.get("nudge"):
        update["nudge"] = ""
    if not reply.tool_calls:
        update |= await asyncio.to_thread(_without_calls, reply, state, run)
        return {**update, **exchange.update(*update.get("messages", []))}
    calls = open_calls([reply])
    run.untried = {call.call_id for call in calls}
    # Noted on the reply, because the process that runs the call may offer other tools.
    if faults := {c.call_id: f for c in calls if (f := why_not_callable(c, exchange.loaded, run))}:
        mark(reply, faults=faults | marks(reply).get("faults", {}))
    update |= exchange.update(reply)
    if state.get("unusable"):
        update["unusable"] = 0
    # With what the person has just said, too: the call is judged as `act` will judge it.
    history = [*state.get("messages", []), *update.get("messages", [])]
    with_reply: State = {**state, "messages": history}
    if question := (await asyncio.to_thread(judge, calls[0], with_reply, run)).question:
        update |= raised(question, state, run)
    return update


def _without_calls(reply: AIMessage, state: State, run: RunContext) -> State:
    """An answer, a correction, or an error when correcting has not helped."""
    text = reply.text.strip()
    choice, unusable = run.settings.tool_choice, state.get("unusable", 0)
    corrected = kind(state.get("messages", [])[-1]) == "correction"
    is_cut = reply.response_metadata.get("finish_reason") == "length"
    if not text:
        if unusable + 1 >= MAX_EMPTY_REPLIES:
            cause = f"The model gave no usable reply in {unusable + 1} tries."
            return {"outcome": failed(f"{cause} {_NO_ROOM} {_MORE_ROOM}" if is_cut else cause)}
        run.notify(f"{_NO_ROOM if is_cut else 'The reply was empty.'} Asking again.")
        # Not stored: endpoints refuse a history with an empty assistant message.
        return {"unusable": unusable + 1, "nudge": _THINK_LESS if is_cut else prompts.EMPTY_REPLY}
    if state.get("task_schema") is not None:
        return _typed_answer(reply, is_cut, state, run)
    if choice == "required" and corrected:
        return {"outcome": failed("The model called no tool, though tool_choice is 'required'.")}
    if choice == "required" or (
        choice == "auto" and not corrected and is_written_call(text, run.tools)
    ):
        run.notify("The reply held no real tool call. Asking again.")
        correction = prompts.CALL_REQUIRED if choice == "required" else prompts.WRITTEN_CALL
        return {"messages": [reply, note(correction, "correction")], "unusable": unusable + 1}
    if is_cut:
        run.notify("The answer was cut off at the output limit (the setting max_tokens).")
    return {"messages": [reply], "outcome": {"status": "finished", "reason": None, "answer": text}}


def _typed_answer(reply: AIMessage, is_cut: bool, state: State, run: RunContext) -> State:
    """In a task with a schema, a plain reply is the answer only if it is JSON that fits."""
    text = reply.text.strip()
    try:
        return {"messages": [reply], "outcome": ending_with(text, state, run)}
    except FixableError as error:
        problem = "it was cut off at the output limit" if is_cut else str(error)
    problem = run.secrets.redact(encodable(problem))  # a validator's words are the user's own
    update = after_misfit(problem, text, run)
    if "outcome" in update:
        return {**update, "messages": [reply]}
    run.notify(f"The reply is not the result that was asked for: {problem}. Asking again.")
    correction = note(correction_for(problem, run), "correction")
    return {**update, "messages": [reply, correction], "unusable": state.get("unusable", 0) + 1}
