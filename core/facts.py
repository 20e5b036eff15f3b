"""Every fact that rides on a message. No provider is sent them, and they are part of the format.

Behaviour depends on these, and never on the wording of a message.
"""

from typing import Any, Literal

from typing_extensions import TypedDict

from .state import Outcome, State

# The key in a message's `response_metadata` under which its `Marks` are kept.
MARK = "amanu"

Kind = Literal[
    "note",  # Amanu's word to the model
    "folder",  # tells a small model what the workspace holds when its task starts
    "correction",  # a note that the last reply should have been a call
    "guidance",  # the person's words in the middle of a task
    "summary",  # stands for older messages
    "error",  # shows a failure to clients that only read messages; the model never sees it
]


class Doubt(TypedDict):
    """A call of a parent or a child that may or may not have taken effect."""

    name: str
    args: dict[str, Any] | None  # None: the doubt covers the whole tool


class Marks(TypedDict, total=False):
    """What Amanu knows of a reply, or of a message that it wrote itself."""

    kind: Kind  # absent on the person's tasks and the model's replies
    delegated: bool  # on a child's task: a model wrote it, and not the person
    doubts: list[Doubt]  # on a child's task: its parent's
    sent_back: Outcome  # on a call for a repair: what stands if the repair comes to nothing
    form: list[str]  # on a call for a repair: the text around the blanks that the answer fills in
    notes: str  # the model's own part of a summary
    faults: dict[str, str]  # why a call of this reply must not run, by its id
    calls: dict[str, dict[str, Any]]  # the provider's fields that go back with each call
    # The reply's content as its provider sent it, where that holds more than text and calls. A
    # call's block keeps its place there, with the call's id under `call` and no arguments.
    blocks: list[dict[str, Any]]
    model: str  # whose reasoning the reply carries
    api: str  # over which API that came
    fresh: bool  # the reasoning before this reply was refused, and is not sent again
    estimate: int  # the size of the request that it answered, in estimated tokens
    small: bool  # a small model wrote it
    new_start: int  # on a note that stands for failed code: which new start it asks for
    tools: list[str]  # prompted tools that are described here, and not in the system message


class Facts(TypedDict, total=False):
    """What was observed of a call. It is the `artifact` of the call's result."""

    duration_ms: float
    args: dict[str, Any] | None  # what it ran with, if the person changed the arguments
    images: list[str]  # their names among the thread's outputs
    files: list[str]  # those that it created or changed
    ended: float  # when it had done so, in seconds since 1970
    versions: dict[str, list[str]]  # what the model knows of each file; see tools/files/seen.py
    owns: list[str] | None  # a file that this thread made, and its stamp afterwards
    heard: str | None  # what the person was asked, if the result holds their words
    recorded: bool  # the ledger has a record of it
    # It may or may not have taken effect. The doubt covers this very call, or its whole tool.
    uncertain: Literal["call", "tool"] | None
    fixable: bool  # the model's own arguments, command or code failed, so another try may work
    silent: bool  # its command printed nothing, as `grep` does with no hit
    update: State | None  # how it changes the state; an `outcome` ends the task
    usage: dict[str, float] | None  # tokens that the tool itself spent
    # Who kept it from running. `nobody`: it needed an approval, and the run is unattended.
    refused: Literal["person", "nobody", "rule", "hook"] | None
    urls: list[str]  # addresses that it met, and that its text may not show
    doubts: list[Doubt]  # those that its children left
    requested: str  # the address that it asked for, even if that failed
    skill: str  # the skill that it loaded. Such a result is not cut, and outlasts compaction
    found: list[str]  # the tools that it loaded, the best match first
    artifact: Any  # what a LangChain tool gave beside its text, as JSON
    relayed: bool  # a model wrote its text, so an address in that proves nothing
    children: list[dict[str, Any]]  # each one's `task`, `status`, `reason`, `files` and `checks`
