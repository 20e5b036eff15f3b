"""What every tool is, whoever wrote it."""

import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from langgraph.store.base import BaseStore

from ..core.events import Event, Notice
from ..core.facts import Facts
from ..core.results import Question
from ..core.scope import Scope, stored_under
from ..core.settings import Settings
from ..core.state import State
from ..core.text import cut, encodable, to_json
from ..safety.policy import Risk, may_be_granted
from ..safety.secrets import Secrets
from ..safety.workspace import Workspace
from ..storage.outputs import Outputs
from .live import Live
from .resources import Resources

Args = dict[str, Any]
logger = logging.getLogger("amanu")


@dataclass(kw_only=True)
class ToolContext:
    """The part of a run that a built-in tool may use. A function gets it by naming this type."""

    settings: Settings
    thread: str
    scope: Scope
    workspace: Workspace
    outputs: Outputs
    secrets: Secrets
    keeps_secrets: bool  # False on a server, which stores each answer as it came
    sees_images: bool
    store: BaseStore  # for what must outlive the process; use its async methods
    resources: Resources
    step: int = 0
    state: State = field(default_factory=State)  # as the current node got it; only to be read
    given: Any = None  # what the caller passed to the run as `context`
    write: Callable[[dict[str, Any]], None] = lambda _: None  # to the stream of events

    # Given this context, and each child's task and profile. The graph supplies it.
    run_children: Callable[[Any, list[tuple[str, str | None]]], Awaitable["Output"]] | None = None

    # These belong to one call.
    preview: "Preview | None" = None  # what the call was judged by
    call_key: str = ""  # the same for each try of a call, and another in each fork
    # Each is the id of a question and its answer. None: the call has not run or asked before.
    answers: list[list[Any]] | None = None
    window: int | None = None  # the model's, in tokens
    versions: dict[str, list[str]] = field(default_factory=dict)  # see files/seen.py

    @property
    def output_chars(self) -> int:
        """How much of a call's output the model gets.

        A sixteenth of the window in English, or a quarter in Chinese. A small window gives up to
        twice that share, since turning pages costs it more than a long output does.
        """
        if not self.window or "max_output_chars" in self.settings.model_fields_set:
            return self.settings.max_output_chars
        return min(max(self.window // 4, min(self.window // 2, 8000), 1000), 60_000)

    @property
    def live(self) -> Live | None:
        """Where to show work in progress, if anybody watches."""
        return (
            self.resources.get(stored_under(self.thread), Live) if self.resources.watched else None
        )

    def recording(self, path: Path) -> AbstractContextManager[None]:
        """Wraps a write by a tool that has no snapshot, for undo and for `Result.files`.

        It reads the disk, so use it in a thread.
        """
        return nullcontext()

    def emit(self, kind: type[Event], **fields: Any) -> None:
        event = kind(**{"thread": self.thread, "step": self.step, **fields})
        self.write(event.model_dump(mode="json"))

    def notify(self, text: str, *, discarded: bool = False) -> None:
        """Tell the person how things are going. It may be called from any thread."""
        self.emit(Notice, text=self.secrets.redact(encodable(text)), discarded=discarded)

    def log(self, label: str, text: Callable[[], str]) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            shown = cut(self.secrets.redact(text()), self.settings.log_truncate_chars)
            logger.debug("[%s] %s: %s", self.thread, label, shown)


@dataclass(frozen=True)
class Output:
    """What a tool returns when it has more than a value to give."""

    text: str = ""
    images: Sequence[bytes] = ()  # in any common format; only a model that sees is sent them
    failed: bool = False  # the text is an error, as if the tool had raised `ToolError`
    fixable: bool = False  # the model's own arguments, command or code went wrong
    silent: bool = False  # the command printed nothing, as `grep` does with no hit
    # The call is not finished. The person is asked, and the tool runs again with the answer.
    question: Question | None = None
    update: State | None = None  # a change of the state; an `outcome` ends the task
    usage: dict[str, float] | None = None  # tokens that the tool spent, which count for the task
    facts: Facts | None = None  # what else it knows of the call


@dataclass(frozen=True)
class Preview:
    """What a call would do, worked out before it runs."""

    # For the person who is asked to approve. A function is called only if somebody is asked.
    text: str | Callable[[], str]
    writes: Path | None = None  # the one file that it would write; then that file sets the risk
    edits: bool = False  # it keeps the rest of that file as it finds it
    risk: Risk | None = None  # replaces the tool's own, for this call
    sandboxed: bool = False
    # What an `always` would cover: this very `call`, or any call of the `tool`. None: nothing.
    grant: Literal["call", "tool"] | None = None
    # What an approval rests on besides the arguments. A path stands for that file's content.
    depends_on: Sequence[Path | str] = ()
    question: Question | None = None  # the tool's own, asked before it runs; `text` ends it
    url: str | None = None  # the address that it would request
    page: str | None = None  # the address of the browser's page that it would act on


def plain_preview(name: str, args: Args) -> Preview:
    """For a tool of which only the name and the arguments are known."""
    grant = "call" if may_be_granted(f"{name} {to_json(args)}") else None
    return Preview(lambda: f"Call {name}?\n{to_json(args, indent=2)}", grant=grant)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema
    # Checks the model's arguments and returns those to run with, or raises `ToolError`.
    validate: Callable[[Args], Args]
    run: Callable[[ToolContext, Args], Awaitable[Any]]
    risk: Risk
    source: str
    # May raise `ToolError`, so that nobody is asked to approve a call that cannot work.
    preview: Callable[[ToolContext, Args], Preview] | None = None
    timeout: float | None = None  # in seconds; the default is the setting `tool_timeout`
    changes_files: bool = True  # False spares its calls a snapshot
    # What its result shows the model: `outside` text, `private` data, or both. See leaks.py.
    shows: Collection[Literal["outside", "private"]] = ()
    for_children: bool = True
    returns_direct: bool = False  # its result is the task's answer, as in LangChain
    resumes: bool = False  # after a crash it goes on from where it was, and so repeats nothing
    ends_task: bool = False  # so it runs alone, and only once the model has heard the person
    # Arguments such as a time limit. Two calls that differ only in these do the same thing.
    incidental: Collection[str] = ()
    traces_itself: bool = False  # a LangChain tool, which tells the callbacks of its own calls
    # What is missing for it to work, and how to add it; None when it is set up. Must be quick.
    unavailable: Callable[[Settings], str | None] | None = None

    @cached_property
    def size(self) -> int:
        """How many characters it adds to each request."""
        return len(to_json(self.schema))

    @property
    def schema(self) -> dict[str, Any]:
        """The tool as Chat Completions describes one."""
        described = {"name": self.name, "description": self.description}
        return {"type": "function", "function": {**described, "parameters": self.parameters}}
