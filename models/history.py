"""What one model is sent of a thread's replies, which several models may have written.

Reasoning, signatures and a provider's ids go back only to the model that wrote them, over the
same API. Any other model would refuse them, and gets just the text and the calls.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from ..core.facts import MARK
from ..core.history import mark, marks
from .memo import Memo
from .replies import plain_text

_REASONING = ("reasoning", "thinking", "redacted_thinking")
_KNOWN_APIS = ("chat", "responses", "messages")


class History:
    """Signs one model's replies, and prepares the messages of its requests."""

    def __init__(self, name: str, api: str, chat: Any, *, is_users: bool) -> None:
        self._name, self.api, self._is_users = name, api, is_users
        self._class = type(chat).__name__
        self._unstored = getattr(chat, "store", None) is False
        self._memo: Memo[AnyMessage] = Memo(self._prepared)

    def sign(self, reply: AIMessage) -> AIMessage:
        """Note on a new reply who wrote it, if it holds anything that is only for that model."""
        noted = marks(reply)
        reasoning = (b for b in noted.get("blocks", []) if b["type"] == "reasoning")
        # An endpoint that stores nothing can neither find unsealed reasoning, nor do without it.
        is_lost = self._unstored and not all(map(_is_sealed, reasoning))
        if "blocks" in noted and (is_lost or self.api not in _KNOWN_APIS):
            del noted["blocks"]
            noted.pop("calls", None)
        if (is_lost or not self._is_users) and not isinstance(reply.content, str):
            reply.content = plain_text(reply.text)  # so a thread reads the same over every API
            if "blocks" not in noted:
                reply.response_metadata.pop("output_version", None)  # it describes blocks
        if _has_extras(reply):
            mark(reply, model=self._name, api=self.api)
        return reply

    def has_reasoning(self, messages: Sequence[AnyMessage]) -> bool:
        """Whether these messages would carry any of the model's earlier reasoning."""
        replies = (each for each in messages[_fresh_start(messages) :] if each.type == "ai")
        return any(_has_extras(reply) and self._is_own(reply) for reply in replies)

    def prepare(self, messages: Sequence[AnyMessage], *, reasoning: bool) -> list[AnyMessage]:
        start = _fresh_start(messages) if reasoning else len(messages)
        jobs, prepared = dict(self._jobs(messages, start)), list(messages)
        for index, message in zip(jobs, self._memo.map(jobs.values()), strict=True):
            prepared[index] = message
        return prepared

    def _jobs(self, messages: Sequence[AnyMessage], start: int) -> Iterator[tuple[int, Any]]:
        """The messages that may not go as they are stored, each after its place.

        With each comes whether it goes whole, and the provider's ids that replace Amanu's.
        """
        aliases: dict[str, str] = {}
        used: set[str] = set()
        for index, message in enumerate(messages):
            if message.type == "ai":
                noted, aliases = marks(message), {}
                whole = index >= start and self._is_own(message)
                for own_id, kept in noted["calls"].items() if whole and "calls" in noted else ():
                    # Reasoning is tied to its call's id, but an id may be sent only once.
                    if "id" in kept and kept["id"] not in used:
                        aliases[own_id] = kept["id"]
                        used.add(kept["id"])
                if aliases or not whole or "blocks" in noted or self.api == "messages":
                    yield index, (message, (whole, *aliases.items()))
            elif aliases and message.type == "tool":
                yield index, (message, (True, *aliases.items()))

    def _is_own(self, reply: AIMessage) -> bool:
        noted = marks(reply)
        if "api" in noted:
            return (noted.get("model"), noted["api"]) == (self._name, self.api)
        # The rest were stored before replies named their API, or came from outside Amanu.
        if "model" in noted:
            is_named = noted["model"] == self._name and self.api == "chat"
            return is_named or noted["model"] == self._class
        if isinstance(reply.content, str):
            return True
        provider = reply.response_metadata.get("model_provider")
        if provider == "anthropic":
            return self._is_users and self.api == "messages"
        return provider != "openai" and self.api not in _KNOWN_APIS

    def _prepared(self, message: AnyMessage, whole: bool, *pairs: tuple[str, str]) -> AnyMessage:
        aliases = dict(pairs)
        if message.type == "tool" and message.tool_call_id in aliases:
            return message.model_copy(update={"tool_call_id": aliases[message.tool_call_id]})
        if message.type != "ai":
            return message
        if not whole:
            message = AIMessage(message.text, tool_calls=message.tool_calls, id=message.id)
        elif aliases or "blocks" in marks(message):
            message = _restored(message, aliases)
        if self.api == "messages" and isinstance(message.content, str):
            # Other models write a line break before a call, and Claude refuses a blank text.
            return message.model_copy(update={"content": ""}) if message.text.isspace() else message
        return message


def _is_sealed(block: dict[str, Any]) -> bool:
    return bool(block.get("encrypted_content") or block.get("extras", {}).get("encrypted_content"))


def _has_extras(reply: AIMessage) -> bool:
    in_marks = marks(reply).keys() & {"blocks", "calls"}
    return bool(in_marks or reply.additional_kwargs or not isinstance(reply.content, str))


def _fresh_start(messages: Sequence[AnyMessage]) -> int:
    """The place of the last reply that was written with no earlier reasoning in view."""
    places = range(len(messages) - 1, -1, -1)
    return next((index for index in places if marks(messages[index]).get("fresh")), 0)


def _restored(reply: AIMessage, aliases: dict[str, str]) -> AIMessage:
    """The reply as its provider sent it. Its calls may since have been shortened or dropped."""
    noted = marks(reply)
    calls = {c["id"]: {**c, "id": aliases.get(c["id"] or "", c["id"])} for c in reply.tool_calls}
    blocks = [
        _call_block(block, calls[block["call"]]) if "call" in block else block
        for block in noted.get("blocks", [])
        if "call" not in block or block["call"] in calls
    ]
    while blocks and blocks[-1]["type"] in _REASONING:  # both APIs refuse it with nothing after
        blocks.pop()
    fields = {aliases.get(own_id, own_id): kept for own_id, kept in noted.get("calls", {}).items()}
    return reply.model_copy(
        update={
            "content": blocks if "blocks" in noted else reply.content,
            "tool_calls": list(calls.values()),
            "response_metadata": {**reply.response_metadata, MARK: {"calls": fields}},
        }
    )


def _call_block(place: dict[str, Any], call: dict[str, Any]) -> dict[str, Any]:
    block = {name: value for name, value in place.items() if name != "call"}
    if block["type"] == "function_call":
        arguments = json.dumps(call["args"], ensure_ascii=False)
        return {**block, "call_id": call["id"], "name": call["name"], "arguments": arguments}
    field = "input" if block["type"] == "tool_use" else "args"
    return {**block, "id": call["id"], "name": call["name"], field: call["args"]}
