"""Proving that a shell command only reads, and only inside the workspace.

Everything here is an allow-list: of syntax, of programs, and of each program's options.
"""

import glob
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from ...core.errors import ToolError
from ..toolchain import is_system_program
from ..workspace import Workspace
from .syntax import Command, UnprovenError, Word, parse, require


@dataclass(frozen=True)
class _Options:
    flags: str = ""  # short options that take no value
    valued: str = ""  # short options that take a value, which is never a file
    long: str = ""  # one that ends in `=` needs its value there, or it would take the next word


_COUNTS = _Options("qv0123456789", "nc", "lines= bytes= quiet")
_SUMS = _Options("bt")
# Left out on purpose: options that write (sort -o), run programs, follow links (grep -R, ls -L),
# read a list of further files (wc --files0-from), or never end (tail -f).
_PROGRAMS = {
    "cat": _Options("AbEnsTv"),
    "cmp": _Options("bls"),
    "cut": _Options("s", "bcdf", "complement delimiter= fields="),
    "diff": _Options("abBiqsuwy", "U", "brief unified"),
    "du": _Options("abchkms", "d", "max-depth= apparent-size"),
    "grep": _Options(
        "abcEFGhHiIlLnoPqrsvwxZ0123456789",
        "ABCem",
        "color color= count exclude= exclude-dir= ignore-case include= line-number recursive",
    ),
    "head": _COUNTS,
    "ls": _Options(
        "1aAcCdFghilnopqrRsStuUvX", "", "all color color= group-directories-first sort="
    ),
    "md5sum": _SUMS,
    "nl": _Options("", "bw"),
    "sha256sum": _SUMS,
    "sort": _Options("bdfghMnrsuV", "kt", "reverse unique"),
    "stat": _Options("", "c", "format="),
    "tac": _Options(),
    "tail": _COUNTS,
    "uniq": _Options("cdiu"),
    "wc": _Options("clLmw", "", "bytes chars lines words"),
}
_NO_FILES = {"basename", "dirname", "echo", "false", "pwd", "tr", "true", "uname", "whoami"}
_FIND_PLAIN = {*"-a -and -empty -false -ls -not -o -or -print -print0 -prune -true ! ( )".split()}  # noqa: SIM905
_FIND_VALUED = {
    *"-iname -ipath -iregex -maxdepth -mindepth -mmin -mtime -name -path -perm".split(),  # noqa: SIM905
    *("-printf", "-regex", "-size", "-type"),
}
_MAX_MATCHES = 5000
_MAX_FOLDERS = 8


def only_reads(source: str, workspace: Workspace) -> bool:
    """Whether the command is harmless even outside the sandbox."""
    return each_command(source, workspace, check)


def each_command(
    source: str, workspace: Workspace, check: Callable[[Command, Path, Workspace], list[Path]]
) -> bool:
    """Whether each part of the source passes `check`, in every folder where it might run."""
    if sys.platform == "win32" or not shutil.which("bash"):
        return False
    try:
        # After `cd a || true` either folder may be current, so a path must be fine from all.
        folders = {workspace.root}
        for command in parse(source):
            folders |= {each for folder in folders for each in check(command, folder, workspace)}
            require(len(folders) <= _MAX_FOLDERS)
    except (UnprovenError, ToolError, OSError):
        return False
    return True


def paths_of(word: Word, folder: Path, workspace: Workspace) -> list[Path]:
    """What the word may name. Raises unless file tools may read all of it."""
    require(not word.text.startswith(("/dev/", "/proc/")))
    return [workspace.readable(str(folder / name)) for name in _expansions(word, folder)]


def check(command: Command, folder: Path, workspace: Workspace) -> list[Path]:
    """Raises unless the command is proven harmless. Returns the folder that it may change to."""
    inside = partial(paths_of, folder=folder, workspace=workspace)
    require(command.words and not command.words[0].between_wildcards)
    name, args = command.words[0].text, command.words[1:]
    # Even a word that is no path is expanded, and so could list a folder or become an option.
    for word in [*command.inputs, *(arg for arg in args if arg.between_wildcards)]:
        inside(word)
    if name == "cd":
        require(len(args) == 1 and not args[0].between_wildcards and "CDPATH" not in os.environ)
        require(args[0].text and not re.search(r"^-|\.\.", args[0].text))
        return inside(args[0])
    require(is_system_program(name, workspace))
    paths = [path for word in _files(name, args) for path in inside(word)]
    if name == "diff":  # it follows the links inside a folder
        require(not any(path.is_dir() for path in paths))
    recursive = name in ("ls", "grep") and any(re.match(r"-\w*[rR]|--rec", a.text) for a in args)
    if recursive or name in ("find", "du"):
        below = paths or [folder]
        require(not any(own.is_relative_to(path) for own in workspace.hidden for path in below))
    return []


def _expansions(word: Word, folder: Path) -> list[str]:
    """All that bash could make of the word, and possibly more."""
    if not word.between_wildcards:
        return [word.text]
    # An older bash lets `.*` match `..`.
    require(not re.search(r"(^|/)\.[^/]*[*?]|\.\.", word.text))
    # `--include=*.py` matches no file, as is checked below, and so stays as it is.
    require(re.match(r"[^-]|--[a-z-]+=", word.text))
    pattern = "*".join(map(glob.escape, word.between_wildcards))
    names = list(islice(glob.iglob(pattern, root_dir=folder), _MAX_MATCHES + 1))  # noqa: PTH207
    require(len(names) <= _MAX_MATCHES and not any(name.startswith("-") for name in names))
    return [word.text, *names]


def _files(name: str, args: list[Word]) -> list[Word]:
    """The arguments that the program may open."""
    if name in _NO_FILES:
        return []
    if name == "date":  # any other operand would set the clock
        require(all(arg.text == "-u" or arg.text.startswith("+") for arg in args))
        return []
    if name == "find":
        return _find_roots(args)
    if name == "sed":  # only as a way to print a range of lines
        texts = [arg.text for arg in args]
        require(texts[:1] == ["-n"] and re.fullmatch(r"\d+(,(\d+|\$))?p", "".join(texts[1:2])))
        require(not any(text.startswith("-") for text in texts[2:]))
        return args[2:]
    require(name in _PROGRAMS)
    letters: list[str] = []
    operands = list(_operands(args, _PROGRAMS[name], letters))
    if name == "uniq":  # a second operand is written to
        require(len(operands) < 2 and not any(word.between_wildcards for word in args))
        require(not operands or operands[0] is args[-1])
    return operands[1:] if name == "grep" and "e" not in letters else operands


def _operands(args: list[Word], options: _Options, letters: list[str]) -> Iterator[Word]:
    """Yields the operands, and adds the short options that it passes to `letters`."""
    rest, seen_operand = iter(args), False
    for word in rest:
        if word.text == "--":
            yield from rest
        elif word.text.startswith("--"):
            require("".join(word.text[2:].partition("=")[:2]) in options.long.split())
        elif word.text.startswith("-") and word.text != "-":
            for index, letter in enumerate(word.text[1:], 2):
                letters.append(letter)
                if letter in options.valued:
                    value = next(rest, None) if index == len(word.text) else None
                    require(not (value and value.between_wildcards))
                    # BSD programs stop looking for options at the first operand.
                    yield from [value] if value and seen_operand else []
                    break
                require(letter in options.flags)
        else:
            seen_operand = True
            yield word


def _find_roots(args: list[Word]) -> list[Word]:
    count = next((n for n, w in enumerate(args) if w.text.startswith(("-", "!", "("))), len(args))
    expression = iter(args[count:])
    for word in expression:
        if word.text in _FIND_VALUED:
            require(next(expression, None))
        else:
            require(word.text in _FIND_PLAIN)
    return args[:count]
