"""The chat's own commands, and telling one from a task."""

import re
from pathlib import Path

from ...core.errors import UsageError
from ...core.text import suggest

# Each with its argument, and what it does.
COMMANDS = {
    "/new": ("", "start a new thread"),
    "/threads": ("[ID]", "list the threads, or switch to one"),
    "/resume": ("[ANSWER]", "carry on after a stop, or go back to a question"),
    "/undo": ("[--earlier]", "put back what the last task changed"),
    "/redo": ("", "take the last undo back"),
    "/model": ("[NAME]", "show this thread's model, or switch it"),
    "/mode": ("[MODE]", "show the mode, or switch to ask, auto or trust"),
    "/cost": ("", "show what the task and the thread have used"),
    "/compact": ("", "summarise the history, to make room"),
    "/show": ("", "print this thread"),
    "/tools": ("", "list the tools"),
    "/help": ("", "print this"),
    "/exit": ("", "leave; so do exit and Ctrl-D"),
}
_KEYS = {
    "Alt-Enter": "start a new line",
    "Up, Ctrl-R": "recall or search earlier messages",
    "@PATH": "attach a file, or a folder with its /",
    "Tab": "complete a command or a path",
    "Ctrl-C": "stop the task; the next message steers it",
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


def help_lines() -> list[str]:
    usages = {f"{name} {argument}": about for name, (argument, about) in COMMANDS.items()}
    return [f"{usage:<18}  {about}" for usage, about in (usages | _KEYS).items()]
