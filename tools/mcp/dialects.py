"""How other clients write the MCP file, put into Amanu's own terms.

These are Claude Code, Claude Desktop, Cursor, OpenManus, Copilot CLI, VS Code, OpenCode, Gemini
CLI, Zed, Cline and Windsurf. VS Code's `${input:api-key}` is read from the variable `API_KEY`.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# Keys that only other clients use, such as `autoApprove`, are not here, and are ignored.
SYNONYMS = {
    **dict.fromkeys(["type", "transportType"], "transport"),
    **dict.fromkeys(["serverUrl", "httpUrl", "baseUrl"], "url"),
    **dict.fromkeys(["tools", "includeTools", "enabledTools", "allowedTools"], "include"),
    **dict.fromkeys(["excludeTools", "disabledTools", "disabled_tools"], "exclude"),
    "enabled_tools": "include",
    "environment": "env",
    "envFile": "env_file",
    "workingDirectory": "cwd",
    "timeoutSeconds": "timeout",
    "trust": "trusted",
    "auth": "oauth",
}
# By the name's letters alone. OpenCode's `remote` is tried both ways, as a bare URL is.
TRANSPORTS = {"local": "stdio", "streamablehttp": "http", "remote": None}
TABLES = ("mcpServers", "servers", "context_servers")  # the last is Zed's
_OPENCODE_VARIABLE = re.compile(r"(?<!\$)\{env:(\w+)\}")
# Only as a whole value, since a password may well hold a dollar sign.
_GEMINI_VARIABLE = re.compile(r"\A(Bearer )?\$([A-Z_][A-Z0-9_]+)\Z")
_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]*)?")
_OPENCODE_TIMEOUTS = {"startup": "start_timeout", "execution": "timeout", "request": "timeout"}


def _is_entry(value: Any) -> bool:
    keys = ("command", "url", "serverUrl", "httpUrl", "type", "enabled")
    return isinstance(value, Mapping) and any(key in value for key in keys)


def tables_in(document: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """The paths of keys that lead to tables of servers."""
    paths: list[tuple[str, ...]] = [(key,) for key in TABLES if key in document]
    if isinstance(inner := document.get("mcp"), Mapping):
        nested = [("mcp", key) for key in TABLES if key in inner]
        # OpenCode's first version has its servers here, and Gemini CLI some options.
        is_table = any(map(_is_entry, inner.values())) or not (inner or paths)
        paths += nested or ([("mcp",)] if is_table else [])
    # Claude Code's plugins and Copilot CLI also take the table with nothing around it.
    is_bare = bool(document) and all(map(_is_entry, document.values()))
    return [()] if is_bare and not paths else paths


def switched_off(document: Mapping[str, Any], name: str) -> bool:
    """Whether Gemini CLI's lists of servers keep this one from starting."""
    lists = options if isinstance(options := document.get("mcp"), Mapping) else {}
    allowed, excluded = lists.get("allowed"), lists.get("excluded")
    is_left_out = isinstance(allowed, list) and name not in allowed
    return is_left_out or (isinstance(excluded, list) and name in excluded)


def flattened(entry: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """The keys of an entry, with those that other clients nest or join taken apart."""
    for key, value in entry.items():
        match key, value:
            case (_, None | "") | ("tools", "*" | ["*"]):
                pass
            case "transport", Mapping():  # Cline
                yield from flattened(value)
            case "command", {"path": path, **rest}:  # Zed
                yield from flattened({"command": path, **rest})
            case "command", [program, *args]:  # OpenCode
                yield "command", _variables(program)
                yield from [("args", _variables(args))] if args else ()
            case "timeout", Mapping():
                parts = ((_OPENCODE_TIMEOUTS.get(part), ms) for part, ms in value.items())
                yield from ((k, ms / 1000) for k, ms in parts if k and isinstance(ms, int | float))
            case "timeoutMs", int() | float():
                yield "timeout", value / 1000
            case "timeout", _ if _NUMBER.fullmatch(str(value)) and float(value) >= 5000:
                yield "timeout", float(value) / 1000  # some clients count milliseconds
            case "oauthClientId", _:  # Copilot CLI
                yield "oauth", {"client_id": value}
            case _:
                yield str(key), _variables(value, bare=key in ("env", "headers"))


def _variables(value: Any, bare: bool = False) -> Any:
    """With `{env:NAME}`, and perhaps a bare `$NAME`, written as `${NAME}`."""
    if isinstance(value, list):
        return [_variables(each, bare) for each in value]
    if isinstance(value, Mapping):
        return {key: _variables(each, bare) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    text = _OPENCODE_VARIABLE.sub(r"${\1}", value)
    return _GEMINI_VARIABLE.sub(r"\1${\2}", text) if bare else text


def for_opencode(entry: Mapping[str, Any]) -> dict[str, Any]:
    """An entry of ours as OpenCode needs it, since that refuses a file with any other."""
    rest = {k: v for k, v in entry.items() if k not in ("type", "command", "args", "env")}
    if "url" in entry:
        return {"type": "remote", **rest}
    environment = {"environment": entry["env"]} if "env" in entry else {}
    command = [entry["command"], *entry.get("args", ())]
    return {"type": "local", "command": command, **environment, **rest}
