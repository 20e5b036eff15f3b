"""`amanu mcp`. Its `add` is in mcp_add.py, because that needs no agent and so starts faster."""

from argparse import Namespace
from contextlib import suppress

from ..agent.agent import Agent
from ..core.errors import AmanuError, UsageError
from ..tools.mcp.editing import remove_server
from ..tools.mcp.prompts import as_typed
from .mcp_login import login, logout
from .output import report


def mcp(agent: Agent, args: Namespace) -> int | None:
    if args.target:
        raise UsageError(f"`amanu mcp {args.action}` takes one name at most.")
    actions = {"list": _list, "remove": _remove, "login": login, "logout": logout}
    return actions[args.action](agent, args)


def _list(agent: Agent, args: Namespace) -> None:
    servers = [each for each in agent.mcp_servers() if args.name in (None, each.name)]
    if args.name and not servers:
        raise UsageError(f"There is no MCP server {args.name!r} in {agent.settings.mcp_file}.")
    prompts, rows, lines = agent.mcp_prompts(), [], []
    for server in servers:
        own = [each.name for each in prompts if each.name.startswith(f"{as_typed(server.name)}:")]
        rows.append({**server.model_dump(), "prompts": own})
        lines.append(": ".join(filter(None, [server.name, server.state, server.reason])))
        lines += [f"  tools: {', '.join(server.tools) or 'none'}"] * (server.state == "connected")
        lines += [f"  prompts: /{', /'.join(own)}"] * bool(own)
    if not lines:
        lines = [
            f"There are no MCP servers in {agent.settings.mcp_file}. `amanu mcp add` adds one."
        ]
    report(args, rows, lines)


def _remove(agent: Agent, args: Namespace) -> None:
    if (name := args.name) is None:
        raise UsageError("Name the server: amanu mcp remove NAME.")
    with suppress(AmanuError):  # its tokens go too, but no fault in that may keep the entry
        agent.logout_mcp(name)
    remove_server(agent.settings, name)
    file = agent.settings.mcp_file
    report(args, [{"removed": name, "file": file}], [f"Removed {name} from {file}."])
