"""prepare: take a new message, and leave the history in a state that any endpoint accepts."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, ToolMessage

from ..core.errors import AmanuError
from ..core.history import facts, kind, note, open_calls, thread_usage
from ..core.results import Question
from ..core.state import Outcome, State, failed
from ..core.usage import added, tokens_spent
from ..models.pool import check_model
from ..models.prices import check_budget
from ..safety.sandbox import why_no_sandbox
from . import prompts
from .calls.leaks import exposure_at_start
from .calls.recover import missing_results
from .checks.own import names_of
from .checks.repair import carry_on_text
from .context.briefing import take_briefing
from .output import schema_for_task, schema_taken
from .questions.answers import typed_answer
from .questions.modes import saved_mode_at_start
from .questions.replays import is_replay, noted
from .run_context import RunContext
from .stuck_check import limit_reached

BLANK_TASK = "The task is blank. Say what you want done."
_TOO_LATE = "It did not start, because the budget was spent."


async def prepare(state: State, run: RunContext) -> State:
    run.step = 0
    history, arrived = _split(state)
    if is_replay(state, run):
        return {"carry_on": False, "messages": _removed(arrived), **schema_taken(state)}
    said = [each for each in arrived if isinstance(each, HumanMessage) and not _is_blank(each)]
    said = [each.model_copy(update={"content": run.hide_keys(each.content)}) for each in said]
    update: State = {"carry_on": False, "outcome": None, "decision": None, **noted(state, run)}
    update |= schema_taken(state)
    pending = state.get("question")  # with no answer it is asked again
    if not (said or pending or (state.get("carry_on") and state.get("task"))):
        return {**update, "messages": _removed(arrived), "outcome": _not_begun(BLANK_TASK)}
    try:
        update |= await saved_mode_at_start(state, run)
        await asyncio.to_thread(_set_up, run)
        if said and not pending:
            update |= schema_for_task(state, run)
        if not pending:  # the briefing holds their instructions
            await run.registry.mcp.started(run.settings)
    except (AmanuError, OSError) as error:
        return {**update, "messages": _removed(arrived), "outcome": _not_begun(str(error))}

    if pending:
        if said:
            update |= typed_answer(Question(**pending), "\n".join(m.text for m in said))
        return {**update, "messages": [*_removed(arrived), *update.get("messages", [])]}

    closing = await missing_results(history, run, carrying_on=not said)
    update["briefing"] = await asyncio.to_thread(take_briefing, run, history)
    for result in closing:  # `act` never saw these, so what children hand back is taken here
        if facts(result).get("children"):
            update |= facts(result).get("update") or {}
    if said:
        update |= _new_task(arrived, said, closing) | _fresh_counters(state, closing)
        update["check_functions"] = names_of(run.settings.checks)
        if run.family:
            update |= run.family.inheritance()
            if limit_reached(update, run):  # while it waited for its turn
                update["outcome"] = {"status": "stopped", "reason": "budget", "answer": _TOO_LATE}
        return update | exposure_at_start({**state, **update, "messages": [*history, *said]}, run)
    last = next(each for each in reversed(history) if kind(each) != "summary")
    if open_calls([*history, *closing]):
        del update["decision"]  # it may hold the arguments as the person edited them
    elif last.type == "ai" and not kind(last) and not run.inbox:
        closing.append(note(carry_on_text(state) or prompts.CARRY_ON))
    return {
        **update,
        "messages": [*_removed(arrived), *closing],
        "allowance_from": state.get("step", 0),
        "budget_from": tokens_spent(state.get("usage", {})),
        "cost_from": state.get("usage", {}).get("dollars", 0),
        "checks": [],
        "repairs": {},
        "unusable": 0,
    }


def _not_begun(cause: str) -> Outcome:
    """It has its answer, or `finish` would add the steps of the task before."""
    return {**failed(cause), "answer": cause}


def _removed(messages: Iterable[AnyMessage]) -> list[Any]:
    return [RemoveMessage(id=message.id or "") for message in messages]


def _split(state: State) -> tuple[list[AnyMessage], list[AnyMessage]]:
    """The history as it was, and what came with this input. A system message is history."""
    messages = state.get("messages", [])
    start = len(messages)
    while start and _is_input(messages[start - 1], state):
        start -= 1
    system = [message for message in messages[start:] if message.type == "system"]
    return [*messages[:start], *system], [m for m in messages[start:] if m.type != "system"]


def _is_input(message: AnyMessage, state: State) -> bool:
    if isinstance(message, ToolMessage):
        # Some chat clients make up a "success" for each call that is still open.
        return "task" in state and not facts(message)
    is_clients = message.type in ("human", "system") and not kind(message)
    return is_clients and message.id != state.get("task")


def _is_blank(message: HumanMessage) -> bool:
    only_text = all(block["type"] == "text" for block in message.content_blocks)
    return only_text and not message.text.strip()


def _set_up(run: RunContext) -> None:
    check_model(run.settings)
    check_budget(run.settings)
    run.settings.workspace.mkdir(parents=True, exist_ok=True)
    required = run.settings.require_sandbox
    wanted = required or run.settings.mode == "auto"
    if wanted and not run.family and (reason := why_no_sandbox(run.workspace)):
        effect = "are off" if required else "will ask"
        run.notify(f"There is no sandbox, so shell and Python {effect}: {reason}.")


def _new_task(
    arrived: list[AnyMessage], said: list[HumanMessage], closing: list[AnyMessage]
) -> State:
    if closing:
        # Taken out and put back, because the missing results must go before them.
        said = [message.model_copy(update={"id": f"{message.id}+"}) for message in said]
        messages = [*_removed(arrived), *closing, *said]
    else:
        kept = {message.id for message in said}
        messages = _removed(message for message in arrived if message.id not in kept)
        messages += [message for message in said if message not in arrived]  # a key was hidden
    return {"messages": messages, "task": said[-1].id or "", "nudge": ""}


def _fresh_counters(state: State, closing: list[AnyMessage]) -> State:
    # Children that were cut off are counted by the result that closes their call.
    late = [spent for each in closing if (spent := facts(each).get("usage"))]
    earlier = thread_usage({**state, "children": None} if late else state)
    return {
        "earlier_usage": added(earlier, *late),
        "usage": {},
        "started": time.time(),
        "children": None,
        "step": 0,
        "allowance_from": 0,
        "budget_from": 0,
        "cost_from": 0,
        "checks": [],
        "repairs": {},
        "unusable": 0,
    }
