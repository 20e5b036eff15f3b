"""Checking a set-up, and saying how to fix each part."""

import asyncio
from typing import Literal

from ..core.errors import AmanuError, ModelError
from ..core.results import Frozen
from ..graph.build import Services
from ..models.failures import explain
from ..models.local.catalog import on_disk
from ..models.pool import check_model
from ..models.providers import local_choice
from ..safety.sandbox import why_no_sandbox
from ..safety.secrets import Secrets
from ..safety.workspace import Workspace
from ..tools.mcp.servers import ServerInfo
from ..tools.registry import BUILTINS


class Check(Frozen):
    """One finding. `off` is a part that is not set up, which is no fault."""

    subject: str
    state: Literal["ok", "off", "failed"]
    detail: str


async def examine(services: Services) -> list[Check]:
    settings = services.settings
    model, servers = await asyncio.gather(
        _model(services), asyncio.to_thread(services.registry.servers, settings)
    )
    tools = [
        Check(subject=tool.name, state="off" if missing else "ok", detail=missing or "set up")
        for tool in BUILTINS
        if tool.unavailable
        for missing in [tool.unavailable(settings)]
    ]
    reason = why_no_sandbox(Workspace.of(settings))
    sandbox = Check(
        subject="sandbox", state="off" if reason else "ok", detail=reason or "bubblewrap works"
    )
    return [model, *map(_server, servers), sandbox, *tools]


async def _model(services: Services) -> Check:
    settings, model = services.settings, None
    try:
        check_model(settings)
        if (choice := local_choice(settings.model)) is not None and not on_disk(choice):
            return Check(subject="model", state="off", detail="the first task will download it")
        model = await services.models.get(settings, lambda _: None)
        # The plain model: a prompted one would first read all of its examples.
        async for _ in getattr(model.chat, "inner", model.chat).astream("Reply with OK."):
            pass
    except (AmanuError, ModelError) as error:
        return Check(subject="model", state="failed", detail=str(error))
    except Exception as error:  # noqa: BLE001
        cause = explain(error, model.endpoint if model else None)
        return Check(subject="model", state="failed", detail=Secrets.of(settings).redact(cause))
    name = model.endpoint.model if model.endpoint else type(settings.model).__name__
    return Check(subject="model", state="ok", detail=f"{name} answers")


def _server(server: ServerInfo) -> Check:
    subject = f"MCP server {server.name!r}"
    if server.state == "disabled":
        return Check(subject=subject, state="off", detail="disabled")
    if server.state == "down":
        return Check(subject=subject, state="failed", detail=f"down: {server.reason}")
    tools = ", ".join(server.tools) or "no tools"
    return Check(subject=subject, state="ok", detail=f"connected, with {tools}")
