"""Keeping keys out of child processes and out of everything that is shown, sent or stored."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from pydantic import SecretStr

from ..core.settings import Settings
from ..core.settings.base import Table
from ..core.text import to_json
from ..storage.postgres.url import passwords

# Shorter values are placeholders such as "ollama" or "postgres", and hiding them would garble text.
_SHORTEST_SETTING = 8
_SHORTEST_VARIABLE = 12
_SHORTEST_TYPED = 3
_SECRET_NAME = re.compile(
    # GIT_CONFIG_KEY_0 holds the name of a setting, and git does not start without it.
    r"((^|(?<!GIT_CONFIG)_|API)KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(_(ID|KEY|\d+))?$",
    re.IGNORECASE,
)
HIDDEN = "[hidden]"


@dataclass(frozen=True, repr=False)
class Secrets:
    values: tuple[str, ...]
    passed: Collection[str] = ()  # variables that the user lets commands have all the same
    typed: Mapping[str, str] = field(default_factory=dict)  # answers to secret questions

    @classmethod
    def of(
        cls, settings: Settings, typed: Mapping[str, str] | None = None, tokens: Iterable[str] = ()
    ) -> "Secrets":
        keys = [*_secrets_in(settings), *settings.provider_keys.values()]
        variables = [os.environ[name] for name in os.environ if _is_secret(name)]
        # GOOGLE_APPLICATION_CREDENTIALS and its like only say where the secret is.
        paths = [v for v in variables if v[:1] in "/~" and os.path.lexists(os.path.expanduser(v))]  # noqa: PTH111
        url = settings.database_url.get_secret_value() if settings.database_url else ""
        values = [
            *_at_least(_SHORTEST_SETTING, passwords(url)),
            *_at_least(_SHORTEST_SETTING, (key.get_secret_value() for key in keys)),
            *_at_least(_SHORTEST_SETTING, tokens),
            *_at_least(_SHORTEST_VARIABLE, set(variables).difference(paths)),
            *_at_least(_SHORTEST_TYPED, (typed or {}).values()),
        ]
        return cls(_longest_first(values), settings.pass_env, typed or {})

    @classmethod
    def hiding(cls, values: Iterable[str]) -> "Secrets":
        return cls(_longest_first(_at_least(_SHORTEST_SETTING, values)))

    def redact(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, HIDDEN)
        return text

    def child_environment(self) -> dict[str, str]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name in self.passed or (not _is_secret(name) and self.redact(value) == value)
        }
        return {**inherited, **self.typed}


@cache  # the whole environment is asked about at every step
def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _at_least(length: int, values: Iterable[str]) -> list[str]:
    return [value.strip() for value in values if len(value.strip()) >= length]


def _longest_first(values: Iterable[str]) -> tuple[str, ...]:
    """Each value, also as JSON and a diff show it. One that holds another is hidden whole."""
    forms = set()
    for value in values:
        forms |= {value, to_json(value)[1:-1], *_at_least(_SHORTEST_VARIABLE, value.splitlines())}
    return tuple(sorted(forms, key=len, reverse=True))


def _secrets_in(table: Table) -> Iterator[SecretStr]:
    for value in vars(table).values():
        if isinstance(value, SecretStr):
            yield value
        elif Table in type(value).__mro__:  # `isinstance` is slow with pydantic's classes
            yield from _secrets_in(value)
