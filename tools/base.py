"""What every tool is, whoever wrote it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore

from ..core.settings import Settings
from ..core.text import to_json
from ..safety.policy import Risk, may_be_granted
from ..safety.secrets import Secrets
from ..safety.workspace import Workspace
from ..storage.outputs import Outputs
from .resources import Resources

Args = dict[str, Any]


@dataclass(frozen=True)
class ToolContext:
    """What a built-in tool may use. A function receives it by naming this type first."""

    settings: Settings
    workspace: Workspace
    outputs: Outputs
    secrets: Secrets
    thread: str
    store: BaseStore  # for what must outlive the process; use its async methods
    resources: Resources
    sees_images: bool
    notify: Callable[[str], None] = lambda _: None  # progress for the person, from any thread
    keeps_secrets: bool = False  # False on a server, which stores each answer as it came
    reply: str = ""  # the person's answer, when the call was a question


@dataclass(frozen=True)
class Output:
    """A result that is more than text."""

    text: str
    images: Sequence[bytes] = ()  # in any common format; only a model that sees is sent them


@dataclass(frozen=True)
class Preview:
    """What a call would do, worked out before it runs."""

    text: str  # for the person who is asked to approve
    writes: Path | None = None  # the one file that it would write; then that file sets the risk
    risk: Risk | None = None  # replaces the tool's own, for this call
    # What `always` would cover, described for the person; it is also the key of the grant.
    grant: str | None = None
    sandboxed: bool = False


def plain_preview(name: str, args: Args) -> Preview:
    """For a tool of which only the name and the arguments are known."""
    action = f"{name} {to_json(args, sort_keys=True)}"
    grant = f"calling exactly {action}" if may_be_granted(action) else None
    return Preview(f"Call {name}?\n{to_json(args, indent=2)}", grant=grant)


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
