"""The tools that a client's model sees. None takes a setting, and none can approve."""

import base64
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import anyio.lowlevel
from mcp import McpError, types
from mcp.server.lowlevel import Server

from ...agent.agent import Agent
from ...core.concurrency import in_daemon_thread
from ...core.encoding import NotTextError, decode, is_utf8
from ...core.errors import AmanuError, ToolError
from ...core.text import cut, encodable, one_line, size
from ...tools.schemas import check_schema
from .. import files
from ..callers import OwnFiles
from . import reports
from .caller import Caller
from .tasks import Tasks

# The official JavaScript client hangs up at a message of 10 MB, and base64 adds a third.
MAX_FILE_BYTES = 5_000_000
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_THREAD = "The `thread` of an earlier result."
_INSTRUCTIONS = (
    "Amanu is an agent that carries out whole tasks in its own folder on the user's machine. It "
    "sees nothing of your conversation. Only the user can approve its risky actions."
)
_WHY_NO_TOOLS = (
    "This Amanu was started by one that has the same MCP file. It offers no tools, or the copies "
    "could start each other without end."
)


def _tool(name: str, summary: str, optional: str = "", **parameters: str) -> types.Tool:
    schema = {
        "type": "object",
        "properties": {k: {"type": "string", "description": v} for k, v in parameters.items()},
        "required": [each for each in parameters if each != optional],
        "additionalProperties": False,
    }
    return types.Tool(
        name=name,
        description=summary,
        inputSchema=schema,
        outputSchema=None if name == "get_file" else reports.SCHEMA,
        annotations=types.ToolAnnotations(readOnlyHint=name.startswith("get_")),
    )


TOOLS = [
    _tool(
        "run_task",
        "Give Amanu a task: research, data analysis, code, or writing files and documents. Returns "
        "when it ends or has a question, with its answer, status, checks, thread and files.",
        optional="thread",
        task="What to do, with all that it needs to know.",
        thread=f"{_THREAD} Leave it out, unless this task follows on from that one.",
    ),
    _tool(
        "resume_task",
        "Carry on a thread: answer its question, get its result after the user has answered, or "
        "go on after a stop. It cannot approve an action. Only the user can.",
        optional="answer",
        thread=_THREAD,
        answer="Only for a question that is not `user_only`.",
    ),
    _tool("get_task", "See where a thread's last task stands. It runs nothing.", thread=_THREAD),
    _tool(
        "get_file",
        f"Fetch a file of up to {size(MAX_FILE_BYTES)} that a thread's tasks made or changed.",
        thread=_THREAD,
        path="One of a result's `files`.",
    ),
]


def create_server(agent: Agent) -> Server:
    server, tasks = _server(TOOLS, _INSTRUCTIONS), Tasks(agent)

    async def call_tool(request: types.CallToolRequest) -> types.ServerResult:
        name, caller = request.params.name, Caller(server.request_context)
        if not (tool := next((each for each in TOOLS if each.name == name), None)):
            text = f"There is no tool {one_line(name, 100)!r}."
            raise McpError(types.ErrorData(code=types.INVALID_PARAMS, message=text))
        # Models send null for "not given".
        args = {k: v for k, v in (request.params.arguments or {}).items() if v is not None}
        try:
            check_schema(tool.inputSchema, args)
            async with caller.keeping_alive():
                result = await _call(name, args, agent, tasks, caller)
        except (AmanuError, ToolError) as error:
            result = types.CallToolResult(content=[_text(cut(str(error), 2000))], isError=True)
        await anyio.lowlevel.checkpoint()  # the SDK fails if a cancelled call is answered
        return types.ServerResult(result)

    # The SDK's decorator would report an unknown tool as a call that failed.
    server.request_handlers[types.CallToolRequest] = call_tool
    return server


def server_without_tools() -> Server:
    return _server([], _WHY_NO_TOOLS)


def _server(tools: list[types.Tool], instructions: str) -> Server:
    server = Server("amanu", version("amanu"), instructions)

    @server.list_tools()
    async def list_tools() -> list[types.Tool]:
        return tools

    return server


async def _call(
    name: str, args: dict[str, Any], agent: Agent, tasks: Tasks, caller: Caller
) -> types.CallToolResult:
    thread = args.get("thread", "")
    match name:
        case "run_task":
            task = await tasks.run(caller, args["task"], thread)
        case "resume_task":
            task = await tasks.resume(caller, thread, args.get("answer") or None)
        case "get_task":
            task = await tasks.look(thread)
        case _:
            await tasks.info(thread)
            content = await in_daemon_thread(partial(_file, agent, thread, args["path"]))
            return types.CallToolResult(content=[content])
    data, text = reports.report(task, agent.settings.workspace, caller.notices)
    failed = task.status == "error"
    return types.CallToolResult(content=[_text(text)], structuredContent=data, isError=failed)


def _file(agent: Agent, thread: str, path: str) -> types.ContentBlock:
    data, kind = OwnFiles(agent, thread).read(path, MAX_FILE_BYTES), files.media_type(path)
    # Some encoding fits almost any bytes, so one is guessed only for a name that promises text.
    is_plain = is_utf8(data) and 0 not in data and not data.startswith(b"%PDF")
    if is_plain or kind.startswith("text/"):
        with suppress(NotTextError):
            return _text(decode(data).text)
    encoded = base64.b64encode(data).decode()
    if kind in _PICTURES:
        return types.ImageContent(type="image", data=encoded, mimeType=kind)
    uri: Any = f"amanu://{thread}/{quote(encodable(path))}"
    blob = types.BlobResourceContents(uri=uri, mimeType=kind, blob=encoded)
    return types.EmbeddedResource(type="resource", resource=blob)


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=encodable(text))
