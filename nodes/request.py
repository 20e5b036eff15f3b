"""One request to the model, streamed as events. `think` and `finish` both make them."""

import asyncio
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage

from ..core.errors import ModelError
from ..core.events import Message, Reasoning
from ..core.history import kind
from ..core.state import State
from ..core.text import encodable, to_json
from ..models.failures import explain
from ..models.replies import assemble
from ..models.vision import with_images
from .prompts import system_prompt
from .run import Run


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
    pieces: list[AIMessage] = []
    try:
        options = {} if tool_choice == "auto" else {"tool_choice": tool_choice}
        schemas = [tool.schema for tool in tools.values()]
        chat = model.chat.bind_tools(schemas, **options) if schemas else model.chat
        async for piece in chat.astream(messages):
            pieces.append(piece)
            _emit(run, step, piece)
        reply = assemble(pieces)
    except Exception as error:
        raise ModelError(run.context.secrets.redact(explain(error, model.endpoint))) from error
    run.log(f"reply {step}", lambda: _describe(reply))
    return reply


def _emit(run: Run, step: int, piece: AIMessage) -> None:
    if (finish := piece.response_metadata.get("finish_reason")) in ("error", "content_filter"):
        raise ModelError(f"the reply ended with {finish!r} and was discarded")
    extras = piece.additional_kwargs
    thought = extras.get("reasoning_content") or extras.get("reasoning")
    if not thought and not isinstance(piece.content, str):
        blocks = piece.content_blocks
        thought = "".join(b.get("reasoning", "") for b in blocks if b["type"] == "reasoning")
    if thought and isinstance(thought, str):
        run.emit(Reasoning, step, text=encodable(thought))
    if piece.text:
        run.emit(Message, step, text=encodable(piece.text))


def _describe(message: AnyMessage) -> str:
    calls = [f"{c['name']}({to_json(c['args'])})" for c in getattr(message, "tool_calls", [])]
    return " ".join([f"({message.type})", message.text, *calls])


def usage_with(state: State, reply: AIMessage) -> dict[str, int]:
    before, added = state.get("usage", {}), reply.usage_metadata or {}
    return {
        key: before.get(key, 0) + added.get(key, 0) for key in ("input_tokens", "output_tokens")
    }
