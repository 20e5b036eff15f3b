"""Finding what the programs on PATH need in order to run, and nothing else of the home folder.

A folder on PATH is seldom enough: a virtual environment needs its base interpreter, a shim its
version manager, a link its target. Yet the folder above it cannot simply be shown, since that may
be `~/.local`, another project, or `~/.cargo` with its credentials. Everything here reads the disk.
"""

import functools
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from .workspace import Workspace

# What stands beside `bin` in an installation.
_PARTS = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
# With one of these, a folder holds nothing but software: conda, Homebrew, Go, a JDK, Node, Maven.
_SOFTWARE = ("conda-meta", "Cellar", "pkg/tool", "jmods", "include/node", "bin/mvn")
# The folders that every program keeps its data in, logins included.
_PERSONAL = (".", ".cache", ".config", ".local", ".local/share", ".local/state")
# These are covered up wherever they lie at the top of a folder that is shown.
LOGINS = (
    *("credentials", "credentials.toml", "credentials.json", "auth.json", "pip.conf", "etc/npmrc"),
    *(".env", ".condarc", ".mambarc", ".npmrc", ".netrc", ".pypirc", ".git-credentials"),
    *(".env.local", ".env.production", ".envrc", "id_rsa", "id_ecdsa", "id_ed25519"),
)
# What a program needs besides its own installation. Each place is a variable that may name a
# folder, that folder's usual place in the home, and the parts of it that hold no login.
_NEEDS = {
    "rustup": [("RUSTUP_HOME", ".rustup", "toolchains settings.toml")],
    "cargo": [("CARGO_HOME", ".cargo", "registry git config.toml")],
    "go": [("GOPATH", "go", "pkg/mod"), ("GOMODCACHE", "", "."), ("GOROOT", "", ".")],
    "java": [("JAVA_HOME", "", "."), ("", ".m2", "repository")],
    "node": [("XDG_CACHE_HOME", ".cache", "node/corepack ms-playwright")],
    "volta": [("VOLTA_HOME", ".volta", "tools layout.v3 layout.v4")],
    "ruby": [("GEM_HOME", "", "."), ("", ".gem", "ruby"), ("", ".local/share/gem", "ruby")],
    "uv": [("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ".")],
    "poetry": [("XDG_CACHE_HOME", ".cache", "pypoetry/virtualenvs")],
    "pipenv": [("WORKON_HOME", ".local/share/virtualenvs", ".")],
    "mise": [
        ("XDG_CONFIG_HOME", ".config", "mise/config.toml"),
        ("XDG_STATE_HOME", ".local/state", "mise/trusted-configs"),
    ],
}
# A version manager looks for these in the current folder and in each one above it.
VERSION_FILES = (".python-version", ".tool-versions", ".nvmrc", ".node-version", ".ruby-version")
_MAY_HOLD_A_LOGIN = re.compile(rb"token|secret|password|key|\[env|://[^/\s]*@", re.IGNORECASE)


def toolchain(variables: Mapping[str, str], workspace: Workspace) -> list[Path]:
    """The files and folders outside the workspace that a command with these variables may read."""

    def listed(name: str) -> list[Path]:
        paths = map(Path, variables.get(name, "").split(os.pathsep))
        return [p for p in paths if p.is_absolute() and not may_be_forged(p, workspace)]

    folders = [folder for folder in dict.fromkeys(listed("PATH")) if not is_personal(folder)]
    found = [*listed("PYTHONPATH"), *listed("LD_LIBRARY_PATH")]
    for folder in folders:
        with suppress(OSError):
            found += _installation(folder)
            found += _programs_in(folder, workspace.root, folder.stat().st_mtime_ns)
    for program, places in _NEEDS.items():
        if any(os.path.lexists(folder / program) for folder in folders):
            for variable, usual, parts in places:
                bases = listed(variable) or ([Path.home() / usual] if usual else [])
                found += [base / part for base in bases for part in parts.split()]
    for base in listed("PYTHONUSERBASE") or [Path.home() / ".local"]:
        found += base.glob("lib/python*/site-packages")  # from `pip install --user`
    above = (*workspace.root.parents, Path.home())
    found += [folder / name for folder in above for name in VERSION_FILES]
    return [
        path
        for path in dict.fromkeys(found)
        if os.access(path, os.R_OK)
        and not may_be_forged(path, workspace)
        and not is_personal(path)
        and not (path.name == "config.toml" and _MAY_HOLD_A_LOGIN.search(start_of(path, 10**6)))
    ]


def python_needs(python: Path) -> list[Path]:
    """An interpreter's virtual environment, and the installation that it was made from.

    One in the workspace may have been forged, so each must really hold a Python.
    """
    found, bases = [], [Path(os.path.realpath(python)).parent]
    if settings := start_of(python.parent.parent / "pyvenv.cfg", 10_000):
        found += [Path(os.path.realpath(python.parent.parent), part) for part in _PARTS]
        # With `--copies`, the interpreter is no link, and only this line leads to its library.
        bases += [Path(os.fsdecode(h)) for h in re.findall(rb"(?m)^home *= *(/.*\S)", settings)]
    for base in bases:
        real = Path(os.path.realpath(base))
        if real.name == "bin" and any(real.parent.glob("lib*/p*[0-9]*/os.py")):
            found += [*_installation(base), *([python] if base == bases[0] else [])]
    return [path for path in found if os.access(path, os.R_OK) and not is_personal(path)]


def is_system_program(name: str, workspace: Workspace) -> bool:
    """Whether the name runs a program that the agent cannot have written, and no bash function."""
    found = shutil.which(name) if "/" not in name else None
    relative = any(not os.path.isabs(each) for each in os.get_exec_path())  # noqa: PTH117
    if not found or relative or f"BASH_FUNC_{name}%%" in os.environ:
        return False
    places = (Path(found).parent.resolve(), Path(found).resolve())
    return not any(place.is_relative_to(workspace.root) for place in places)


def is_personal(path: Path) -> bool:
    """Whether showing it would uncover the home folder, or much of what programs keep there."""
    return os.path.realpath(path) in _personal_places(os.path.expanduser("~"))  # noqa: PTH111


@functools.cache
def _personal_places(home: str) -> set[str]:
    """Those folders, and all the folders above them."""
    places = [Path("/tmp"), *(Path(os.path.realpath(Path(home, name))) for name in _PERSONAL)]
    return {str(folder) for place in places for folder in (place, *place.parents)}


def _installation(folder: Path) -> list[Path]:
    """A folder of programs, with what belongs to it."""
    above = Path(os.path.realpath(folder)).parent

    def has(*names: str) -> bool:
        return any(os.path.lexists(above / name) for name in names)

    if folder.name == "shims" and has("versions", "installs") and not is_personal(above):
        return [folder, above]
    if folder.parent.name == "node_modules":
        return [folder.parent]
    if folder.name not in ("bin", "sbin", "condabin") or above == Path.home().resolve():
        return [folder]
    if has(*_SOFTWARE) and not is_personal(above):
        return [folder, above]
    return [folder, *(above / part for part in _PARTS)]


@functools.lru_cache(256)
def _programs_in(folder: Path, root: Path, _changed: int) -> list[Path]:
    """Where a folder's links and `#!` lines lead, such as those that pipx, uv and npm put there.

    `_changed` is the folder's time, and is there only to outdate the cache.
    """
    if os.path.realpath(folder) in ("/usr/bin", "/usr/sbin", "/bin", "/sbin"):
        return []
    programs = (p for p in folder.iterdir() if not (p.is_symlink() and _passes_through(p, root)))
    return list(dict.fromkeys(path for each in programs for path in _program(each)))


def _program(path: Path) -> Iterator[Path]:
    """What one program on PATH needs from other folders."""
    real = Path(os.path.realpath(path))
    if not (os.access(real, os.X_OK) and real.is_file()):
        return
    if real.parent != path.parent.resolve():
        packages = [folder for folder in real.parents if folder.name == "node_modules"]
        yield from [path, *packages[-1:]]
        yield from _installation(real.parent) if real.parent.name == "bin" else ()
    if re.fullmatch("python3?", path.name):
        yield from python_needs(path)
    # Where the path is long, pip writes `#!/bin/sh` and names the interpreter on the second line.
    elif first := re.match(rb"#! *(?:/bin/sh\n'''exec' ['\"]?)?(/[^\s'\"]+)", start_of(real, 512)):
        yield from _interpreter(Path(os.fsdecode(first[1])))


def _interpreter(path: Path) -> list[Path]:
    if path.name.startswith("python"):
        return python_needs(path)
    return _installation(path.parent) if path.parent.name == "bin" else []


def start_of(path: Path, size: int) -> bytes:
    """A file's first bytes, or none if it cannot be read."""
    with suppress(OSError):
        if path.is_file():  # opening a pipe would wait for ever
            with path.open("rb") as file:
                return file.read(size)
    return b""


def may_be_forged(path: Path, workspace: Workspace) -> bool:
    """Whether the way to it leads through a folder where a confined command could plant a link."""
    return _passes_through(path, workspace.root, workspace.home)


def _passes_through(path: Path, *folders: Path) -> bool:
    links, real = route(path)
    return any(lies_in(each, folders) for each in (*links, real))


def lies_in(path: Path, folders: Iterable[Path | str]) -> bool:
    """`is_relative_to` for several folders, and many times as fast."""
    return f"{path}{os.sep}".startswith(
        tuple(f"{each}".rstrip(os.sep) + os.sep for each in folders)
    )


def route(path: Path) -> tuple[dict[Path, str], Path]:
    """The links on the way to a path, each with its target, and where they lead in the end."""
    links, done, rest = {}, "/", list(path.parts)
    for _ in range(500):  # links may form a circle
        if not rest:
            break
        step = os.path.normpath(os.path.join(done, rest.pop(0)))  # noqa: PTH118
        try:
            links[Path(step)] = target = os.readlink(step)  # noqa: PTH115
            rest[:0] = Path(target).parts
        except OSError:
            done = step
    return links, Path(done)
