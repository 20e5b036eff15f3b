"""Recognising a command that only looks, but cannot be proven to, such as `git status`.

A repository's settings can make git run any code. So a look runs in the sandbox, with the workspace
read-only and no network, and that is what makes it harmless. The lists here decide something else:
a command that means to write, or to read beyond the workspace, is put to the person and not left to
fail. That is why they can name the options to refuse, where `reads.py` names those to accept.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import ToolError
from ..repository import repository_folders, top_of
from ..workspace import Workspace
from .reads import check, each_command, paths_of
from .syntax import Command, UnprovenError, Word, require

# Each program, with its options that write, run programs, follow links or read a list of files.
_PROGRAMS = {
    "rg": "-L --follow --pre --hostname-bin",
    "fd": "-L -x -X --follow --exec --exec-batch",
    "fdfind": "-L -x -X --follow --exec --exec-batch",
    "tree": "-l -o -R --fromfile",
    "file": "-C -f --compile --files-from",
    "jq": "-f -L --from-file --library-path",
    "xxd": "-r -revert",
    "printf": "-v",
    "test": "-v -R",
    "egrep": "-R --dereference-recursive",
    "fgrep": "-R --dereference-recursive",
    **dict.fromkeys(("base64", "column", "comm", "fold", "hexdump", "join", "nproc", "od"), ""),
    **dict.fromkeys(("paste", "pdfinfo", "readlink", "realpath", "rev", "seq", "strings"), ""),
    **dict.fromkeys(("which", "type", "zcat", "zipinfo"), ""),
}
# Other programs count as a look only if the whole command has one of these forms.
_WHOLE_COMMANDS = (
    r"[\w.+-]+ --version|(python3?|cargo|rustc|pip3?) -V|(node|npm|ruby|php|perl) -v",
    r"(go|git) version|javac? -version|command -v( [\w.+-]+)+",
    r"(python3? -m )?pip3? (--version|list( --format=\w+)?|freeze|show( \w[\w.-]*)+)",
    r"unzip -l [^-\s]\S*|tar -?t[vzjJ]*f [^-\s:][^\s:]*|xargs( -[0r])* wc( -[clmw]+)*",
)
_FORMS = re.compile("|".join(_WHOLE_COMMANDS))
_ADDRESS = r"(\d+(~\d+)?|\$|\+\d+|/([^/\\\n]|\\.)*/I?)"
_REPLACE = "|".join(rf"s{c}(([^{c}\\\n]|\\.)*{c}){{2}}[gpiI\d]*" for c in ("/", r"\|", "#"))
_SED_STEP = rf"({_ADDRESS}(,{_ADDRESS})?!? *)?([pdq=l]|{_REPLACE})"
_SED_SCRIPT = re.compile(rf"{_SED_STEP}( *; *{_SED_STEP})*;?")
_BEYOND_JQ = re.compile(r"(?<![.\w])(env|import|include)\b|\$ENV")
_BEYOND_AWK = re.compile(r"system|getline|ENVIRON|ARGV|@|(?<!\|)\|(?!\|)|print[^;}]*>")

_GIT_LOOKS = {
    *"annotate blame cat-file check-attr check-ignore cherry count-objects describe diff".split(),  # noqa: SIM905
    *"diff-files diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base".split(),  # noqa: SIM905
    *"name-rev range-diff rev-list rev-parse shortlog show show-branch show-ref status".split(),  # noqa: SIM905
    "whatchanged",
}
# These subcommands count as a look only if their operands fit the pattern.
_GIT_FORMS = {
    "config": r"(get )?(user\.(name|email)|(core|init|branch|remote)\.\S+)",
    "reflog": r"(?!expire|delete|drop|write).*",
    "remote": r"(get-url \S+)?",
    "stash": r"(list|show)( .*)?",
    "submodule": r"(status.*)?",
    "symbolic-ref": r"\S+",
    "worktree": "list",
}
_GIT_FORM_OPTIONS = {
    "config": "--get --get-all --local --global",
    "symbolic-ref": "--short -q --quiet",
}
# With one of these options, `branch` and `tag` only list, so they may have operands.
_LISTS = r"-l|--(list|contains|no-contains|merged|no-merged|points-at)(=.*)?"
_LIST_STYLE = (
    r"-[arvi]+|-n\d*|--(all|remotes|verbose|show-current|sort|format)(=.*)?"
    r"|--(no-)?(color|column|abbrev)(=.*)?"
)
_GIT_BEFORE_SUBCOMMAND = r"--no-pager|-P|--no-optional-locks|--literal-pathspecs"
_GIT_SETTING = r"(color\.\w+|core\.quotepath)=\w+|core\.pager=(cat)?"
_GIT_REFUSED = "--output --no-index --contents --open-files-in-pager --show-signature --help"


def look_needs(source: str, workspace: Workspace) -> list[Path] | None:
    """The folders outside the workspace that a look must be shown. None if it is no look."""
    needed: list[Path] = []

    def check_look(command: Command, folder: Path, workspace: Workspace) -> list[Path]:
        try:
            return check(command, folder, workspace)
        except UnprovenError:
            needed.extend(_check(command, folder, workspace))
            return []

    return list(dict.fromkeys(needed)) if each_command(source, workspace, check_look) else None


def _check(command: Command, folder: Path, workspace: Workspace) -> list[Path]:
    """Raises unless the command only looks. Returns the outside folders that it needs."""
    require(command.words and not command.words[0].between_wildcards)
    name, *args = texts = [word.text for word in command.words]
    for word in (*command.inputs, *(word for word in command.words if word.between_wildcards)):
        paths_of(word, folder, workspace)
    require(re.fullmatch(r"[\w.+-]+", name))
    if name == "git" and not _FORMS.fullmatch(" ".join(texts)):
        return _check_git(args, folder, workspace)
    if name == "sed":
        args = _sed_files(args)
    elif name == "awk":
        require(all(re.match("-[Fv]|[^-]", arg) and not _BEYOND_AWK.search(arg) for arg in args))
    elif not _FORMS.fullmatch(" ".join(texts)):
        require(name in _PROGRAMS and not _has_option(args, _PROGRAMS[name]))
        require(name != "jq" or not any(map(_BEYOND_JQ.search, args)))
        require(name != "xxd" or sum(not re.match(r"-|\d+$", arg) for arg in args) < 2)
    _stay_inside(args, folder, workspace)
    # These skip what the repository ignores, which may be written down above the workspace.
    return (repository_folders(folder, workspace) or []) if name in ("rg", "fd", "fdfind") else []


def _check_git(args: list[str], folder: Path, workspace: Workspace) -> list[Path]:
    while args and args[0].startswith("-"):
        if args[0] == "-C" and args[1:]:
            folder, args = paths_of(Word(args[1]), folder, workspace)[0], args[2:]
        elif args[0] == "-c" and args[1:]:
            require(re.fullmatch(_GIT_SETTING, args[1], re.IGNORECASE))
            args = args[2:]
        else:
            require(re.fullmatch(_GIT_BEFORE_SUBCOMMAND, args[0]))
            args = args[1:]
    require(args)
    verb, *args = args
    options = [arg for arg in args if arg.startswith("-")]
    operands = [arg for arg in args if not arg.startswith("-")]
    if verb in ("branch", "tag"):
        require(all(re.fullmatch(f"{_LISTS}|{_LIST_STYLE}", option) for option in options))
        require(not operands or any(re.fullmatch(_LISTS, option) for option in options))
    elif verb in _GIT_FORMS:
        require(re.fullmatch(_GIT_FORMS[verb], " ".join(operands)))
        require(verb != "stash" or args[0] == operands[0])  # `stash -m list` saves one
        if allowed := _GIT_FORM_OPTIONS.get(verb):
            require(set(options) <= set(allowed.split()))
    else:
        require(verb in _GIT_LOOKS)
    require(not _has_option(args, _GIT_REFUSED + " -O --untracked" * (verb == "grep")))
    _stay_inside(args, folder, workspace)
    for name in (operand.partition(":")[2] for operand in operands):  # as in `HEAD:src/a.py`
        if name and (top := top_of(folder)):
            _stay_inside(
                [name.lstrip("/")], folder if re.match(r"\.\.?/", name) else top, workspace
            )
    if (needed := repository_folders(folder, workspace)) is None:
        raise UnprovenError
    return needed


def _sed_files(args: list[str]) -> list[str]:
    """Raises unless every script only prints, skips or replaces."""
    require(all(re.fullmatch("-[nErs]*e?|--quiet|[^-].*", arg, re.DOTALL) for arg in args))
    scripts = [n + 1 for n, arg in enumerate(args) if re.fullmatch(r"-\w*e", arg)]
    operands = [n for n, arg in enumerate(args) if not arg.startswith("-")]
    scripts = scripts or operands[:1]
    require(scripts and all(n in operands and _SED_SCRIPT.fullmatch(args[n]) for n in scripts))
    return [args[n] for n in operands if n not in scripts]


def _has_option(args: list[str], refused: str) -> bool:
    """Whether one of the options is given, even run together with others or cut short."""
    for name in (arg.partition("=")[0] for arg in args):
        letters = re.match("-([a-zA-Z0-9]*)", name)
        for option in refused.split():
            is_cut_short = len(name) > 3 and option.startswith(name)
            if is_cut_short or (letters and len(option) == 2 and option[1] in letters[1]):
                return True
    return False


def _stay_inside(args: list[str], folder: Path, workspace: Workspace) -> None:
    """Raises if any part of an argument names something that file tools may not read."""
    for name in (name for arg in args for name in _possible_paths(arg)):
        require(not name.startswith(("/dev/", "/proc/")))
        try:
            workspace.readable(str(folder / name))
        except (ToolError, OSError):  # it may be a pattern, as in `rg /api/users`
            require(not os.path.lexists(folder / name))


def _possible_paths(arg: str) -> Iterator[str]:
    yield arg
    if arg.startswith("--"):
        yield arg.partition("=")[2]
    elif letters := re.match("-[a-zA-Z0-9]+", arg):  # as in `-if../list`, but not awk's `-F/`
        yield arg[letters.end() :] if arg[letters.end() :] != "/" else ""
