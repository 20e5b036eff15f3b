"""The one list of tools: built-in ones and the user's own."""

from collections.abc import Iterable
from typing import Any

from ..core.errors import SettingsError
from ..core.results import Frozen
from ..core.settings import Settings
from ..core.text import suggest
from . import browser, messages, pdf, python, run_shell, web
from .ask_human import ask_human
from .base import Tool
from .edit_file import edit_file
from .functions import user_tool
from .list_files import list_files
from .read_file import read_file
from .terminate import terminate
from .write_file import write_file

BUILTINS = [
    read_file,
    list_files,
    write_file,
    edit_file,
    *run_shell.TOOLS,
    *python.TOOLS,
    *web.TOOLS,
    *browser.TOOLS,
    *pdf.TOOLS,
    *messages.TOOLS,
    ask_human,
    terminate,
]
# Each further tool makes a small model choose worse.
_FOR_SMALL_MODELS = {"read_file", "list_files", "write_file", "run_shell", "ask_human"}


class ToolInfo(Frozen):
    """A tool, and why it is not offered if it is `off`."""

    name: str
    source: str
    description: str
    off: str | None = None


class Registry:
    def __init__(self, user_tools: Iterable[Any] = ()) -> None:
        if callable(user_tools) or isinstance(user_tools, str):
            raise SettingsError("`tools` is a list of functions or LangChain tools.")
        self._user: dict[str, Tool] = {}
        for each in map(user_tool, user_tools):
            if self._user.setdefault(each.name, each) is not each:
                raise SettingsError(f"Two tools are named {each.name!r}. Rename one.")

    def check(self, settings: Settings) -> None:
        names = [each.name for each in BUILTINS]
        for name in settings.builtin_tools or ():
            if name not in names:
                raise SettingsError(f"There is no built-in tool {name!r}.{suggest(name, names)}")
        for each in BUILTINS:
            if each.name in self._user and not _why_off(each, settings, small=False):
                raise SettingsError(
                    f"A built-in tool is named {each.name!r} too. "
                    "Rename yours, or leave that one out of `builtin_tools`."
                )

    def offered(self, settings: Settings, *, small: bool = False) -> dict[str, Tool]:
        builtins = {t.name: t for t in BUILTINS if not _why_off(t, settings, small)}
        return builtins | self._user

    def describe(self, settings: Settings, *, small: bool) -> list[ToolInfo]:
        reasons = [(each, _why_off(each, settings, small)) for each in BUILTINS]
        reasons += [(each, None) for each in self._user.values()]
        return [
            ToolInfo(name=each.name, source=each.source, description=each.description, off=off)
            for each, off in reasons
        ]


def _why_off(builtin: Tool, settings: Settings, small: bool) -> str | None:
    if builtin is terminate and settings.tool_choice == "required":
        return None  # the only way left to finish
    chosen = settings.builtin_tools
    if chosen is not None and builtin.name not in chosen:
        return "not in builtin_tools"
    if builtin.unavailable and (missing := builtin.unavailable(settings)):
        return missing
    if small and chosen is None and builtin.name not in _FOR_SMALL_MODELS:
        return "prompted mode offers few tools; builtin_tools chooses them"
    return None
