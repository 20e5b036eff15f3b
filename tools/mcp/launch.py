"""From a server's entry to what is really run or reached: variables filled in, paths found."""

import io
import os
import re
import shlex
import shutil
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from dotenv import dotenv_values

from ...core.errors import SettingsError
from ...core.settings import Settings
from ...core.settings.sources import read_settings_file
from ...safety.secrets import Secrets
from .config import ServerConfig

_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+|input:[^}]+)(?::-([^}]*))?\}")
# The SDK passes on little but PATH and HOME, which would cut a server off from the network.
_INHERITED = re.compile(
    r"(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs"
    r"|lang|lc_\w+|tz|tmpdir|(pip|uv)_(default_)?index(_url)?|npm_config_registry",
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
        return config.model_copy(update={"command": None, "url": url, "headers": headers})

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


def _command(command: str, cwd: Path, path: str | None) -> list[str]:
    def find(name: str) -> str | None:
        has_folder = "/" in name or os.sep in name
        return shutil.which(cwd / Path(name).expanduser() if has_folder else name, path=path)

    if found := find(command):
        return [str(found)]
    # Cursor also takes a whole command line here.
    first, *rest = shlex.split(command) or [""]
    if found := find(first):
        return [str(found), *rest]
    raise SettingsError(f"its command {command!r} was not found")


def secrets_of(config: ServerConfig) -> Secrets:
    """The server's credentials, which its errors and results must not repeat."""
    named = {**config.env, **config.headers}
    values = [value or "" for name, value in named.items() if _SECRET_NAME.search(name)]
    url = urlsplit(config.url or "")
    bare = [value.removeprefix("Bearer ") for value in values]
    return Secrets.hiding([*bare, url.query, url.password or ""])
