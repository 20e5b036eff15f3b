"""Before a run: checking the request against its thread, and working out where and how it runs."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..core.errors import SettingsError, UsageError
from ..core.history import facts, title_of
from ..core.settings import Settings
from ..core.text import one_line
from ..graph.build import Services
from ..models.pool import check_model
from ..models.prices import check_budget
from ..safety.workspace import Workspace
from ..storage.index import ThreadRecord
from ..storage.outputs import Outputs
from ..storage.vault import Vault
from .attachments import attach
from .inputs import NewMessage, Resume, Stored, without_secrets

# A thread's options have this key if `run(workspace=...)` gave the thread a workspace of its own.
# The value names the workspace that the agent had at that time.
OWN_FOLDER = "own_workspace"


@dataclass(frozen=True)
class Launch:
    record: ThreadRecord
    settings: Settings
    graph_input: Any
    notices: list[str]


def plan(
    request: NewMessage | Resume, stored: Stored, old: ThreadRecord | None, services: Services
) -> Launch:
    """Work out how the request will run. A caller's mistake raises before anything is stored."""
    is_task = isinstance(request, NewMessage) and not stored.question
    sources = services.sources.under(
        old.options if old else {}, services.switched.get(stored.thread)
    )
    chosen = request.workspace if isinstance(request, NewMessage) else None
    places, own_folder, notices = _where(chosen, sources.keywords.get("workspace"), old, is_task)
    settings = sources.settings().model_copy(update=places)
    if isinstance(request, Resume):
        request.check(stored, lambda: services.registry.offered(settings))
    check_settings(settings, services)

    vault = Vault(settings.home, stored.thread)
    if lost := sorted(set(old.secrets if old else ()) - vault.variables().keys()):
        missing = f"This thread's secret answers ({', '.join(lost)}) are not in {vault.folder}."
        # A command that was written for one would run with an empty variable in its place.
        if not is_task:
            raise UsageError(f"{missing} Resume it where they were typed, or copy that folder.")
        notices.append(f"{missing} This task goes without them.")
    lost = sorted({*lost, *(old.lost_secrets if old else ())})
    had_images = any(facts(each).get("images") for each in stored.state.get("messages", []))
    if had_images and not Outputs(settings.home, stored.thread).folder.exists():
        notices.append("This thread's images are not in this AMANU_HOME, so the model sees none.")
    make_workspace(settings)

    attached = old.attached if old else []
    if isinstance(request, NewMessage) and request.files:
        if stored.question and stored.question.secret:
            raise UsageError("This thread waits for a secret, so no file can go with the answer.")
        outputs = Outputs(settings.home, stored.thread)
        told, paths = attach(request.files, Workspace.of(settings), outputs)
        request = replace(request, text=f"{request.text}\n\n{told}")
        attached = list(dict.fromkeys([*attached, *paths]))
    if missing := next((path for path in settings.read_dirs if not path.exists()), None):
        if not old:
            raise SettingsError(f"Cannot read {missing} (--add-dir, read_dirs): it does not exist.")
        notices.append(f"{missing}, which this thread could read, is gone.")
    settings = settings.model_copy(
        update={"read_dirs": [*settings.read_dirs, *map(Path, attached)]}
    )

    request = without_secrets(request, stored, settings, lost)
    task = request if is_task and isinstance(request, NewMessage) else None
    latest = one_line(task.text) if task else old.task if old else ""
    record = ThreadRecord(
        thread=stored.thread,
        status="idle",
        task=latest,
        title=title_of(stored.state.get("messages", [])) or latest,
        unsaved=task.unsaved() if task else None,
        attached=attached,
        secrets=sorted(vault.variables()),
        lost_secrets=lost,
        workspace=str(settings.workspace),
        started_in=str(settings.started_in),
        updated=datetime.now(UTC),
        options=sources.to_remember() | own_folder,
    )
    return Launch(record, settings, request.graph_input(stored), notices)


def _where(
    chosen: Path | None, agents: Path | None, old: ThreadRecord | None, is_task: bool
) -> tuple[dict[str, Path], dict[str, Any], list[str]]:
    """The settings that say where a run works, what the thread remembers of that, and notices.

    `chosen` is the run's own workspace, and `agents` the agent's. A thread that was once given its
    own does not go back to the agent's.
    """
    own = old.options.get(OWN_FOLDER) if old else None
    wanted = chosen or (None if own else agents)
    # What was asked or approved for one folder must not be carried out in another.
    if not old or (wanted and (is_task or not Path(old.workspace).is_dir())):
        if chosen:
            return {"workspace": chosen}, {OWN_FOLDER: {"instead_of": str(agents)}}, []
        return {}, {}, []
    notices = []
    if not Path(old.workspace).is_dir():
        notices.append(f"The workspace {old.workspace} was missing, so it starts empty.")
    is_expected = not chosen and own == {"instead_of": str(agents)}
    if not is_expected and (chosen or agents) not in (None, Path(old.workspace)):
        notices.append(f"This task stays in the workspace where it began, {old.workspace}.")
    return old.places, {OWN_FOLDER: own} if own else {}, notices


def check_settings(settings: Settings, services: Services) -> None:
    """Raise if no task could start with these tools, this model or this budget."""
    services.registry.check(settings)
    check_model(settings)
    check_budget(settings)


def make_workspace(settings: Settings) -> None:
    if settings.workspace.is_relative_to(settings.home):
        raise SettingsError(f"The workspace cannot be inside AMANU_HOME ({settings.home}).")
    try:
        settings.workspace.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise SettingsError(f"Cannot use {settings.workspace} as the workspace: {cause}.") from None
