"""The chat's own commands, and telling one from a task."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...core.errors import UsageError
from ...core.text import suggest
from ...tools.mcp.prompts import command_in

# Each with its argument, and what it does.
COMMANDS = {
    "/new": ("", "start a new thread"),
    "/threads": ("[ID]", "list the threads, or switch to one"),
    "/resume": ("[ANSWER]", "carry on after a stop, or go back to a question"),
    "/undo": ("[--earlier]", "put back what the last task changed"),
    "/redo": ("", "take the last undo back"),
    "/model": ("[NAME]", "show this thread's model, or switch it"),
    "/mode": ("[MODE]", "show the mode, or switch to ask, auto or trust"),
    "/profile": ("[NAME]", "list the profiles, or switch to one, or to none"),
    "/rules": ("[revoke N]", "list what is allowed and denied, or revoke a rule"),
    "/memory": ("[ACTION]", "list what is remembered; add TEXT, forget N, or edit"),
    "/skills": ("", "list the skills"),
    "/cost": ("", "show what the task and the thread have used"),
    "/compact": ("", "summarise the history, to make room"),
    "/show": ("", "print this thread"),
    "/tools": ("", "list the tools"),
    "/help": ("", "print this"),
    "/exit": ("", "leave; so do exit and Ctrl-D"),
}
ACTIONS = {"/rules": ("list", "revoke"), "/memory": ("list", "add", "forget", "edit")}
_KEYS = {
    "Alt-Enter": "start a new line",
    "Up, Ctrl-R": "recall or search earlier messages",
    "@PATH": "attach a file, or a folder with its /",
    "Tab": "complete a command or a path",
    "Enter": "during a task, steer it with what you have typed",
    "Esc, Ctrl-C": "stop the task and keep the thread",
}
_LEAVING = ("exit", "quit", "/quit")


def parse(line: str) -> tuple[str, str] | None:
    """A command and its argument, or None if it is a message, as `/etc/hosts is what?` is."""
    line = line.strip()
    if line.lower() in _LEAVING:
        return "/exit", ""
    name, _, argument = line.partition(" ")
    if name in COMMANDS and "\n" not in line:
        if argument and not COMMANDS[name][0]:
            raise UsageError(f"{name} takes nothing after it.")
        return name, argument.strip()
    if re.fullmatch(r"/[a-z]{1,20}", line) and not Path(line).exists():
        raise UsageError(f"There is no command {line}.{suggest(line, COMMANDS)} /help lists them.")
    return None


def action_of(name: str, argument: str) -> dict[str, Any]:
    """The argument of `/rules` or `/memory`, as the command line's parser would give it."""
    action, *words = argument.split(None, 1) or ["list"]
    if action not in ACTIONS[name]:
        raise UsageError(f"After {name} comes one of: {', '.join(ACTIONS[name])}.")
    return {"action": action, "words": words}


def is_command(line: str) -> bool:
    """Whether the line is a command. A mistyped one counts, so that the model is not sent it."""
    try:
        return parse(line) is not None or command_in(line) is not None
    except UsageError:
        return True


def help_lines(prompts: Sequence[str] = ()) -> list[str]:
    usages = {f"{name} {argument}": about for name, (argument, about) in COMMANDS.items()}
    lines = [f"{usage:<18}  {about}" for usage, about in (usages | _KEYS).items()]
    return [*lines[: len(usages)], *prompts, *lines[len(usages) :]]
