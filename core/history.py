"""Reading a thread's messages: the current task, its calls, and its result."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Unpack, cast
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage

from . import plans
from .facts import MARK, Facts, Kind, Marks
from .ranking import wanted_first
from .results import AnswerCheck, Call, FinishedCall, Gauge, Question, Result
from .state import State, Tally
from .text import one_line
from .usage import added, reported, usage_of


def note(text: str, kind: Kind = "note") -> HumanMessage:
    """A stored word to the model that sets no new task."""
    return HumanMessage(text, id=str(uuid4()), response_metadata={MARK: {"kind": kind}})


def marks(message: BaseMessage) -> Marks:
    return message.response_metadata.get(MARK, {})


def mark(message: BaseMessage, **new: Unpack[Marks]) -> None:
    message.response_metadata.setdefault(MARK, {}).update(new)


def kind(message: BaseMessage) -> Kind | None:
    return message.response_metadata.get(MARK, {}).get("kind")


def facts(message: BaseMessage) -> Facts:
    # Not `getattr`: pydantic is slow to say that a field is absent, and whole histories are asked.
    artifact: Any = message.__dict__.get("artifact")
    return cast(Facts, artifact) if isinstance(artifact, dict) else {}


def tool_message(
    call: Call, text: str, *, error: bool = False, **observed: Unpack[Facts]
) -> ToolMessage:
    """The result of a call. Facts that are empty are left out."""
    return ToolMessage(
        text,
        tool_call_id=call.call_id,
        name=call.name,
        status="error" if error else "success",
        artifact={"duration_ms": 0, **{name: fact for name, fact in observed.items() if fact}},
    )


def last_reply(messages: Sequence[AnyMessage]) -> AIMessage | None:
    return next((m for m in reversed(messages) if isinstance(m, AIMessage) and not kind(m)), None)


def is_small_model(messages: Sequence[AnyMessage]) -> bool:
    """Whether the latest reply is a small model's."""
    reply = last_reply(messages)
    return bool(reply and marks(reply).get("small"))


def latest_task(messages: Sequence[BaseMessage]) -> str:
    return next((m.text for m in reversed(messages) if m.type == "human" and not kind(m)), "")


def open_calls(messages: Sequence[AnyMessage]) -> list[Call]:
    """The calls of the latest reply that have no result yet, in order."""
    reply = last_reply(messages)
    since = takewhile(lambda message: message is not reply, reversed(messages))
    answered = {message.tool_call_id for message in since if isinstance(message, ToolMessage)}
    calls = [call for call in reply.tool_calls if call["id"] not in answered] if reply else []
    return [Call(call_id=call["id"] or "", name=call["name"], args=call["args"]) for call in calls]


def position(messages: Sequence[AnyMessage], message_id: str | None) -> int:
    """How many messages there are up to and with that one. 0 if it is not there."""
    # From both ends: in a long thread, what is looked for is either recent or its first task.
    for index in range((len(messages) + 1) // 2 if message_id else 0):
        if messages[~index].id == message_id:
            return len(messages) - index
        if messages[index].id == message_id:
            return index + 1
    return 0


def title_of(messages: Sequence[AnyMessage]) -> str:
    """A thread's first task, on one line."""
    return next((one_line(m.text) for m in messages if m.type == "human" and not kind(m)), "")


def task_messages(state: State) -> list[AnyMessage]:
    """The messages that follow the current task's own."""
    messages = state.get("messages", [])
    return messages[position(messages, state.get("task")) :]


def earlier_usage(state: State) -> Tally:
    """What the thread spent outside its current task."""
    if "earlier_usage" in state:
        return state["earlier_usage"]
    # A thread that was stored before this was kept still has the counts on its replies.
    messages = state.get("messages", [])
    before = messages[: position(messages, state.get("task"))]
    return added(*(reported(each) for each in before if isinstance(each, AIMessage)))


def task_usage(state: State) -> Tally:
    children = state.get("children")
    return added(state.get("usage", {}), children["usage"] if children else {})


def thread_usage(state: State) -> Tally:
    return added(earlier_usage(state), task_usage(state))


def finished_calls(messages: Sequence[AnyMessage]) -> Iterator[FinishedCall]:
    asked: dict[str | None, Any] = {}
    for message in messages:
        if isinstance(message, AIMessage):
            asked = {call["id"]: call for call in message.tool_calls}
        elif isinstance(message, ToolMessage) and (call := asked.get(message.tool_call_id)):
            failed = message.status == "error"
            yield FinishedCall(
                call_id=call["id"],
                name=call["name"],
                args=facts(message).get("args") or call["args"],
                output=None if failed else str(message.text),
                error=str(message.text) if failed else None,
                duration_ms=facts(message).get("duration_ms", 0),
            )


def result_of(thread: str, state: State, question: Question | None = None) -> Result:
    """The result of a task that has ended, or that waits on `question`. It reads the disk."""
    messages = task_messages(state)
    changed = dict.fromkeys(path for m in messages for path in facts(m).get("files", []))
    if children := state.get("children"):
        changed |= dict.fromkeys(children["files"])
    calls = list(finished_calls(messages))
    outcome = None if question else state.get("outcome")
    is_spent = outcome is not None and outcome["reason"] == "budget"
    return Result(
        thread=thread,
        status=outcome["status"] if outcome else "waiting",
        reason=outcome["reason"] if outcome else None,
        answer=outcome["answer"] if outcome else "",
        question=question,
        files=wanted_first([path for path in changed if Path(path).exists()]),
        steps=state.get("step", 0),
        calls=calls,
        usage=usage_of(task_usage(state)),
        plan=plans.latest_plan(calls),
        thread_usage=usage_of(thread_usage(state)),
        window=Gauge(**state["gauge"]) if "gauge" in state else None,
        budget=state.get("limit", "token_budget") if is_spent else None,
        checks=[AnswerCheck(**each) for each in state.get("checks", [])] if outcome else [],
        output=outcome.get("output") if outcome else None,
    )
