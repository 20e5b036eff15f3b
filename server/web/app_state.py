"""What all the pages and tabs of one running web app share."""

import asyncio
import logging
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from starlette.requests import Request

from ...agent.agent import Agent
from ...agent.ids import new_thread_id
from ...agent.inbox import Inbox
from ...agent.schedules import Schedules
from ...core.errors import AmanuError
from ...core.settings import Settings
from .setup import Download

if TYPE_CHECKING:
    from ...tools.mcp.sign_in.login import Login

THREADS_LISTED = 40
_SCHEDULE_SECONDS = 5
_ANSWERS_KEPT = 1000
logger = logging.getLogger("amanu")


@dataclass
class AppState:
    agent: Agent
    download: Download = field(default_factory=Download)
    version: int = 0  # goes up with each action, so that other tabs look again at once
    closing: bool = False
    schedule_error: str = ""  # why the schedules cannot run, if they cannot
    logins: dict[str, "Login"] = field(default_factory=dict)  # the latest, by MCP server

    def __post_init__(self) -> None:
        # Tools keep their screenshots and latest output only once someone has asked for them.
        self.agent.live("")
        self.schedules, self.inbox = Schedules(self.agent), Inbox(self.agent)
        # Each form has a random name in its field `once`. One that comes again gets this answer.
        self.answers: OrderedDict[str, asyncio.Future[Any]] = OrderedDict()

    def agent_of(self, thread: str) -> Agent:
        """The agent that runs the thread. A schedule's run has one of its own."""
        return self.schedules.agent_of(thread) or self.agent

    def defaults(self) -> Settings:
        """Read afresh, since the first screen may have written a model into the file."""
        return self.agent.settings_of(new_thread_id())

    def sidebar(self, search: str = "", limit: int = THREADS_LISTED) -> dict[str, Any]:
        """It reads the store, so call it from a thread."""
        threads = self.agent.threads(limit=limit + 1, search=search)
        return {
            "threads": threads[:limit],
            "more": limit + 5 * THREADS_LISTED if len(threads) > limit else None,
            "search": search,
            "unread": len(self.inbox.all()),
        }

    def keep_answer(self, once: str, answer: asyncio.Future[Any]) -> None:
        self.answers[once] = answer
        if len(self.answers) > _ANSWERS_KEPT:
            self.answers.popitem(last=False)

    async def run_schedules(self) -> None:
        while True:
            try:
                if await asyncio.to_thread(self.schedules.start):
                    self.version += 1
                self.schedule_error = ""
            except (AmanuError, OSError) as error:  # the store may be back by the next try
                if self.schedule_error != str(error):
                    logger.warning("The schedules cannot run: %s", error)
                self.schedule_error = str(error)
            await asyncio.sleep(_SCHEDULE_SECONDS)


def state_of(request: Request) -> AppState:
    return request.app.state.shared
