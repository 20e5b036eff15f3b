"""What can be done to a thread between runs: undoing its task, and deleting it."""

import asyncio
import shutil
from pathlib import Path

from langgraph.store.base import BaseStore

from ..core.errors import StoreError, UsageError
from ..core.history import facts, note, task_messages
from ..core.settings import Settings
from ..safety.undo.journal import journals_of
from ..safety.undo.snapshots import Undone, forget, snapshots_of
from ..safety.workspace import Workspace
from ..storage.database import Database
from ..storage.index import ThreadIndex
from ..storage.ledger import Ledger
from ..storage.outputs import Outputs
from ..storage.vault import Vault
from ..tools.python.run_python import NAMESPACE as PYTHON_WORKERS
from .inputs import Stored

_PATHS_TOLD = 30


async def undo(
    stored: Stored, settings: Settings, ledger: Ledger, step: int | None, earlier: bool, redo: bool
) -> Undone:
    steps = stored.state.get("step", 0)
    if step is not None and (redo or earlier or not 1 <= step <= steps):
        raise UsageError(
            "A step goes with neither redo nor earlier."
            if redo or earlier
            else f"The last task has steps 1 to {steps}, not {step}."
        )
    snapshots = snapshots_of(Workspace.of(settings))
    task = None if earlier or redo else stored.state.get("task", "")
    try:
        undone = await asyncio.to_thread(snapshots.undo, stored.thread, task, step or 1, redo=redo)
    except OSError as error:
        raise StoreError(
            f"Nothing was undone, because no snapshot could be saved: {error}."
        ) from error
    if undone.restored or undone.removed:
        what = "took back their undo" if redo else f"undid your changes from step {step or 1} on"
        restored, removed = (
            _listed(p, settings.workspace) for p in (undone.restored, undone.removed)
        )
        ledger.tell(
            note(
                f"[Since your last reply the user {what}. Put back: {restored}. Removed: {removed}. "
                "Do not make those changes again unless you are asked to.]"
            )
        )
    if task and not undone.unrecorded_steps:
        missing = await asyncio.to_thread(_without_snapshots, stored, settings)
        reason = "this AMANU_HOME has no snapshot of it"
        left_alone = dict.fromkeys(missing, reason) | undone.left_alone
        undone = undone.model_copy(update={"left_alone": left_alone})
    return undone


def _without_snapshots(stored: Stored, settings: Settings) -> list[str]:
    """Files that the task changed on another machine, or with undo off."""
    journals = journals_of(settings.home, stored.thread)
    records = [r for j in journals if j.task == stored.state.get("task") for r in j.records()]
    known = {str(settings.workspace / name) for r in records for name in r["changes"] or {}}
    changed = {path for m in task_messages(stored.state) for path in facts(m).get("files", [])}
    return sorted(changed - known)


def _listed(paths: list[str], root: Path) -> str:
    names = [str(Path(path).relative_to(root)) for path in paths[:_PATHS_TOLD]]
    more = f" and {len(paths) - _PATHS_TOLD} more" if len(paths) > _PATHS_TOLD else ""
    return (", ".join(names) or "nothing") + more


async def delete(thread: str, home: Path, database: Database) -> None:
    # First: without its record of started calls, a thread could be resumed into a repeat.
    await database.saver.adelete_thread(thread)
    await delete_records(thread, home, database.store)
    # Last, so that a delete that was cut off can be run again.
    await ThreadIndex(database.store).delete(thread)


async def delete_records(thread: str, home: Path, store: BaseStore) -> None:
    """All that is kept of a thread besides its checkpoints and its listing. The workspace stays."""

    def delete_files() -> None:
        forget(home, thread)
        Vault(home, thread).delete()
        shutil.rmtree(Outputs(home, thread).folder, ignore_errors=True)

    await asyncio.to_thread(delete_files)
    await Ledger(store, thread).delete()
    await store.adelete(PYTHON_WORKERS, thread)
