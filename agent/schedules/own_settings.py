"""A schedule's own settings: what is stored of them, and the agent that runs with them."""

import copy
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from ...core.errors import SettingsError
from ...core.settings.sources import Sources, _read_dotenv
from ...models.pool import Models
from ...storage.schedules import ScheduleRecord
from ...tools.mcp.servers import Servers
from ..agent import Agent
from ..planning import check_settings, make_workspace

# What a schedule takes from the program that runs it, besides all that cannot be stored, such as
# keys and hooks. Its mode is not here: `amanu web --mode trust` must not loosen every schedule.
_LENT = {"model", "base_url", "api", "price", "config", "mcp_config", "deny", "require_sandbox"}


class _SharedServers(Models):
    """An embedded model takes gigabytes, so all firings use the runner's, which stops it."""

    def __init__(self, runners: Models) -> None:
        super().__init__()
        self._servers = runners._servers

    def close(self) -> None:
        pass


def to_store(agent: Agent, given: dict[str, Any]) -> dict[str, Any]:
    """The record's fields for the agent's settings with `given` on top, if a task could start."""
    agents = agent._services.sources
    given = {name: value for name, value in given.items() if value != ""}  # a form's empty field
    own = Sources.gather(given, agents.has_own_endpoint).keywords
    stored = replace(agents, keywords=own).to_remember()["keywords"]
    if unfit := next((name for name in own if name not in {*stored, "workspace"}), None):
        raise SettingsError(
            f"A schedule stores no keys and only plain values, so it cannot keep this {unfit}. "
            "Put it in config.toml or the environment, or give it to the agent that runs schedules."
        )
    sources = replace(agents, keywords=own).under({"keywords": agents.keywords})
    settings = sources.settings()
    check_settings(settings, agent._services)
    if missing := next((path for path in settings.read_dirs if not path.exists()), None):
        raise SettingsError(f"Cannot read {missing} (--add-dir, read_dirs): it does not exist.")
    make_workspace(settings)
    places = {"workspace": str(settings.workspace), "started_in": str(agents.folder)}
    notify = agents.environment.get("notify", {}) | agents.keywords.get("notify", {})
    channels = [name for name in ("email", "webhook") if notify.get(name)]
    return {**places, "options": sources.to_remember(), "channels": channels}


def shown(record: ScheduleRecord) -> dict[str, Any]:
    return {
        **record.options["environment"],
        **record.options["keywords"],
        "workspace": record.workspace,
    }


def agent_for(record: ScheduleRecord, runner: Agent) -> Agent:
    """A new agent with the runner's store, tools and callbacks, and the schedule's settings."""
    # Any other task would make the folder, and then report on an empty one.
    if not Path(record.workspace).is_dir():
        raise SettingsError(f"Its folder, {record.workspace}, is missing.")
    theirs = runner._services
    agent = Agent(**theirs.sources.keywords)
    sources = _sources(record, runner, agent._services.sources)
    registry = copy.copy(theirs.registry)
    registry.mcp = Servers()  # they stop when this agent closes, which the runner's must not
    parts = {
        "registry": registry,
        "callbacks": theirs.callbacks,
        "models": _SharedServers(theirs.models),
    }
    agent._services = replace(
        agent._services, sources=sources, settings=sources.settings(), **parts
    )
    return agent


def _sources(record: ScheduleRecord, runner: Agent, now: Sources) -> Sources:
    storable = now.to_remember()["keywords"].keys() - _LENT
    lent = {name: value for name, value in now.keywords.items() if name not in storable}
    own = Sources.gather(record.options["keywords"], now.has_own_endpoint).keywords
    own |= {
        "workspace": Path(record.workspace),
        "home": runner.settings.home,
        "database_url": runner.settings.database_url or SecretStr(""),
    }
    # Cron starts in another folder, so the key is also looked for where the schedule was added.
    beside = _read_dotenv(Path(record.started_in, ".env"))
    keys = runner._services.sources.provider_keys | now.provider_keys
    keys |= {k: v for k, v in beside.items() if k.endswith("_API_KEY") and not os.environ.get(k)}
    sources = replace(now, keywords=own, provider_keys=keys, folder=Path(record.started_in))
    return sources.under({**record.options, "keywords": lent})
