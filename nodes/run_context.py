"""All that a node may use besides the state. Tools see the part that is their `ToolContext`."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import BaseCheckpointSaver

from ..core.scope import stored_under
from ..core.state import State
from ..models.pool import Models
from ..safety.secrets import Secrets
from ..safety.undo.journal import Journal
from ..storage.ledger import Ledger
from ..tools.base import Tool, ToolContext
from ..tools.find_tools.room import on_demand
from ..tools.find_tools.tool import finder_for
from ..tools.mcp.sign_in.store import stored_secrets
from ..tools.registry import Registry
from ..tools.terminate import with_output
from ..tools.use_skill import task_skills
from .family import Family, progress_of


@dataclass(kw_only=True)
class RunContext(ToolContext):
    """`Agent` makes one for a run. A bare graph, which has no such moment, makes one a node."""

    registry: Registry
    models: Models
    ledger: Ledger
    journal: Journal
    inbox: list[HumanMessage]  # what came between steps, and the model has yet to be told
    tools: dict[str, Tool] = field(default_factory=dict)  # all that the latest reply may call
    # Those among them that a request only names until they are loaded, and the tool that loads.
    hidden: dict[str, Tool] = field(default_factory=dict)
    finder: str = ""

    output_type: Any = None  # the class behind the task's schema, if this process knows it
    grants_before: int = 0  # how many the thread had when this run began; see questions/modes.py

    family: Family | None = None  # in a child
    # Filled while this task's own children work, for a result that must be given before they end.
    children: dict[str, State] = field(default_factory=dict)

    checkpoint: str = ""  # the one that the current node started from
    run_id: str | None = None  # a server's name for this run
    # How a bare graph is checkpointed. `Agent` saves each node before the next, so it needs none.
    saver: BaseCheckpointSaver[Any] | None = None
    durability: str = "sync"
    graph: str = ""  # the namespace of the checkpoints, which is not empty inside another graph

    # The calls that `think` has just got from the model, of which the ledger can know nothing.
    untried: set[str] = field(default_factory=set)
    recorded: list[str] = field(default_factory=list)  # the files of this call's `recording`

    @property
    def parent(self) -> State | None:
        """In a child, the state of the task that delegated to it."""
        return self.family.parent if self.family else None

    def children_so_far(self) -> State:
        """The update that makes a result count the children that are at work."""
        return {"children": progress_of(self.children.values())} if self.children else {}

    @contextmanager
    def recording(self, path: Path) -> Iterator[None]:
        if obstacle := self.journal.begin(self.scope, path):
            self.notify(f"Writing {path.name} cannot be undone: {obstacle}.")
        try:
            yield
        finally:
            files, remark = self.journal.end(self.scope)
            self.recorded += files
            if remark:
                self.notify(remark)

    async def load_tools(self, *, small: bool | None = None, window: int | None = None) -> None:
        await self.start_servers()
        await asyncio.to_thread(self.read_tools, small=small, window=window)

    async def start_servers(self) -> None:
        for text in await self.registry.refresh(self.settings, stored_under(self.thread)):
            self.notify(text)

    def read_tools(self, *, small: bool | None, window: int | None) -> None:
        """Bring `tools` up to date, and the keys to hide, which a tool may have added to.

        With no `window`, it is that of the thread's latest request. It reads the disk.
        """
        briefing = self.state.get("briefing", {})
        if skills := briefing.get("skills"):
            folders = (Path(each.folder) for each in task_skills(skills, self))
            self.workspace = self.workspace.with_skills(folders)
        tokens = stored_secrets(self.settings.home)
        self.secrets = Secrets.of(self.settings, self.secrets.typed, tokens)
        self.tools = self.registry.offered(
            self.settings, small=small, briefing=briefing, before=self.tools
        )
        if self.family:
            self.tools = {n: tool for n, tool in self.tools.items() if n in self.family.tools}
        if (schema := self.state.get("task_schema")) is not None:
            self.tools = with_output(self.tools, schema, self.output_type)
        window = window or self.state.get("gauge", {}).get("size")
        self.hidden = on_demand(self.tools.values(), window)
        if self.hidden:
            finder = finder_for(self.tools, self.hidden, window)
            self.tools, self.finder = {**self.tools, finder.name: finder}, finder.name

    def hide_keys(self, value: Any) -> Any:
        """What a server's client sent, with known keys hidden. `Agent` has hidden them already."""
        if self.keeps_secrets:
            return value
        if isinstance(value, dict):
            return {key: self.hide_keys(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_keys(item) for item in value]
        return self.secrets.redact(value) if isinstance(value, str) else value
