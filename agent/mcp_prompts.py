"""A typed line that names a prompt of an MCP server, for the chat, `run` and the web app."""

from typing import TYPE_CHECKING

from ..tools.mcp.prompts import FilledPrompt, as_typed, command_in

if TYPE_CHECKING:
    from .base import AgentBase


def names_a_prompt(agent: "AgentBase", line: str, thread: str | None) -> bool:
    """Whether the line names a known server. If not, it is a message, as `/data:ro?` may be."""
    if not (command := command_in(line)):
        return False
    settings = agent.settings_of(thread) if thread else agent.settings
    servers = agent._services.registry.mcp.configured(settings)
    return command[0].partition(":")[0] in map(as_typed, servers)


def expanded(agent: "AgentBase", line: str, thread: str | None) -> FilledPrompt:
    """The prompt that the line names, filled in; or else the line as it is."""
    if (command := command_in(line)) and names_a_prompt(agent, line, thread):
        return agent.mcp_prompt(*command, thread=thread)
    return FilledPrompt(line)
