"""The one list of tools: built-in ones, the user's own, and those of MCP servers."""

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import wait
from dataclasses import replace
from typing import Any

from ..core.briefing import Briefing
from ..core.errors import SettingsError
from ..core.results import Frozen
from ..core.settings import Settings
from ..core.settings.rules import check_tool_names
from ..core.skills import find_skills
from ..core.text import suggest
from .ask_human import ask_human
from .base import Tool
from .browser.browse import browse
from .delegate import delegate
from .files.append_file import append_file
from .files.edit_file import edit_file
from .files.list_files import list_files
from .files.query_table import query_table
from .files.read_file import read_file
from .files.write_file import write_file
from .find_tools.room import on_demand
from .find_tools.tool import find_tools, finder_for
from .functions import user_tool
from .mcp.offers import Offer
from .mcp.servers import ServerInfo, Servers
from .messages.send_email import send_email
from .messages.sms import check_sms_code, send_sms, send_sms_code
from .plan import plan
from .python.install_packages import install_packages
from .python.run_python import run_python
from .remember import remember
from .shell.run_shell import run_shell, shell_job
from .terminate import terminate
from .use_skill import use_skill
from .web.download import download
from .web.scrape import scrape
from .web.search import web_search
from .writing.generate_document import generate_document
from .writing.pdf.generate_pdf import generate_pdf

BUILTINS = [
    *(read_file, list_files, query_table, write_file, edit_file, append_file),
    *(run_shell, shell_job, run_python, install_packages),
    *(web_search, scrape, download, browse, generate_pdf, generate_document),
    *(send_email, send_sms, send_sms_code, check_sms_code),
    *(use_skill, remember, delegate, plan, ask_human, terminate),
]
# Each further tool makes a small model choose worse.
_FOR_SMALL_MODELS = [
    *(read_file, list_files, write_file, edit_file, append_file, run_shell, run_python),
    *(query_table, scrape, download, generate_pdf, generate_document, use_skill, ask_human),
]
# These came after users had named their own tools, so a user's tool of the same name wins.
_YIELDING = [
    *(append_file, query_table, generate_document, install_packages),
    *(use_skill, remember, delegate),
]
# Without these a task could neither ask nor give a typed result, so no profile takes them away.
_IN_EVERY_PROFILE = [ask_human, terminate]
# `find_tools` is no choice of the user's: it is there whenever other tools need it.
_NAMES = [*(each.name for each in BUILTINS), find_tools.name]
_NO_SKILLS = "there are no skills; `amanu skills` says where they go"


class ToolInfo(Frozen):
    """A tool, and why it is not offered if it is `off`."""

    name: str
    source: str
    description: str
    off: str | None = None
    on_demand: bool = False  # the model sees only its name, until it loads it with `find_tools`

    @classmethod
    def of(cls, tool: Tool, off: str | None = None, on_demand: bool = False) -> "ToolInfo":
        about = {"name": tool.name, "source": tool.source, "description": tool.description}
        return cls(**about, off=off, on_demand=on_demand)


class Registry:
    def __init__(self, user_tools: Iterable[Any] = (), *, attended: bool = False) -> None:
        if callable(user_tools) or isinstance(user_tools, str):
            raise SettingsError("`tools` is a list of functions or LangChain tools.")
        self.mcp = Servers(attended=attended)
        self._told: set[tuple[str, str]] = set()
        self._user: dict[str, Tool] = {}
        for each in map(user_tool, user_tools):
            if self._user.setdefault(each.name, each) is not each:
                raise SettingsError(f"Two tools are named {each.name!r}. Rename one.")
        self._builtins = [t for t in BUILTINS if not (t in _YIELDING and t.name in self._user)]
        self._taken = {*_NAMES, *self._user}

    def check(self, settings: Settings) -> None:
        self.mcp.configured(settings)
        for name in settings.builtin_tools or ():
            if name not in _NAMES:
                raise SettingsError(f"There is no built-in tool {name!r}.{suggest(name, _NAMES)}")
        schemas = {name: tool.parameters for name, tool in self._user.items()}
        check_tool_names([*settings.allow, *settings.deny], _NAMES, schemas)
        for each in self._builtins:
            if each.name in self._user and not _why_off(each, settings, small=False):
                raise SettingsError(
                    f"A built-in tool is named {each.name!r} too. "
                    "Rename yours, or leave that one out of `builtin_tools`."
                )

    async def refresh(self, settings: Settings, thread: str) -> list[str]:
        """Bring the MCP tools up to date. Returns what this thread has not yet been told."""
        if not self.mcp.configured(settings):  # `check` has read the file
            return []
        await self.mcp.started(settings)
        return await asyncio.to_thread(self._news, settings, thread)

    def _news(self, settings: Settings, thread: str) -> list[str]:
        offers = self._offers(settings)
        standing = [f"{s.label} is down: {s.failure}" for s in offers if s.failure]
        standing += [complaint for offer in offers.values() for complaint in offer.complaints]
        news = [text for text in standing if (thread, text) not in self._told]
        self._told.update((thread, text) for text in news)
        for server in offers:
            while server.news:
                news.append(server.news.popleft())
        return news

    def _offers(self, settings: Settings) -> dict[Any, Offer]:
        offers = self.mcp.offers(settings, self._taken)
        return {server: _narrowed(offer, settings) for server, offer in offers.items()}

    def offered(
        self,
        settings: Settings,
        *,
        small: bool | None = False,
        briefing: Briefing | None = None,
        before: Mapping[str, Tool] | None = None,
    ) -> dict[str, Tool]:
        """All that may be called. If they are many, `find_tools/room.py` says which are sent.

        With `small` as None, the tools that a model of either size may have been offered.
        A task's `briefing` says whether it has skills. Without one, they are looked for.
        What was offered `before` is taken to be set up still, which spares a search of PATH.
        """
        tools = [
            tool
            for tool in self._builtins
            if not _why_off(tool, settings, small, is_set_up=(before or {}).get(tool.name) is tool)
        ]
        if not (_has_skills(settings) if briefing is None else "skills" in briefing):
            tools = [tool for tool in tools if tool is not use_skill]
        tools += [tool for tool in self._user.values() if not _not_in_profile(tool, settings)]
        tools += [tool for offer in self._offers(settings).values() for tool in offer.tools]
        return {tool.name: tool for tool in tools}

    def describe(
        self, settings: Settings, *, small: bool, window: Callable[[], int | None]
    ) -> list[ToolInfo]:
        """Every tool. It waits for the MCP servers to start."""
        wait(self.mcp.sync(settings))
        offered = self.offered(settings, small=small)
        # To learn the window may load the list of models, and built-in tools are always sent.
        size = window() if any(tool.source != "built-in" for tool in offered.values()) else None
        hidden = on_demand(offered.values(), size)
        found = [
            ToolInfo.of(
                t, None if offered.get(t.name) is t else _why_off(t, settings, small) or _NO_SKILLS
            )
            for t in self._builtins
        ]
        found += [ToolInfo.of(finder_for(offered, hidden, size))] if hidden else []
        found += [
            ToolInfo.of(t, _not_in_profile(t, settings), t.name in hidden)
            for t in self._user.values()
        ]
        for server, offer in self._offers(settings).items():
            found += [ToolInfo.of(t, None, t.name in hidden) for t in offer.tools]
            found += [
                ToolInfo(name=name, source=f"mcp:{server.name}", description="", off=reason)
                for name, reason in offer.off.items()
            ]
        return found

    def unknown_in_profile(self, settings: Settings) -> list[str]:
        """What to say of each name in the profile's `tools` that is probably misspelt."""
        known = [*_NAMES, *self._user]
        return [
            f"The profile {profile.name} lists {name!r}, and there is no such tool."
            + suggest(name, known)
            for profile in settings.applied_profiles[-1:]
            for name in profile.tools or ()
            if name not in known and not re.search(r"__|[*?:]", name)  # a server's, or a pattern
        ]

    def servers(self, settings: Settings) -> list[ServerInfo]:
        """Every MCP server. It waits for them to start."""
        wait(self.mcp.sync(settings))
        found = {n: ServerInfo(name=n, state="disabled") for n in self.mcp.configured(settings)}
        for server, offer in self._offers(settings).items():
            found[server.name] = ServerInfo.of(server, offer)
        return list(found.values())


def _has_skills(settings: Settings) -> bool:
    return any(not skill.off for skill in find_skills(settings))


def _not_in_profile(tool: Tool, settings: Settings) -> str | None:
    for profile in settings.applied_profiles:
        if not profile.keeps(tool.name, tool.source) and tool not in _IN_EVERY_PROFILE:
            return f"not among the tools of the profile {profile.name}"
    return None


def _narrowed(offer: Offer, settings: Settings) -> Offer:
    if not settings.profile:
        return offer
    off = {t.name: reason for t in offer.tools if (reason := _not_in_profile(t, settings))}
    return replace(offer, tools=[t for t in offer.tools if t.name not in off], off=offer.off | off)


def _why_off(
    builtin: Tool, settings: Settings, small: bool | None, *, is_set_up: bool = False
) -> str | None:
    if builtin.ends_task and settings.tool_choice == "required":
        return None  # the only way left to finish
    chosen = settings.builtin_tools
    if chosen is not None and builtin.name not in chosen:
        return "not in builtin_tools"
    if reason := _not_in_profile(builtin, settings):
        return reason
    if not is_set_up and builtin.unavailable and (missing := builtin.unavailable(settings)):
        return missing
    if small and chosen is None and builtin not in _FOR_SMALL_MODELS:
        return "a small model is offered few tools; builtin_tools chooses them"
    if small is False and chosen is None and builtin is append_file:
        return "only a small model needs it; builtin_tools chooses it"
    return None
