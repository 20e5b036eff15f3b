"""One reply of the model, streamed as events."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from ..core.errors import ModelError
from ..core.events import Message, Reasoning
from ..core.text import encodable
from ..models.failures import explain
from ..models.pool import Model
from ..models.replies import assemble
from .run import Run


async def stream_reply(
    run: Run,
    model: Model,
    messages: Sequence[AnyMessage],
    schemas: list[dict[str, Any]],
    *,
    step: int,
    tool_choice: str = "auto",
    quiet: bool = False,
) -> AIMessage:
    """The reply, or a `ModelError`. A `quiet` reply is for Amanu itself, and is not shown."""
    pieces: list[AIMessage] = []
    try:
        options = {} if tool_choice == "auto" else {"tool_choice": tool_choice}
        chat = model.chat.bind_tools(schemas, **options) if schemas else model.chat
        async for piece in chat.astream(messages):
            pieces.append(piece)
            if not quiet:
                _emit(run, step, piece)
        return assemble(pieces)
    except Exception as error:
        raise ModelError(run.context.secrets.redact(explain(error, model.endpoint))) from error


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
