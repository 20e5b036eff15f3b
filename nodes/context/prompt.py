"""All that a request holds besides the history: the system prompt, the tools and any examples.

The system prompt is a list of sections. They are made from the task's briefing, so the prompt stays
the same from step to step and a provider's cache can serve it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from langchain_core.messages import (
    AnyMessage,
    HumanMessage,
    SystemMessage,
    convert_to_openai_messages,
)

from ...core.history import mark, position
from ...core.state import Loaded, State
from ...core.text import encodable
from ...models.pool import Model
from ...models.prompted.format import as_sent
from ...tools.base import Tool
from ...tools.use_skill import task_skills, use_skill
from .. import prompts
from ..run_context import RunContext
from ..small import teaching
from . import servers, skills
from .briefing import briefed
from .on_demand import hidden_names, in_view, loaded_now
from .tokens import tokens_in, total
from .window import FOR_THE_REPLY, Window

_FOR_SKILLS = 0.6  # of the room for the history


@dataclass(frozen=True)
class Prompt:
    messages: list[AnyMessage]  # those that go before the history
    schemas: list[dict[str, Any]]
    tokens: int  # of both
    # How the prompt starts for everyone, in Amanu's own words alone: its messages and its tools.
    public: tuple[list[AnyMessage], list[dict[str, Any]]] = ([], [])
    skills: Sequence[AnyMessage] = ()  # the loaded ones, which are sent whatever is compacted
    loaded: Sequence[Loaded] = ()  # the tools among `schemas` that are found on demand


def _situation(state: State, run: RunContext, window: Window) -> list[str]:
    if run.settings.system_prompt is not None or window.model.small:
        return []
    today = state.get("briefing", {}).get("today") or str(date.today())
    return [prompts.SITUATION.format(workspace=run.settings.workspace, today=today)]


def _python(state: State, run: RunContext, window: Window) -> list[str]:
    libraries = state.get("briefing", {}).get("libraries")
    if run.settings.system_prompt is not None or window.model.small or libraries is None:
        return []
    text = prompts.LIBRARIES.format(", ".join(libraries) or "no data or office library")
    return [text] if run.tools.keys() & {"run_python", "run_shell"} else []


def _other_folders(state: State, run: RunContext, window: Window) -> list[str]:
    outside = (p for p in run.settings.read_dirs if not p.is_relative_to(run.workspace.root))
    folders = [encodable(str(path)) for path in outside if path.is_dir()]
    return [prompts.READ_ONLY.format(", ".join(folders))] if folders else []


def _servers(state: State, run: RunContext, window: Window) -> list[str]:
    """It comes before all that the user says, which so has the last word."""
    room = servers.FOR_A_SMALL_MODEL if window.model.small else window.size // 4
    text = briefed("servers", state.get("briefing", {}), run, room)
    return [f"{servers.HEADING}\n{text}"] if text else []


def _instructions(state: State, run: RunContext, window: Window) -> list[str]:
    """A client's system messages join ours: many chat templates take only one, at the start."""
    history = state.get("messages", [])
    found = (position(history, each) for each in state.get("briefing", {}).get("given", []))
    return [run.settings.instructions, *(history[count - 1].text for count in found if count)]


def _profile(state: State, run: RunContext, window: Window) -> list[str]:
    """A child follows its own profile. Its parent's only limits its tools."""
    latest = run.settings.applied_profiles[-1:]
    return [run.secrets.redact(profile.instructions) for profile in latest]


def _agents_md(state: State, run: RunContext, window: Window) -> list[str]:
    """The two files share about a third of the window. The workspace's has the last word."""
    briefing = state.get("briefing", {})
    share = window.size // 2 if "instructions" in briefing else window.size
    general = briefed("home_instructions", briefing, run, share)
    local = briefed("instructions", briefing, run, window.size - len(general.encode()))
    texts = {prompts.HOME_AGENTS_MD: general, prompts.AGENTS_MD: local}
    return [f"{heading}\n{text}" for heading, text in texts.items() if text]


def _profiles(state: State, run: RunContext, window: Window) -> list[str]:
    tool, briefing = run.tools.get("delegate"), state.get("briefing", {})
    text = (
        tool and tool.source == "built-in" and briefed("profiles", briefing, run, window.size // 4)
    )
    return [f"{prompts.PROFILES}\n{text}"] if text else []


def _skills(state: State, run: RunContext, window: Window) -> list[str]:
    if run.tools.get(use_skill.name) is not use_skill:
        return []
    found = task_skills(state.get("briefing", {}).get("skills"), run)
    return [run.secrets.redact(skills.listing(found, window.size))]


def _memory(state: State, run: RunContext, window: Window) -> list[str]:
    # The setting may have been turned off since the task began.
    text = run.settings.memory and briefed(
        "memory", state.get("briefing", {}), run, window.size // 2
    )
    return [f"{prompts.MEMORY}\n{text}"] if text else []


# What follows the base, in the order in which the model reads it. Each gives its paragraphs.
SECTIONS = [
    *(_situation, _python, _other_folders, _servers, _instructions),
    *(_profile, _agents_md, _profiles, hidden_names, _skills, _memory),
]


def build_prompt(state: State, run: RunContext, window: Window) -> Prompt:
    """It reads the disk, so call it from a thread."""
    loaded = loaded_now(state, run, window)
    prompt = replace(_frame(state, run, window, in_view(run, loaded)), loaded=loaded)
    if "skills" not in state.get("briefing", {}):
        return prompt
    room = int((window.size * (1 - FOR_THE_REPLY) - prompt.tokens) * _FOR_SKILLS)
    return replace(prompt, skills=skills.loaded(state.get("messages", []), room))


def _frame(state: State, run: RunContext, window: Window, tools: list[Tool]) -> Prompt:
    model, base = window.model, run.settings.system_prompt
    if base is None:
        can_ask = "ask_human" in run.tools
        base = teaching.PROMPT if model.small else prompts.base(run.settings, can_ask=can_ask)
    rest = [text for section in SECTIONS for text in section(state, run, window)]
    schemas = teaching.schemas(tools) if model.small else [tool.schema for tool in tools]
    examples = teaching.examples(run.tools) if model.small else []
    if not model.embedded or run.settings.system_prompt is not None:
        text = _joined([base, *rest])
        messages = [*([SystemMessage(text)] if text else []), *examples]
        return Prompt(messages, schemas, _size(messages, schemas, tools, model))

    # The embedded model keeps on disk what it has read of the prompt's start. So whatever is
    # private, or differs between runs, comes after that, in a message of its own.
    shared = [SystemMessage(base), *examples]
    others = [tool.name for tool in tools if tool.source != "built-in" or tool.name == run.finder]
    builtin = [schema for schema in schemas if schema["function"]["name"] not in others]
    private = HumanMessage(_joined(rest))
    mark(private, tools=others)
    messages = [*shared, private] if private.text or (others and model.prompted) else shared
    return Prompt(messages, schemas, _size(messages, schemas, tools, model), (shared, builtin))


def _joined(paragraphs: list[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, paragraphs)))


def _size(
    messages: list[AnyMessage], schemas: list[dict[str, Any]], tools: list[Tool], model: Model
) -> int:
    if model.prompted:
        return sum(tokens_in(turn["content"]) + 4 for turn in as_sent(messages, schemas))
    size = len(str(schemas)) if model.small else sum(tool.size for tool in tools)
    return total(messages) + size // 4


async def load_saved(prompt: Prompt, model: Model, run: RunContext) -> None:
    """Spare the embedded model the reading of what it has read in an earlier run."""
    if model.embedded:
        messages, tools = prompt.public
        if model.prompted and messages:
            turns, tools = as_sent(messages, tools), []
        else:
            turns = convert_to_openai_messages(messages)
        await model.embedded.prompts.load(turns, tools, run.notify)
