"""Whose work a run is. A run that a tool starts is part of the work that called that tool."""

from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scope:
    thread: str  # the root thread, whose undo covers the run
    task: str = ""  # the root task
    step: int = 0  # inside a call, the root task's step
    user: str | None = None  # on a server, who is signed in
    path: tuple[str, ...] = ()  # the ids of the calls that the run is inside, outermost first
    # The calls inside the latest of those that may or may not have taken effect.
    doubtful: list[str] = field(default_factory=list, compare=False)


# Set while a user's tool runs, with that call at the end of the path.
ENCLOSING: ContextVar[Scope | None] = ContextVar("enclosing", default=None)
