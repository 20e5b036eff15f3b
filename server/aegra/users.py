"""A server's users: their tokens, and whose each thread is. Both are files under the home."""

import hmac
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import UsageError
from ...storage.paths import file_name

_NAME = re.compile(r"(?!system$)[a-z0-9][a-z0-9_-]{0,63}")  # Aegra's own user is "system"


@dataclass(frozen=True)
class Users:
    home: Path

    @property
    def tokens(self) -> Path:
        return self.home / "tokens"

    def add(self, name: str) -> str:
        """The user's token, which is made if they have none."""
        if not _NAME.fullmatch(name):
            raise UsageError(
                f"{name!r} cannot be a user's name. Use up to 64 of a-z, 0-9, _ and -, "
                "starting with a letter or a digit, and not 'system'."
            )
        return _first_written(self.tokens / name, f"{name}.{secrets.token_urlsafe(32)}")

    def identify(self, token: str) -> str | None:
        """Whose token it is. The file is read each time, so deleting it revokes the token."""
        name = token.partition(".")[0]
        real = _read(self.tokens / name) if _NAME.fullmatch(name) else None
        given = token.encode(errors="replace")
        return name if real and hmac.compare_digest(given, real.encode()) else None

    def owner(self, thread: str) -> str | None:
        """It outlasts the thread, as the workspace does, so that nobody else can take the id."""
        return _read(self.home / "owners" / file_name(thread))

    def claim(self, thread: str, name: str) -> bool:
        return _first_written(self.home / "owners" / file_name(thread), name) == name


def _read(path: Path) -> str | None:
    try:
        return path.read_text().strip()
    except FileNotFoundError:
        return None


def _first_written(path: Path, text: str) -> str:
    """What the private file holds: `text`, unless another process was there first."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_name(f".{secrets.token_hex(8)}")
        draft.touch(mode=0o600)
        try:
            draft.write_text(f"{text}\n")
            with suppress(FileExistsError):
                os.link(draft, path)  # whole or not at all, also on NFS
        finally:
            draft.unlink()
    return _read(path) or ""
