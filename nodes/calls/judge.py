"""What happens to a call: it runs, it is refused, or a person is asked first."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from langchain_core.messages import AnyMessage, ToolMessage

from ...core.errors import ToolError
from ...core.history import facts, finished_calls, last_reply, open_calls, task_messages
from ...core.results import Call, Question
from ...core.state import State
from ...core.text import encodable, suggest
from ...models.replies import fault_of
from ...safety.policy import Risk, needs_approval
from ...safety.undo.changes import stamp
from ...tools.ask_human import ask_human
from ...tools.base import Args, Tool, plain_preview
from ...tools.terminate import terminate
from ..run import Run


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
    risk: Risk = "read"
    grant: str | None = None
    sandboxed: bool = False
    approved: bool = False
    skipped: bool = False  # an earlier try may have taken effect

    @property
    def has_effects(self) -> bool:
        return self.risk != "read"


def judge(call: Call, state: State, run: Run) -> Verdict:
    """Judge the call, given what the person has said about it. Looks at the disk."""
    decision = state.get("decision")
    if decision and decision["call_id"] != call.call_id:
        decision = None
    edited = decision is not None and decision["args"] != call.args
    if decision:
        call = call.model_copy(update={"args": decision["args"]})
        if decision["type"] in ("refuse", "skip"):
            skipped = decision["type"] == "skip"
            return Verdict(call, refusal=decision["text"], reply=decision["text"], skipped=skipped)
    try:
        verdict, text = _inspect(call, state.get("messages", []), run)
        text = run.context.secrets.redact(encodable(text))
        # If the file has changed during the pause, the person approved something else.
        stale = decision and verdict.writes and not edited and not decision["shown"].endswith(text)
        if decision and not (stale and decision["type"] != "retry"):
            return replace(verdict, reply=decision["text"], edited=edited, approved=True)
        return replace(verdict, question=_question(verdict, text, state, run))
    except Exception as error:  # noqa: BLE001
        return Verdict(call, refusal=describe_failure(error), edited=edited)


def _inspect(call: Call, history: Sequence[AnyMessage], run: Run) -> tuple[Verdict, str]:
    """What the call would do, and how to put that to a person. Raises if it cannot run."""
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
    if tool is terminate:
        _check_ending(history)
    preview = (
        tool.preview(run.context, args) if tool.preview else plain_preview(tool.name, call.args)
    )
    risk = preview.risk or tool.risk
    verdict = Verdict(call, tool, args, risk=risk, grant=preview.grant, sandboxed=preview.sandboxed)
    if path := preview.writes:
        verdict = replace(verdict, writes=path, owned=_is_owned(path, history))
        if run.context.workspace.is_guarded(path):
            verdict = replace(verdict, risk="ask")
        elif not verdict.owned:
            verdict = replace(verdict, risk="confined", grant=f"changing {path}")
    return verdict, preview.text


def _question(verdict: Verdict, text: str, state: State, run: Run) -> Question | None:
    call, settings = verdict.call, run.settings
    if verdict.tool is ask_human:
        options, secret = verdict.args["options"] or [], verdict.args["secret"]
        return Question(kind="ask", text=text, options=options, call=call, secret=secret)
    if _tool_is_in_doubt(verdict, state) or _call_is_in_doubt(verdict, state):
        text = f"An earlier try may have taken effect. Retry or skip it?\n{text}"
        return Question(kind="uncertain", text=text, options=["retry", "skip"], call=call)
    obstacle = None
    if verdict.risk == "confined" and settings.mode == "auto":
        obstacle = run.snapshots.obstacle(verdict.writes) if settings.undo else "undo is off"
    granted = verdict.grant in state.get("grants", [])
    if not needs_approval(settings.mode, verdict.risk, granted=granted, undoable=not obstacle):
        return None
    if obstacle:
        text = f"This cannot be undone: {obstacle}. {text}"
    options = ["yes", "always", "no"] if verdict.grant else ["yes", "no"]
    return Question(kind="approval", text=text, options=options, call=call)


def _tool_is_in_doubt(verdict: Verdict, state: State) -> bool:
    """As after a message that may have gone out. It outlasts the task, until the tool works."""
    for message in reversed(state.get("messages", [])) if verdict.risk == "ask" else ():
        if isinstance(message, ToolMessage) and message.name == verdict.call.name:
            if message.status == "success":
                break
            if facts(message).get("uncertain") == "tool":
                return True
    return False


def _call_is_in_doubt(verdict: Verdict, state: State) -> bool:
    """Whether the call repeats one of this task that ended in doubt, and has not worked since."""
    if not verdict.has_effects or verdict.writes or not state.get("in_doubt", True):
        return False
    call, history = verdict.call, task_messages(state)
    doubted = {m.tool_call_id for m in history if m.type == "tool" and facts(m).get("uncertain")}
    if not doubted:
        return False
    same = [c for c in finished_calls(history) if (c.name, c.args) == (call.name, call.args)]
    telling = [each for each in same if each.call_id in doubted or not each.error]
    return bool(telling) and telling[-1].call_id in doubted


def _check_ending(history: Sequence[AnyMessage]) -> None:
    """A reply that asks and ends in one breath would end without reading the answer."""
    results = takewhile(lambda message: isinstance(message, ToolMessage), reversed(history))
    if any(facts(message).get("heard") for message in results):
        raise ToolError("The task has not ended: first read what the user has just said.")


def _is_owned(path: Path, history: Sequence[AnyMessage]) -> bool:
    """Whether the file is new, or this thread made it and nobody has touched it since."""
    now = stamp(path)
    return now is None or any(facts(m).get("owns") == [str(path), now] for m in reversed(history))


def describe_failure(error: BaseException) -> str:
    return str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"


async def next_question(state: State, update: State, run: Run) -> Question | None:
    """What the person must answer before the next open call, once `update` is applied."""
    messages = [*state.get("messages", []), *update.get("messages", [])]
    calls = open_calls(messages)
    if not calls:
        return None
    verdict = await asyncio.to_thread(
        judge, calls[0], {**state, **update, "messages": messages}, run
    )
    return verdict.question
