"""Amanu's results and events, in the protocol's words."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from a2a.helpers import new_data_part
from a2a.types import Artifact, Message, Part, Role, Task, TaskState, TaskStatus

from ...agent.agent import Agent
from ...core.errors import UsageError
from ...core.results import Question, Result
from ...core.text import count, encodable, size
from ...display import plain, wording
from ...storage.outputs import Outputs
from .. import files
from ..callers import OwnFiles, is_an_inner_approval

MAX_FILES, MAX_FILES_BYTES = 50, 30_000_000  # of one task
_FOR_THE_PERSON = (
    "A call of {tool} waits for the approval of the person who runs this agent, in their inbox. "
    "No message of yours can give it. Subscribe to the task, or get it later, for the outcome."
)


@dataclass
class Report:
    """What a caller gets when a task ends or asks."""

    status: TaskStatus
    artifacts: list[Artifact] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)  # as in `TaskRecord`


def status(task: Task, state: Any, text: str = "", data: Any = None) -> TaskStatus:
    made = TaskStatus(state=state)
    made.timestamp.GetCurrentTime()
    if text:
        parts = [Part(text=encodable(text)), *([new_data_part(data)] if data else [])]
        made.message.CopyFrom(Message(message_id=str(uuid4()), role=Role.ROLE_AGENT, parts=parts))
        made.message.task_id, made.message.context_id = task.id, task.context_id
    return made


def asking(task: Task, question: Question, *, for_caller: bool) -> Report:
    about: dict[str, Any] = {"id": question.id, "kind": question.kind}
    if for_caller:
        if is_an_inner_approval(question):
            question = question.model_copy(update={"options": ["yes", "no"]})
        about |= {"answeredBy": "caller", "options": list(map(encodable, question.options))}
        text = plain.lines(wording.question_text(question), plain.choices(question))
    else:
        # Its own text is for the person. It may quote a protected file, or hold a sign-in link.
        about |= {"answeredBy": "person"}
        text = _FOR_THE_PERSON.format(tool=question.call.name if question.call else "a tool")
    return Report(status(task, TaskState.TASK_STATE_INPUT_REQUIRED, text, {"question": about}))


def ending(task: Task, result: Result, agent: Agent) -> Report:
    """It copies the task's files, so call it from a thread."""
    if result.status == "finished":
        report = Report(status(task, TaskState.TASK_STATE_COMPLETED))
    elif result.reason == "cancelled":
        report = Report(status(task, TaskState.TASK_STATE_CANCELED, wording.stopped(result)))
    else:
        is_error = result.status == "error"
        error = result.answer or result.reason or ""  # the answer also lists the steps taken
        why = error if is_error else f"{wording.stopped(result)}\n{result.answer}"
        reason = {"reason": "error" if is_error else result.reason}
        report = Report(status(task, TaskState.TASK_STATE_FAILED, why.strip(), reason))
    left_out = _add_files(report, result, agent)
    # A cancelled task has an answer only if that was being checked.
    has_answer = result.status != "error" and result.answer != wording.stopped(result)
    texts = [result.answer] * has_answer + wording.failed_checks(result) + left_out
    parts = [Part(text=encodable(text)) for text in texts]
    if result.checks:
        checks = [
            {"name": encodable(each.name), "passed": each.passed, "detail": encodable(each.detail)}
            for each in result.checks
        ]
        parts.append(new_data_part({"checks": checks}))
    if parts:
        report.artifacts.insert(0, Artifact(artifact_id="answer", name="answer", parts=parts))
    return report


def _add_files(report: Report, result: Result, agent: Agent) -> list[str]:
    """Keep a copy of each file, which a later task cannot change. Says which were left out."""
    if not result.files:
        return []
    own, outputs = OwnFiles(agent, result.thread), Outputs(agent.settings.home, result.thread)
    workspace, room, left_out = own.workspace, MAX_FILES_BYTES, []
    for number, path in enumerate(map(Path, result.files[:MAX_FILES]), 1):
        name = workspace.name(path) if path.is_relative_to(workspace.root) else path.name
        try:
            if not path.is_relative_to(workspace.root):
                raise UsageError("It is outside the workspace.")
            data = own.read(name)
            if len(data) > room:
                raise UsageError(f"A task's files may be {size(MAX_FILES_BYTES)} in all.")
            report.copies[f"file-{number}"] = outputs.keep(data, "sent")
        except (UsageError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            left_out.append(f"Not sent: {name}. {cause}")
            continue
        room -= len(data)
        part = Part(raw=b"", filename=encodable(path.name), media_type=files.media_type(name))
        artifact = Artifact(artifact_id=f"file-{number}", name=encodable(name), parts=[part])
        report.artifacts.append(artifact)
    if (rest := len(result.files) - MAX_FILES) > 0:
        left_out.append(f"Not sent: {count(rest, 'more file')}. A task sends up to {MAX_FILES}.")
    return left_out


def fill_files(task: Task, copies: dict[str, str], home: Path) -> None:
    """Put the content back into a stored task. It reads the disk, so call it from a thread."""
    folder = Outputs(home, task.context_id).folder
    for artifact in task.artifacts:
        if copy := copies.get(artifact.artifact_id):
            try:
                artifact.parts[0].raw = (folder / copy).read_bytes()
            except OSError:  # another machine on the same database may have made it
                artifact.parts[0].CopyFrom(
                    Part(text=f"This server has no copy of {artifact.name}.")
                )
