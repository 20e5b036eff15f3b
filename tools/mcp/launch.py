"""From a server's entry to what is really run or reached: variables filled in, paths found."""

import io
import os
import re
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from dotenv import dotenv_values

from ...core.errors import SettingsError
from ...core.settings import Settings
from ...core.settings.files import read_settings_file
from ...safety.secrets import Secrets
from .config import ServerConfig
from .sign_in.config import OAuth

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+|input:[^}]+)(?::-([^}]*))?\}")
# The SDK passes on little but PATH and HOME, which would cut a server off from the network.
_INHERITED = re.compile(
    r"(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs"
    r"|lang|lc_\w+|tz|tmpdir|(pip|uv)_(default_)?index(_url)?|npm_config_registry"
    r"|amanu_serving",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile(
    r"(key|token|secret|password|auth|authorization|credentials?|cookie)$", re.IGNORECASE
)


def resolved(config: ServerConfig, settings: Settings) -> ServerConfig:
    """Raises `SettingsError` for what only this machine lacks, which stops only this server."""
    variables = {
        **{name: key.get_secret_value() for name, key in settings.provider_keys.items()},
        **os.environ,
        "workspaceFolder": str(settings.workspace),
        "workspaceFolderBasename": settings.workspace.name,
        "pathSeparator": os.sep,
        "/": os.sep,
        "userHome": str(Path.home()),
    }

    def value_of(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name.startswith("input:"):  # VS Code would prompt for it
            name = re.sub(r"\W", "_", name.removeprefix("input:")).upper()
        if (value := variables.get(name) or default or variables.get(name, default)) is None:
            raise SettingsError(f"it needs the environment variable {name}, which is not set")
        return value

    fill = partial(_VARIABLE.sub, value_of)

    if config.url and config.transport != "stdio" and (config.transport or not config.command):
        url = fill(config.url).strip()
        if urlsplit(url).scheme not in ("http", "https"):
            raise SettingsError("its 'url' must start with http:// or https://")
        headers = {name: fill(value).strip() for name, value in config.headers.items()}
        oauth = _resolved_oauth(config.oauth, fill, settings)
        if oauth.token and "authorization" not in map(str.lower, headers):
            headers["Authorization"] = f"Bearer {oauth.token.removeprefix('Bearer ')}"
        changes = {"command": None, "url": url, "headers": headers, "oauth": oauth}
        return config.model_copy(update=changes)

    env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    if config.env_file:
        text = read_settings_file(settings.started_in / Path(fill(config.env_file)).expanduser())
        env |= {k: v for k, v in dotenv_values(stream=io.StringIO(text)).items() if v is not None}
    env |= {name: fill(value) for name, value in config.env.items() if value is not None}
    cwd = settings.started_in / Path(fill(config.cwd or ".")).expanduser()
    if not cwd.is_dir():
        raise SettingsError(f"its 'cwd' {cwd} is not a folder")
    command, *args = _command(fill(config.command or "").strip(), cwd, env.get("PATH"))
    args += [fill(arg) for arg in config.args]
    return config.model_copy(update={"command": command, "args": args, "env": env, "cwd": str(cwd)})


def _resolved_oauth(oauth: OAuth, fill: Callable[[str], str], settings: Settings) -> OAuth:
    if not oauth.enabled:
        return oauth
    filled: dict[str, Any] = {k: fill(v).strip() for k, v in oauth if isinstance(v, str)}
    filled["scopes"] = [scope for entry in oauth.scopes for scope in fill(entry).split()]
    if (key := filled["private_key"]) and "-----BEGIN" not in key:
        # The error would quote the path, which may really be a key that has lost its first line.
        if not os.path.isfile(path := settings.started_in / os.path.expanduser(key)):  # noqa: PTH111, PTH113
            raise SettingsError("its 'private_key' is neither a PEM key nor the path of a file")
        filled["private_key"] = read_settings_file(path)
    return oauth.model_copy(update=filled)


def _command(command: str, cwd: Path, path: str | None) -> list[str]:
    def find(name: str) -> str | None:
        has_folder = "/" in name or os.sep in name
        return shutil.which(cwd / Path(name).expanduser() if has_folder else name, path=path)

    if found := find(command):
        return [str(found)]
    # Cursor also takes a whole command line here.
    with suppress(ValueError):  # it is blank, or has a lone quote, as /Users/o'brien does
        first, *rest = shlex.split(command)
        if found := find(first):
            return [str(found), *rest]
    raise SettingsError(f"its command {command!r} was not found")


def secrets_of(config: ServerConfig) -> Secrets:
    """The server's credentials, which its errors and results must not repeat."""
    named = {**config.env, **config.headers}
    values = [value or "" for name, value in named.items() if _SECRET_NAME.search(name)]
    url = urlsplit(config.url or "")
    bare = [value.removeprefix("Bearer ") for value in values]
    return Secrets.hiding([*bare, url.query, url.password or "", config.oauth.client_secret])
