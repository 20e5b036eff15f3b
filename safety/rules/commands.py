"""Whether `allow` rules cover a command. Each of its parts needs a rule, or must only read."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import ToolError
from ..policy import may_be_granted
from ..shell.reads import only_reads
from ..shell.syntax import Command, UnprovenError, parse
from ..workspace import Workspace
from .programs import ASSIGNMENT, KEYWORDS, carriers, program
from .wildcards import fits, fits_in_order, words_of

MAX_COMMAND_CHARS = 20_000
_MAX_MOVES = 4  # changes of folder in one command
# These change how a program prints, and not what runs. `PATH=` or `LD_PRELOAD=` would.
_HARMLESS_VARIABLE = re.compile(
    r"(CI|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|LANG|LC_ALL|TZ|RUST_BACKTRACE"
    r"|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8))=[\w.+-]*"
)
# What follows one of these is a message or the name of a test, and says nothing of what is done.
_TAKES_PROSE = re.compile(r"-a?m|--message|-k|-t|-run|--grep")


@dataclass(frozen=True)
class CommandRule:
    pattern: str | None  # None: every command
    by_keystroke: bool = False  # it came from an answer, so it covers no deleting or sending


def uncovered(
    source: str, rules: Sequence[CommandRule], workspace: Workspace
) -> list[Command] | None:
    """The parts that still need an approval. None if no rule could cover the command."""
    if sys.platform == "win32" or len(source) > MAX_COMMAND_CHARS:
        return None  # the parser knows only bash
    try:
        parts = parse(source, with_outputs=True)
    except UnprovenError:
        return None
    left, moves, folders, any_rule = [], [], {workspace.root}, False
    for part in parts:
        if not part.words or part.words[0].text in KEYWORDS or len(moves) > _MAX_MOVES:
            return None
        if any(_covers(rule, part, folders, workspace) for rule in rules):
            any_rule = True
        # A path means something else after each `cd`, so those are part of the proof.
        elif not only_reads("\n".join([*moves, part.source]), workspace):
            left.append(part)
        if part.words[0].text in ("cd", "pushd", "popd"):
            moves.append(part.source)
            folders |= {Path(os.path.realpath(folder / part.words[-1].text)) for folder in folders}
    # A command that only reads may ask for another reason, as one in the background does.
    return left if left or any_rule else None


def _covers(rule: CommandRule, part: Command, folders: set[Path], workspace: Workspace) -> bool:
    written = [word.text for word in part.words]
    words = essential(part)
    if rule.pattern is not None:
        patterns = list(words_of(rule.pattern))
        if part.outputs or not (_fits(written, patterns) or _fits(words, patterns)):
            return False
        if len(folders) > 1 and any(map(_is_relative_file, patterns)):
            return False  # after a `cd`, `./build.sh` is another script
        # The wildcard stands for arguments. It is not a licence for some other command.
        if patterns != ["*"] and not set(carriers(_from_program(words))) <= set(patterns):
            return False
    else:
        patterns = []
    name = _from_program(words)[0]
    if any(word.between_wildcards and word.text == name for word in part.words):
        return False
    if rule.by_keystroke and deletes_or_sends(words):
        return False
    try:
        return all(_keeps_to_plain_files(part, name, patterns, at, workspace) for at in folders)
    except (ToolError, OSError):
        return False


def essential(part: Command) -> list[str]:
    """The command's words, without a time limit or a harmless variable before them."""
    words = [word.text for word in part.words]
    while len(words) > 1 and _HARMLESS_VARIABLE.fullmatch(words[0]):
        if not re.search(rf"(^|\s){re.escape(words[0])}\s", part.source):
            return words  # in quotes it is the name of a program
        words = words[1:]
    is_timed = words[0] == "timeout" and len(words) > 2 and re.fullmatch(r"\d+[smh]?", words[1])
    return words[2:] if is_timed else words


def _is_relative_file(pattern: str) -> bool:
    """Whether it names another file after a `cd`. An environment's programs count as the same."""
    is_file = re.fullmatch(r"[^-/=][^=]*(/[^=]*|\.[a-z]{1,4})", pattern)
    return bool(is_file) and not re.search(r"(env/|node_modules/\.)bin/|\.\.\.$", pattern)


def _from_program(words: list[str]) -> list[str]:
    return next((words[at:] for at, word in enumerate(words) if not ASSIGNMENT.match(word)), words)


def _fits(words: list[str], patterns: list[str]) -> bool:
    if len(patterns) == 1 and patterns[0].endswith("*"):  # `pytest*` is meant as `pytest* *`
        patterns = [*patterns, "*"]
    return fits_in_order(words, patterns, "*", _fits_word)


def _fits_word(word: str, pattern: str) -> bool:
    # `scripts/*` does not mean `scripts/../../bin/rm`, nor `py*` a variable called `py`.
    strays = ".." in word.split("/") or (ASSIGNMENT.match(word) and "=" not in pattern)
    return word == pattern or (fits(word, pattern) and not strays)


def _keeps_to_plain_files(
    part: Command, name: str, patterns: list[str], folder: Path, workspace: Workspace
) -> bool:
    """Whether it redirects only within the workspace, and names no guarded file unforeseen."""
    redirects = [*part.inputs, *part.outputs]
    if any(word.between_wildcards or word.text.startswith("/dev/") for word in redirects):
        return False
    for word in part.inputs:
        workspace.readable(str(folder / word.text))
    paths = [workspace.resolve(str(folder / word.text)) for word in part.outputs]
    named = [word.text for word in part.words if word.text not in (name, *patterns)]
    paths += [Path(os.path.realpath(folder / text.rpartition("=")[2])) for text in named]
    places = workspace.guarded_places() if paths else []
    return not any(workspace.is_guarded(path, places) for path in paths)


def deletes_or_sends(words: list[str]) -> bool:
    """Whether the words show it. A file's name does not count, so test_delete.py may be run."""
    name, *args = _from_program(words)
    telling = [name]
    for before, arg in zip([name, *args], args, strict=False):
        if re.match(r"(https?|ftp|s3|ssh)://", arg):
            return True
        is_file = re.fullmatch(r"[^-\s]\S*(/|::|\.\w)\S*", arg)
        if not is_file and not _TAKES_PROSE.fullmatch(before):
            telling.append(arg)
    discards = {"-f", "--force", "-D", "--amend", "--hard", "--abort"} & set(args)
    return bool(program(name) == "git" and discards) or not may_be_granted(" ".join(telling))
