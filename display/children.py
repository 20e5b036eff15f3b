"""The children of `delegate` calls, as a run's events tell of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core import events
from ..core.results import AnswerCheck, Call, FinishedCall, Result
from ..core.text import count, one_line
from . import wording

TOOL = "delegate"
_CALLS_KEPT = 10


@dataclass
class Child:
    index: int
    task: str = ""  # unknown if the run was resumed in the middle of the call
    profile: str = ""
    calls: dict[str, Call] = field(default_factory=dict)  # the latest, by id
    result: Result | None = None  # None while it works
    has_begun: bool = False  # only a few work at once, and the others wait for their turn

    @classmethod
    def stored(cls, index: int, record: Mapping[str, Any]) -> "Child":
        """A sub-agent as a stored thread has it, in a tool message's fact `children`."""
        result = Result(
            thread="",
            status=record["status"],
            reason=record.get("reason"),
            files=record.get("files", []),
            checks=[AnswerCheck(**each) for each in record.get("checks", [])],
        )
        return cls(
            index, record["task"], record.get("profile") or "", result=result, has_begun=True
        )

    @property
    def title(self) -> str:
        profile = f"[{one_line(self.profile, 20)}] " if self.profile else ""
        return f"{self.index + 1}. {profile}{one_line(self.task, 200) or 'sub-agent'}"

    @property
    def latest(self) -> Call | None:
        return next(reversed(self.calls.values()), None)

    @property
    def mark(self) -> str:
        if not self.result:
            return "…"
        marks = {"waiting": "?", "error": "✗", "stopped": "!"}
        return marks.get(self.result.status, "!" if wording.failed_checks(self.result) else "✓")

    @property
    def ending(self) -> str:
        """How it ended, in a few words. Empty while it works."""
        if not (result := self.result):
            return ""
        steps = count(result.steps, "step") if result.steps else ""
        files = count(len(result.files), "file") if result.files else ""
        return " · ".join(filter(None, [result.status, steps, files]))

    @property
    def troubles(self) -> list[str]:
        """Why it did not finish, and its checks that failed, each on one line."""
        if not (result := self.result):
            return []
        why = {"stopped": wording.stopped(result), "error": result.reason}.get(result.status)
        return [one_line(each) for each in (why, *wording.failed_checks(result)) if each]


class Children:
    """What a run's sub-agents have done so far. Give it every event of the run."""

    def __init__(self) -> None:
        self._families: dict[str, dict[int, Child]] = {}

    def add(self, event: events.AnyEvent) -> Child | None:
        """Returns the child that the event is about, if any."""
        if isinstance(event, events.Subtask):
            child = self._child(event.call_id, event.index)
            _follow(child, event.event)
            return child
        if isinstance(event, Call) and event.name == TOOL:
            for index, given in enumerate(tasks_of(event)):
                child = self._child(event.call_id, index)
                child.task, child.profile = given
                # The call was refused, or this child had ended before the run was resumed.
                if not (isinstance(event, events.ToolCall) or child.has_begun):
                    del self._families[event.call_id][index]
        return None

    def of(self, call_id: str) -> list[Child]:
        return [child for _, child in sorted(self._families.get(call_id, {}).items())]

    def forget(self, call_id: str) -> None:
        self._families.pop(call_id, None)

    def _child(self, call_id: str, index: int) -> Child:
        return self._families.setdefault(call_id, {}).setdefault(index, Child(index))


def tasks_of(call: Call) -> list[tuple[str, str]]:
    """Each task with its profile. A model wrote the arguments, so they may have any shape."""
    tasks = call.args.get("tasks") if call.name == TOOL else None
    tables = (
        each if isinstance(each, dict) else {"task": each}
        for each in (tasks if isinstance(tasks, list) else [])
    )
    return [(str(each.get("task") or ""), str(each.get("profile") or "")) for each in tables]


def _follow(child: Child, event: events.AnyEvent) -> None:
    child.has_begun = True
    child.result = event.result if isinstance(event, events.Done) else None
    if isinstance(event, events.ToolCall):
        child.calls[event.call_id] = event
    elif isinstance(event, events.ToolResult | events.ToolFailure):
        child.calls[event.call_id] = FinishedCall(**dict(event))
    if len(child.calls) > _CALLS_KEPT:
        del child.calls[next(iter(child.calls))]
