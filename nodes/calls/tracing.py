"""Telling LangChain's callbacks, and so LangSmith, of a tool call."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from langchain_core.messages import ToolMessage
from langchain_core.runnables.config import (
    ensure_config,
    get_async_callback_manager_for_config,
    var_child_runnable_config,
)

from ...core.concurrency import to_the_end
from ...core.errors import ToolError
from ...core.text import to_json
from .judge import Verdict


@asynccontextmanager
async def traced(verdict: Verdict) -> AsyncIterator[Callable[[ToolMessage], None]]:
    """Yields a function to be given the result, as the model will get it: with keys hidden."""
    results: list[ToolMessage] = []
    config, call, tool = ensure_config(), verdict.call, verdict.tool
    manager = get_async_callback_manager_for_config(config)
    if not manager.handlers or (tool and tool.traces_itself):
        yield results.append
        return
    span = await manager.on_tool_start(
        {"name": call.name, "description": tool.description if tool else ""},
        to_json(call.args),
        name=call.name,
        inputs=call.args,
        tool_call_id=call.call_id,
    )
    # A model that the tool calls belongs under it.
    outer = var_child_runnable_config.set({**config, "callbacks": span.get_child()})
    try:
        yield results.append
    except BaseException as error:
        await to_the_end(span.on_tool_error(error, tool_call_id=call.call_id))
        raise
    finally:
        var_child_runnable_config.reset(outer)
    (result,) = results
    if result.status == "error":
        await span.on_tool_error(ToolError(result.text), tool_call_id=call.call_id)
    else:
        await span.on_tool_end(result, name=call.name)
