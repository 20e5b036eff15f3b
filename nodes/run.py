"""What a node may use besides the state: the live things of one run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from langgraph.store.base import BaseStore

from ..core.events import Event, Notice
from ..core.settings import Settings
from ..core.text import cut, encodable
from ..models.pool import Models
from ..models.vision import sees_images
from ..safety.secrets import Secrets
from ..safety.undo.snapshots import Snapshots, snapshots_of
from ..safety.workspace import Workspace
from ..storage.ledger import Ledger
from ..storage.outputs import Outputs
from ..tools.base import Tool, ToolContext
from ..tools.registry import Registry
from ..tools.resources import Resources

logger = logging.getLogger("amanu")


@dataclass(frozen=True)
class Run:
    settings: Settings
    thread: str
    checkpoint: str  # the one that this node started from
    run_id: str | None  # a server's name for this run
    registry: Registry
    models: Models
    resources: Resources
    store: BaseStore
    ledger: Ledger
    write: Callable[[dict[str, Any]], None]
    # None unless its answers come through `Agent`, which keeps secret ones apart.
    typed_secrets: dict[str, str] | None

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return self.registry.offered(self.settings)

    @cached_property
    def context(self) -> ToolContext:
        return ToolContext(
            settings=self.settings,
            workspace=Workspace.of(self.settings),
            outputs=Outputs(self.settings.home, self.thread),
            secrets=Secrets.of(self.settings, self.typed_secrets),
            keeps_secrets=self.typed_secrets is not None,
            thread=self.thread,
            store=self.store,
            resources=self.resources,
            sees_images=sees_images(self.settings),
        )

    @property
    def snapshots(self) -> Snapshots:
        return snapshots_of(self.context.workspace)

    async def refresh_tools(self, step: int) -> None:
        """Call it before `tools`, in a node that may be the first of its process."""
        for text in await self.registry.refresh(self.settings, self.thread):
            self.notify(step, text)

    def hide_keys(self, value: Any) -> Any:
        """What a server's client sent, with known keys hidden. `Agent` has hidden them already."""
        if self.typed_secrets is not None:
            return value
        if isinstance(value, dict):
            return {key: self.hide_keys(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_keys(item) for item in value]
        return self.context.secrets.redact(value) if isinstance(value, str) else value

    def emit(self, kind: type[Event], step: int, **fields: Any) -> None:
        self.send(kind(thread=self.thread, step=step, **fields))

    def send(self, event: Event) -> None:
        self.write(event.model_dump(mode="json"))

    def notify(self, step: int, text: str, *, discarded: bool = False) -> None:
        text = self.context.secrets.redact(encodable(text))
        self.emit(Notice, step, text=text, discarded=discarded)

    def log(self, label: str, text: Callable[[], str]) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            shown = cut(self.context.secrets.redact(text()), self.settings.log_truncate_chars)
            logger.debug("[%s] %s: %s", self.thread, label, shown)
