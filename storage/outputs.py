"""Long outputs live in files, so that neither the model's window nor the store fills up."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from .paths import file_name

SCHEME = "output:"


@dataclass(frozen=True)
class Outputs:
    home: Path
    thread: str

    @property
    def folder(self) -> Path:
        return self.home / "outputs" / file_name(self.thread)

    def path(self, call_id: str) -> Path:
        return self.folder / file_name(call_id)

    def _write(self, path: Path, data: bytes) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)

    def save(self, name: str, text: str) -> None:
        """For `read_file` to reach as `output:NAME`."""
        self._write(self.path(name), text.encode())

    def keep(self, data: bytes, suffix: str) -> str:
        """Its name in `folder`. Named by content, so the same data makes the same result."""
        name = f"{hashlib.sha256(data).hexdigest()[:32]}.{suffix}"
        self._write(self.folder / name, data)
        return name

    def keep_as(self, name: str, data: bytes) -> Path:
        """A file that keeps its name, in a folder of its own so that no later one replaces it."""
        path = self.folder / f"in-{hashlib.sha256(data).hexdigest()[:8]}" / name
        self._write(path, data)
        return path

    def shorten(self, call_id: str, text: str, limit: int) -> str:
        """The head and tail of a longer text in `limit` characters, and how to read the rest."""
        try:
            self.save(call_id, text)
            whole = f'read_file "{SCHEME}{call_id}" has all {len(text)} characters'
        except OSError as error:
            whole = f"the rest could not be saved: {error.strerror}"
        gap = f"\n[… cut; {whole} …]\n"
        half = max((limit - len(gap)) // 2, 1)
        return text[:half] + gap + text[-half:]
