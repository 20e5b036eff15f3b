"""Tool calling for a model that has none: tools in the prompt, replies held to a JSON schema."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_function

from ..failures.report import read
from ..replies import assemble, new_call_id
from .format import ANSWER, NEED, conversation, reply_schema
from .progress import callable_now, must_call

# The inner model's raw JSON is not for callbacks or message streams: they get the wrapper's reply.
_QUIET: RunnableConfig = {"callbacks": []}
_FENCE = re.compile(r"\A\s*```\w*\s*|\s*```\s*\Z")
_OPENING = rf'\s*\{{\s*(?:"{NEED}"\s*:\s*"(?P<need>(?:[^"\\]|\\.)*)"\s*,\s*)?'
_CALL = re.compile(
    _OPENING + r'"tool"\s*:\s*"(?P<name>[^"]*)"\s*(?:,\s*"args"\s*:\s*)?(?P<rest>.*)', re.DOTALL
)
_ANSWER_SO_FAR = re.compile(
    _OPENING + rf'"{ANSWER}"\s*:\s*"(?P<text>(?:[^"\\]|\\[^u]|\\u(?![dD][89abAB])[0-9a-fA-F]{{4}}'
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[0-9a-fA-F]{4})*)"
)


class PromptedTools(BaseChatModel):
    """Wraps a chat model so that it takes `bind_tools` and returns calls like any other."""

    inner: Any
    # Whether to send the schema as `response_format`. Cleared when the endpoint refuses it.
    constrained: bool = True

    @property
    def _llm_type(self) -> str:
        return "amanu-prompted"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: str | None = None, **kwargs: Any
    ) -> Runnable:
        functions = [convert_to_openai_function(t.get("function", t)) for t in tools]
        return self.bind(functions=functions, tool_choice=tool_choice, **kwargs)

    def _request(self, messages: list[BaseMessage], options: dict[str, Any]) -> dict[str, Any]:
        functions, choice = options.get("functions", []), options.get("tool_choice")
        request: dict[str, Any] = {"input": conversation(messages, functions), "config": _QUIET}
        if self.constrained:
            names = callable_now(messages, {each["name"] for each in functions})
            functions = [each for each in functions if each["name"] in names]
            if choice in (None, "auto") and must_call(messages):
                choice = "required"
            schema = {"name": "reply", "schema": reply_schema(functions, choice)}
            # In `extra_body`, so that the SDK passes it on and leaves the parsing to us.
            request["extra_body"] = {
                **(self.inner.extra_body or {}),
                "response_format": {"type": "json_schema", "json_schema": schema},
            }
        return request

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        reply = self.inner.invoke(**self._request(messages, kwargs))
        message = assemble([_translate(reply.text, "", reply)])
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        raw, sent, pieces = "", "", []
        async for piece in self._inner_stream(messages, kwargs):
            pieces.append(piece)
            raw += piece.text
            text = _answer_so_far(raw) or ""
            if len(text) > len(sent) or piece.additional_kwargs:
                chunk = AIMessageChunk(
                    content=text[len(sent) :], additional_kwargs=piece.additional_kwargs
                )
                yield ChatGenerationChunk(message=chunk)
                sent = text
        whole = assemble(pieces)
        yield ChatGenerationChunk(message=_translate(whole.text, sent, whole))

    async def _inner_stream(
        self, messages: list[BaseMessage], options: dict[str, Any]
    ) -> AsyncIterator[Any]:
        request = self._request(messages, options)
        try:
            async for piece in self.inner.astream(**request):
                yield piece
        except Exception as error:
            report = read(error, [messages, options.get("functions")])
            about_schema = re.search("response_format|schema|grammar", report.words)
            if not ("extra_body" in request and report.status in (400, 422) and about_schema):
                raise
            self.constrained = False
            async for piece in self._inner_stream(messages, options):
                yield piece


def _answer_so_far(raw: str) -> str | None:
    """The text of an answer that is still arriving, up to its last whole character."""
    found = _ANSWER_SO_FAR.match(raw)
    try:
        return json.loads(f'"{found["text"]}"', strict=False) if found else None
    except ValueError:
        return None


def _translate(raw: str, sent: str, reply: Any) -> AIMessageChunk:
    """The last chunk: a call, or as much of the answer as has not been `sent`."""
    bare = _FENCE.sub("", raw).strip()
    text = ""
    calls: list[Any] = []
    opening = re.match(_OPENING, bare)
    if call := _CALL.match(bare):
        # Only the outer brace is taken off, so cut-off arguments stay invalid.
        args = call["rest"].removesuffix("}") if call["rest"].endswith("}") else call["rest"] + "…"
        calls = [{"name": call["name"], "args": args, "id": new_call_id(), "index": 0}]
    elif (answer := _answer_so_far(bare)) is not None:
        text = answer[len(sent) :]
    elif not re.match(rf'\{{\s*"{NEED}"', bare):  # that would be neither, and counts as empty
        text = raw
    finish = reply.response_metadata.get("finish_reason", "stop")
    return AIMessageChunk(
        content=text,
        tool_call_chunks=calls,
        additional_kwargs={NEED: opening["need"]} if opening and opening["need"] else {},
        usage_metadata=reply.usage_metadata,
        response_metadata={"finish_reason": finish},
    )
