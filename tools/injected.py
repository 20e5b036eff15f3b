"""What LangChain hands a tool besides the model's arguments, and what such a tool may hand back."""

from collections.abc import Callable, Mapping
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId
from langgraph.runtime import get_runtime
from langgraph.types import Command
from pydantic import BaseModel, PlainSerializer, create_model
from pydantic_core import to_jsonable_python

from ..core.errors import ToolError
from ..core.text import encodable, to_json
from .base import Args, Output, ToolContext
from .output import json_in

# Gives an argument's value for one call, or ABSENT, which leaves the argument to its default.
Supply = Callable[[ToolContext], Any]
ABSENT = object()


def supply_for(hint: Any) -> Supply | None:
    """None for an argument that is the model's to give."""
    parts = _parts(hint)
    if all(isinstance(part, type) and part.__module__ == "builtins" for part in parts):
        return None
    # Imported here, since an agent whose tools take plain arguments would only start later for it.
    from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime

    def marked(kind: type) -> Any:
        is_one = (
            isinstance(p, kind) or (isinstance(p, type) and issubclass(p, kind)) for p in parts
        )
        return next((part for part, found in zip(parts, is_one, strict=True) if found), None)

    if marked(ToolRuntime):
        return _runtime
    if any(part is RunnableConfig for part in parts):
        return lambda _: ensure_config()
    if marker := marked(InjectedState):
        field = getattr(marker, "field", None)
        return (lambda context: _state(context).get(field, ABSENT)) if field else _state
    if marked(InjectedStore):
        return _store
    if marked(InjectedToolCallId):
        return call_id
    return (lambda _: ABSENT) if marked(InjectedToolArg) else None


def _parts(hint: Any) -> list[Any]:
    """The types and marks in a hint such as `Annotated[dict, InjectedState] | None`."""
    if get_origin(hint) in (Annotated, Union, UnionType):
        return [part for inner in get_args(hint) for part in _parts(inner)]
    return [get_origin(hint) or hint]


def supplied(supplies: Mapping[str, Supply], context: ToolContext) -> Args:
    values = {name: supply(context) for name, supply in supplies.items()}
    return {name: value for name, value in values.items() if value is not ABSENT}


def taking_any_context(tool: BaseTool, supplies: Mapping[str, Supply]) -> BaseTool:
    """The tool, or a copy that does not serialise its `ToolRuntime`.

    LangChain dumps a call's arguments. If the hint is a bare `ToolRuntime`, pydantic then prints a
    warning that quotes the context, which may be private.
    """
    schema: Any = tool.args_schema
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        return tool
    opaque = Annotated[Any, InjectedToolArg, PlainSerializer(lambda _: None)]
    fields: Any = {n: (opaque, ...) for n in schema.model_fields if supplies.get(n) is _runtime}
    if not fields:
        return tool
    lenient = create_model(schema.__name__, __base__=schema, **fields)
    return tool.model_copy(update={"args_schema": lenient})


def call_id(context: ToolContext) -> str:
    return context.scope.path[-1]


def _state(context: ToolContext) -> dict[str, Any]:
    """A copy, so that a tool which appends to it does not change what the next node reads."""
    state: dict[str, Any] = dict(context.state)
    return {k: v.copy() if isinstance(v, list | dict) else v for k, v in state.items()}


def _store(context: ToolContext) -> Any:
    store = get_runtime().store
    return context.store if store is None else store


def _runtime(context: ToolContext) -> Any:
    from langgraph.prebuilt import ToolRuntime

    graph = get_runtime()
    return ToolRuntime(
        state=_state(context),
        context=context.given,
        config=ensure_config(),
        stream_writer=graph.stream_writer,
        tool_call_id=call_id(context),
        store=_store(context),
        execution_info=graph.execution_info,
        server_info=graph.server_info,
    )


def result_from(value: Any, context: ToolContext) -> Any:
    """A `ToolMessage` or a `Command` as a call's result. Any other value is one already."""
    items = value if isinstance(value, list) and value else [value]
    if not all(isinstance(item, ToolMessage | Command) for item in items):
        return value
    message = value if isinstance(value, ToolMessage) else _own_message(items, context)
    if message.status == "error":
        raise ToolError(message.text)
    content = str(message.text) or message.content
    if message.artifact is None:
        return content
    text = content if isinstance(content, str) else to_json(content)
    return Output(text or "(no output)", facts={"artifact": _storable(message.artifact, context)})


def _own_message(items: list[Any], context: ToolContext) -> ToolMessage:
    """The rest of a `Command` is for a graph of the user's design, so the person is told of it."""
    messages, unused = [], []
    for item in items:
        if isinstance(item, ToolMessage):
            messages.append(item)
            continue
        update = dict(item.update) if isinstance(item.update, dict) else {"messages": item.update}
        given = update.pop("messages", None) or []
        messages += convert_to_messages(given if isinstance(given, list) else [given])
        unused += [*map(repr, update), *(["goto"] if item.goto else [])]
    own = [m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id(context)]
    if unused := unused + ["its other messages"] * (len(messages) > len(own[:1])):
        context.notify(
            f"Only a tool's ToolMessage is taken from its Command, and not {', '.join(unused)}. "
            "To keep values between calls, use `runtime.store`."
        )
    if not own:
        raise ToolError("The tool ran, but its Command holds no ToolMessage with this call's id.")
    return own[0]


def _storable(artifact: Any, context: ToolContext) -> Any:
    """As JSON with keys hidden, since it is stored with the thread."""
    try:
        plain = to_jsonable_python(artifact, fallback=str, bytes_mode="base64", inf_nan_mode="null")
        return json_in(context.secrets.redact(encodable(to_json(plain))))
    except (ValueError, ToolError):
        return context.secrets.redact(encodable(repr(artifact)))
