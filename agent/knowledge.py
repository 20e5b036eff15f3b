"""`Agent.memory`: reading and changing the remembered facts from Python."""

from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UsageError
from ..core.settings import Settings
from ..safety.secrets import Secrets
from ..storage.memory import Fact, MemoryFile
from ..tools.remember import refuse_keys


@dataclass(frozen=True, repr=False)
class Memory:
    """The facts that are kept from thread to thread. A running task does not see a change.

    It works with the setting `memory` off too, so that what was kept can be read and removed.
    """

    _settings: Settings

    @property
    def path(self) -> Path:
        """The text file that holds the facts. It need not exist yet."""
        return self._file.path

    def facts(self) -> list[Fact]:
        """The facts in the order of the file. `forget` counts them from 1."""
        return self._file.facts()

    def add(self, text: str, *, replaces: str | int = "") -> None:
        """Keep a fact, in the place of the one that `replaces` quotes or numbers if it is given."""
        if not (isinstance(text, str) and text.strip()):
            raise UsageError("Give the fact to keep, as text.")
        refuse_keys(text, Secrets.of(self._settings))
        self._file.change(text, replaces, "you")

    def forget(self, which: str | int) -> Fact:
        """Drop the fact with that number, or the only one that holds those words."""
        dropped = self._file.change("", which, "you")
        assert dropped
        return dropped

    @property
    def _file(self) -> MemoryFile:
        return MemoryFile.of(self._settings.home)

    def __repr__(self) -> str:
        return f"Memory({str(self.path)!r})"
