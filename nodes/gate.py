"""What happens to a call: it runs, it is refused, or a person is asked first."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage

from ..core.errors import ToolError
from ..core.history import facts, last_reply, open_calls
from ..core.results import Call, Question
from ..core.state import Decision
from ..core.text import suggest, to_json
from ..models.replies import fault_of
from ..safety.changes import stamp
from ..safety.policy import needs_approval
from ..tools.ask_human import ask_human
from ..tools.base import Args, Preview, Tool
from .run import Run


@dataclass(frozen=True)
class Verdict:
    call: Call  # with the person's arguments, if they edited them
    tool: Tool | None = None
    args: Args = field(default_factory=dict)  # validated
    refusal: str | None = None
    question: Question | None = None
    reply: str = ""
    edited: bool = False
    writes: Path | None = None
    owned: bool = False  # nothing in `writes` is the person's
    has_effects: bool = False


def judge(
    call: Call, history: Sequence[AnyMessage], run: Run, decision: Decision | None = None
) -> Verdict:
    """Judge the call, given what the person said about it. Looks at the disk."""
    if decision and decision["call_id"] != call.call_id:
        decision = None
    edited = decision is not None and decision["args"] != call.args
    if decision:
        call = call.model_copy(update={"args": decision["args"]})
        if decision["type"] == "refuse":
            return Verdict(call, refusal=decision["text"])
    try:
        verdict = _inspect(call, history, run)
    except Exception as error:  # noqa: BLE001
        verdict = Verdict(call, refusal=describe_failure(error))
    if decision:
        return replace(verdict, question=None, reply=decision["text"], edited=edited)
    return verdict


def _inspect(call: Call, history: Sequence[AnyMessage], run: Run) -> Verdict:
    reply = last_reply(history)
    if reply and (fault := fault_of(reply, call.call_id)):
        raise ToolError(fault)
    if run.settings.tool_choice == "none":
        raise ToolError("Tools are turned off, so nothing ran. Answer in text.")
    tool = run.tools.get(call.name)
    if tool is None:
        raise ToolError(
            f"There is no tool named {call.name!r}.{suggest(call.name, run.tools)} "
            f"The tools are: {', '.join(run.tools)}."
        )
    args = tool.validate(call.args)
    preview = (tool.preview and tool.preview(run.context, args)) or Preview(
        f"Call {call.name}?\n{to_json(call.args, indent=2)}"
    )
    owned = preview.writes is not None and _is_owned(preview.writes, history)
    risk = preview.risk or tool.risk
    if preview.writes and (not owned or run.context.workspace.is_guarded(preview.writes)):
        risk = "ask"
    question = None
    if tool is ask_human:
        question = Question(kind="ask", text=preview.text, options=args["options"] or [], call=call)
    elif risk != "read" and _was_left_uncertain(call, history):
        text = f"An earlier try may have taken effect. Retry or skip it?\n{preview.text}"
        question = Question(kind="uncertain", text=text, options=["retry", "skip"], call=call)
    elif needs_approval(run.settings.mode, risk):
        question = Question(kind="approval", text=preview.text, options=["yes", "no"], call=call)
    return Verdict(
        call,
        tool,
        args,
        question=question,
        writes=preview.writes,
        owned=owned,
        has_effects=risk != "read",
    )


def _was_left_uncertain(call: Call, history: Sequence[AnyMessage]) -> bool:
    """Whether the call repeats one that ended in doubt since its tool last worked."""
    for message in reversed(history):
        if isinstance(message, ToolMessage) and message.name == call.name:
            if message.status == "success":
                break
            if (doubt := facts(message).get("uncertain")) and doubt["args"] in (None, call.args):
                return True
    return False


def _is_owned(path: Path, history: Sequence[AnyMessage]) -> bool:
    """Whether the file is new, or this thread made it and nobody has touched it since."""
    now = stamp(path)
    return now is None or any(facts(m).get("owns") == [str(path), now] for m in reversed(history))


def describe_failure(error: BaseException) -> str:
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"


async def next_question(history: Sequence[AnyMessage], run: Run) -> dict[str, Any] | None:
    """What the person must answer before the next open call, in the form that the state keeps."""
    calls = open_calls(history)
    if not calls:
        return None
    question = (await asyncio.to_thread(judge, calls[0], history, run)).question
    return question.model_dump() if question else None
