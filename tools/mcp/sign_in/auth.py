"""Signing a session's requests. It renews tokens by itself, and never turns to a person."""

import asyncio
import json
import shlex
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from ....core.errors import SignInError
from ....core.settings import Settings
from ..config import ServerConfig
from .discovery import challenge_in, discover, lacks_scope
from .hiding import hide_in
from .store import Grant, Record, SignInFile
from .tokens import refreshed, with_client_credentials


class SignInNeededError(Exception):
    """A server refused a request, and did not run it. The message is a clause about the server."""


def why_no_sign_in(config: ServerConfig) -> str | None:
    """Why a resolved entry does not use OAuth, if it does not."""
    if config.command or not config.url:
        return 'it runs on this machine, and takes its keys from "env"'
    if "authorization" in map(str.lower, config.headers) or urlsplit(config.url).username:
        return "its entry already gives it an Authorization header"
    return None if config.oauth.enabled else 'its entry turns "oauth" off'


def auth_for(name: str, config: ServerConfig, settings: Settings) -> "ServerAuth | None":
    return None if why_no_sign_in(config) else ServerAuth(name, config, settings)


class ServerAuth(httpx.Auth):
    """It reads the file for each request, so another process's login or logout counts at once."""

    def __init__(self, name: str, config: ServerConfig, settings: Settings) -> None:
        self.needed: str | None = None  # why a request was refused, until another token works
        self.refused_id: Any = None  # that request's id, for a transport that loses the error
        self.signed_in = False
        self._config = config
        self._file = SignInFile(settings.home, name, config.url or "")
        self._command = f"run `amanu mcp login {shlex.quote(name)}`"
        self._needs_more = f"it needs a sign-in that allows more: {self._command}"
        self._secrets: set[str] = set()
        self._refused = ""  # the token that was on file at that time

    async def changed(self) -> bool:
        """Whether somebody has signed in or out since a request was last refused.

        If so, that refusal no longer stands.
        """
        token = _token(self._grant(await asyncio.to_thread(self._file.read)))
        if has_changed := token != self._refused:
            self.needed, self.signed_in = None, bool(token)
        return has_changed

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        grant = self._grant(await asyncio.to_thread(self._file.read))
        if grant and grant.is_due and grant.refresh_token:
            with suppress(SignInError):  # the old token may be good for a little longer
                grant = await asyncio.to_thread(self._renew, grant, None)
        response = yield self._signed(request, grant)
        if _is_refusal(response):
            try:
                # In a thread, a renewal is finished and saved even if its request is cancelled.
                renewed = await asyncio.to_thread(self._renew, grant, response)
            except SignInError as error:
                raise self._refusal(request, f"its sign-in failed: {error}", grant) from None
            if renewed and _token(renewed) != _token(grant):
                response = yield self._signed(request, renewed)
                if lacks_scope(response):
                    with suppress(SignInError):
                        await asyncio.to_thread(self._note, response)
            if _is_refusal(response):
                raise self._refusal(request, self._advice(response, grant), renewed)
            grant = renewed
        if grant and grant.too_narrow and response.is_success:
            # So that every session and process offers the login, not only the one that was refused.
            self.needed, self._refused = self._needs_more, _token(grant)
        elif _token(grant) != self._refused:
            self.needed = None
        if self._secrets:
            hide_in(response, self._secrets)

    def _grant(self, record: Record) -> Grant | None:
        """The record's grant, unless the entry has since been given another client."""
        grant, wanted = record.grant, self._config.oauth.client_id
        return grant if grant and wanted in ("", grant.client.client_id) else None

    def _signed(self, request: httpx.Request, grant: Grant | None) -> httpx.Request:
        self.signed_in = bool(_token(grant))
        request.headers.pop("Authorization", None)  # a redirected request comes with the last one
        if grant and grant.access_token:
            request.headers["Authorization"] = f"Bearer {grant.access_token}"
            self._secrets.update(grant.secrets)
        return request

    def _renew(self, used: Grant | None, refusal: httpx.Response | None) -> Grant | None:
        """A grant to use instead of `used`. Under the lock, a refresh token is spent only once."""
        with self._file.changing() as record:
            if refusal is not None:
                _note(record, refusal)
            grant = self._grant(record)
            if _token(grant) != _token(used):
                return grant  # another request or process has already renewed it
            if self._config.oauth.grant == "client_credentials":
                found = discover(self._config, record.challenge, record.more_scopes)
                record.grant = with_client_credentials(self._config, found, record.grant)
            elif grant and grant.refresh_token and not (refusal and lacks_scope(refusal)):
                try:
                    record.grant = refreshed(self._config, grant)
                except SignInError as error:
                    if not error.code:
                        raise  # an outage is no reason to lose the sign-in
                    grant.refresh_token = None
            return self._grant(record)

    def _note(self, refusal: httpx.Response) -> None:
        with self._file.changing() as record:
            _note(record, refusal)

    def _advice(self, refusal: httpx.Response, used: Grant | None) -> str:
        oauth = self._config.oauth
        if oauth.grant == "client_credentials":
            return f"it answered HTTP {refusal.status_code} to the token of its client"
        if lacks_scope(refusal):
            return self._needs_more
        if used or oauth.client_id or challenge_in(refusal).metadata_url:
            return f"it needs a sign-in: {self._command}"
        # Nothing shows whether it wants OAuth or a fixed key.
        return f"it answered HTTP 401; check its headers, or if it needs a sign-in, {self._command}"

    def _refusal(self, sent: httpx.Request, clause: str, kept: Grant | None) -> SignInNeededError:
        message = json.loads(sent.read() or "{}")
        # Without a method it is our answer to a question, whose id the server chose.
        self.refused_id = message.get("id") if "method" in message else None
        self.needed, self._refused = clause, _token(kept)
        return SignInNeededError(clause)


def _token(grant: Grant | None) -> str:
    return grant.access_token if grant else ""


def _is_refusal(response: httpx.Response) -> bool:
    return response.status_code == 401 or lacks_scope(response)


def _note(record: Record, refusal: httpx.Response) -> None:
    """Keep what the server asked for, since the login will be made by another process."""
    challenge = challenge_in(refusal)
    if lacks_scope(refusal):
        record.more_scopes = list(dict.fromkeys([*record.more_scopes, *challenge.scopes]))
        if record.grant:
            record.grant.too_narrow = True
    if refusal.status_code == 401 or record.challenge is None:
        record.challenge = challenge
