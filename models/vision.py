"""Whether a model sees images, and how they are shown to it."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from ..core.history import facts
from ..core.settings import Settings
from .known import identify, is_known_to_see

# Older ones are left out: each costs about a thousand tokens on every request.
MAX_IMAGES = 8


def sees_images(settings: Settings) -> bool:
    if settings.vision is not None:
        return settings.vision
    if "image_inputs" in (profile := getattr(settings.model, "profile", None) or {}):
        return bool(profile["image_inputs"])
    return is_known_to_see(identify(settings))


def with_images(history: Sequence[AnyMessage], folder: Path) -> list[AnyMessage]:
    """Adds a user message after each step's results: Chat Completions has no image in a result."""
    recent = [name for message in history for name in facts(message).get("images", [])]
    wanted = {name for name in recent[-MAX_IMAGES:] if (folder / name).is_file()}
    messages: list[AnyMessage] = []
    blocks: list[Any] = []
    for message, following in zip(history, [*history[1:], None], strict=True):
        messages.append(message)
        for name in (each for each in facts(message).get("images", []) if each in wanted):
            data = base64.b64encode((folder / name).read_bytes()).decode()
            url = f"data:image/{name.rpartition('.')[2]};base64,{data}"
            blocks.append({"type": "text", "text": f"An image from {message.name}:"})
            blocks.append({"type": "image_url", "image_url": {"url": url}})
        if blocks and not isinstance(following, ToolMessage):
            messages.append(HumanMessage(blocks))
            blocks = []
    return messages
