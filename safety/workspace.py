"""The folder that the file tools cannot leave."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ToolError
from ..core.settings import Settings

# These steer later runs of the agent, or of git.
GUARDED_NAMES = {".env", "agents.md", ".git"}


@dataclass(frozen=True)
class Workspace:
    root: Path
    home: Path
    settings_files: tuple[Path, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Workspace":
        return cls(settings.workspace, settings.home, (settings.config_file, settings.mcp_file))

    def resolve(self, path: str) -> Path:
        """Where `path` really leads, links followed. Raises unless that is inside."""
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        wanted = os.path.expanduser(path) if path.startswith("~/") else path  # noqa: PTH111
        real = Path(os.path.realpath(self.root / wanted))
        if not real.is_relative_to(self.root):
            raise ToolError(f"{path} is outside the workspace. Use a path inside {self.root}.")
        if real.is_relative_to(self.home):
            raise ToolError(f"{path} is in Amanu's own folder, which no tool may touch.")
        return real

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_guarded(self, path: Path) -> bool:
        """Whether a write here needs a person even when the file is new."""
        # Lower case, because macOS and Windows would open `.GIT` as `.git`.
        by_name = any(part.lower() in GUARDED_NAMES for part in path.relative_to(self.root).parts)
        linked = [
            Path(os.path.realpath(self.root / name)) for name in (".env", "AGENTS.md", ".git")
        ]
        # A new file among Amanu's own libraries would run with its next start.
        own = [p for p in [Path(sys.prefix).resolve()] if not self.root.is_relative_to(p)]
        return by_name or any(path.is_relative_to(p) for p in (*linked, *own, *self.settings_files))
