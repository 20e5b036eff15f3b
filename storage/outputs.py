"""Long outputs live in files, so that neither the model's window nor the store fills up."""

from dataclasses import dataclass
from pathlib import Path

from .paths import file_name

SCHEME = "output:"


@dataclass(frozen=True)
class Outputs:
    home: Path
    thread: str

    def path(self, call_id: str) -> Path:
        return self.home / "outputs" / file_name(self.thread) / file_name(call_id)

    def shorten(self, call_id: str, text: str, limit: int) -> str:
        """`text`, or its head and tail in `limit` characters and the way to read the rest."""
        if len(text) <= limit:
            return text
        path = self.path(call_id)
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.write_bytes(text.encode())
            whole = f'read_file "{SCHEME}{call_id}" has all {len(text)} characters'
        except OSError as error:
            whole = f"the rest could not be saved: {error.strerror}"
        gap = f"\n[… cut; {whole} …]\n"
        half = max((limit - len(gap)) // 2, 1)
        return text[:half] + gap + text[-half:]
