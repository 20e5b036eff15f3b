"""What the last look at a workspace found, in a file that every process shares.

The file's first line is a JSON object with all the paths. Each further line holds only those that
one look changed, with null for a path that has gone, so a small change is a small write.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from ..folders import Signature, signature

# What is at a path: ["file", mode, digest], ["link", 0, target] or ["dir", mode, ""].
# A file with no copy has its `stamp` for a digest, and a folder that cannot be listed "unread".
Entry = list[Any]
Seen = tuple[Signature | None, Entry]  # with no signature, the path must be read again


def lacks_copy(entry: Entry | None) -> bool:
    return bool(entry and entry[0] == "file" and not entry[2].isalnum())


class Index:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._seen: dict[str, Seen] = {}
        # The signatures once more, by `Folder.prefix` and name, to compare a whole folder at once.
        # A file that lacks a copy has None here, so that it is never passed over.
        self.by_folder: dict[str, Mapping[str, Signature | None]] = {}
        self._version: Signature | None = None  # of the file that these came from
        self._appended = 0  # paths in the lines after the first

    def read(self) -> dict[str, Seen]:
        """By relative path. A later `update` leaves the result as it is."""
        version = signature(self.file.stat()) if self.file.exists() else None
        if version != self._version:  # another process has looked since
            lines, found = self.file.read_bytes().splitlines() if version else [], {}
            self._appended = 0
            for line in lines:
                with suppress(ValueError):  # it was cut short by a crash
                    self._appended += len(part := json.loads(line)) * bool(found)
                    found |= part
            seen = {n: (v[0] and tuple(v[0]), v[1]) for n, v in found.items() if v}
            self._seen, self.by_folder, self._version = seen, {}, version
            self._group(seen)
        return self._seen

    def update(self, changed: Mapping[str, Seen | None]) -> None:
        seen: Any = self.read() | dict(changed)
        for name in (name for name, value in changed.items() if not value):
            del seen[name]
        if self._version and self._appended + len(changed) < len(seen) // 2:
            with self.file.open("ab") as file:
                file.write(b"\n" + _as_json(changed))
            self._appended += len(changed)
        else:
            (partial := self.file.with_suffix(".partial")).write_bytes(_as_json(seen))
            partial.replace(self.file)
            self._appended = 0
        self._seen, self._version = seen, signature(self.file.stat())
        self._group(changed)

    def agrees(self, prefix: str, signatures: dict[str, Signature]) -> bool:
        """Whether it has a folder with just these entries, and a copy of each file among them."""
        known = self.by_folder.get(prefix)
        if known is not signatures and known == signatures:
            known = self.by_folder[prefix] = signatures  # next time, identity is enough
        return known is signatures

    def _group(self, changed: Mapping[str, Seen | None]) -> None:
        folders: dict[str, dict[str, Signature | None]] = {}  # copies, since `agrees` shares them
        for path, value in changed.items():
            above, separator, name = path.rpartition(os.sep)
            if (prefix := above + separator) not in folders:
                folders[prefix] = dict(self.by_folder.pop(prefix, {}))
            if value:
                folders[prefix][name] = None if lacks_copy(value[1]) else value[0]
            else:
                del folders[prefix][name]
        self.by_folder |= {prefix: folder for prefix, folder in folders.items() if folder}


def _as_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value)  # several times as fast as `json`
    except TypeError:  # it refuses the lone surrogates that odd file names bring
        return json.dumps(value).encode()
