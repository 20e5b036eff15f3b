"""The one Python that run_python and the shell share, and the packages that Amanu adds to it.

Those are kept in Amanu's home and put on PYTHONPATH, so the interpreter itself is never changed.
"""

import hashlib
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...core.settings import Settings
from ...safety.opening import write_atomically
from ..base import ToolContext

# The libraries that a model should know about, as it imports them.
_NOTABLE = (
    "pandas",
    "numpy",
    "scipy",
    "matplotlib",
    "openpyxl",
    "docx",
    "pptx",
    "PIL",
    "pypdfium2",
)
_MAX_NAMED = 20
_PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"


def find_interpreter(settings: Settings) -> str | None:
    """The one that is set, or else that of the person's active environment, or else Amanu's."""
    if chosen := settings.python.interpreter:
        found = shutil.which(os.path.expanduser(chosen))  # noqa: PTH111
        # Not resolved: a virtual environment's Python is a link that must keep its own path.
        return found and str(Path(found).absolute())
    active = os.environ.get("VIRTUAL_ENV")
    if not active and os.environ.get("CONDA_DEFAULT_ENV") != "base":  # nobody chose that one
        active = os.environ.get("CONDA_PREFIX")
    if (
        not active
        or settings.require_sandbox
        or Path(active).resolve() == Path(sys.prefix).resolve()
    ):
        return sys.executable
    folders = os.pathsep.join([str(Path(active, _PROGRAMS)), active])
    return shutil.which("python", path=folders) or sys.executable


@dataclass(frozen=True)
class Environment:
    """Its methods read the disk, so call them from a thread."""

    python: Path
    folder: Path  # Amanu's own, for this interpreter and this user
    alone: bool  # as on a server, where nobody has programs of their own on PATH

    @classmethod
    def of(cls, context: ToolContext) -> "Environment":
        python = Path(find_interpreter(context.settings) or sys.executable)
        owner = f"{python} {python.resolve()} {context.scope.user}"
        key = hashlib.sha256(os.fsencode(owner)).hexdigest()[:16]
        return cls(
            python, context.settings.home / "packages" / key, context.settings.require_sandbox
        )

    @property
    def prefix(self) -> Path:
        """What pip installs into."""
        return self.folder / "installed"

    @property
    def needed_folders(self) -> list[Path]:
        """What a sandbox must show."""
        return [self.python.parent.parent, self.python.resolve().parent.parent, self.folder]

    def make_folder(self) -> None:
        self.folder.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(parents=True, exist_ok=True)

    def added_libraries(self) -> list[Path]:
        return _libraries_under(self.prefix)

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """What makes `python` and `pip` in a shell mean this one, with the added packages."""
        self.make_folder()  # a sandbox can show only what exists when it starts
        found = {"PATH": f"{self._launchers()}{os.pathsep}{inherited.get('PATH', os.defpath)}"}
        if added := self.added_libraries():
            # Last, so that no package can stand in for a command that runs without approval.
            for programs in (self.prefix / _PROGRAMS, self.prefix / "local" / _PROGRAMS):
                found["PATH"] += f"{os.pathsep}{programs}" * programs.is_dir()
            libraries = [*added, *filter(None, [inherited.get("PYTHONPATH")])]
            found["PYTHONPATH"] = os.pathsep.join(map(str, libraries))
        return found

    def _launchers(self) -> Path:
        """A folder of scripts. The interpreter's own holds programs that would hide the user's."""
        if self.alone or sys.platform == "win32":
            return self.python.parent
        folder, python = self.folder / "launchers", shlex.quote(str(self.python))
        if not os.access(folder / "python3", os.X_OK):  # it is written last
            for name in ("pip", "pip3", "python", "python3"):
                module = " -m pip" if "pip" in name else ""
                write_atomically(
                    folder / name, os.fsencode(f'#!/bin/sh\nexec {python}{module} "$@"\n')
                )
                (folder / name).chmod(0o755)
        return folder

    def notable_libraries(self) -> list[str]:
        is_own = str(self.python) == sys.executable
        places = map(Path, sys.path[1:]) if is_own else _libraries_under(self.python.parent.parent)
        places = [place for place in places if place.is_absolute()]
        found = [name for name in _NOTABLE if any((place / name).is_dir() for place in places)]
        added = [info for place in self.added_libraries() for info in place.glob("*.dist-info")]
        found += sorted(info.name.partition("-")[0] for info in added)
        return list(dict.fromkeys(found))[:_MAX_NAMED]


def _libraries_under(prefix: Path) -> list[Path]:
    """As Unix, Debian and Windows lay them out."""
    patterns = ("lib*/python*/*-packages", "local/lib/python*/*-packages", "Lib/site-packages")
    return sorted({found for pattern in patterns for found in prefix.glob(pattern)})
