"""The graph's state. It is plain data; its field names are part of the stored format."""

from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer
from typing_extensions import TypedDict

# `add_messages` would store the whole history again at every superstep.
_HISTORY = DeltaChannel(_messages_delta_reducer, snapshot_frequency=1000)  # pyright: ignore[reportArgumentType]


class Input(TypedDict, total=False):
    """A new message, or `carry_on` to continue after a limit or an error."""

    messages: list[AnyMessage]
    carry_on: bool


class Decision(TypedDict):
    """What the person said about one call."""

    call_id: str
    type: Literal["approve", "always", "retry", "refuse", "skip", "respond"]
    args: dict[str, Any]
    text: str
    shown: str  # the question


class Outcome(TypedDict):
    status: Literal["finished", "stopped", "error"]
    reason: str | None
    answer: str


class State(TypedDict, total=False):
    # History and grants belong to the thread. Everything below them belongs to the current task.
    messages: Annotated[list[AnyMessage], _HISTORY]
    grants: list[str]  # the actions that an `always` covers
    carry_on: bool
    task: str  # id of the message that set the task
    step: int
    allowance_from: int  # the step from which `max_steps` is counted
    steps_left: int
    usage: dict[str, int]
    unusable: int  # replies in a row that were neither a call nor an answer
    nudge: str  # goes with the next request only
    question: dict[str, Any] | None  # a `Question` that waits for the person
    decision: Decision | None  # their answer, until `act` has used it
    outcome: Outcome | None


def failed(cause: str) -> Outcome:
    return {"status": "error", "reason": cause, "answer": ""}
