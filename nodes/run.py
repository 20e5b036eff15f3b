"""What a node may use besides the state: the live things of one run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ..core.events import Event, Notice
from ..core.settings import Settings
from ..core.text import cut
from ..models.pool import Models
from ..safety.secrets import Secrets
from ..safety.workspace import Workspace
from ..storage.ledger import Ledger
from ..storage.outputs import Outputs
from ..tools.base import Tool, ToolContext
from ..tools.registry import Registry

logger = logging.getLogger("amanu")


@dataclass(frozen=True)
class Run:
    settings: Settings
    thread: str
    checkpoint: str  # the one that this node started from
    registry: Registry
    models: Models
    ledger: Ledger
    write: Callable[[dict[str, Any]], None]

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return self.registry.offered(self.settings)

    @cached_property
    def context(self) -> ToolContext:
        outputs = Outputs(self.settings.home, self.thread)
        return ToolContext(
            self.settings, Workspace.of(self.settings), outputs, Secrets.of(self.settings)
        )

    def emit(self, kind: type[Event], step: int, **fields: Any) -> None:
        self.send(kind(thread=self.thread, step=step, **fields))

    def send(self, event: Event) -> None:
        self.write(event.model_dump(mode="json"))

    def notify(self, step: int, text: str) -> None:
        self.emit(Notice, step, text=text)

    def log(self, label: str, text: Callable[[], str]) -> None:
        if logger.isEnabledFor(logging.DEBUG):
            shown = cut(self.context.secrets.redact(text()), self.settings.log_truncate_chars)
            logger.debug("[%s] %s: %s", self.thread, label, shown)
