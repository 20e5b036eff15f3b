"""think: ask the model what to do next, and sort out what kind of reply it gave."""

import asyncio

from langchain_core.messages import AIMessage

from ..core.errors import ModelError
from ..core.history import note
from ..core.state import State, failed
from ..models.replies import is_written_call
from . import prompts
from .calls.judge import next_question
from .questions.replays import raised
from .request import Exchange
from .run import Run

MAX_EMPTY_REPLIES = 3


async def think(state: State, run: Run) -> State:
    step = state.get("step", 0) + 1
    if lost := await run.ledger.lost_reply(state):
        # Put back, so that `act` meets its calls as it would after any crash.
        run.notify(step, "The stored thread had lost calls that were started. They are put back.")
        return {"step": step, "messages": [lost]}

    exchange = Exchange(run, state, step, await run.ledger.untold(state.get("messages", [])))
    remark = "\n\n".join(filter(None, [state.get("nudge"), run.settings.next_step_prompt]))
    try:
        reply = await exchange.ask(run.settings.tool_choice, remark)
    except ModelError as error:
        return {**exchange.update(), "outcome": failed(str(error))}

    update: State = {"step": step}
    if state.get("nudge"):
        update["nudge"] = ""
    if not reply.tool_calls:
        update |= await asyncio.to_thread(_without_calls, reply, state, step, run)
        return {**update, **exchange.update(*update.get("messages", []))}
    update |= exchange.update(reply)
    if state.get("unusable"):
        update["unusable"] = 0
    if question := await next_question(state, update, run):
        update |= raised(question, state, run)
    return update


def _without_calls(reply: AIMessage, state: State, step: int, run: Run) -> State:
    """An answer, a correction, or an error when correcting has not helped."""
    text = reply.text.strip()
    choice, unusable = run.settings.tool_choice, state.get("unusable", 0)
    corrected = state.get("messages", [])[-1].text in (prompts.CALL_REQUIRED, prompts.WRITTEN_CALL)
    if not text:
        if unusable + 1 >= MAX_EMPTY_REPLIES:
            return {"outcome": failed(f"The model gave no usable reply in {unusable + 1} tries.")}
        run.notify(step, "The reply was empty. Asking again.")
        # Not stored: endpoints refuse a history with an empty assistant message.
        return {"unusable": unusable + 1, "nudge": prompts.EMPTY_REPLY}
    if choice == "required" and corrected:
        return {"outcome": failed("The model called no tool, though tool_choice is 'required'.")}
    if choice == "required" or (
        choice == "auto" and not corrected and is_written_call(text, run.tools)
    ):
        run.notify(step, "The reply held no real tool call. Asking again.")
        correction = prompts.CALL_REQUIRED if choice == "required" else prompts.WRITTEN_CALL
        return {"messages": [reply, note(correction)], "unusable": unusable + 1}
    if reply.response_metadata.get("finish_reason") == "length":
        run.notify(step, "The answer was cut off at the output limit (the setting max_tokens).")
    return {"messages": [reply], "outcome": {"status": "finished", "reason": None, "answer": text}}
