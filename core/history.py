"""Reading a thread's messages: the current task, its calls, and its result."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage

from . import plans
from .results import Call, FinishedCall, PlanStep, Question, Result, Usage
from .state import State

# Marks what Amanu wrote itself, in `response_metadata`, which no provider is sent.
MARK = "amanu"
Author = Literal["note", "guidance", "summary", "error"]


def note(text: str, author: Author = "note") -> HumanMessage:
    """A stored word to the model that sets no new task."""
    return HumanMessage(text, response_metadata={MARK: {"kind": author}})


def with_new_id(message: HumanMessage) -> HumanMessage:
    """For a message that must be named before the state has given it an id."""
    return message.model_copy(update={"id": str(uuid4())})


def error_message(text: str) -> AIMessage:
    """Shows a failure to clients that only read messages. The model never sees it."""
    return AIMessage(text, response_metadata={MARK: {"kind": "error"}})


def kind(message: AnyMessage) -> Author | None:
    mark = message.response_metadata.get(MARK)
    return mark.get("kind") if mark else None


def tool_message(
    call: Call, text: str, *, error: bool = False, duration_ms: float = 0, **facts: Any
) -> ToolMessage:
    """The result of a call. The artifact holds what was observed and is not sent to the model."""
    return ToolMessage(
        text,
        tool_call_id=call.call_id,
        name=call.name,
        status="error" if error else "success",
        artifact={"duration_ms": duration_ms, **{k: v for k, v in facts.items() if v}},
    )


def facts(message: AnyMessage) -> dict[str, Any]:
    artifact = getattr(message, "artifact", None)
    return artifact if isinstance(artifact, dict) else {}


def calls_of(message: AIMessage) -> list[Call]:
    return [Call(call_id=c["id"] or "", name=c["name"], args=c["args"]) for c in message.tool_calls]


def last_reply(messages: Sequence[AnyMessage]) -> AIMessage | None:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage) and not kind(m)), None)


def open_calls(messages: Sequence[AnyMessage]) -> list[Call]:
    """The calls of the latest reply that have no result yet, in order."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage) and not kind(message):
            return [call for call in calls_of(message) if call.call_id not in answered]
    return []


def position(messages: Sequence[AnyMessage], message_id: str | None) -> int:
    """How many messages there are up to and with that one. 0 if it is not there."""
    # From both ends: in a long thread, what is looked for is either recent or its first task.
    for index in range((len(messages) + 1) // 2 if message_id else 0):
        if messages[~index].id == message_id:
            return len(messages) - index
        if messages[index].id == message_id:
            return index + 1
    return 0


def task_messages(state: State) -> list[AnyMessage]:
    """The messages that follow the current task's own."""
    messages = state.get("messages", [])
    return messages[position(messages, state.get("task")) :]


def finished_calls(messages: Sequence[AnyMessage]) -> Iterator[FinishedCall]:
    asked: dict[str, Call] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            asked = {call.call_id: call for call in calls_of(message)}
        elif isinstance(message, ToolMessage) and (call := asked.get(message.tool_call_id)):
            failed = message.status == "error"
            yield FinishedCall(
                call_id=call.call_id,
                name=call.name,
                args=facts(message).get("args", call.args),
                output=None if failed else str(message.text),
                error=str(message.text) if failed else None,
                duration_ms=facts(message).get("duration_ms", 0),
            )


def latest_plan(calls: Sequence[FinishedCall]) -> list[PlanStep]:
    made = (c for c in reversed(calls) if c.name == plans.TOOL and c.error is None)
    return next((plans.plan_of(call.args) for call in made), [])


def result_of(thread: str, state: State, question: Question | None = None) -> Result:
    """The result of a task that has ended, or that waits on `question`. Looks at the disk."""
    messages = task_messages(state)
    changed = dict.fromkeys(path for m in messages for path in facts(m).get("files", []))
    calls = list(finished_calls(messages))
    outcome = None if question else state.get("outcome")
    return Result(
        thread=thread,
        status=outcome["status"] if outcome else "waiting",
        reason=outcome["reason"] if outcome else None,
        answer=outcome["answer"] if outcome else "",
        question=question,
        files=[path for path in changed if Path(path).exists()],
        steps=state.get("step", 0),
        calls=calls,
        usage=Usage(**state.get("usage", {})),
        plan=latest_plan(calls),
    )
