"""What each of a thread's calls changed in the workspace: one JSON object a line."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from typing_extensions import TypedDict

from ...storage.paths import file_name
from .trees import Entry, read_json, write_json

# By relative path: what was there before and after. None is nothing.
Changes = dict[str, list[Entry | None]]


class Record(TypedDict):
    step: int
    changes: Changes | None  # None: the workspace was too large to record
    by: Literal["call", "undo", "redo"]


class Begun(TypedDict):
    """A call that has started. Written first, so that a crash leaves enough to undo it."""

    step: int
    tree: str
    only: list[str] | None  # the paths that it covers, if not the whole workspace


@dataclass(frozen=True)
class Journal:
    """Covers one task: the last of the thread that made a call with side effects."""

    folder: Path

    def _read(self, name: str) -> Any:
        return read_json(self.folder / f"{name}.json", None)

    @property
    def task(self) -> str | None:
        return self._read("task")

    def start_task(self, task: str) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.replace([])
        self.set_begun(None)
        write_json(self.folder / "task.json", task)

    @property
    def begun(self) -> Begun | None:
        return self._read("begun")

    def set_begun(self, begun: Begun | None) -> None:
        if begun:
            write_json(self.folder / "begun.json", begun)
        else:
            (self.folder / "begun.json").unlink(missing_ok=True)

    def records(self) -> list[Record]:
        found = []
        with suppress(FileNotFoundError):
            for line in (self.folder / "records.jsonl").read_text().splitlines():
                with suppress(ValueError):  # blank, or cut short by a crash
                    found.append(json.loads(line))
        return found

    def append(self, record: Record) -> None:
        with (self.folder / "records.jsonl").open("a") as file:
            file.write("\n" + json.dumps(record))

    def replace(self, records: list[Record]) -> None:
        partial = self.folder / "records.partial"
        partial.write_text("\n".join(map(json.dumps, records)))
        partial.replace(self.folder / "records.jsonl")


def journals_of(home: Path, thread: str) -> list[Journal]:
    """One for each workspace that the thread has worked in."""
    return [Journal(folder) for folder in home.glob(f"snapshots/*/threads/{file_name(thread)}")]
