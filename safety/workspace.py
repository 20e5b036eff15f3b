"""The folder that the file tools cannot leave."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import ToolError
from ..core.settings import Settings
from ..core.skills import FILE as SKILL_FILE
from ..core.skills import entries_of, skill_places
from ..core.spelling import as_spelled_on_disk, plainly

# These steer Amanu itself, or run as soon as a shell's prompt enters their folder.
_ALWAYS = r"agents(\.override)?\.md | \.(git|hg) | \.env(\.(?!example|sample|template|dist)[^/]+)?"
# Files and folders that other programs run or obey, wherever they are.
_OBEYED = r"""
    claude(\.local)?\.md | gemini\.md | \.mcp\.json                       # agents
  | \.(agents|claude|codex|cursor(rules)?|gemini|windsurf(rules)?|clinerules)
  | \.envrc | \.?mise\.toml                                               # shells
  | \.(profile|bashrc|bash_(profile|login|logout|aliases)|z(shrc|shenv|profile|login|logout))
  | \.(gitconfig|gitmodules|githooks|husky)                               # version control
  | \.pre-commit-config\.ya?ml | \.?lefthook\.ya?ml
  | \.(ssh|gnupg|aws|kube|netrc|npmrc|pypirc|yarnrc(\.yml)?)              # logins, registries
  | \.(vscode|idea|zed|devcontainer(\.json)?|vimrc|exrc|nvim\.lua)        # editors
  | [^/]+\.code-workspace | \.dir-locals\.el
  | \.(gdbinit|pdbrc|rprofile) | (site|user)customize\.py | \.cargo/config(\.toml)?
  | \.github/(workflows|actions|instructions|copilot-instructions\.md)    # CI
  | \.(circleci|buildkite|woodpecker|gitea|forgejo) | jenkinsfile
  | (\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml
"""
# Any case, because macOS and Windows would open `.GIT` as `.git`.
GUARDED = re.compile(f"(^|/)({_ALWAYS}|{_OBEYED})(/|$)", re.VERBOSE | re.IGNORECASE)
# In a folder that a command has just made, as when it unpacks a project, only these are refused.
_GUARDED_IF_FRESH = re.compile(f"(^|/)({_ALWAYS})(/|$)", re.VERBOSE | re.IGNORECASE)
# Packages ship such files, and nothing obeys them there.
INSTALLED = ("node_modules", "site-packages")
_USED_AT_LOGIN = (
    *(".ssh", ".config", ".local/bin", "bin"),
    "Library/LaunchAgents",
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
)


Places = list[Path] | None  # what `guarded_places` gave, to spare a search for each path


@dataclass(frozen=True)
class Workspace:
    root: Path
    home: Path
    settings_files: tuple[Path, ...] = ()
    also_read: tuple[Path, ...] = ()  # files and folders elsewhere that the person has named
    skills: tuple[Path, ...] = ()  # those of `also_read` that are there for the task's skills

    @classmethod
    def of(cls, settings: Settings) -> "Workspace":
        files = settings.config_file, settings.mcp_file
        return cls(settings.workspace, settings.home, files, tuple(settings.read_dirs))

    def with_skills(self, folders: Iterable[Path]) -> "Workspace":
        """The same, and these skills' folders can be read."""
        places = skill_places(self.root, self.home)
        # A folder that holds nothing but skills is named once, since each name costs a mount.
        named = (folder.parent if folder.parent in places else folder for folder in folders)
        skills = tuple(dict.fromkeys(p for p in named if not self._is_in_reach(p)))
        others = (path for path in self.also_read if path not in self.skills)
        return replace(self, also_read=(*others, *skills), skills=skills)

    def _is_in_reach(self, real: Path) -> bool:
        return real.is_relative_to(self.root) and not real.is_relative_to(self.home)

    def resolve(self, path: str) -> Path:
        """Where `path` really leads, links followed. Raises unless that is inside."""
        real = self._real(path)
        if not real.is_relative_to(self.root):
            only_read = ", and can only be read" * self._is_also_read(real)
            raise ToolError(
                f"{path} is outside the workspace{only_read}. Use a path inside {self.root}."
            )
        if real.is_relative_to(self.home):
            raise ToolError(f"{path} is in Amanu's own folder, which no tool may touch.")
        return real

    def readable(self, path: str) -> Path:
        """Like `resolve`, for a path that will only be read. It may also be one of `also_read`."""
        real = self._real(path)
        if not os.path.lexists(real):  # a model often gives an attached file's bare name
            named = [each for each in self.also_read if plainly(each.name) == plainly(path)]
            real = self._real(str(named[0])) if len(named) == 1 else real
        return real if self._is_also_read(real) else self.resolve(path)

    def _real(self, path: str) -> Path:
        if "\0" in path:
            raise ToolError("A path cannot hold a NUL character.")
        wanted = os.path.expanduser(path) if path.startswith("~/") else path  # noqa: PTH111
        return Path(os.path.realpath(as_spelled_on_disk(self.root / wanted)))

    def _is_also_read(self, real: Path) -> bool:
        if any(real.is_relative_to(place) for place in self.skills):
            return real not in self.settings_files
        # A folder that happens to hold Amanu's threads or keys does not uncover them.
        is_own = any(real.is_relative_to(each) for each in self.hidden)
        return real in self.also_read or (
            not is_own and any(real.is_relative_to(place) for place in self.also_read)
        )

    @property
    def hidden(self) -> list[Path]:
        """Amanu's own folder, and the settings files that lie outside the workspace."""
        return [self.home, *(f for f in self.settings_files if not f.is_relative_to(self.root))]

    def name(self, path: Path) -> str:
        """The path as a model would give it."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def file_to_write(self, path: str) -> Path:
        real = self.resolve(path)
        if path.endswith(("/", "\\")) or (real.exists() and not real.is_file()):
            raise ToolError(f"{path!r} is a folder or a device. Give the path of a file.")
        return real

    def is_guarded(
        self, path: Path, places: Places = None, *, as_folder: bool = False, fresh: bool = False
    ) -> bool:
        """Whether a write here needs a person even when the file is new.

        With `as_folder`, also whether a folder that is moved or linked here could hold such a file.
        A `fresh` path is in a folder that a command has just made, as when it unpacks a project.
        """
        if not path.is_relative_to(self.root):
            return False
        name, home = path.relative_to(self.root), Path.home().resolve()
        inside = ["", "/workflows", "/config"] if as_folder else [""]
        # The workspace may itself be such a folder, as `.git/hooks` is.
        known = "/".join([*self.root.parts[-2:], *name.parts])
        is_obeyed = any((_GUARDED_IF_FRESH if fresh else GUARDED).search(known + e) for e in inside)
        if is_obeyed and set(INSTALLED).isdisjoint(name.parts):
            return True
        # A hidden entry of the home folder is some program's settings. A project deeper in is not.
        in_home = path.relative_to(home).parts if path.is_relative_to(home) else ()
        if in_home and in_home[0].startswith(".") and home not in self.root.parent.parents:
            return True
        return any(
            path.is_relative_to(place) or (as_folder and place.is_relative_to(path))
            for place in (self.guarded_places() if places is None else places)
        )

    def guarded_places(self) -> list[Path]:
        """What is guarded for where it is, whatever its name."""
        places = [*(Path.home() / name for name in _USED_AT_LOGIN), "/etc", "/var/spool/cron"]
        with suppress(OSError), os.scandir(self.root) as entries:  # what a guarded link leads to
            is_home = self.root == Path.home().resolve()
            links = [entry for entry in entries if entry.is_symlink()]
            places += [
                e.path for e in links if GUARDED.search(e.name) or (is_home and e.name[0] == ".")
            ]
        # A new file among Amanu's own libraries, or on the PATH, would run at some later start.
        programs = (Path(os.path.realpath(p)) for p in (sys.prefix, *os.get_exec_path()) if p)
        places += [*self.settings_files, *self._instructions()]
        found = [Path(os.path.realpath(place)) for place in places]
        found += [folder for folder in programs if not self.root.is_relative_to(folder)]
        return [p for p in found if p.is_relative_to(self.root) or self.root.is_relative_to(p)]

    def _instructions(self) -> list[Path]:
        """Skills, profiles and memory, any of which may be a link into the workspace."""
        folders = [*skill_places(self.root, self.home), self.home / "profiles"]
        entries = [entry for folder in folders for entry in entries_of(folder)]
        links = [p for e in entries for p in (e, e / SKILL_FILE) if os.path.islink(p)]  # noqa: PTH114
        return [*folders, *links, self.home / "AGENTS.md", self.home / "memory.md"]
