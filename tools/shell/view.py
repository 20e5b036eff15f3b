"""Putting together what a confined command may see. It reads the disk."""

import hashlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...safety.opening import write_atomically
from ...safety.repository import git_settings, repository_folders, top_of
from ...safety.sandbox import View, is_visible
from ...safety.toolchain import LOGINS, toolchain
from ..base import ToolContext
from ..python.environment import Environment

_PLAIN = re.compile("PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|TZ|LC_.*")
# Variables that say where a toolchain is, or which version of it to use.
_LOCATING = re.compile(
    r"(PYENV|RBENV|NODENV|ASDF|MISE|NVM|VOLTA|CARGO|RUSTUP|JAVA|GEM|XDG)_(\w+_)?"
    r"(ROOT|HOME|DIR|VERSION|TOOLCHAIN)|VIRTUAL_ENV|CONDA_PREFIX|GO(ROOT|PATH)|LD_LIBRARY_PATH"
    r"|PYTHON(PATH|USERBASE)|GIT_(CONFIG_(GLOBAL|NOSYSTEM)|CEILING_DIRECTORIES|EXEC_PATH)"
)


def inherited_variables(context: ToolContext, look: bool) -> dict[str, str]:
    """A password can stand under any name, so a server and an unasked look pass on very few."""
    secrets = context.secrets
    found = secrets.child_environment()
    if context.settings.require_sandbox:
        named = () if look else {*secrets.passed, *secrets.typed}
        return {
            name: value for name, value in found.items() if name in named or _PLAIN.fullmatch(name)
        }
    if look:
        return {k: v for k, v in found.items() if _PLAIN.fullmatch(k) or _LOCATING.fullmatch(k)}
    return found


def view_for(
    context: ToolContext,
    python: Environment,
    variables: Mapping[str, str],
    needs: Sequence[Path],
    look: bool,
) -> View:
    workspace, readable = context.workspace, [*needs, *python.needed_folders(context.workspace)]
    if context.settings.require_sandbox:
        return View(workspace, readable, alone=True, read_only=look)
    # The setting python.interpreter may name a shim or a script that is not on PATH.
    chosen = [str(python.python.parent)] if context.settings.python.interpreter else []
    path = os.pathsep.join([variables.get("PATH", ""), *chosen])
    programs = toolchain({**variables, "PATH": path}, workspace)
    settings, named = git_settings(variables, workspace)
    # Of a repository around the workspace, only a look sees the rest. Given git's own folder alone,
    # a command would be told that all the other files were deleted.
    if top_of(workspace.root) == workspace.root:
        readable += repository_folders(workspace.root, workspace) or []
    stand_ins = {Path.home().resolve() / ".gitconfig": _stand_in(python, settings)}
    for folder in {os.path.realpath(path) for path in (*programs, *readable)}:
        for login in _logins_in(folder):
            if not is_visible(login) and login.parent not in needs:
                stand_ins[login] = _stand_in(python, b"")
    cache = None if look else _go_cache(python, workspace.root)
    return View(
        workspace, [*readable, *programs, *named], stand_ins, read_only=look, go_cache=cache
    )


def _logins_in(folder: str) -> list[Path]:
    """Each command tries hundreds of these names, so a `Path` is made only for those that exist."""
    found = [Path(folder, name) for name in LOGINS if os.access(f"{folder}/{name}", os.F_OK)]
    return [path for path in found if path.is_file() and not path.is_symlink()]


def _go_cache(python: Environment, root: Path) -> Path | None:
    """A lasting folder for Go's builds, or each command would compile its standard library again.

    It cannot be the person's own, since their next build would trust what a command put there.
    """
    if not shutil.which("go"):
        return None
    folder = python.folder / "go-build" / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _stand_in(python: Environment, content: bytes) -> Path:
    """A file with this content, named after it so that commands side by side can share it."""
    path = python.folder / "stand-ins" / hashlib.sha256(content).hexdigest()[:16]
    if not path.exists():
        write_atomically(path, content)
    return path
