"""Keeping keys out of child processes and out of everything that is shown, sent or stored."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pydantic import SecretStr

from ..core.settings import Settings
from ..core.tables.base import Table

# Shorter values are placeholders such as "ollama" or "EMPTY", and hiding them would garble text.
_SHORTEST = 8


@dataclass(frozen=True)
class Secrets:
    values: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, settings: Settings) -> "Secrets":
        keys = [*_secrets_in(settings), *settings.provider_keys.values()]
        return cls.hiding(key.get_secret_value() for key in keys)

    @classmethod
    def hiding(cls, values: Iterable[str]) -> "Secrets":
        long_enough = {value.strip() for value in values if len(value.strip()) >= _SHORTEST}
        return cls(tuple(sorted(long_enough, key=len, reverse=True)))

    def redact(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, "[hidden]")
        return text

    def child_environment(self) -> dict[str, str]:
        return {
            name: value
            for name, value in os.environ.items()
            if not name.endswith("_API_KEY") and self.redact(value) == value
        }


def _secrets_in(table: Table) -> Iterator[SecretStr]:
    for _, value in table:
        if isinstance(value, SecretStr):
            yield value
        elif isinstance(value, Table):
            yield from _secrets_in(value)
