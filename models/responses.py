"""OpenAI's Responses API, through ChatOpenAI. The thread is Amanu's, so nothing is stored there."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from typing import Any

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr

from ..core.settings import Settings
from .clients import body_of, connection, merged, send, timed
from .failures.quirks import Learned, adapted
from .failures.report import LateError
from .memo import Memo
from .providers import Endpoint

_LIMIT_FIELD = "max_output_tokens"


class Responses(ChatOpenAI):
    _learned: Learned = PrivateAttr()
    _items: Memo[list[Any]] = PrivateAttr()

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict:
        extra = adapted(self.extra_body or {}, self._learned.quirks)
        if effort := extra.pop("reasoning_effort", None):
            kwargs["reasoning_effort"] = effort
        body = super()._get_request_payload([], **kwargs)
        del body["extra_body"]
        # One at a time, since ChatOpenAI's work on a whole history grows with its square.
        messages = self._convert_input(input_).to_messages()
        items = self._items.map((message, ()) for message in messages)
        body["input"] = [item for each in items for item in each]
        # The SDK walks every value of its named arguments, but passes `extra_body` on as it is.
        return {"stream": body["stream"], "extra_body": merged(body, extra)}

    def _items_of(self, message: BaseMessage) -> list[Any]:
        if isinstance(message, ToolMessage):  # ChatOpenAI would look at its every character
            call_id = message.tool_call_id
            return [{"type": "function_call_output", "call_id": call_id, "output": message.text}]
        return super()._get_request_payload([message])["input"]

    async def _astream(self, *args: Any, **kwargs: Any) -> AsyncIterator[ChatGenerationChunk]:
        async for chunk in super()._astream(*args, **kwargs):
            # With the run's id in place of the provider's, clients can join the pieces and
            # the stored reply, and do not show it twice.
            chunk.message.id = None
            yield chunk


class _Events:
    """Stands between ChatOpenAI and the SDK's `responses`."""

    def __init__(self, responses: Any, seconds: float) -> None:
        self.with_raw_response = responses.with_raw_response
        self._create, self._seconds = responses.create, seconds

    async def create(self, **payload: Any) -> aclosing[AsyncGenerator[Any]]:
        async with asyncio.timeout(self._seconds):
            return aclosing(self._checked(await send(self._create, payload, _LIMIT_FIELD)))

    async def _checked(self, stream: openai.AsyncStream[Any]) -> AsyncGenerator[Any]:
        async with stream:
            async for event in timed(stream, self._seconds):
                # ChatOpenAI would raise a ValueError, which has lost the error's fields.
                if event.type == "error":
                    raise LateError({"code": event.code, "message": event.message})
                if event.type == "response.failed":
                    error = event.response.error
                    raise LateError(error.to_dict(warnings=False) if error else "the reply failed")
                yield event


def connect(
    endpoint: Endpoint, settings: Settings, learned: Learned, sampling: Mapping[str, Any]
) -> Responses:
    defaults = {"include": ["reasoning.encrypted_content"], **sampling}
    chat = Responses(
        **connection(openai, endpoint, settings),
        extra_body=body_of(endpoint, settings, _LIMIT_FIELD, defaults),
        use_responses_api=True,
        output_version="responses/v1",
        store=False,
        temperature=None,
        stream_chunk_timeout=None,  # see `timed`
        openai_proxy=None,
        http_socket_options=(),
    )
    chat._learned, chat._items = learned, Memo(chat._items_of)
    client = chat.root_async_client
    client.responses = _Events(client.responses, settings.request_timeout)
    return chat
