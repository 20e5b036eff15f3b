"""The questions that every server asks of a request's headers before it lets the request in.

`access.py` and `web/guard.py` each add rules of their own, and word their own refusals.
"""

import hmac
import re
from collections.abc import Collection, Iterable, Mapping

from .listening import EVERYWHERE, LOOPBACK

Headers = Mapping[str, str]


def own_names(host: str, more: Iterable[str]) -> set[str]:
    """The host names that a server on `host` answers to. `more` are others, such as a proxy's."""
    return {*LOOPBACK, *map(_without_port, [*more, *([] if host in EVERYWHERE else [host])])}


def is_for(names: Collection[str], headers: Headers) -> bool:
    """A hostile site can point a name of its own at this address, and then read the answers."""
    return _without_port(headers.get("host", "")) in names


def is_from_another_site(headers: Headers) -> bool:
    """A browser says in `Origin` whose page made the request. Other clients leave that out."""
    host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
    return origin not in ("", f"http://{host}", f"https://{host}")


def bearer_token(headers: Headers) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def is_token(given: str | None, token: str) -> bool:
    """The time that this takes does not tell how much of a guess was right."""
    return given is not None and hmac.compare_digest(given.encode(errors="replace"), token.encode())


def _without_port(host: str) -> str:
    """An IPv6 address has colons of its own, so a port can follow it only after brackets."""
    found = re.fullmatch(r"(\[.*\]|[^:]*):\d+", host)
    return (found[1] if found else host).lower().strip("[]")
