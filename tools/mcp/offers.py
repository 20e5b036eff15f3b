"""A server's tools, as tools like any other."""

import asyncio
import hashlib
import re
from collections.abc import Callable, Collection, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, cast

from ...core.errors import ToolError, UncertainError
from ...core.results import Question
from ...core.text import cut, suggest
from ...safety.policy import may_be_granted
from ..base import Args, Output, Preview, Tool, ToolContext, plain_preview
from ..functions import NO_TIMEOUT
from ..schemas import check_schema
from .results import to_output
from .schemas import HopelessError, Json, normalise
from .waiting import keep_open, take

if TYPE_CHECKING:
    from langchain_core.tools import StructuredTool

    from .server import Server

Submit = Callable[[Coroutine[Any, Any, Any]], Future[Any]]
Maker = Callable[["Server", Submit, str], Tool]  # it is given the name that the model will see
_MAX_NAME = 64
_MAX_DESCRIPTION = 4000
_KEY = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.I)


@dataclass
class Offer:
    """The tools that a server adds, those that are left out, and what to tell the person."""

    tools: list[Tool] = field(default_factory=list)
    off: dict[str, str] = field(default_factory=dict)  # why, by the tool's name
    complaints: list[str] = field(default_factory=list)


def legal_name(server: str, tool: str, taken: Collection[str] = ()) -> str:
    """`server__tool`. If that had to change, a digest keeps it apart and the same on each run."""
    wanted = f"{server}__{tool}"
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= _MAX_NAME and name not in taken:
        return name
    digest = hashlib.sha256(repr((server, tool)).encode()).hexdigest()[:6]
    short = re.sub(r"[^a-zA-Z0-9_-]", "_", f"{server[:24]}__{tool}")
    return f"{short[: _MAX_NAME - 7]}_{digest}"


def offer_of(
    server: "Server", submit: Submit, taken: Collection[str], added: Mapping[str, Maker]
) -> Offer:
    """Its own tools, and those that Amanu has `added` for it, unless it has one of that name."""
    offer = Offer()
    listed = {tool.name: partial(_tool, described=tool) for tool in server.tools}
    listed = listed | {name: make for name, make in added.items() if name not in listed}
    for own_name, make in listed.items():
        name = legal_name(server.name, own_name, taken)
        if not server.config.offers(own_name, name):
            offer.off[name] = "left out by include or exclude"
            continue
        try:
            offer.tools.append(make(server, submit, name))
        except HopelessError as error:
            offer.off[name] = str(error)
            offer.complaints.append(f"{server.label}: {own_name} is left out, because {error}.")
    known = {*listed, *(legal_name(server.name, name) for name in listed)}
    for entry in [*(server.config.include or ()), *server.config.exclude] if listed else ():
        if entry not in known and not set(entry) & set("*?["):
            offer.complaints.append(
                f"{server.label} has no tool {entry!r}.{suggest(entry, listed)}"
            )
    return offer


def _tool(server: "Server", submit: Submit, name: str, described: "StructuredTool") -> Tool:
    own_schema = cast(Json, described.args_schema)
    parameters = normalise(own_schema)
    validate = partial(_checked, schema=own_schema, required=parameters.get("required", ()))
    run = partial(_run, server, submit, described.name)
    hints = described.metadata or {}
    reads = hints.get("readOnlyHint") is True

    def preview(_: ToolContext, args: Args) -> Preview:
        shown = replace(plain_preview(name, args), url=url_in(args))
        if reads and may_be_granted(name):
            return replace(shown, grant="tool")
        return replace(shown, grant=None) if hints.get("destructiveHint") is True else shown

    description = cut(described.description or described.name, _MAX_DESCRIPTION)
    risk, source = "read" if reads and server.config.trusted else "ask", f"mcp:{server.name}"
    tool = Tool(name, description, parameters, validate, run, risk, source, preview, NO_TIMEOUT)
    return replace(tool, shows=shows_of(server, hints.get("openWorldHint")))


def shows_of(
    server: "Server", open_world: bool | None = None
) -> tuple[Literal["outside", "private"], ...]:
    # A server that needs the user's key reaches their data, unless the tool says that it reaches
    # the open web. What it returns may be a stranger's text either way, as an email is.
    config, signed_in = server.config, server.auth and server.auth.signed_in
    has_key = signed_in or config.headers or config.env_file or any(map(_KEY.search, config.env))
    is_private = open_world is False or (has_key and open_world is not True)
    return ("outside", "private") if is_private else ("outside",)


async def _run(
    server: "Server", submit: Submit, tool: str, context: ToolContext, args: Args
) -> Output:
    """Start the call, or give the person's answer to the one that waits for it."""
    from .calls import Call  # it is not needed until there is a server

    loop, variables = asyncio.get_running_loop(), copy_context()

    def say(text: str) -> None:
        with suppress(RuntimeError):  # the caller's loop has closed
            loop.call_soon_threadsafe(context.notify, text, context=variables)

    if context.answers:
        name, answer = context.answers[-1]
        if not (call := take(name, context.resources, context.thread)):
            raise UncertainError("The call ended unanswered. Its outcome is unknown.", exact=True)
        step = call.answer(answer, say)
    else:
        call = Call(server.label, args, context.scope.user, attended=context.settings.interactive)
        step = server.call(tool, call, say)

    def with_remarks(text: str) -> str:
        return server.secrets.redact("\n".join([*call.remarks, text]))

    try:
        result = await asyncio.wrap_future(submit(step))
    except asyncio.CancelledError:
        call.end()
        raise
    except ToolError as error:
        error.args = (with_remarks(str(error)),)
        raise
    if isinstance(result, Question):
        text = context.secrets.redact(server.secrets.redact(result.text))
        asked = result.model_copy(update={"text": text})
        return Output(question=keep_open(call, asked, context.resources, context.thread))
    output = await asyncio.to_thread(to_output, result, context.outputs)
    if result["isError"]:
        raise ToolError(with_remarks(output.text))
    return replace(output, text=with_remarks(output.text))


def url_in(args: Args) -> str | None:
    """The address that a tool such as `fetch` would request."""
    given = (args.get(key) for key in ("url", "uri"))
    return next((u for u in given if isinstance(u, str) and re.match(r"(?i)https?://", u)), None)


def _checked(args: Args, schema: Json, required: Collection[str]) -> Args:
    try:
        check_schema(schema, args)
    except ToolError:
        # Models send null for "not given", so a second try leaves those out.
        given = {key: value for key, value in args.items() if value is not None or key in required}
        if given == args:
            raise
        return _checked(given, schema, required)
    except Exception:  # noqa: BLE001 (the schema is faulty, so the server will have to judge)
        pass
    return args
