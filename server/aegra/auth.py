"""Aegra's check of each request: who the client is, and whether they may do what they ask."""

import asyncio
import time
from pathlib import Path
from typing import Any

from langgraph_sdk import Auth

from ...agent.upkeep import delete_records
from ..headers import bearer_token
from .rows import Database, ThreadStatus, mend_status, read_status
from .rules import chosen_context, has_replies, refusal
from .users import Users

ACCEPTED_AT = "amanu_accepted_at"  # in a run's config: the checkpoint that its sender could see
# A client hears of a question a moment before Aegra marks the run as ended.
_PATIENCE_SECONDS = 3
Refused = Auth.exceptions.HTTPException


def make_auth(database: Database, home: Path) -> Auth:
    auth, users = Auth(), Users(home)

    @auth.authenticate
    async def authenticate(headers: dict[str, str]) -> Auth.types.MinimalUserDict:
        token = bearer_token(headers) or headers.get("x-api-key", "").strip()
        if name := await asyncio.to_thread(users.identify, token):
            return {"identity": name}
        raise Refused(401, "A valid token is needed, in `Authorization: Bearer` or `X-Api-Key`.")

    @auth.on
    async def authorize(ctx: Auth.types.AuthContext, value: Any) -> Any:
        if reason := refusal(ctx.resource, ctx.action, value):
            raise Refused(403, reason)
        thread, user = value.get("thread_id"), ctx.user.identity
        if not thread or ctx.action not in ("create", "create_run", "delete"):
            return None
        owner = await asyncio.to_thread(users.owner, thread)
        if owner not in (None, user):
            if ctx.action == "create":
                raise Refused(409, f"Thread '{thread}' already exists")
            raise Refused(404, f"Thread '{thread}' not found")
        if ctx.action == "create_run":
            return await _admit(database, thread, value)
        if ctx.action == "delete" and owner and "run_id" not in value:
            await at_rest(database, thread)
            await delete_records(thread, home, database.get_store())  # Aegra knows none of these
        return None

    return auth


async def at_rest(database: Database, thread: str) -> ThreadStatus:
    """The thread's status once no run is active. A thread that stays busy is refused."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (now := await read_status(database, thread)).active:
        if time.monotonic() > deadline:
            busy = f"Thread '{thread}' is busy with run {now.active[0]}. Wait for it, or cancel it."
            raise Refused(409, busy)
        await asyncio.sleep(0.1)
    return now


async def _admit(database: Database, thread: str, run: dict[str, Any]) -> dict[str, Any]:
    """Accept a run, and return the fields that Aegra puts in place of the request's own.

    Two requests at one instant both get in. The hold then lets one of them act.
    """
    arrived = await read_status(database, thread)
    now = await at_rest(database, thread) if arrived.active else arrived
    if now.waits and now.head != arrived.head:
        raise Refused(409, f"Thread '{thread}' was busy, and has now asked a question.")
    if now.head and has_replies(run):
        raise Refused(403, "The thread has its own history. Send only the new message.")
    if run.get("command") and now.waits:
        await mend_status(database, thread)
    # This replaces the client's whole `configurable`, where LangGraph looks for its own keys.
    return {"config": {"configurable": {ACCEPTED_AT: now.head}}, "context": chosen_context(run)}
