"""Reading a Postgres URL without ever showing its password."""

import re
from typing import Any
from urllib.parse import unquote

from ...core.errors import SettingsError

_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)  # SQLAlchemy adds its driver
_LOGIN = re.compile(r"://([^:/@]*):([^@]+)@")
_IN_QUERY = re.compile(r"[?&](?:ssl)?password=([^&]+)")
_MALFORMED = (
    "Setting 'database_url' should look like postgresql://user:password@host:5432/database, "
    "with libpq's options after `?`. In a password, write @ as %40, / as %2F and % as %25."
)


def parameters(url: str) -> dict[str, Any]:
    """The URL as libpq's connection parameters."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict

    url = url.strip()
    if not (scheme := _SCHEME.match(url)) or "\0" in url:
        raise SettingsError(_MALFORMED)
    try:
        found: dict[str, Any] = conninfo_to_dict("postgresql://" + url[scheme.end() :])
    except (ProgrammingError, UnicodeError):
        found = {"port": "?"}  # libpq's complaint would quote the URL
    # A password with a bare @ or / spills into these, which messages do show.
    spilt = "@" in found.get("host", "") + found.get("dbname", "")
    numbers = found.get("port", "") + found.get("connect_timeout", "")
    if spilt or not re.fullmatch(r"[0-9,]*", numbers):
        raise SettingsError(_MALFORMED)
    return found


def place(parameters: dict[str, Any]) -> str:
    """The database, as a message may name it."""
    port = f":{parameters['port']}" if parameters.get("port") else ""
    name = f"/{parameters['dbname']}" if parameters.get("dbname") else ""
    return f"Postgres at {parameters.get('host') or 'localhost'}{port}{name}"


def passwords(url: str) -> list[str]:
    """The forms in which the URL's password may turn up in other text."""
    alone, forms = _IN_QUERY.findall(url), []
    if login := _LOGIN.search(url):
        user, password = login.groups()
        forms.append(f"{user}:{password}@")
        alone += [password] if password != user else []
    # Hiding a stock password would garble text, and take PATH from commands.
    alone = [password for password in alone if password not in ("postgres", "password")]
    return [*forms, *alone, *map(unquote, alone)]
