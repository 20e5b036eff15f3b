"""One request to the model, streamed as events. `think` and `finish` both make them."""

import asyncio
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage

from ..core.history import kind
from ..core.state import State
from ..core.text import to_json
from ..models.vision import with_images
from .prompts import system_prompt
from .run import Run
from .stream import stream_reply


async def request_reply(
    run: Run, history: Sequence[AnyMessage], *, step: int, tool_choice: str, remark: str = ""
) -> AIMessage:
    """The model's reply, or `ModelError`. `remark` ends this request and is not stored."""
    model = await run.models.get(run.settings, lambda text: run.notify(step, text))
    await run.refresh_tools(step)
    tools = await asyncio.to_thread(run.registry.offered, run.settings, small=model.small)
    if run.context.sees_images:
        history = await asyncio.to_thread(with_images, history, run.context.outputs.folder)
    prompt = system_prompt(run.settings, small=model.small, can_ask="ask_human" in tools)
    messages = [
        *([SystemMessage(prompt)] if prompt else []),
        *(message for message in history if kind(message) != "error"),
        *([HumanMessage(remark)] if remark else []),
    ]
    run.log(
        f"request {step}, {len(messages)} messages, {len(tools)} tools, ending in",
        lambda: _describe(messages[-1]),
    )
    schemas = [tool.schema for tool in tools.values()]
    reply = await stream_reply(run, model, messages, schemas, step=step, tool_choice=tool_choice)
    run.log(f"reply {step}", lambda: _describe(reply))
    return reply


def _describe(message: AnyMessage) -> str:
    calls = [f"{c['name']}({to_json(c['args'])})" for c in getattr(message, "tool_calls", [])]
    return " ".join([f"({message.type})", message.text, *calls])


def usage_with(state: State, reply: AIMessage) -> dict[str, int]:
    before, added = state.get("usage", {}), reply.usage_metadata or {}
    return {
        key: before.get(key, 0) + added.get(key, 0) for key in ("input_tokens", "output_tokens")
    }
