"""What a request holds besides the history: the system prompt, the tools and a closing remark."""

from dataclasses import dataclass
from datetime import date

from ...core.history import position
from ...core.state import State
from ...models.pool import Model
from ...tools.base import Tool
from ..prompts import system_prompt
from ..run import Run
from .briefing import instructions_of
from .tokens import tokens_in


@dataclass(frozen=True)
class Frame:
    prompt: str
    tools: dict[str, Tool]
    remark: str  # ends this request, and is not stored

    @property
    def tokens(self) -> int:
        return tokens_in(self.prompt + self.remark) + sum(t.size for t in self.tools.values()) // 4


def frame_of(run: Run, state: State, model: Model, window: int, remark: str) -> Frame:
    """Blocks."""
    briefing = state.get("briefing", {})
    tools = run.registry.offered(run.settings, small=model.small)
    own = system_prompt(
        run.settings,
        small=model.small,
        can_ask="ask_human" in tools,
        today=briefing.get("today") or str(date.today()),
        instructions=instructions_of(briefing, run, window),
    )
    # A client's system messages join ours: many chat templates take only one, at the start.
    history = state.get("messages", [])
    found = (position(history, each) for each in briefing.get("given", []))
    given = [history[count - 1].text for count in found if count]
    return Frame("\n\n".join(dict.fromkeys(filter(None, [own, *given]))), tools, remark)
