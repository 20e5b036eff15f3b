"""The prefix that an approval offers for a command: wide enough to help, and no wider."""

import re
import shlex

from ..policy import may_be_granted
from .programs import (
    ASSIGNMENT,
    CHANGERS,
    COPIERS,
    INTERPRETER,
    RUNNERS,
    SHELLS,
    VIEWERS,
    WITH_SUBCOMMANDS,
    WRAPPERS,
    program,
)

# With any arguments, each of these could run anything, reach any file, delete or send.
_NO_PREFIX_IS_SAFE = {
    *(WRAPPERS | VIEWERS | COPIERS | CHANGERS - {"mkdir", "touch"}),
    *"find fd sed awk gawk tar zip unzip vi vim nano emacs gdb open xdg-open crontab at".split(),  # noqa: SIM905
    *"sqlite3 psql mysql mongosh redis-cli osascript tmux screen http R tclsh expect".split(),  # noqa: SIM905
    *"docker podman kubectl helm terraform aws gcloud az systemctl hg svn".split(),  # noqa: SIM905
    *"dropdb dropuser userdel mailx msmtp swaks rclone s3cmd gsutil lftp".split(),  # noqa: SIM905
    *". source cd pushd popd export set unset alias trap declare typeset readonly let".split(),  # noqa: SIM905
    *"read mapfile readarray printf test hash enable shopt compgen jobs fc wait".split(),  # noqa: SIM905
}
_GIT = {*"add blame commit describe diff grep init log ls-files rev-parse show status".split()}  # noqa: SIM905
_RUNS_ANYTHING = {"exec", "x", "dlx", "eval", "shell", "tool", "env", "config", "explore"}
_MODULES_THAT_RUN_ANYTHING = {"timeit", "pdb", "cProfile", "profile", "trace", "runpy", "code"}
_NAME = re.compile(r"\w[\w:.-]*")


def prefix_of(words: list[str]) -> str | None:
    """Such as `pytest *` or `git commit *`. None if the command has no sensible prefix."""
    kept = _lead(words)
    if not kept or any("*" in word or not word.isprintable() for word in kept):
        return None
    return f"{shlex.join(kept)} *" if may_be_granted(" ".join(kept)) else None


def _lead(words: list[str]) -> list[str] | None:
    """The first words, which say what is run."""
    if not words or words[0].startswith("-"):
        return None
    name, second = program(words[0]), "".join(words[1:2])
    if ASSIGNMENT.match(words[0]) or name in ("npx", "bunx", "uvx"):
        return _lead_of_wrapped(words, 1)
    if (name, second) in RUNNERS or (name, second) == ("coverage", "run"):
        return words[:4] if words[2:3] == ["-m"] and len(words) > 3 else _lead_of_wrapped(words, 2)
    if INTERPRETER.fullmatch(name) and second == "-m" and len(words) > 2:
        rest = None if words[2] in _MODULES_THAT_RUN_ANYTHING else _lead(words[2:])
        return rest and [*words[:2], *rest]
    if INTERPRETER.fullmatch(name) or name in SHELLS:
        return words[:2] if re.fullmatch(r"[^-].*\.\w+", second) else None  # with its script
    if name in _NO_PREFIX_IS_SAFE or (name == "git" and second not in _GIT):
        return None
    if name not in WITH_SUBCOMMANDS:
        return words[:1]
    # `npm run` and `uv pip` say too little, so the next word belongs to the prefix.
    length = 3 if second in ("run", "run-script", "pip", "task") else 2
    is_named = len(words) >= length and all(_NAME.fullmatch(word) for word in words[1:length])
    return words[:length] if is_named and second not in _RUNS_ANYTHING else None


def _lead_of_wrapped(words: list[str], count: int) -> list[str] | None:
    """The `_lead` of a command whose first `count` words only start another, as `uv run` does."""
    rest = _lead(words[count:])
    return rest and [*words[:count], *rest]
