"""Telling LangChain's callbacks, and so LangSmith, of a tool call."""

from collections.abc import Awaitable, Callable

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.messages import ToolMessage
from langchain_core.runnables.config import ensure_config, var_child_runnable_config

from ...core.errors import ToolError
from ...core.results import Question
from ...core.text import to_json
from .judge import Verdict


async def traced(
    work: Callable[[], Awaitable[ToolMessage | Question]],
    verdict: Verdict,
    callbacks: AsyncCallbackManager,
) -> ToolMessage | Question:
    """The callbacks get the result as the model does, with keys hidden."""
    call, tool = verdict.call, verdict.tool
    if tool and tool.traces_itself:
        return await work()
    span = await callbacks.on_tool_start(
        {"name": call.name, "description": tool.description if tool else ""},
        to_json(call.args),
        name=call.name,
        inputs=call.args,
        tool_call_id=call.call_id,
    )
    # A model that the tool calls belongs under it.
    outer = var_child_runnable_config.set({**ensure_config(), "callbacks": span.get_child()})
    try:
        end = await work()
    except BaseException as error:
        await span.on_tool_error(error, tool_call_id=call.call_id)
        raise
    finally:
        var_child_runnable_config.reset(outer)
    if isinstance(end, ToolMessage) and end.status == "error":
        await span.on_tool_error(ToolError(end.text), tool_call_id=call.call_id)
    else:
        await span.on_tool_end(end, name=call.name)
    return end
