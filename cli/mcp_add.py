"""`amanu mcp add`. It needs no `Agent`, which would refuse a file that does not exist yet."""

import re
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..core.errors import UsageError
from ..core.settings.sources import Sources
from ..models.providers import has_own_endpoint
from ..tools.mcp.editing import add_server
from .output import report
from .parser import settings_of

_USAGE = "amanu mcp add NAME URL, or amanu mcp add NAME -- COMMAND ARGS"
_VARIABLE = re.compile(r"[A-Za-z_][\w.-]*=")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*[:=]\s*([^\r\n]*)", re.ASCII)
_SCHEME = re.compile(r"\w+://")
_LIKE_A_HOST = re.compile(r"[\w.-]+:\d+(/|$)|[\w-]+(\.[\w-]+)+/")


def add(args: Namespace) -> int:
    settings = Sources.gather(settings_of(args), has_own_endpoint).settings()
    file, name, entry = settings.mcp_file, args.name, _entry(args)
    add_server(settings, name, entry)
    told = [f"Added {name} to {file}: {_summary(entry)}", "`amanu mcp list` tries it."]
    report(args, [{"added": name, "file": file}], told)
    return 0


def _entry(args: Namespace) -> dict[str, Any]:
    words, variables = [*filter(None, [args.url]), *args.target], list(args.env)
    while words and _VARIABLE.match(words[0]):  # `-e A=1 B=2`, or `A=1 npx …` as in a shell
        variables.append(words.pop(0))
    if not (args.name and words) or _SCHEME.match(args.name):
        raise UsageError(f"It needs a name, and a URL or a command: {_USAGE}.")
    first = words[0]
    is_remote = args.url or _SCHEME.match(first) or args.transport not in (None, "stdio", "local")
    if is_remote or (_LIKE_A_HOST.match(first) and not Path(first).exists()):
        _refuse({"--env": variables, "--cwd": args.cwd}, "a command")
        entry = _remote(words, args)
    else:
        signs_in = args.client_id or args.client_secret or args.oauth_scope
        _refuse({"--header": args.header, "A sign-in": signs_in}, "a URL")
        cwd = args.cwd and (
            args.cwd if "$" in args.cwd else str(Path(args.cwd).expanduser().absolute())
        )
        env = dict(map(_variable, variables))
        entry = {"command": first, "args": words[1:], "env": env, "cwd": cwd}
    return {key: value for key, value in {"type": args.transport, **entry}.items() if value}


def _refuse(given: dict[str, Any], only_for: str) -> None:
    if option := next((option for option, value in given.items() if value), None):
        raise UsageError(f"{option} is only for a server with {only_for}.")


def _remote(words: list[str], args: Namespace) -> dict[str, Any]:
    url, *more = words
    if not re.match(r"(?i)https?://[^\s/]\S*$|\$\{", url):
        raise UsageError("The URL must start with http:// or https://, and hold no space.")
    if more:
        raise UsageError("Nothing comes after a URL. Is a header missing its quotes?")
    headers = [_HEADER.fullmatch(each.strip()) for each in args.header]
    if not all(headers):
        raise UsageError("Give a header on one line, as --header 'NAME: VALUE'.")
    client = {"clientId": args.client_id, "clientSecret": args.client_secret}
    oauth = {key: value for key, value in {**client, "scopes": args.oauth_scope}.items() if value}
    return {"url": url, "headers": {each[1]: each[2] for each in headers if each}, "oauth": oauth}


def _variable(given: str) -> tuple[str, str]:
    """A name alone passes that variable on, so that its value need not be in the file."""
    name, has_value, value = given.partition("=")
    if not _VARIABLE.fullmatch(f"{name}="):
        raise UsageError("Give a variable as --env NAME=VALUE.")
    return name, value if has_value else f"${{{name}}}"


def _summary(entry: dict[str, Any]) -> str:
    """What will be run or reached. A URL's password and query may be keys, so they are left out."""
    if "url" in entry:
        return re.sub(r"(?<=//)[^/]*@|\?.*", "", entry["url"])
    return shlex.join([entry["command"], *entry.get("args", ())])
