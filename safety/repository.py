"""What git needs from outside the workspace, to say in the sandbox what it would say outside.

That is the rest of the repository, and the person's own settings. Everything here reads the disk.
"""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .toolchain import is_personal, is_system_program, start_of
from .workspace import Workspace

# The settings that shape what git prints. Logins are in others: credential, http, github and more.
_SHAPING = re.compile(
    r"(advice|blame|branch|color|column|core|diff|feature|filter|format|grep|i18n|index|init|log"
    r"|mailmap|merge|notes|pretty|safe|status|submodule|tag|url|versionsort)\.|user\.(name|email)$"
)
_NAMES_A_FILE = re.compile(
    r"(core\.(excludes|attributes)|mailmap\.|blame\.ignorerevs|diff\.order)file"
)
_LOGIN = re.compile(r"://([^/\s@]*:[^/\s@]+|[^/\s@]{20,})@|extraheader", re.IGNORECASE)
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE")


def top_of(folder: Path) -> Path | None:
    """The top folder of the repository that holds this folder."""
    return next(
        (each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None
    )


def repository_folders(folder: Path, workspace: Workspace) -> list[Path] | None:
    """The parts of the folder's repository that lie outside the workspace.

    None if they must not be shown, as when the repository is the home folder.
    """
    if any(name in os.environ for name in _OTHER_REPOSITORY):
        return None
    if not (top := top_of(folder)):
        return []
    store = common = Path(os.path.realpath(top / ".git"))
    if store.is_file():
        store = common = _follow(store, r"gitdir: (.+)") or store
    if not store.is_relative_to(top) and not store.is_relative_to(workspace.root):
        # A `.git` file from an archive could name any repository. A worktree's or a submodule's
        # own folder points back, which no file in the workspace can bring about.
        back = _follow(store / "gitdir", "(.+)"), _follow(store / "config", r"worktree = (.+)")
        if back[0] != top / ".git" and back[1] != top:
            return None
        common = _follow(store / "commondir", "(.+)") or store
    elif elsewhere := _follow(store / "commondir", "(.+)"):
        if not any(elsewhere.is_relative_to(each) for each in (top, workspace.root)):
            return None
        common = elsewhere
    outside = [path for path in (top, store, common) if not path.is_relative_to(workspace.root)]
    if any(is_personal(path) or path.is_relative_to(workspace.home) for path in outside):
        return None
    borrows_objects = _read(common / "objects/info/alternates").strip()
    has_login = common in outside and _LOGIN.search(_read(common / "config"))
    return None if borrows_objects or has_login else outside


def _follow(file: Path, pattern: str) -> Path | None:
    """The path that one of git's files names, where the pattern has its group."""
    found = re.search(pattern, _read(file))
    return Path(os.path.realpath(file.parent / found[1].strip())) if found else None


def _read(file: Path) -> str:
    return os.fsdecode(start_of(file, 1_000_000)).replace("\0", "")


def git_settings(variables: Mapping[str, str], workspace: Workspace) -> tuple[bytes, list[Path]]:
    """A `.gitconfig` with the person's settings but no login, and the files that it names."""
    folder = Path(variables.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    lines, files = [], [folder / "ignore", folder / "attributes"]
    for key, value in _global_settings(variables, workspace):
        if not _SHAPING.match(key) or _LOGIN.search(f"{key} {value}"):
            continue
        section, *middle, name = key.split(".")
        subsection = f" {_quoted('.'.join(middle))}" if middle else ""
        lines.append(f"[{section}{subsection}]\n{name} = {_quoted(value)}\n")
        if _NAMES_A_FILE.fullmatch(key):
            files.append(Path(os.path.expanduser(value)))  # noqa: PTH111
    named = [file for file in files if file.is_absolute() and os.path.isfile(file)]  # noqa: PTH113
    return os.fsencode("".join(lines)), [f for f in named if not f.is_relative_to(workspace.root)]


def _global_settings(variables: Mapping[str, str], workspace: Workspace) -> list[tuple[str, str]]:
    """Git itself is asked, since files include others on conditions. Listing them runs no code."""
    if not is_system_program("git", workspace):
        return []
    command = ["git", "--no-pager", "config", "--list", "--show-scope", "-z"]
    try:
        listed = subprocess.run(
            command,
            cwd=workspace.root,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    fields = os.fsdecode(listed.stdout).split("\0")
    pairs = zip(fields[::2], fields[1::2], strict=False)
    entries = (entry.partition("\n") for scope, entry in pairs if scope == "global")
    return [(key, value if has_value else "true") for key, has_value, value in entries]


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("\n", "\\n") + '"'
