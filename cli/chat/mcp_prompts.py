"""The prompts of MCP servers, as commands of the chat: running one, /help and Tab."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...core.errors import AmanuError, UsageError
from ...core.results import Question
from ...core.settings import Settings
from ...core.text import one_line, printable
from ...tools.mcp.config import read_servers
from ...tools.mcp.prompts import SIGNED, PromptInfo, as_typed
from ..render.views import View

if TYPE_CHECKING:
    from ...agent.agent import Agent


def chosen(
    agent: "Agent", line: str, thread: str, view: View, pending: Question | None
) -> tuple[str, list[Any]]:
    """The message for a line, and the files that its prompt brings."""
    from ...agent.mcp_prompts import expanded, names_a_prompt

    if pending and names_a_prompt(agent, line, thread):
        raise UsageError("A prompt starts a task, and a question waits. /resume goes back to it.")
    with view.running():
        prompt = expanded(agent, line, thread)
    if prompt.text != line:  # the person has not seen what is sent in their name
        view.note(f"Prompt: {printable(one_line(SIGNED.sub('', prompt.text)))}")
    return prompt.text, prompt.files


def help_lines(prompts: list[PromptInfo]) -> list[str]:
    lines = (f"{each.usage:<18}  {each.description}".rstrip() for each in prompts)
    return [printable(" ".join(line.splitlines())) for line in lines]


def server_names(settings: Settings) -> list[str]:
    """The names in the servers' file. It starts none, so the chat does not have to wait."""
    with suppress(AmanuError):  # the next task reports it
        return [as_typed(n) for n, c in read_servers(settings.mcp_file).items() if not c.disabled]
    return []


def completions(
    typed: str, settings: Settings, prompts: Callable[[], list[PromptInfo]]
) -> dict[str, str]:
    """The commands that start with `typed`. It starts the servers only if one could match."""
    starts = (f"/{name}:" for name in server_names(settings))
    if not any(start.startswith(typed) or typed.startswith(start) for start in starts):
        return {}
    with suppress(AmanuError):
        found = {f"/{each.name}": printable(one_line(each.description, 80)) for each in prompts()}
        return {k: v for k, v in found.items() if k.startswith(typed) and k.isprintable()}
    return {}
