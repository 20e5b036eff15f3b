"""The MCP file. A fault in one entry turns off that entry, and no other."""

import json
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from ...core.errors import SettingsError
from ...core.settings.base import Table, Words
from ...core.settings.files import read_settings_file
from ...core.text import one_line, suggest
from . import dialects, jsonc
from .sign_in.config import OAuth

Text = Annotated[str, BeforeValidator(lambda v: json.dumps(v) if isinstance(v, int | float) else v)]


class ServerConfig(Table):
    transport: Literal["stdio", "sse", "http"] | None = None  # None: tell from the other keys
    command: str | None = None
    args: list[Text] = []
    env: dict[str, Text | None] = Field(default={}, repr=False)
    env_file: str | None = None
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, Text] = Field(default={}, repr=False)
    oauth: OAuth = Field(default=OAuth(), repr=False)
    disabled: bool = False
    trusted: bool = False
    include: Words | None = None
    exclude: Words = []
    start_timeout: float = Field(default=30, gt=0)
    timeout: float = Field(default=120, gt=0)
    problem: str | None = None  # why the entry cannot be used; it is no key of the file

    @field_validator("transport", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        plain = re.sub("[^a-z]", "", value.lower())
        return dialects.TRANSPORTS.get(plain, plain)

    @field_validator("headers")
    @classmethod
    def _plain_spaces(cls, headers: dict[str, str]) -> dict[str, str]:
        """A header that was pasted from a web page may have spaces that HTTP cannot carry."""
        return {name: re.sub("[\xa0\u3000]", " ", value) for name, value in headers.items()}

    def offers(self, *names: str) -> bool:
        """Whether the lists let a tool through, under any of its names."""

        def listed(patterns: list[str]) -> bool:
            return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

        return (self.include is None or listed(self.include)) and not listed(self.exclude)


_KEYS = [key for key in ServerConfig.model_fields if key != "problem"]
_SPELLINGS = [*_KEYS, *dialects.SYNONYMS, "enabled"]
_FROM_A_FILE = re.compile(r"\{file:[^}]*\}")


def _fields(given: Mapping[Any, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The values by our keys, and how the entry spells each key."""
    fields: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for own, value in dialects.flattened(given):
        key = dialects.SYNONYMS.get(own, own)
        if key not in _SPELLINGS:
            # A misspelt `exclude` must not quietly offer the tools that it was meant to hide.
            if hint := suggest(own.lower(), _SPELLINGS, cutoff=0.8):
                raise SettingsError(f"unknown key {own!r}.{hint}")
            continue
        inner = value.values() if isinstance(value, Mapping) else ()
        if twice := next((each for each in (value, *inner) if isinstance(each, jsonc.Twice)), None):
            raise SettingsError(f"key {twice.key!r} is given twice, with different values.")
        if found := _FROM_A_FILE.search(str(value)):
            raise SettingsError(f"key {own!r} has {found[0]}, which is not read. Use ${{VAR}}.")
        if key == "exclude" and isinstance(value, list) and isinstance(fields.get(key), list):
            value = [*fields[key], *value]
        elif key in fields and fields[key] != value and key not in ("transport", "oauth"):
            raise SettingsError(f"key {key!r} is given twice, under different names.")
        fields[key], spelt[key] = value, own
    if fields.pop("enabled", True) in (False, "false"):
        fields["disabled"] = True
    return fields, spelt


def _checked(name: Any, given: Any) -> ServerConfig:
    if not isinstance(name, str) or not name.strip():
        raise SettingsError("a server needs a name.")
    if isinstance(given, jsonc.Twice):
        raise SettingsError("it is given twice, with different values.")
    if not isinstance(given, Mapping):
        raise SettingsError("it must be an object, with 'command' or 'url'.")
    fields, spelt = _fields(given)
    try:
        config = ServerConfig(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        key, *inner = map(str, problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if key == "transport":  # any other value may be a secret
            reason += f", not {one_line(repr(fields[key]), 40)}"
        raise SettingsError(f"key {'.'.join([spelt[key], *inner])!r} {reason}.") from None
    needed = {"stdio": ["command"], None: ["command", "url"]}.get(config.transport, ["url"])
    if not config.disabled and not any(getattr(config, key) for key in needed):
        raise SettingsError(f"it needs the key {' or '.join(map(repr, needed))}.")
    return config


def server_config(name: Any, given: Any) -> ServerConfig:
    """One entry that a caller hands over. Unlike one in a file, it raises if it is faulty."""
    try:
        return _checked(name, given)
    except SettingsError as error:
        raise SettingsError(f"MCP server {name!r}: {error}") from None


def _entry(name: Any, given: Any, origin: str) -> ServerConfig:
    try:
        return _checked(name, given)
    except (SettingsError, RecursionError) as error:
        keys = given if isinstance(given, Mapping) else {}
        is_off = keys.get("disabled") is True or keys.get("enabled") is False
        cause = "it is nested too deeply." if isinstance(error, RecursionError) else error
        return ServerConfig(disabled=is_off, problem=f"in {origin}, {cause}")


def tables_of(document: Any, origin: str) -> dict[tuple[str, ...], Mapping[Any, Any]]:
    """The document's tables of servers, by the keys that lead to each."""
    tables: dict[tuple[str, ...], Any] = {}
    for path in dialects.tables_in(document) if isinstance(document, Mapping) else ():
        tables[path] = document
        for key in path:
            tables[path] = tables[path][key]
        if isinstance(tables[path], jsonc.Twice):
            raise SettingsError(f"{origin} gives the key {path[-1]!r} twice. Join the two.")
    if document != {} and not (tables and all(isinstance(t, Mapping) for t in tables.values())):
        raise SettingsError(f'{origin} must hold {{"mcpServers": {{NAME: {{...}}}}}}.')
    return tables


def servers_in(document: Any, origin: str) -> dict[str, ServerConfig]:
    return {
        str(name): ServerConfig(disabled=True)
        if dialects.switched_off(document, name)
        else _entry(name, given, origin)
        for table in tables_of(document, origin).values()
        for name, given in table.items()
    }


def parsed(text: str, path: Path) -> Any:
    try:
        return jsonc.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Take out the lines of ```." * text.lstrip().startswith("```")
        raise SettingsError(f"{path} is not valid JSON: {error}.{hint}") from None


def read_servers(path: Path) -> dict[str, ServerConfig]:
    return servers_in(parsed(read_settings_file(path), path), str(path))
