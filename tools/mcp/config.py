"""The MCP file, as Claude Desktop, Cursor, VS Code and OpenManus write it."""

import json
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from ...core.errors import SettingsError
from ...core.settings.base import Table, Words
from ...core.settings.sources import read_settings_file
from ...core.text import suggest

# Other clients' names for our keys. Keys that only they use, such as `autoApprove`, are ignored.
_SYNONYMS = {
    "type": "transport",
    "transportType": "transport",
    "serverUrl": "url",
    "httpUrl": "url",
    "baseUrl": "url",
    "envFile": "env_file",
    "includeTools": "include",
    "excludeTools": "exclude",
    "disabledTools": "exclude",
}
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# Spaces that come with text pasted from a web page go the same way as comments.
_COMMENT = re.compile(rf"({_STRING})|[\xa0\u3000]|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")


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
    disabled: bool = False
    trusted: bool = False
    include: Words | None = None
    exclude: Words = []
    start_timeout: float = Field(default=30, gt=0)
    timeout: float = Field(default=120, gt=0)

    @field_validator("transport", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Any:
        plain = re.sub("[^a-z]", "", value.lower()) if isinstance(value, str) else value
        return "http" if plain == "streamablehttp" else plain

    @field_validator("timeout")
    @classmethod
    def _seconds(cls, value: float) -> float:
        return value / 1000 if value >= 5000 else value  # some clients count milliseconds

    def offers(self, *names: str) -> bool:
        """Whether the lists let a tool through, under any of its names."""

        def listed(patterns: list[str]) -> bool:
            return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)

        return (self.include is None or listed(self.include)) and not listed(self.exclude)


def server_config(name: Any, given: Any, origin: str = "") -> ServerConfig:
    where = f"MCP server {name!r}{origin}"
    if not isinstance(name, str) or not name.strip():
        raise SettingsError(f"{where}: a server needs a name.")
    if not isinstance(given, Mapping):
        raise SettingsError(f"{where}: it must be an object, with 'command' or 'url'.")
    known = ServerConfig.model_fields
    fields: dict[str, Any] = {}
    filled = [(str(_SYNONYMS.get(k, k)), v) for k, v in given.items() if v not in (None, "")]
    for key, value in filled:
        if key == "exclude" and isinstance(value, list) and isinstance(fields.get(key), list):
            value = [*fields[key], *value]
        elif key in fields and fields[key] != value and key != "transport":
            raise SettingsError(f"{where}: key {key!r} is given twice, under different names.")
        fields[key] = value
    if fields.pop("enabled", True) is False:
        fields["disabled"] = True
    for key in fields.keys() - known.keys():
        # A misspelt `exclude` must not quietly offer the tools that it was meant to hide.
        if hint := suggest(str(key).lower(), known, cutoff=0.8):
            raise SettingsError(f"{where}: unknown key {key!r}.{hint}")
    try:
        config = ServerConfig(**{key: value for key, value in fields.items() if key in known})
    except ValidationError as error:
        problem = error.errors()[0]
        key = next(k for k in given if _SYNONYMS.get(k, k) == problem["loc"][0])
        reason = problem["msg"].replace("Input should", "should")
        raise SettingsError(f"{where}: key {key!r} {reason}.") from None
    needed = {"stdio": ["command"], None: ["command", "url"]}.get(config.transport, ["url"])
    if not config.disabled and not any(getattr(config, key) for key in needed):
        raise SettingsError(f"{where}: it needs the key {' or '.join(map(repr, needed))}.")
    return config


def servers_in(document: Any, origin: str) -> dict[str, ServerConfig]:
    if isinstance(document, Mapping) and isinstance(document.get("mcp"), Mapping):
        document = document["mcp"]  # VS Code's settings.json
    keys = [k for k in ("mcpServers", "servers") if isinstance(document, Mapping) and k in document]
    if not keys or not all(isinstance(document[key], Mapping) for key in keys):
        raise SettingsError(f'{origin} must hold {{"mcpServers": {{NAME: {{...}}}}}}.')
    return {
        name: server_config(name, given, f" in {origin}")
        for key in keys
        for name, given in document[key].items()
    }


def read_servers(path: Path) -> dict[str, ServerConfig]:
    def blank(found: re.Match[str]) -> str:
        # As long as what it replaces, so that an error's line and column stay right.
        return found[1] or re.sub(r"[^\n]", " ", found[0])

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for key, value in pairs:
            if key in merged and merged[key] != value:
                raise SettingsError(f"{path} gives the key {key!r} twice, with different values.")
            merged[key] = value
        return merged

    text = _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, read_settings_file(path)))
    if not text.strip():
        return {}
    try:
        return servers_in(json.loads(text, object_pairs_hook=unique), str(path))
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid JSON: {error}.") from None
