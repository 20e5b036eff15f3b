"""The Python that a project's owner would get by typing `python` in it. It reads the disk."""

import functools
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ...safety.toolchain import is_system_program
from ...safety.workspace import Workspace

PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
_REQUIREMENTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements*.txt")
_TESTS = ("pytest.ini", "tox.ini", "conftest.py", "test_*.py", "test*/test_*.py")
_PINS = (".tool-versions", "mise.toml", ".mise.toml")
_IN_EVERY_PYTHON = {"pip", "setuptools", "wheel", "packaging"}


def project_python(workspace: Workspace) -> Path | None:
    """Its virtual environment's, or else the one on PATH if that is set up for the project."""
    root = workspace.root
    for folder in (root / name for name in (".venv", "venv", "env")):
        python = shutil.which("python", path=folder / PROGRAMS)
        if python and (folder / "pyvenv.cfg").is_file():
            return Path(python)
    pinned = (root / ".python-version").is_file() or any(
        "python" in _words(root / n) for n in _PINS
    )
    described = [file for pattern in _REQUIREMENTS for file in root.glob(pattern)]
    if not (pinned or described or any(any(root.glob(pattern)) for pattern in _TESTS)):
        return None
    wanted = {"pytest"}.union(*map(_words, described)) - _IN_EVERY_PYTHON
    for name in ("python", "python3"):
        if is_system_program(name, workspace) and (found := shutil.which(name)):
            # A bare system Python would serve worse than Amanu's, to which packages can be added.
            return Path(found) if pinned or wanted & _installed(found) else None
    return None


def _words(file: Path) -> set[str]:
    """Every word that could be a package's name. It takes no parser to see if one is installed."""
    with suppress(OSError):
        if file.is_file():
            with file.open(encoding="utf-8", errors="ignore") as opened:
                return set(map(_plain, re.findall(r"[\w.-]+", opened.read(100_000))))
    return set()


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _installed(python: str) -> set[str]:
    places = _library_folders(python, os.environ.get("HOME"), os.environ.get("PYENV_VERSION"))
    found = (info.stem for place in places for info in place.glob("*.*-info"))
    return {_plain(name.partition("-")[0]) for name in found}


@functools.cache
def _library_folders(python: str, *_it_depends_on: str | None) -> list[Path]:
    """Only a shim itself knows what it stands for. It runs far from the workspace's files."""
    code = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
    try:
        done = subprocess.run(
            [python, "-E", "-c", code],
            cwd=Path(python).anchor,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [Path(line) for line in os.fsdecode(done.stdout).splitlines() if line]
