"""The graph's state. It is plain data; its field names are part of the stored format."""

from typing import Annotated, Any, Literal

from langchain_core.messages import AnyMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer
from typing_extensions import TypedDict

# `add_messages` would store the whole history again at every superstep.
_HISTORY = DeltaChannel(_messages_delta_reducer, snapshot_frequency=5000)  # pyright: ignore[reportArgumentType]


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


class View(TypedDict, total=False):
    """What the model is no longer shown. Each mark is the id of the last message that it covers."""

    summarised: str
    summary: str  # the id of the message that stands for those
    pinned: str  # the id of the one among them that is still shown: the task
    trimmed: str  # long outputs are only named
    clipped: str  # long outputs are cut to `clip_chars`
    clip_chars: int
    imageless: str
    windows: dict[str, int]  # what each model's refusals have shown of its window


class Briefing(TypedDict, total=False):
    """The parts of the system prompt that would otherwise change in the middle of a task."""

    today: str
    instructions: str  # the name under which a copy of AGENTS.md is kept
    given: list[str]  # the ids of the system messages that a client has sent


class State(TypedDict, total=False):
    # These belong to the thread.
    messages: Annotated[list[AnyMessage], _HISTORY]
    grants: list[str]  # the actions that an `always` covers
    view: View
    runs: list[str]  # a server's latest runs that brought a message, or met a question

    # These belong to the current task.
    carry_on: bool
    briefing: Briefing
    task: str  # id of the message that set the task
    step: int
    allowance_from: int  # the step from which `max_steps` is counted
    steps_left: int
    usage: dict[str, int]
    budget_from: int  # the tokens from which `token_budget` is counted
    tokens_left: int | None
    unusable: int  # replies in a row that were neither a call nor an answer
    in_doubt: bool  # False: no call has ended in doubt, so nothing need be searched for one
    nudge: str  # goes with the next request only
    question: dict[str, Any] | None  # a `Question` that waits for the person
    decision: Decision | None  # their answer, until `act` has used it
    outcome: Outcome | None


def tokens_used(state: State) -> int:
    """What the task has cost. It includes an estimate for replies that came with no count."""
    return sum(state.get("usage", {}).values())


def limit_reached(state: State) -> Literal["max_steps", "budget"] | None:
    if (tokens := state.get("tokens_left")) is not None and tokens <= 0:
        return "budget"
    return "max_steps" if state.get("steps_left", 1) <= 0 else None


def failed(cause: str) -> Outcome:
    return {"status": "error", "reason": cause, "answer": ""}
