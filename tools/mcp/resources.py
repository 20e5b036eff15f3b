"""A server's resources, through one tool that lists them and reads them."""

import asyncio
import base64
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...core.encoding import is_utf8
from ...core.errors import FixableError, ToolError
from ...core.text import one_line, size
from ..base import Args, Output, Preview, Tool, ToolContext, plain_preview
from ..functions import NO_TIMEOUT
from ..schemas import check_schema
from .listing import listed
from .offers import Submit, shows_of, url_in
from .results import to_output

if TYPE_CHECKING:
    from mcp import ClientSession

    from .server import Server

NAME = "read_resource"
MAX_BYTES = 20_000_000
_LOOK_SECONDS = 5
_TEXT = re.compile("text/|application/(json|xml|yaml)")
_DESCRIPTION = "Read a resource (a document or data) of this server. With no uri, list them."
_PARAMETERS = {"type": "object", "properties": {"uri": {"type": "string"}}}


async def has_resources(server: "Server") -> bool:
    """Most servers that declare resources have none, since their SDK declares them unasked."""

    async def look(session: "ClientSession") -> bool:
        if (await listed(session.list_resources, "resources", 1))[0]:
            return True
        return bool((await listed(session.list_resource_templates, "resourceTemplates", 1))[0])

    if server.capabilities.resources is None:
        return False
    try:
        return await asyncio.wait_for(server.read(look), _LOOK_SECONDS)
    except (ToolError, TimeoutError):
        return True  # so that a call shows what is wrong


def resource_tool(server: "Server", submit: Submit, name: str) -> Tool:
    def validate(args: Args) -> Args:
        args = {key: value for key, value in args.items() if value not in (None, "")}
        check_schema({**_PARAMETERS, "additionalProperties": False}, args)
        if "uri" in args and not re.match(r"[A-Za-z][\w+.-]*:", args["uri"]):
            raise FixableError("That is no URI. Leave uri out to list the resources.")
        return args

    def preview(_: ToolContext, args: Args) -> Preview:
        if "uri" not in args:  # nothing that the model wrote goes to the server
            return Preview("", risk="read")
        return replace(plain_preview(name, args), grant="tool", url=url_in(args))

    async def run(context: ToolContext, args: Args) -> Output:
        from langchain_mcp_adapters.resources import get_mcp_resource

        if uri := args.get("uri"):
            reading = submit(server.read(lambda session: get_mcp_resource(session, uri)))
            output = await asyncio.to_thread(_shown, await asyncio.wrap_future(reading), context)
        else:
            output = Output(await asyncio.wrap_future(submit(server.read(_catalogue))))
        return replace(output, text=server.secrets.redact(output.text))

    risk, source = "read" if server.config.trusted else "ask", f"mcp:{server.name}"
    tool = Tool(name, _DESCRIPTION, _PARAMETERS, validate, run, risk, source, preview, NO_TIMEOUT)
    return replace(tool, shows=shows_of(server), changes_files=False)


async def _catalogue(session: "ClientSession") -> str:
    resources, more = await listed(session.list_resources, "resources")
    templates, more_templates = await listed(session.list_resource_templates, "resourceTemplates")
    lines = [_line(each.uri, each) for each in resources]
    lines += [f"[Only the first {len(resources)} are listed.]"] * more
    lines += ["Templates. Fill in each {part} to make a uri:"] * bool(templates)
    lines += [_line(each.uriTemplate, each) for each in templates]
    lines += [f"[Only the first {len(templates)} templates are listed.]"] * more_templates
    return "\n".join(lines) or "It has no resources now."


def _line(uri: Any, item: Any) -> str:
    about = filter(None, [item.title or item.name, item.mimeType, item.description])
    return f"{uri}  {one_line('; '.join(about), 200)}"


def _shown(blobs: list[Any], context: ToolContext) -> Output:
    if (total := sum(len(blob.as_bytes()) for blob in blobs)) > MAX_BYTES:
        raise ToolError(f"It has {size(total)}, and a resource may have {size(MAX_BYTES)}.")
    blocks = [_block(blob) for blob in blobs if blob.data]
    return to_output({"content": blocks, "structuredContent": None}, context.outputs)


def _block(blob: Any) -> dict[str, Any]:
    """Some servers send text as bytes, and the model must still get to read it."""
    if isinstance(blob.data, str) or (_TEXT.match(blob.mimetype or "") and is_utf8(blob.data)):
        return {"text": blob.as_string()}
    return {"data": base64.b64encode(blob.data).decode(), "mimeType": blob.mimetype}
