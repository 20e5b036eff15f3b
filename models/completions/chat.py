"""Any Chat Completions endpoint, through ChatOpenAI."""

from collections.abc import Mapping
from typing import Any

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr

from ...core.settings import Settings
from ..clients import body_of, connection, merged
from ..failures.quirks import Learned, adapted
from ..memo import Memo
from ..providers import Endpoint
from .stream import Completions
from .wire import last_piece, message_dict, piece_of


class Chat(ChatOpenAI):
    """Keeps the reasoning that ChatOpenAI drops, and that some providers insist on having back."""

    _learned: Learned = PrivateAttr()
    _dicts: Memo[dict[str, Any]] = PrivateAttr(default_factory=lambda: Memo(message_dict))

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict:
        quirks = frozenset(self._learned.quirks)
        details = (quirks,)
        messages: Any = input_  # LangChain has made them a list of messages already
        extra = kwargs.pop("extra_body", self.extra_body) or {}
        body = adapted(merged({**kwargs, **({"stop": stop} if stop else {})}, extra), quirks)
        body["messages"] = self._dicts.map((message, details) for message in messages)
        # The SDK walks every value of its named arguments, but passes `extra_body` on as it is.
        named = {"model": self.model_name, "messages": [], "stream": body.get("stream", False)}
        return {**named, "extra_body": body}

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict, default_chunk_class: type, base_generation_info: dict | None
    ) -> ChatGenerationChunk | None:
        choice = (chunk["choices"] or [{}])[0]
        if finish := choice.get("finish_reason"):
            return ChatGenerationChunk(message=last_piece(finish, chunk))
        piece = piece_of(choice.get("delta") or {})
        return ChatGenerationChunk(message=piece) if piece else None


def connect(
    endpoint: Endpoint, settings: Settings, learned: Learned, sampling: Mapping[str, Any]
) -> Chat:
    chat = Chat(
        **connection(openai, endpoint, settings),
        extra_body=body_of(endpoint, settings, endpoint.limit_field, sampling),
        use_responses_api=False,
        stream_usage=True,
        stream_chunk_timeout=None,  # see `timed`
        openai_proxy=None,
        http_socket_options=(),
    )
    chat._learned = learned
    seconds = settings.request_timeout
    chat.async_client = Completions(chat.root_async_client, seconds, endpoint.limit_field)
    return chat
