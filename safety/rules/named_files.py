"""The files that a command plainly reads or changes, so that a path's `deny` holds there too."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import dropwhile, islice, takewhile
from pathlib import Path

from ...core.settings.rules import Rule
from .paths import DeniedPaths
from .programs import CHANGERS, COPIERS, SEARCHERS, WRAPPERS, program
from .slips import Part

MAX_FILES = 20_000  # no more are looked at for one glob or folder
_SHOW_NO_CONTENT = {"echo", "printf", "ls", "test", "[", "[[", "stat", "du", "find", "cd"}
_GIT_CHANGES = {"rm", "mv", "checkout", "restore"}
_GIT_NAMES_ONLY = {"check-ignore", "ls-files", "status"}


def denied_file(
    parts: list[Part], root: Path, unreadable: DeniedPaths, unwritable: DeniedPaths
) -> tuple[Rule, Path] | None:
    """The first denied file that the commands name, with its rule."""
    folders = [root]
    for part in parts:
        if part.words[:1] in (["cd"], ["pushd"]) and len(folders) < 16:
            folders += [path for at in folders for path in _paths(part.words[-1:], at)][:8]
    for part in (*parts, *_with_found_files(parts, folders)):
        for folder in folders:
            for denied, files in ((unreadable, _read), (unwritable, _changed)):
                for path in files(part, folder) if denied else ():
                    if rule := denied.rule_for(path):
                        return rule, path
    return None


def _with_found_files(parts: list[Part], folders: list[Path]) -> Iterator[Part]:
    """What `find -exec`, `find -delete` and `find | xargs` come to, with the files written out."""
    for part, following in zip(parts, [*parts[1:], Part()], strict=False):
        if part.words[:1] != ["find"]:
            continue
        args = part.words[1:]
        commands = [args[at + 1 :] for at, arg in enumerate(args) if arg in ("-exec", "-execdir")]
        commands += [["rm"]] * ("-delete" in args)
        if following.words[:1] == ["xargs"]:
            commands.append(list(dropwhile(lambda arg: arg.startswith("-"), following.words[1:])))
        for command in filter(None, commands):
            found = [str(path) for folder in folders for path in _found(args, folder)]
            yield Part([*takewhile(lambda arg: arg not in ("{}", ";", "+"), command), *found])


def _found(args: list[str], folder: Path) -> Iterator[Path]:
    """The files that `find` may list. Of its tests, only those of the name and path are read."""
    tops = list(takewhile(lambda arg: arg[:1] not in "-(!", args)) or ["."]
    wanted, unwanted = [], []
    for before, test, pattern, after in zip(
        ["", *args], args, args[1:], [*args[2:], ""], strict=False
    ):
        if test in ("-name", "-iname", "-path"):
            is_left_out = before in ("!", "-not") or after == "-prune"
            wildcards = f"*/{pattern.removeprefix('./')}".casefold()
            (unwanted if is_left_out else wanted).append(wildcards)
    for path in (path for top in _paths(tops, folder) for path in _with_all_below(top)):
        text = str(path).casefold()
        is_wanted = not wanted or any(fnmatchcase(text, each) for each in wanted)
        is_unwanted = any(fnmatchcase(f"{text}/", f"{each}/*") for each in unwanted)
        if is_wanted and not is_unwanted and path.is_file():
            yield path


def _read(part: Part, folder: Path) -> Iterator[Path]:
    yield from _paths(part.inputs, folder)
    name, args = program("".join(part.words[:1])), part.words[1:]
    if name in _SHOW_NO_CONTENT or name in WRAPPERS or name in CHANGERS - {"mv", "dd"}:
        return
    if name == "git" and args[:1] == ["grep"]:
        # It searches the tracked files, and hidden ones such as .env seldom are.
        name, args = "rg", [arg for arg in args[1:] if arg != "--"]
    elif name == "git" and _GIT_NAMES_ONLY & set(args[:1]):
        return
    if name in SEARCHERS:
        yield from _searched(name, args, folder)
        return
    # What follows `--exclude` is left out, and the last operand of a copy is only written.
    excludes = [at for at, arg in enumerate(args) if arg.startswith("--exclude")]
    given = [
        arg for at, arg in enumerate(args) if at not in excludes and args[at - 1] != "--exclude"
    ]
    given = given[:-1] if name in COPIERS else given
    names = dict.fromkeys(each for arg in given for each in (arg, re.split("[=@:]", arg)[-1]))
    packs = name == "zip" or (name == "tar" and re.match(r"-?[a-z]*c|--create", "".join(args[:1])))
    takes_folders = (packs or name in ("cp", "rsync")) and not excludes and "-x" not in args
    for path in filter(os.path.lexists, _paths(list(names), folder)):
        yield from _with_all_below(path) if takes_folders else [path]


def _searched(name: str, args: list[str], folder: Path) -> Iterator[Path]:
    def values(option: str) -> list[str]:
        found = re.findall(rf"(?:^|\0){option}[=\0]([^\0]*)", "\0".join(args))
        return [each for value in found for each in value.strip("{}").split(",")]

    def is_among(path: str, patterns: list[str]) -> bool:
        return any(fnmatchcase(path, pattern.rstrip("/")) for pattern in patterns)

    only, but, not_in = values("--include"), values("--exclude"), values("--exclude-dir")
    spent = {*only, *but, *not_in, *values("-[ABCmefgt]")}
    operands = [arg for arg in args if not arg.startswith("-") and arg not in spent]
    operands = operands if values("-[ef]") else operands[1:]  # the first is what it looks for
    is_grep = name.endswith("grep")
    descends = not is_grep or any(re.match(r"-[a-zA-Z]*[rR]|--(deref.*)?rec", arg) for arg in args)
    sees_hidden = is_grep or any(re.match(r"--hidden|-uu|-\.", arg) for arg in args)
    for top in _paths(operands or ["."] * descends, folder):
        for path in _with_all_below(top) if descends else [top]:
            names = path.relative_to(top).parts
            if not sees_hidden and any(each.startswith(".") for each in names):
                continue
            is_left_out = is_among(path.name, but) or any(is_among(n, not_in) for n in names[:-1])
            if not is_left_out and is_among(path.name, only or ["*"]) and os.path.lexists(path):
                yield path


def _changed(part: Part, folder: Path) -> Iterator[Path]:
    yield from _paths(part.outputs, folder)
    name, args = program("".join(part.words[:1])), part.words[1:]
    operands = [arg.removeprefix("of=") for arg in args if not arg.startswith(("-", "if="))]
    in_place = name in ("sed", "perl") and any(re.match(r"-[a-zA-Z]*i|--in-p", arg) for arg in args)
    if name in (*COPIERS, "mv") and operands:
        into = [operands.pop()]
        yield from _paths(into + [f"{into[0]}/{Path(each).name}" for each in operands], folder)
    if name in CHANGERS or in_place or (name == "git" and _GIT_CHANGES & set(operands[:1])):
        for path in _paths(operands, folder):
            yield from _with_all_below(path) if name in ("rm", "mv", "git") else [path]


def _paths(words: list[str], folder: Path) -> Iterator[Path]:
    for word in (each for given in words for each in _expanded(given)):
        if not word or len(word) > 1000 or "\0" in word:
            continue
        word = re.sub(r"^\$\{?PWD\}?", ".", re.sub(r"^\$\{?HOME\}?", "~", word))
        yield folder / (name := os.path.expanduser(word))  # noqa: PTH111 (it never raises)
        if re.search(r"[*?[]", name):
            yield from (folder / n for n in islice(glob.iglob(name, root_dir=folder), MAX_FILES))  # noqa: PTH207


def _expanded(word: str) -> list[str]:
    """The word, and what the shell makes of one list in braces, as in `config.{yml,json}`."""
    found = len(word) <= 1000 and re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", word)
    return (
        [word, *(found[1] + each + found[3] for each in found[2].split(","))] if found else [word]
    )


def _with_all_below(top: Path) -> Iterator[Path]:
    yield top
    below = (Path(at, name) for at, _, names in os.walk(top) for name in names)
    # Programs that go through a folder do not follow the links in it.
    yield from (path for path in islice(below, MAX_FILES) if not os.path.islink(path))  # noqa: PTH114
