"""finish: every task ends here, with an answer and the `done` event."""

import asyncio

from langchain_core.messages import AIMessage

from ..core.errors import ModelError
from ..core.events import Done
from ..core.facts import MARK
from ..core.history import facts, finished_calls, note, result_of, task_messages
from ..core.plans import checklist, latest_plan
from ..core.state import Outcome, State
from ..core.text import call_line
from ..models.replies import is_written_call
from . import prompts
from .calls.recover import end_task
from .checks.builtin import builtin_checks
from .checks.repair import sent_back
from .request import Exchange
from .run_context import RunContext
from .stuck.repetition import find_stuck
from .stuck_check import limit_reached, stopped_at
from .verify import answer_of, judge_answer

_CALLS_LISTED = 20


async def finish(state: State, run: RunContext) -> State:
    # A thread of format 1 that was cut off at its limit has no outcome yet.
    outcome = state.get("outcome") or stopped_at(limit_reached(state, run) or "max_steps")
    is_at_a_limit = outcome["reason"] in prompts.LIMITS and not outcome["answer"]
    if (is_at_a_limit or outcome["status"] == "error") and (kept := sent_back(state)):
        update = await _keep(kept, state, outcome, run)
    elif is_at_a_limit:
        update = await _stop(state, outcome["reason"] or "", run)
    else:
        update = _conclude(state, outcome)
    if state.get("repairs"):
        update["repairs"] = {}  # so that no later failure brings an old answer back
    if (update.get("outcome") or outcome)["status"] != "error":
        await end_task(run)
    run.resources.rest(run.thread)
    ended: State = {**state, **update, "messages": state.get("messages", [])}
    run.emit(Done, **dict(await asyncio.to_thread(result_of, run.thread, ended)))
    return update


def _conclude(state: State, outcome: Outcome) -> State:
    if outcome["status"] == "error":
        cause = outcome["reason"] or ""
        answer = outcome["answer"] or f"{cause}\n{_steps_taken(state)}".strip()
        shown = AIMessage(cause, response_metadata={MARK: {"kind": "error"}})
        return {"outcome": {**outcome, "answer": answer}, "messages": [shown], "checks": []}
    if state.get("messages", [])[-1].type == "ai":
        return {}
    # A call ended the task. Clients that only read messages look for the answer in the last one.
    said = answer_of(outcome, state)
    answer = said or _steps_taken(state) or "The model ended the task with no answer."
    return {"outcome": {**outcome, "answer": answer}, "messages": [AIMessage(answer)]}


async def _keep(kept: Outcome, state: State, ending: Outcome, run: RunContext) -> State:
    """A repair came to nothing, so the answer from before it stands, checked once more."""
    cause = prompts.LIMITS.get(reason := ending["reason"] or "", reason).rstrip(".")
    run.notify(f"The repair did not finish, so the earlier answer stands. {cause}.")
    update = await judge_answer(kept, state, run, may_repair=False)
    return {**update, "messages": [AIMessage(kept["answer"])], "nudge": ""}


async def _stop(state: State, reason: str, run: RunContext) -> State:
    """Ask the model what is done and what remains. If that fails, the record says it."""
    step, closing = state.get("step", 0), prompts.closing(reason)
    exchange, answer = Exchange(run, state, optional=True), ""
    try:
        reply = await exchange.ask("none", closing)
        if not reply.tool_calls and not is_written_call(reply.text, run.tools):
            answer = reply.text.strip()
    except ModelError as error:
        run.notify(f"No closing summary: {error}")
    if not answer:
        found = find_stuck(task_messages(state), run.settings) if reason == "stuck" else None
        cause = f"{prompts.LIMITS[reason]} after {step} steps"
        cause += f": {found.pattern}" if found else ""
        plan = latest_plan(finished_calls(task_messages(state)))
        left = checklist(each for each in plan if each.status != "done")
        rest = f"Still to do:\n{left}" if left else "The rest of the task is not done."
        answer = "\n".join(filter(None, [f"{cause}.", _steps_taken(state), rest]))
    outcome: Outcome = {"status": "stopped", "reason": reason, "answer": answer}
    checks = [each.model_dump() for each in await builtin_checks(state, outcome, run)]
    update = exchange.update(note(closing), AIMessage(answer))
    return {**update, "nudge": "", "outcome": outcome, "checks": checks}


def _steps_taken(state: State) -> str:
    work = [m for m in task_messages(state) if "outcome" not in (facts(m).get("update") or {})]
    calls = list(finished_calls(work))
    lines = [
        f"- {call_line(call.name, call.args)}{' failed' if call.error else ''}"
        for call in calls[-_CALLS_LISTED:]
    ]
    if len(calls) > _CALLS_LISTED:
        lines.insert(0, f"- {len(calls) - _CALLS_LISTED} earlier calls")
    return "\n".join(["Steps taken:", *lines]) if lines else ""
