"""The system prompt, as a list of sections.

They are made from the task's briefing, so the prompt stays the same from step to step and a
provider's cache can serve it.
"""

from datetime import date

from ...core.history import position
from ...core.state import State
from .. import prompts
from ..run_context import RunContext
from .briefing import agents_file
from .window import Window


def _base(state: State, run: RunContext, window: Window) -> list[str]:
    today = state.get("briefing", {}).get("today") or str(date.today())
    can_ask = "ask_human" in run.tools
    return [prompts.base(run.settings, small=window.model.small, can_ask=can_ask, today=today)]


def _instructions(state: State, run: RunContext, window: Window) -> list[str]:
    """A client's system messages join ours: many chat templates take only one, at the start."""
    history = state.get("messages", [])
    found = (position(history, each) for each in state.get("briefing", {}).get("given", []))
    return [history[count - 1].text for count in found if count]


def _agents_md(state: State, run: RunContext, window: Window) -> list[str]:
    text = agents_file(state.get("briefing", {}), run, window.size)
    return [f"{prompts.AGENTS_MD}\n{text}"] if text else []


# In the order in which the model reads them. Each gives its paragraphs.
SECTIONS = [_base, _instructions, _agents_md]


def system_prompt(state: State, run: RunContext, window: Window) -> str:
    """It reads the disk, so call it from a thread."""
    paragraphs = [text for section in SECTIONS for text in section(state, run, window) if text]
    return "\n\n".join(dict.fromkeys(paragraphs))
