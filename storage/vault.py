"""Secrets that a person typed for one thread. They live in private files, never in its state."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from .paths import file_name


@dataclass(frozen=True)
class Vault:
    home: Path
    thread: str

    @property
    def _folder(self) -> Path:
        return self.home / "secrets" / file_name(self.thread)

    def variables(self) -> dict[str, str]:
        return {path.name: path.read_bytes().decode() for path in self._folder.glob("SECRET_*")}

    def keep(self, value: str) -> str:
        """Store `value`, and return the name of the variable that holds it."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._folder / f"SECRET_{len(self.variables()) + 1}"
        path.touch(mode=0o600)
        path.write_bytes(value.encode())
        return path.name

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
