"""One reply of the model, streamed as events."""

from dataclasses import dataclass, replace

from langchain_core.messages import AIMessage
from langgraph.constants import TAG_NOSTREAM

from ..core.events import Message, Reasoning
from ..core.text import encodable
from ..models.attempts import Listener, ModelRequest, request_with_retries
from ..models.pool import Model
from .run_context import RunContext


async def stream_reply(
    run: RunContext, model: Model, request: ModelRequest, *, quiet: bool = False
) -> AIMessage:
    """The reply, or a `ModelError`. A `quiet` reply is for Amanu itself, and is not shown."""
    if quiet:
        request = replace(request, tags=[TAG_NOSTREAM])
    events = _Streamer(run, quiet)
    return await request_with_retries(
        run.models, model, request, run.settings, events, run.secrets.redact
    )


@dataclass
class _Streamer(Listener):
    run: RunContext
    quiet: bool
    shown: bool = False  # some of the current try's reply has gone out

    def piece(self, piece: AIMessage) -> None:
        if self.quiet:
            return
        for kind, text in ((Reasoning, _thought(piece)), (Message, piece.text)):
            if text:
                self.run.emit(kind, text=encodable(text))
                self.shown = True

    def failed(self, notice: str | None) -> None:
        if self.shown:
            notice = f"The partial reply was discarded. {notice or ''}".rstrip()
        if notice:
            self.run.notify(notice, discarded=self.shown)
        self.shown = False


def _thought(piece: AIMessage) -> str:
    extras = piece.additional_kwargs
    thought = extras.get("reasoning_content") or extras.get("reasoning")
    if not thought and not isinstance(piece.content, str):
        blocks = piece.content_blocks
        thought = "".join(b.get("reasoning", "") for b in blocks if b["type"] == "reasoning")
    return thought if isinstance(thought, str) else ""
