"""From an MCP server's URL to the authorization server that signs its users in.

The SDK supplies the places to look and the rules to check. Its `OAuthClientProvider` is not used
whole: it runs inside one request, so it would open a browser in the middle of a task. It also
overrides the user's scopes, and forgets the token endpoint and the expiry at a restart.
"""

from dataclasses import dataclass
from typing import Any

import httpx
from mcp.client.auth import utils as sdk
from mcp.shared.auth_utils import check_resource_allowed, resource_url_from_server_url
from mcp.types import LATEST_PROTOCOL_VERSION
from pydantic import BaseModel, ValidationError

from ....core.errors import SignInError
from ....core.text import one_line
from ..config import ServerConfig
from .http import checked_url, fetch_json, opened
from .store import Authority, Challenge

_HELLO = {
    "protocolVersion": LATEST_PROTOCOL_VERSION,
    "capabilities": {},
    "clientInfo": {"name": "amanu", "version": "0"},
}


class _Resource(BaseModel):
    """The SDK's model would add a slash to `resource`, which servers compare letter by letter."""

    resource: str
    authorization_servers: list[str] = []
    scopes_supported: list[str] | None = None


@dataclass(frozen=True)
class Found:
    """Where to sign in, and the address and scopes to ask a token for."""

    authority: Authority
    resource: str
    scopes: list[str]


def challenge_in(response: httpx.Response) -> Challenge:
    return Challenge(
        scopes=(sdk.extract_scope_from_www_auth(response) or "").split(),
        metadata_url=sdk.extract_resource_metadata_from_www_auth(response),
    )


def lacks_scope(response: httpx.Response) -> bool:
    error = sdk.extract_field_from_www_auth(response, "error")
    return response.status_code == 403 and error == "insufficient_scope"


def probe(config: ServerConfig) -> Challenge | None:
    """Ask without a token, to hear what the server wants. None if it does not object."""
    url = checked_url(config.url or "", config.url or "")
    headers = {**config.headers, "Accept": "application/json, text/event-stream"}
    hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": _HELLO}
    # Some servers let anyone say hello, and those on the older transport answer only a GET.
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    for method, body in (("POST", hello), ("POST", listing), ("GET", None)):
        with opened(method, url, headers=headers, json=body) as response:
            if response.status_code == 401:
                return challenge_in(response)
    return None


def discover(config: ServerConfig, challenge: Challenge | None, more_scopes: list[str]) -> Found:
    url, oauth = config.url or "", config.oauth
    described = _resource(url, challenge)
    issuers = described.authorization_servers if described else []
    if oauth.token_url:
        authority = Authority(issuer=oauth.issuer, token_endpoint=oauth.token_url)
    else:
        authority = _authority(url, oauth.issuer or next(iter(issuers), None), oauth.metadata_url)
    if authority is None and challenge is None:
        raise SignInError("it does not ask for a sign-in")
    authority = authority or _at_the_usual_paths(url)
    if oauth.authorization_url:
        authority.authorization_endpoint = oauth.authorization_url
    # Asking the server's own list last keeps the request as narrow as is known to work.
    scopes = oauth.scopes or (challenge and challenge.scopes)
    scopes = [*(scopes or (described and described.scopes_supported) or ()), *more_scopes]
    # Without this scope, servers that have it give no refresh token. Alone, it would stand in
    # for the scopes that the server gives by default.
    wants_refresh = scopes and oauth.grant == "authorization_code"
    if wants_refresh and "offline_access" in (authority.scopes_supported or ()):
        scopes.append("offline_access")
    resource = described.resource if described else _canonical(url)
    return Found(authority, resource, list(dict.fromkeys(scopes)))


def same_issuer(one: str, other: str) -> bool:
    return one.rstrip("/") == other.rstrip("/")


def _canonical(url: str) -> str:
    """Without the query, which may hold a key that is no business of the authorization server."""
    return resource_url_from_server_url(str(httpx.URL(url).copy_with(query=None)))


def _first_document(places: list[str], url: str, key: str) -> dict[str, Any] | None:
    for place in dict.fromkeys(places):
        status, document = fetch_json("GET", checked_url(place, url))
        if status == 200 and key in document:
            return document
        if status >= 500 or status == 429:  # this does not show that there is no such document
            raise SignInError(f"{one_line(place)} answered HTTP {status}")
    return None


def _resource(url: str, challenge: Challenge | None) -> _Resource | None:
    named = challenge.metadata_url if challenge else None
    places = sdk.build_protected_resource_metadata_discovery_urls(named, url)
    if (document := _first_document(places, url, "resource")) is None:
        return None
    try:
        described = _Resource.model_validate(document)
    except ValidationError as error:
        raise _malformed("its metadata", error) from None
    # Otherwise a server could have us fetch a token that is good for another, and hand it over.
    resource = str(checked_url(described.resource, url))
    if not check_resource_allowed(_canonical(url), resource):
        raise SignInError(f"it asks for a token for {one_line(resource)}, which is not its address")
    return described


def _authority(url: str, issuer: str | None, metadata_url: str) -> Authority | None:
    if issuer:
        checked_url(issuer, url)
    places = sdk.build_oauth_authorization_server_metadata_discovery_urls(issuer, url)
    document = _first_document([metadata_url] if metadata_url else places, url, "token_endpoint")
    site = httpx.URL(url).join("/")
    if document is None:
        if metadata_url or (issuer and not same_issuer(issuer, str(site))):
            raise SignInError(f"{one_line(metadata_url or str(issuer))} has no OAuth metadata")
        return None
    try:
        authority = Authority.model_validate(document)
    except ValidationError as error:
        raise _malformed("its authorization server's metadata", error) from None
    # A server of protocol 2025-03-26 names no issuer, so any that is on its own site will do.
    if issuer:
        fits = same_issuer(authority.issuer, issuer)
    else:
        fits = checked_url(authority.issuer, url).join("/") == site
    if not fits and not metadata_url:
        raise SignInError(
            f"the metadata of {one_line(issuer or str(site))} belongs to another issuer, "
            f'{one_line(authority.issuer)}. If that is right, give its address as "metadata_url"'
        )
    return authority


def _at_the_usual_paths(url: str) -> Authority:
    """Where protocol 2025-03-26 puts the endpoints of a server that has no metadata."""
    site = str(httpx.URL(url).join("/"))
    return Authority(
        issuer=site,
        authorization_endpoint=f"{site}authorize",
        token_endpoint=f"{site}token",
        registration_endpoint=f"{site}register",
    )


def _malformed(what: str, error: ValidationError) -> SignInError:
    return SignInError(f"{what} has no usable {error.errors()[0]['loc'][0]!r}")
