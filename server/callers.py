"""What a calling agent is told, and what it may answer and read, the same over MCP and A2A.

The caller is a model too, and not the person. It approves nothing, and it is kept from all that
Amanu's own model is kept from.
"""

from pathlib import Path

from ..agent.agent import Agent
from ..core import events
from ..core.history import facts
from ..core.results import Question
from ..core.text import call_line, one_line, printable
from ..nodes.questions import wider
from ..safety.rules.paths import DeniedPaths
from ..safety.secrets import Secrets
from ..storage.vault import Vault
from ..tools.mcp.sign_in.store import stored_secrets
from . import files

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")
_LINE_CHARS = 1000


def progress_line(event: events.AnyEvent) -> str:
    """A line for a caller that watches, or nothing.

    The model's words are left out, since a check or a retry may yet take them back.
    """
    match event:
        case events.ToolCall():
            line = call_line(event.name, event.args)
        case events.ToolFailure():
            line = f"{event.name} failed: {one_line(event.error)}"
        case events.Stuck():
            line = f"Stuck: {event.pattern}"
        case events.Notice():
            line = event.text
        case events.Subtask() if inner := progress_line(event.event):
            line = f"Sub-agent {event.index + 1}: {inner}"
        case _:
            return ""
    return printable(one_line(line, _LINE_CHARS))


def lets_an_action_run(question: Question) -> bool:
    """Whether some answer would. Only the questions that surely permit nothing are listed."""
    asker, call = question.asked_by, question.call
    # What a tool does with the answer to its own question is unknown. `delegate` only passes it on.
    if asker and not (asker.name == "delegate" and question.child):
        return True
    is_the_models = question.kind == "ask" and call is not None and call.name == "ask_human"
    return not (is_the_models or question.kind == "stuck")


def is_an_inner_approval(question: Question) -> bool:
    """Whether an MCP server's form offers more than yes and no, as another Amanu's approval does.

    Its choices tell, since a long diff can push the rest out of its text.
    """
    words = {each.removesuffix(" saved") for each in question.options}
    is_wider = not words.isdisjoint({"always", *wider.WORDS})
    return bool(question.open_call) and {"yes", "no"} <= words and is_wider


class OwnFiles:
    """The files that a thread's tasks made or changed. The rest of the workspace is the person's.

    It reads the store and the disk, so use it from a thread.
    """

    def __init__(self, agent: Agent, thread: str) -> None:
        settings, transcript = agent.settings_of(thread), agent.transcript(thread)
        self.workspace = files.workspace_of(agent, thread)
        earlier = (path for each in transcript.messages for path in facts(each).get("files", []))
        self._made = {*map(Path, earlier), *map(Path, transcript.result.files)}
        self._denied = DeniedPaths.for_reading(settings.deny, self.workspace.root)
        typed = Vault(settings.home, thread).variables()
        keys = Secrets.of(settings, typed, stored_secrets(settings.home)).values
        self._keys = [key.encode(each, "replace") for key in keys for each in _ENCODINGS]

    def read(self, path: str, limit: int = files.MAX_INLINE_BYTES) -> bytes:
        # This is where the path leads, so a link that the task made opens none of the person's.
        real = files.inside(self.workspace, path)
        if real not in self._made:
            raise files.NoFileError(
                "No task of this thread made or changed such a file. To get another file of the "
                "workspace, have a task copy it."
            )
        if self._denied.rule_for(self.workspace.root / path):
            raise files.ProtectedFileError("A deny rule covers this file.")
        data = files.read(self.workspace, self.workspace.name(real), limit)
        if any(key in data for key in self._keys):
            raise files.ProtectedFileError("This file holds a key or a secret answer.")
        return data
