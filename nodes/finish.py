"""finish: every task ends here, with an answer and the `done` event."""

import asyncio

from langchain_core.messages import AIMessage, AnyMessage

from ..core.errors import ModelError
from ..core.events import Done
from ..core.history import error_message, finished_calls, note, result_of, task_messages
from ..core.state import Outcome, State
from ..core.text import call_line
from ..tools.terminate import terminate
from . import prompts
from .request import request_reply, usage_with
from .run import Run

_CALLS_LISTED = 20


async def finish(state: State, run: Run) -> State:
    outcome = state.get("outcome")
    update = _conclude(state, outcome) if outcome else await _stop_at_limit(state, run)
    ended: State = {**state, **update, "messages": state.get("messages", [])}
    run.send(Done.of(await asyncio.to_thread(result_of, run.thread, ended)))
    return update


def _conclude(state: State, outcome: Outcome) -> State:
    if outcome["status"] == "error":
        cause = outcome["reason"] or ""
        answer = f"{cause}\n{_steps_taken(state)}".strip()
        return {"outcome": {**outcome, "answer": answer}, "messages": [error_message(cause)]}
    if state.get("messages", [])[-1].type == "ai":
        return {}
    # After `terminate`. Clients that only read messages look for the answer in the last one.
    answer = outcome["answer"] or _steps_taken(state) or "The model ended the task with no answer."
    return {"outcome": {**outcome, "answer": answer}, "messages": [AIMessage(answer)]}


async def _stop_at_limit(state: State, run: Run) -> State:
    step, closing = state.get("step", 0), note(prompts.CLOSING)
    history: list[AnyMessage] = [*state.get("messages", []), closing]
    update: State = {"nudge": ""}
    answer = ""
    try:
        reply = await request_reply(run, history, step=step, tool_choice="none")
        update["usage"] = usage_with(state, reply)
        answer = "" if reply.tool_calls else reply.text.strip()
    except ModelError as error:
        run.notify(step, f"No closing summary: {error}")
    answer = answer or f"Stopped at the step limit, after {step} steps.\n{_steps_taken(state)}"
    outcome: Outcome = {"status": "stopped", "reason": "max_steps", "answer": answer.strip()}
    return {**update, "outcome": outcome, "messages": [closing, AIMessage(outcome["answer"])]}


def _steps_taken(state: State) -> str:
    calls = [c for c in finished_calls(task_messages(state)) if c.name != terminate.name]
    lines = [
        f"- {call_line(call.name, call.args)}{' failed' if call.error else ''}"
        for call in calls[-_CALLS_LISTED:]
    ]
    if len(calls) > _CALLS_LISTED:
        lines.insert(0, f"- {len(calls) - _CALLS_LISTED} earlier calls")
    return "\n".join(["Steps taken:", *lines]) if lines else ""
