"""Confining a command to the workspace, with bubblewrap."""

import functools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.settings import Settings
from ..core.text import one_line
from .folders import folders_under
from .toolchain import lies_in, route
from .workspace import INSTALLED, Workspace
from .write_guard import guarded

# Only these are visible. Binding all of `/` would expose sockets, which a read-only mount allows.
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store")
# Root would otherwise keep its capabilities, and with them could remount anything.
_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc")
_GO_CACHE = "/tmp/.go-build"
_APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# How bubblewrap fails under that rule, depending on which step it takes first.
_APPARMOR_SIGNS = re.compile("RTM_NEWADDR|uid map|new namespace")
_APPARMOR = "AppArmor keeps bubblewrap from using user namespaces; `amanu doctor` gives the fix"
_APPARMOR_FIX = """\
AppArmor keeps bubblewrap from using user namespaces, as it does by default on Ubuntu 24.04.
Ubuntu has a profile that allows them to /usr/bin/bwrap alone. Load it, and start Amanu again:
  sudo apt install bubblewrap apparmor-profiles
  sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
Or lift the rule for every program until the next boot, which protects the machine less:
  sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"""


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


def sandbox_advice(workspace: Workspace) -> str | None:
    """`why_no_sandbox`, with the fix in full where that takes several lines."""
    reason = why_no_sandbox(workspace)
    return _APPARMOR_FIX if reason == _APPARMOR else reason


@functools.cache
def _probe(program: str) -> str | None:
    """Some hosts forbid the user namespaces that bubblewrap needs, or seccomp's listeners."""
    command = [program, *_ISOLATION, *_readable(_SYSTEM), "/bin/sh", "-c", ":"]
    run = functools.partial(subprocess.run, command, capture_output=True, text=True, timeout=20)
    try:
        done = guarded(run, Workspace(nowhere := Path(os.devnull), nowhere), lambda _: None)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error})"
    if not done.returncode:
        return None
    # A container may not show the rule, though its host applies it.
    is_off = _APPARMOR_RULE.exists() and _APPARMOR_RULE.read_text().strip() == "0"
    is_certain = _APPARMOR_RULE.exists() or re.search("NEWADDR: Oper|uid map: Perm", done.stderr)
    if _APPARMOR_SIGNS.search(done.stderr) and is_certain and not is_off:
        return _APPARMOR
    return f"bubblewrap does not work here ({one_line(done.stderr)})"


def is_visible(path: Path) -> bool:
    """Whether it lies in a folder that every confined command may read."""
    shown = (*_SYSTEM, sys.prefix, sys.base_prefix)
    return any(path.resolve().is_relative_to(Path(folder).resolve()) for folder in shown)


def _readable(paths: Iterable[str | Path]) -> list[str]:
    return [part for path in paths for part in ("--ro-bind-try", str(path), str(path))]


@dataclass(frozen=True)
class View:
    """What a confined process sees: the workspace and the system, but no network and no home."""

    workspace: Workspace
    readable: Sequence[Path] = ()  # more that it needs, such as another interpreter's folders
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)  # each is seen in its key's place
    alone: bool = False  # what lies beside the workspace is hidden, even in a folder such as /opt
    read_only: bool = False  # the workspace too
    go_cache: Path | None = None  # a writable folder that outlasts the command

    @functools.cached_property
    def _routes(self) -> list[tuple[dict[Path, str], Path]]:
        root, home = self.workspace.root, Path.home().resolve()
        skills = self.workspace.skills  # some may be in Amanu's folder, inside the workspace
        named = (p for p in self.workspace.also_read if not p.is_relative_to(root) or p in skills)
        wanted = (Path(sys.prefix), Path(sys.base_prefix), *self.readable, *named)
        # The sandbox's own /tmp must stay writable.
        routes = (route(path) for path in dict.fromkeys(wanted) if path != Path("/tmp"))
        # An interpreter that was installed straight into the home folder must not uncover it.
        return [(links, real) for links, real in routes if not lies_in(home, [real])]

    def shows(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        places = [place for _, place in self._routes]
        if real.is_relative_to(self.workspace.home):
            places = [place for place in places if self.workspace.home in place.parents]
        else:
            places += [self.workspace.root, *map(Path, (*_SYSTEM, "/dev", "/proc"))]
        return any(real.is_relative_to(place) for place in places)

    def confine(self, command: list[str]) -> list[str]:
        workspace, root = self.workspace, self.workspace.root
        extra = sorted({real for _, real in self._routes})
        # Of Amanu's own folder, only such things as added packages and an attached input are shown.
        kept = [path for path in extra if lies_in(path.parent, [workspace.home])]
        extra = [path for path in extra if path not in kept]
        inside = [path for path in extra if lies_in(path.parent, [root])]
        return [
            shutil.which("bwrap") or "bwrap",
            *_ISOLATION,
            *_readable(_SYSTEM),
            *("--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp"),
            *("--tmpfs", str(Path.home().resolve())),
            *_readable(_outermost(extra)),
            *(_without_neighbours(root, extra) if self.alone else ()),
            *self._links([root, workspace.home, *extra]),
            *(
                part
                for at, path in self.stand_ins.items()
                for part in ("--ro-bind", str(path), str(at))
            ),
            *(("--bind", str(self.go_cache), _GO_CACHE) if self.go_cache else ()),
            *("--setenv", "GOCACHE", _GO_CACHE),
            *_without_settings(workspace),
            *("--ro-bind" if self.read_only else "--bind", str(root), str(root)),
            # Amanu's own code, and the Python that runs it, stay as they are even in the workspace.
            *_readable(() if self.read_only else (*inside, *_guarded_paths(workspace))),
            *(
                "--tmpfs",
                str(workspace.home),
                *_readable(kept),
                "--remount-ro",
                str(workspace.home),
            ),
            *("--remount-ro", "/", "--chdir", str(root), "--"),
            *command,
        ]

    def _links(self, mounted: list[Path]) -> list[str]:
        """Folders are mounted where they really are, so the links that lead there are made anew."""
        routes = (route(Path.home()), *self._routes)
        links = {link: target for found, _ in routes for link, target in found.items()}
        return [
            part
            for link, target in links.items()
            if set(mounted).isdisjoint(link.parents) and not _is_system(link)
            for part in ("--symlink", target, str(link))
        ]


def _is_system(path: Path) -> bool:
    """Whether it is there already. The home is covered, even if it lies in such a folder."""
    return lies_in(path, _SYSTEM) and Path.home().resolve() not in path.parents


def _outermost(paths: list[Path]) -> list[Path]:
    """Each mount takes time, and one inside another adds nothing."""
    given = set(paths)
    return [path for path in paths if given.isdisjoint(path.parents) and not _is_system(path)]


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
    for folder in folders_under(workspace.root, lambda f, n: n in f.guarded or n in INSTALLED):
        found += [Path(os.path.realpath(Path(folder.path, name))) for name in folder.guarded]
    return [path for path in found if path.is_relative_to(workspace.root)]
