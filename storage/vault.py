"""Secrets that a person typed for one thread. They live in private files, never in its state."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from .paths import file_name


@dataclass(frozen=True)
class Vault:
    home: Path
    thread: str

    @property
    def folder(self) -> Path:
        return self.home / "secrets" / file_name(self.thread)

    def variables(self) -> dict[str, str]:
        return {path.name: path.read_bytes().decode() for path in self.folder.glob("SECRET_*")}

    def keep(self, value: str, elsewhere: Iterable[str] = ()) -> str:
        """Store `value`, and return the name of the variable that holds it: none of `elsewhere`."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        taken = {*self.variables(), *elsewhere}
        path = self.folder / next(name for n in count(1) if (name := f"SECRET_{n}") not in taken)
        path.touch(mode=0o600)
        path.write_bytes(value.encode())
        return path.name
