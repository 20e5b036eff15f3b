"""What a server's client may ask for. Pure functions.

Aegra keeps each user to their own threads. These rules keep a client from steering the graph.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import convert_to_messages

_READS = {("assistants", "read"), ("assistants", "search")}
_STATE_EDITS = ("values", "as_node", "checkpoint", "checkpoint_id")
_RUN_OPTIONS = ("config", "context", "interrupt_before", "interrupt_after")
_CHECKPOINT_FIELDS = {"checkpoint_id", "thread_id"}  # Aegra ignores the second
# A message's other fields are Amanu's own record, which names files among other things.
_MESSAGE_FIELDS = {"role", "type", "content", "id", "name", "tool_call_id"}
_INPUT = 'The input is {"messages": [{"role": "user", "content": ...}]} or {"carry_on": true}.'


def refusal(resource: str, action: str, request: Mapping[str, Any]) -> str | None:
    """Why the request is refused, if it is."""
    if resource != "threads":
        allowed = (resource, action) in _READS
        return None if allowed else f"This server does not offer {resource}.{action}."
    if action == "update" and any(request.get(name) is not None for name in _STATE_EDITS):
        return "A thread's state changes only through a run."
    return _run_refusal(request) if action == "create_run" else None


def _run_refusal(run: Mapping[str, Any]) -> str | None:
    if given := next((name for name in _RUN_OPTIONS if run.get(name)), None):
        return f"A run takes no `{given}`: the settings are the server's."
    if run.get("durability") not in (None, "sync") or run.get("checkpoint_during") is not None:
        return "Durability is always `sync`, or a crash could repeat a side effect."
    if not _filled(run.get("checkpoint") or {}) <= _CHECKPOINT_FIELDS:
        return "A run's `checkpoint` takes only a `checkpoint_id`."
    if (command := run.get("command")) is not None:
        extra = _filled(command) - {"resume"}
        return 'A command is {"resume": ...}.' if extra or command.get("resume") is None else None
    return None if run.get("input") is None or _is_input(run["input"]) else _INPUT


def _filled(fields: Mapping[str, Any]) -> set[str]:
    return {name for name, value in fields.items() if value}


def _is_input(given: Mapping[str, Any]) -> bool:
    messages = given.get("messages", [])
    if not given or not given.keys() <= {"messages", "carry_on"} or not isinstance(messages, list):
        return False
    if any(isinstance(each, dict) and _filled(each) - _MESSAGE_FIELDS for each in messages):
        return False
    try:
        # Some chat clients add a result for each open call, which `prepare` drops.
        return all(each.type in ("human", "tool") for each in convert_to_messages(messages))
    except (ValueError, KeyError, TypeError, NotImplementedError):
        return False
