"""Confining a command to the workspace, with bubblewrap."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from ..core.settings import Settings
from ..core.text import one_line
from .workspace import GUARDED, INSTALLED, Workspace
from .write_guard import guarded

# Only these are visible. Binding all of `/` would expose sockets, which a read-only mount allows.
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store")
# Root would otherwise keep its capabilities, and with them could remount anything.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc")


def is_sandboxed(settings: Settings, workspace: Workspace) -> bool:
    # A required sandbox that has stopped working makes the command fail, not run outside it.
    return settings.require_sandbox or (settings.mode == "auto" and not why_no_sandbox(workspace))


def missing_sandbox(settings: Settings) -> str | None:
    """Why shell and Python cannot be offered, if they cannot."""
    reason = settings.require_sandbox and why_no_sandbox(Workspace.of(settings))
    return f"require_sandbox is set, and there is no sandbox: {reason}" if reason else None


def why_no_sandbox(workspace: Workspace) -> str | None:
    if sys.platform != "linux":
        return "it needs Linux"
    if Path.home().resolve().is_relative_to(workspace.root):
        return "the workspace holds the whole home folder; choose another with -w"
    program = shutil.which("bwrap")
    if not program or Path(program).resolve().is_relative_to(workspace.root):
        return "bubblewrap is not installed (apt install bubblewrap)"
    return _probe(program)


@functools.cache
def _probe(program: str) -> str | None:
    """Some hosts forbid the user namespaces that bubblewrap needs, or seccomp's listeners."""
    command = [program, *_ISOLATION, *_readable(_SYSTEM), "/bin/sh", "-c", ":"]
    run = functools.partial(subprocess.run, command, capture_output=True, text=True, timeout=20)
    try:
        done = guarded(run, Workspace(nowhere := Path(os.devnull), nowhere), lambda _: None)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error})"
    return f"bubblewrap does not work here ({one_line(done.stderr)})" if done.returncode else None


def is_visible(path: Path) -> bool:
    """Whether it lies in a folder that every confined command may read."""
    shown = (*_SYSTEM, sys.prefix, sys.base_prefix)
    return any(path.resolve().is_relative_to(Path(folder).resolve()) for folder in shown)


def _readable(paths: Iterable[str | Path]) -> list[str]:
    return [part for path in paths for part in ("--ro-bind-try", str(path), str(path))]


def confined(
    command: list[str], workspace: Workspace, readable: Iterable[Path] = (), *, alone: bool = False
) -> list[str]:
    """`command` with a writable workspace, no network and no home folder.

    `readable` adds folders that it needs, such as those of another interpreter. `alone` hides
    what lies beside the workspace, even in a readable folder such as /opt.
    """
    root, home = workspace.root, Path.home().resolve()
    own = (Path(each) for each in (sys.prefix, sys.base_prefix))
    # An interpreter that was installed straight into the home folder must not uncover it.
    # The sandbox's own /tmp must stay writable.
    named = (p for p in workspace.also_read if not p.is_relative_to(root) and p != Path("/tmp"))
    extra = sorted({p for p in (*own, *readable, *named) if not home.is_relative_to(p.resolve())})
    # Of Amanu's own folder, only such things as added packages and an attached input are shown.
    kept = [path for path in extra if workspace.home in path.parents]
    extra = [path for path in extra if path not in kept]
    return [
        shutil.which("bwrap") or "bwrap",
        *_ISOLATION,
        *_readable(_SYSTEM),
        *("--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp", "--tmpfs", str(home)),
        *_readable(extra),
        *(_without_neighbours(root, extra) if alone else ()),
        *_without_settings(workspace),
        *("--bind", str(root), str(root)),
        # Amanu's own code, and the Python that runs it, stay as they are even in the workspace.
        *_readable(path for path in extra if path != root and path.is_relative_to(root)),
        *_readable(_guarded_paths(workspace)),
        *("--tmpfs", str(workspace.home), *_readable(kept), "--remount-ro", str(workspace.home)),
        *("--remount-ro", "/", "--chdir", str(root), "--"),
        *command,
    ]


def _without_neighbours(root: Path, needed: list[Path]) -> list[str]:
    parent = root.parent
    if str(parent) in ("/", "/usr", "/etc"):  # nothing would start without these
        return []
    return ["--tmpfs", str(parent), *_readable(p for p in needed if parent in p.parents)]


def _without_settings(workspace: Workspace) -> list[str]:
    """A settings file holds keys, and may be somewhere readable, such as /etc."""
    files = {path.resolve() for path in workspace.settings_files if path.is_file()}
    elsewhere = (p for p in files if {workspace.root, workspace.home}.isdisjoint(p.parents))
    return [part for path in elsewhere for part in ("--ro-bind", os.devnull, str(path))]


def _guarded_paths(workspace: Workspace) -> list[Path]:
    """The guarded files and folders that exist."""
    found = workspace.guarded_places()
    for folder, folders, files in os.walk(workspace.root):
        above = "" if folder == str(workspace.root) else Path(folder).name
        names = [name for name in (*folders, *files) if GUARDED.search(f"{above}/{name}")]
        found += [Path(os.path.realpath(Path(folder, name))) for name in names]
        folders[:] = [name for name in folders if name not in (*names, *INSTALLED)]
    return [path for path in found if path.is_relative_to(workspace.root)]
