"""prepare: take a new message, and leave the history in a state that any endpoint accepts."""

import asyncio
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, ToolMessage

from ..core.errors import AmanuError
from ..core.history import facts, kind, note, open_calls, tool_message
from ..core.results import Question
from ..core.state import State, failed, tokens_used
from ..models.pool import check_model
from ..safety.sandbox import why_no_sandbox
from . import prompts
from .context.briefing import take_briefing
from .questions.answers import typed_answer
from .questions.replays import is_replay, noted
from .run import Run

BLANK_TASK = "The task is blank. Say what you want done."
_UNKNOWN = (
    "The run was interrupted here, so the outcome of this call is unknown. "
    "Check before you repeat it."
)
_NOT_STARTED = "The run was interrupted before this call started. It did not run."


async def prepare(state: State, run: Run) -> State:
    history, arrived = _split(state)
    if is_replay(state, run):
        return {"carry_on": False, "messages": _removed(arrived)}
    said = [_hidden(m, run) for m in arrived if isinstance(m, HumanMessage) and not _is_blank(m)]
    update: State = {"carry_on": False, "outcome": None, "decision": None, **noted(state, run)}
    pending = state.get("question")  # with no answer it is asked again
    if not (said or pending or (state.get("carry_on") and state.get("task"))):
        return {**update, "messages": _removed(arrived), "outcome": failed(BLANK_TASK)}
    try:
        await asyncio.to_thread(_set_up, run)
    except (AmanuError, OSError) as error:
        return {**update, "messages": _removed(arrived), "outcome": failed(str(error))}

    if pending:
        if said:
            update |= typed_answer(Question(**pending), "\n".join(m.text for m in said))
        return {**update, "messages": [*_removed(arrived), *update.get("messages", [])]}

    closing = await _closing(history, run, carrying_on=not said)
    update["briefing"] = await asyncio.to_thread(take_briefing, run, history)
    if said:
        return {**update, **_new_task(arrived, said, closing)}
    if open_calls([*history, *closing]):
        del update["decision"]  # it may hold the arguments as the person edited them
    elif history[-1].type == "ai" and not kind(history[-1]):
        closing.append(note(prompts.CARRY_ON))
    return {
        **update,
        "messages": [*_removed(arrived), *closing],
        "allowance_from": state.get("step", 0),
        "budget_from": tokens_used(state),
        "in_doubt": True,  # a recovered result may be
        "unusable": 0,
    }


def _hidden(message: HumanMessage, run: Run) -> HumanMessage:
    content = run.hide_keys(message.content)
    return (
        message if content == message.content else message.model_copy(update={"content": content})
    )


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


def _set_up(run: Run) -> None:
    check_model(run.settings)
    run.settings.workspace.mkdir(parents=True, exist_ok=True)
    required = run.settings.require_sandbox
    wanted = required or run.settings.mode == "auto"
    if wanted and (reason := why_no_sandbox(run.context.workspace)):
        effect = "are off" if required else "will ask"
        run.notify(0, f"There is no sandbox, so shell and Python {effect}: {reason}.")


async def _closing(history: list[AnyMessage], run: Run, *, carrying_on: bool) -> list[AnyMessage]:
    """Results for the calls that were left without one.

    If the task goes on, a call that was cut off stays open, so that `act` asks the person.
    """
    closing: list[AnyMessage] = []
    for call in open_calls(history):
        attempt = await run.ledger.read(call.call_id)
        if carrying_on and attempt.was_cut_off(call.call_id):
            break
        text = _UNKNOWN if call.call_id in attempt.results or not closing else _NOT_STARTED
        closing.append(attempt.results.get(call.call_id) or tool_message(call, text, error=True))
    return closing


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
    return {
        "messages": messages,
        "task": said[-1].id or "",
        "step": 0,
        "allowance_from": 0,
        "usage": {},
        "budget_from": 0,
        "unusable": 0,
        "in_doubt": False,
        "nudge": "",
    }
