"""One reply of the model, streamed as events."""

from dataclasses import replace

from langchain_core.messages import AIMessage
from langgraph.constants import TAG_NOSTREAM

from ..core.events import Message, Reasoning
from ..core.text import encodable
from ..models.attempts import Attempts, ModelRequest
from ..models.pool import Model
from .run_context import RunContext


async def stream_reply(
    run: RunContext, model: Model, request: ModelRequest, *, quiet: bool = False
) -> AIMessage:
    """The reply, or a `ModelError`. A `quiet` reply is for Amanu itself, and is not shown."""
    shown = False  # some of the current try's reply has gone out

    def show(piece: AIMessage) -> None:
        nonlocal shown
        for kind, text in ((Reasoning, _thought(piece)), (Message, piece.text)):
            if text and not quiet:
                run.emit(kind, text=encodable(text))
                shown = True

    def discard(notice: str | None) -> None:
        nonlocal shown
        if notice := f"{'The partial reply was discarded.' * shown} {notice or ''}".strip():
            run.notify(notice, discarded=shown)
        shown = False

    attempts = Attempts(run.models, model, run.settings, run.secrets.redact, show, discard)
    return await attempts.reply(replace(request, tags=[TAG_NOSTREAM] * quiet))


def _thought(piece: AIMessage) -> str:
    extras = piece.additional_kwargs
    thought = extras.get("reasoning_content") or extras.get("reasoning")
    if not thought and not isinstance(piece.content, str):
        blocks = piece.content_blocks
        thought = "".join(b.get("reasoning", "") for b in blocks if b["type"] == "reasoning")
    return thought if isinstance(thought, str) else ""
