"""What can be done to a thread between runs: undoing its task, and deleting it."""

import asyncio
import shutil
from pathlib import Path

from langgraph.store.base import BaseStore

from ..core.errors import StoreError, UsageError
from ..core.history import facts, note, task_messages
from ..core.scope import child_thread
from ..core.text import one_line
from ..safety.undo import undoing
from ..safety.undo.journal import Journal
from ..storage.a2a_tasks import delete_tasks
from ..storage.ledger import Ledger
from ..storage.outputs import Outputs
from ..storage.vault import Vault
from ..tools.python.run_python import NAMESPACE as PYTHON_WORKERS
from .inputs import Stored


def undo(
    stored: Stored, journal: Journal, ledger: Ledger, step: int | None, earlier: bool, redo: bool
) -> undoing.Undone:
    steps, workspace = stored.state.get("step", 0), journal.workspace
    if step is not None and (redo or earlier):
        raise UsageError("A step goes with neither redo nor earlier.")
    if step is not None and not 1 <= step <= steps:
        raise UsageError(f"The last task has steps 1 to {steps}, not {step}.")
    task = None if earlier or redo else stored.state.get("task", "")
    try:
        undone = undoing.undo(journal, task, step or 1, redo=redo)
    except OSError as error:
        raise StoreError(f"Nothing was undone, since no snapshot was saved: {error}.") from error
    if undone.restored or undone.removed:
        what = "took back their undo" if redo else f"undid your changes from step {step or 1} on"
        restored, removed = (
            one_line(", ".join(workspace.name(Path(path)) for path in paths) or "nothing", 2000)
            for paths in (undone.restored, undone.removed)
        )
        told = f"Since your last reply the user {what}. Put back: {restored}. Removed: {removed}."
        told += "" if redo else " Do not make those changes again unless you are asked to."
        ledger.tell(note(f"[{told}]"))
    if task and not undone.unrecorded_steps:
        # The task may have run on another machine, or with undo off.
        known = undoing.recorded_names(workspace.home, stored.thread, task)
        changed = {Path(p) for m in task_messages(stored.state) for p in facts(m).get("files", [])}
        missing = map(str, sorted(changed - {journal.was / name for name in known}))
        left_alone = dict.fromkeys(missing, "this AMANU_HOME has no snapshot of it")
        undone = undone.model_copy(update={"left_alone": left_alone | undone.left_alone})
    return undone


async def delete_records(thread: str, home: Path, store: BaseStore) -> None:
    """Delete what a thread has besides its checkpoints and its listing. The workspace stays."""
    await asyncio.to_thread(undoing.forget, home, thread)
    for folder in (Vault(home, thread).folder, Outputs(home, thread).folder):
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    ledger = Ledger(store, thread)
    for record in await ledger.read_all():  # children that have ended left nothing
        for index, _ in enumerate(record.get("so_far", {}).get("facts", {}).get("children", [])):
            await store.adelete(PYTHON_WORKERS, child_thread(thread, record["call_id"], index))
    await ledger.delete()
    await store.adelete(PYTHON_WORKERS, thread)
    await delete_tasks(store, thread)
