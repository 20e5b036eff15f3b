"""Telling the model when it was the sandbox that made its command or code fail, and what to do.

A program's words alone would mislead: a file may simply not exist, and a server may be down. So
wherever it can be, the sign is checked against what is there outside. It reads the disk.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ...core.text import one_line
from ...safety.repository import repository_folders, top_of
from ...safety.sandbox import View
from ...safety.write_guard import REFUSAL

_NO_NETWORK = re.compile(
    r"network is unreachable|temporary failure (in name resolution|resolving)|dial tcp: lookup"
    r"|(could(n't| not)|unable to) resolve (host|proxy)|name or service not known"
    r"|failed to lookup address|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|UnknownHostException)\b",
    re.IGNORECASE,
)
_REFUSED = re.compile(
    r"connection refused|ECONNREFUSED|(failed to|couldn't) connect", re.IGNORECASE
)
_PORT = re.compile(r"(?::|\bport[ =]|/|, ?)(\d{2,5})\b")
_SILENT_FETCH = re.compile(r"\b(curl|wget)\b[^|;&]*https?://(?!localhost|127\.)")
_INSTALLS = re.compile(r"\bpip3?\b.{0,20}\binstall\b")
_READ_ONLY = re.compile(r"read-only file ?system|\bEROFS\b|readonly database", re.IGNORECASE)
_ABSENT = re.compile(
    r"no such file|not found|NotFound|ENOENT|can(not|'t) (open|find|access|connect|change)"
    r"|(does not|doesn't) exist|bad interpreter|unable to open|nonexistent",
    re.IGNORECASE,
)
_NO_PROGRAM = re.compile(
    r"([\w.+-]+): (?:command )?not found|(?:env: |No such file or directory: )\W([\w.+-]+)['\u2019]"
)
_PATH = re.compile(
    r"""(?<![\w.~$/}-])(?:~|\$HOME|\$\{HOME\}|\.\.|(?=/[\w.]))(?:/[^\s'"`:;,|&<>()]*)*"""
)
_QUOTED_PATH = re.compile(r"""['"]((?:~|\.\.)?/[^'"\n]+)['"]""")
_WRITES = [
    re.compile(r"""(?:>|\b(?:tee|touch|mkdir)(?: -\w+)*) *["']?([^\s'";|&]+)"""),
    re.compile(r"""(?m)\b(?:cp|mv) [^|;&\n]* ["']?([^\s'";|&]+)["']? *(?:[|;&]|$)"""),
    re.compile(r"""\.(?:to_\w+|save\w*)\([\w.(]*['"]([^'"]+)"""),
    re.compile(r"""\bopen\([\w.(]*['"]([^'"]+)['"]\)?, *['"][wa]"""),
]
_POINTERS = ("*.pth", "__editable__*.py")  # the files that `pip install -e` leaves
_MAX_CHARS = 20_000
# The ways around the sandbox.
_UNCONFINED = "use run_shell with unconfined=true"
_INSTALL = "use install_packages for Python packages"


def sandbox_remark(view: View | None, source: str, output: str, *, failed: bool) -> str:
    """A line to put after the output of this command or code. Empty if the sandbox did no harm."""
    if not view:
        return ""
    source, output = source[:_MAX_CHARS], output[-_MAX_CHARS:]
    if re.search(r"\b(cd|chdir)\b", source):  # then nobody knows where `..` leads
        source = source.replace("..", "_")
    found = _cause(view, source, output) if failed else None
    if not (found := found or _silent_cause(view, source)):
        return ""
    cause, *ways = found
    # On a server, a command cannot leave the sandbox, and its user cannot add a folder.
    ways = [way for way in ways if way == _INSTALL] if view.alone else [*ways, _UNCONFINED]
    advice = f" To get past that, {', or '.join(ways)}." if ways else ""
    return f"[{cause}.{advice}]"


def _cause(view: View, source: str, output: str) -> list[str] | None:
    """What the sandbox did, and then the ways around it besides leaving."""
    if REFUSAL in output:  # the write guard has already explained it
        return None
    pip = [_INSTALL] if _INSTALLS.search(source) else []
    is_silent = not output.strip() and _SILENT_FETCH.search(source)
    if _NO_NETWORK.search(output) or is_silent or _is_served_outside(view, source, output):
        return ["The sandbox has no network, and does not reach this machine's own servers", *pip]
    if _READ_ONLY.search(output):
        if view.read_only:
            return ["This ran as a look, in a sandbox where even the workspace is read-only"]
        cause = "only the workspace is writable, without its guarded files and active environment"
        return [f"In the sandbox {cause}", *pip]
    if "no new privileges" in output or "must be owned by uid 0" in output:
        return ["The sandbox gives no more rights, so sudo cannot work"]
    if view.alone:  # nobody there may learn what exists outside
        return None
    if "not a git repository" in output.lower() and _has_repository_outside(view):
        can_look = repository_folders(view.workspace.root, view.workspace) is not None
        way = ["send a git command that only looks, such as git status, on its own"] * can_look
        return ["The sandbox hides the part of the repository that is outside the workspace", *way]
    for name in {a or b for a, b in _NO_PROGRAM.findall(output)}:
        if (program := shutil.which(name)) and not view.shows(Path(program)):
            return [f"{name} is installed, but the sandbox does not show {program}"]
    if module := re.search(r"No module named '?(\w+)", output):
        return _hidden(view, _editable_sources(view, module[1]))
    lines = [line for line in output.splitlines() if _ABSENT.search(line)]
    return _hidden(view, _paths(view, "\n".join([*lines, source]))) if lines else None


def _silent_cause(view: View, source: str) -> list[str] | None:
    """The sandbox has an empty home folder, so listing it or writing there seems to work."""
    home = Path.home().resolve()
    written = " ".join(name for pattern in _WRITES for name in pattern.findall(source))
    for path in _paths(view, written):
        if path.is_relative_to(home) and not view.shows(path):
            return [f"The sandbox's home folder is a temporary one, so {_short(path)} is not kept"]
    listed = " ".join(
        re.findall(r"\b(?:ls|find|du|tree|grep|rg|listdir|glob|walk)\b[^|;&\n]*", source)
    )
    in_home = [path for path in _paths(view, listed) if path.is_relative_to(home)]
    return None if view.alone else _hidden(view, in_home)


def _hidden(view: View, paths: list[Path]) -> list[str] | None:
    for path in paths:
        if path != Path("/tmp") and os.path.lexists(path) and not view.shows(path):
            is_own = path.is_relative_to(view.workspace.home)
            can_be_added = not (is_own or Path.home().resolve().is_relative_to(path))
            way = ["have the user make it readable with --add-dir"] * can_be_added
            return [f"The sandbox hides {_short(path)}", *way]
    return None


def _editable_sources(view: View, module: str) -> list[Path]:
    """Where `pip install -e` has said that the module lies."""
    libraries = {*view.readable, *view.workspace.root.glob("*env/lib")}
    patterns = (f"{up}python*/site-packages/{name}" for up in ("", "lib/") for name in _POINTERS)
    found: list[Path] = []
    for file in (file for pattern in patterns for each in libraries for file in each.glob(pattern)):
        with suppress(OSError):
            if file.is_file() and file.stat().st_size < _MAX_CHARS:
                found += _paths(view, file.read_text(errors="ignore"))
    names = (module, f"{module}.py")
    return [p for p in found if p.stem == module or any(os.path.lexists(p / n) for n in names)]


def _short(path: Path) -> str:
    return one_line(str(path), 200)


def _paths(view: View, text: str) -> list[Path]:
    names = dict.fromkeys([*_QUOTED_PATH.findall(text), *_PATH.findall(text)])
    spelled = (re.sub(r"^(~|\$HOME|\$\{HOME\})", lambda _: str(Path.home()), n) for n in names)
    found = [view.workspace.root / name.rstrip("*") for name in spelled if "\0" not in name]
    return [Path(os.path.realpath(path)) for path in found[:200]]


def _has_repository_outside(view: View) -> bool:
    top = top_of(view.workspace.root)
    return bool(top and (top != view.workspace.root or not (top / ".git").is_dir()))


def _is_served_outside(view: View, source: str, output: str) -> bool:
    """Whether a connection was refused on a port where something listens outside the sandbox."""
    is_silent = not output.strip() and re.search(r"\b(curl|wget|nc)\b", source)
    if view.alone or not (is_silent or _REFUSED.search(output)):
        return False
    ports = {int(port) for port in _PORT.findall(f"{source}\n{output}")}
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(OSError):
            listening = re.findall(r":(\w{4}) \w+:0000 0A ", Path(table).read_text())
            if ports & {int(port, 16) for port in listening}:
                return True
    return False
