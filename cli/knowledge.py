"""The commands `memory`, `skills` and `profiles`."""

import os
import shlex
import subprocess
import sys
from argparse import Namespace

from ..agent.agent import Agent
from ..core.errors import UsageError
from ..core.text import count, one_line
from ..storage.memory import MAX_CHARS, MAX_FACTS, MemoryFile, on_one_line, within_limits
from .output import remark, report


def memory(agent: Agent, args: Namespace) -> None:
    words = " ".join(args.words)
    if args.action == "add":
        agent.memory.add(words)
        _tell(args, "remembered", on_one_line(words))
    elif args.action == "forget":
        if not words.strip():
            raise UsageError("Give the number of the fact to forget, or some of its words.")
        is_number = words.isdecimal() and len(words) <= 3
        _tell(args, "forgot", agent.memory.forget(int(words) if is_number else words).text)
    elif words:
        raise UsageError(f"`memory {args.action}` takes no text. `memory add TEXT` keeps a fact.")
    else:
        if args.action == "edit":
            _edit(MemoryFile(agent.memory.path))
        _list_facts(agent, args)
    if not agent.settings.memory:
        remark("The setting memory is false, so the model is shown none of it.")


def _tell(args: Namespace, what: str, text: str) -> None:
    report(args, [{what: text}], [f"{what.capitalize()}: {text}"])


def _list_facts(agent: Agent, args: Namespace) -> None:
    facts = agent.memory.facts()
    lines = [f"{number:>2}. {fact}" for number, fact in enumerate(facts, 1)]
    nothing = "Nothing is remembered yet. `amanu memory add TEXT` keeps a fact."
    report(args, facts, lines, if_empty=nothing)
    if over := len(facts) - len(within_limits(facts)):
        limits = f"{MAX_FACTS} facts and {MAX_CHARS:,} characters"
        remark(f"The model is not shown {count(over, 'fact')}: memory holds {limits} at most.")


def _edit(file: MemoryFile) -> None:
    is_windows = sys.platform == "win32"
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or (sys.stdin and sys.stdin.isatty())):
        raise UsageError(f"There is no terminal for an editor. Set EDITOR, or open {file.path}.")
    editor = editor or ("notepad" if is_windows else "vi")
    file.create()
    try:
        status = subprocess.call([*shlex.split(editor, posix=not is_windows), str(file.path)])
    except (OSError, ValueError):
        raise UsageError(f"Cannot start {editor!r}. Set EDITOR, or open {file.path}.") from None
    if status:
        raise UsageError(f"{editor!r} ended with status {status}. The file is {file.path}.")


def skills(agent: Agent, args: Namespace) -> None:
    found, lines = agent.skills(getattr(args, "thread", None)), []
    for each in found:
        about = f"off: {each.off}" if each.off else one_line(each.description, 200)
        lines += [f"{each.name}  ({each.folder})", f"  {about}"]
    example = agent.settings.home / "skills" / "NAME" / "SKILL.md"
    report(args, found, lines, if_empty=f"There are no skills. One is a file such as {example}.")


def profiles(agent: Agent, args: Namespace) -> None:
    found, lines = agent.profiles(), []
    width = min(max(len(each.name) for each in found), 32)
    for each in found:
        about = f"off: {each.problem}" if each.problem else each.description
        model = f" (model {each.model})" if each.model else ""
        is_own = each.path.is_relative_to(agent.settings.home) and not each.problem
        lines.append(f"{each.name:<{width}}  {about}{model}" + f" ({each.path})" * is_own)
    report(args, found, lines, fitted=True)
