"""prepare: take a new message, and leave the history in a state that any endpoint accepts."""

import asyncio
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage, ToolMessage

from ..core.errors import AmanuError
from ..core.history import facts, kind, note, open_calls, tool_message
from ..core.results import Question
from ..core.state import State, failed
from ..models.pool import check_model
from ..safety.sandbox import why_no_sandbox
from . import prompts
from .answers import typed_answer
from .run import Run

BLANK_TASK = "The task is blank. Say what you want done."
_UNKNOWN = (
    "The run was interrupted here, so the outcome of this call is unknown. "
    "Check before you repeat it."
)
_NOT_STARTED = "The run was interrupted before this call started. It did not run."


async def prepare(state: State, run: Run) -> State:
    history, arrived = _split(state)
    said = [m for m in arrived if isinstance(m, HumanMessage) and not _is_blank(m)]
    update: State = {"carry_on": False, "outcome": None, "decision": None}
    if not said and not (state.get("carry_on") and state.get("task")):
        return {**update, "messages": _removed(arrived), "outcome": failed(BLANK_TASK)}
    try:
        await asyncio.to_thread(_set_up, run)
    except (AmanuError, OSError) as error:
        return {**update, "messages": _removed(arrived), "outcome": failed(str(error))}

    if pending := state.get("question"):
        if said:
            text = "\n".join(message.text for message in said)
            update |= {"question": None, "decision": typed_answer(Question(**pending), text)}
        return {**update, "messages": _removed(arrived)}

    closing = await _close_open_calls(history, run)
    if said:
        return {**update, **_new_task(arrived, said, closing)}
    if history[-1].type == "ai" and not kind(history[-1]):
        closing.append(note(prompts.CARRY_ON))
    return {
        **update,
        "messages": [*_removed(arrived), *closing],
        "allowance_from": state.get("step", 0),
        "unusable": 0,
    }


def _removed(messages: Iterable[AnyMessage]) -> list[Any]:
    return [RemoveMessage(id=message.id or "") for message in messages]


def _split(state: State) -> tuple[list[AnyMessage], list[AnyMessage]]:
    """The history as it was, and what came with this input."""
    messages = state.get("messages", [])
    start = len(messages)
    while start and _is_input(messages[start - 1], state):
        start -= 1
    return messages[:start], messages[start:]


def _is_input(message: AnyMessage, state: State) -> bool:
    if isinstance(message, ToolMessage):
        # Some chat clients make up a "success" for each call that is still open.
        return "task" in state and not facts(message)
    return (
        isinstance(message, HumanMessage) and not kind(message) and message.id != state.get("task")
    )


def _is_blank(message: HumanMessage) -> bool:
    only_text = all(block["type"] == "text" for block in message.content_blocks)
    return only_text and not message.text.strip()


def _set_up(run: Run) -> None:
    check_model(run.settings)
    run.settings.workspace.mkdir(parents=True, exist_ok=True)
    if run.settings.mode == "auto" and (reason := why_no_sandbox(run.context.workspace)):
        run.notify(0, f"There is no sandbox, so shell and Python will ask: {reason}.")


async def _close_open_calls(history: list[AnyMessage], run: Run) -> list[AnyMessage]:
    calls = open_calls(history)
    if not calls:
        return []
    started = (await run.ledger.read()).results
    return [
        started.get(call.call_id)
        or tool_message(
            call,
            _UNKNOWN if call.call_id in started or call is calls[0] else _NOT_STARTED,
            error=True,
        )
        for call in calls
    ]


def _new_task(
    arrived: list[AnyMessage], said: list[HumanMessage], closing: list[AnyMessage]
) -> State:
    if closing:
        # Taken out and put back, because the missing results must go before them.
        said = [message.model_copy(update={"id": f"{message.id}+"}) for message in said]
        messages = [*_removed(arrived), *closing, *said]
    else:
        messages = _removed(message for message in arrived if message not in said)
    return {
        "messages": messages,
        "task": said[-1].id or "",
        "step": 0,
        "allowance_from": 0,
        "usage": {},
        "unusable": 0,
        "nudge": "",
    }
