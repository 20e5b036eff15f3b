"""The check `untouched`: a small model has opened or made each file that its task names.

It answers from a file's name alone, or works out a result and forgets to save it. Such an answer
claims no file, so the check `files` has nothing to test.

It only reports. A task may name a file in order to keep the model away from it, in words that no
pattern knows, and sending the model back would then point it at that very file.
"""

import os
import re
from contextlib import suppress
from pathlib import PurePath

from ...core.errors import ToolError
from ...core.results import AnswerCheck
from ...safety.workspace import Workspace
from .claims import MAX_REQUEST_CHARS, claims_in, files_asked_for
from .prose import admits_trouble
from .record import Action, TaskRecord
from .wording import verdict

# Commands and code that reach files without naming them.
_FINDS_FILES = {
    "run_shell": r"\*|\bfind\b| -[a-z]*r",
    "run_python": "glob|listdir|iterdir|scandir|walk",
}


def check_untouched(record: TaskRecord, workspace: Workspace) -> AnswerCheck | None:
    """It reads the disk."""
    if admits_trouble(record.answer) or record.answer.rstrip().endswith(("?", "？")):
        return None
    # What a refusal has left undone is for the check `refused`.
    if any(each.facts.get("refused") or _may_reach_any_file(each) for each in record.actions):
        return None
    request, calls = record.request[:MAX_REQUEST_CHARS], record.earlier_actions + record.actions
    asked_for, faults = files_asked_for(request), {}
    for claim in claims_in(request, _names_in(workspace)):
        name, base = claim.name, PurePath(claim.name).name
        if any(each.names(base) for each in calls) or any(f.endswith(base) for f in record.files):
            continue
        if _is_file(name, workspace) and not _leaves_it_out(claim.sentence.text):
            faults[name] = f"The task names {name}, and no call opened it."
        elif name in asked_for:
            faults[name] = f"The task asks for {name}, and no call made it."
    return verdict("untouched", list(faults.values()))


def _leaves_it_out(sentence: str) -> bool:
    """As "Do not change NAME" and "Delete all but NAME" do."""
    return admits_trouble(sentence) or bool(
        re.search(r"(?i)\b(?:but|other than)\b|除了|以外|别|不要", sentence)
    )


def _may_reach_any_file(action: Action) -> bool:
    if action.worked and not action.is_builtin:
        return True
    pattern = _FINDS_FILES.get(action.name)
    return bool(pattern and re.search(pattern, action.arguments))


def _names_in(workspace: Workspace) -> list[str]:
    """With these, a name is found whole though it has spaces, or stands in Chinese text."""
    with suppress(OSError):
        return os.listdir(workspace.root)  # noqa: PTH208
    return []


def _is_file(name: str, workspace: Workspace) -> bool:
    with suppress(ToolError, OSError, ValueError):
        return workspace.resolve(name).is_file()
    return False
