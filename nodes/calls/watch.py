"""Watching the workspace around a call: for undo, for `Result.files`, and for the sandbox."""

from pathlib import Path
from typing import Any

from ...core.errors import ToolError
from ...core.state import State
from ...core.text import encodable
from ...safety.sandbox import Guarded, guarded_paths, set_aside_new
from ...safety.undo.changes import NOISE, scan, stamp
from ..run import Run
from .judge import Verdict

_MAX_FILES_A_CALL = 1000


class Watch:
    """Both methods block. `end` is called however the call ends."""

    def __init__(self, verdict: Verdict, state: State, run: Run) -> None:
        self._verdict, self._state, self._run = verdict, state, run
        self.needed = verdict.has_effects and bool(verdict.tool and verdict.tool.changes_files)
        self.facts: dict[str, Any] = {}
        self.remarks: list[str] = []
        self._recorded = False
        self._stamps: dict[str, str] | None = None
        self._guarded: Guarded | None = None

    def begin(self) -> None:
        run, verdict, step = self._run, self._verdict, self._state.get("step", 0)
        if run.settings.undo:
            try:
                task = self._state.get("task", "")
                obstacle = run.snapshots.begin(run.thread, task, step, verdict.writes)
            except OSError as error:
                obstacle = f"no snapshot could be saved ({error.strerror})"
            self._recorded = not obstacle
            unasked = not verdict.approved and verdict.grant not in self._state.get("grants", [])
            if obstacle and unasked and (run.settings.mode, verdict.risk) == ("auto", "confined"):
                raise ToolError(f"It did not run, because it could not be undone: {obstacle}.")
            if obstacle:
                run.notify(step, f"What this call changes cannot be undone: {obstacle}.")
        if not self._recorded:
            self._stamps = self._look()
        if verdict.sandboxed:
            self._guarded = guarded_paths(run.context.workspace)

    def end(self) -> None:
        if self._guarded is not None:
            self.remarks += set_aside_new(self._run.context.workspace, self._guarded)
        try:
            changed = self._changed()
        except OSError as error:
            changed = []
            self.remarks.append(f"[Its changes could not be recorded: {error.strerror}.]")
        files = sorted(path for path in changed if path == encodable(path))
        self.facts["files"] = files[:_MAX_FILES_A_CALL]
        if (path := self._verdict.writes) and self._verdict.owned and stamp(path):
            self.facts["owns"] = [str(path), stamp(path)]

    def _changed(self) -> list[str]:
        if self._recorded:
            root, named = self._run.settings.workspace, self._verdict.writes
            return [
                str(root / name)
                for name, (_, after) in self._run.snapshots.end(self._run.thread).items()
                if after and after[0] != "dir" and (named or NOISE.isdisjoint(Path(name).parts))
            ]
        if self._stamps is None:
            return []
        return [path for path, now in (self._look() or {}).items() if now != self._stamps.get(path)]

    def _look(self) -> dict[str, str] | None:
        """Without a snapshot, a lighter look still tells which files changed."""
        if (path := self._verdict.writes) is None:
            return scan(self._run.context.workspace)
        now = stamp(path)
        return {str(path): now} if now else {}
