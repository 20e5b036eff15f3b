"""Tool calling for a model that has none: tools in the prompt, replies held to a JSON schema."""

import json
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any

import jiter
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage, ToolCallChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_function

from ..failures.report import read
from ..replies import assemble, new_call_id
from . import moves
from .format import ANSWER, NEED, as_sent, form_schema, reply_schema, titled

# The inner model's raw JSON is not for callbacks or message streams: they get the wrapper's reply.
_QUIET: RunnableConfig = {"callbacks": []}
_FENCE = re.compile(r"\A\s*```\w*\s*|\s*```\s*\Z")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"?', re.DOTALL)
_ESCAPES = {code: f"\\u{code:04x}" for code in range(32)}


class PromptedTools(BaseChatModel):
    """Wraps a chat model so that it takes `bind_tools` and returns calls like any other."""

    inner: Any
    # Whether to send the schema as `response_format`. Cleared when the endpoint refuses it.
    constrained: bool = True
    small: bool = False  # whether the schema also rules out the moves that a small model gets wrong
    composing: dict[str, Any] = {}  # sampling for a document that the model makes up itself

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
        request: dict[str, Any] = {"input": as_sent(messages, functions), "config": _QUIET}
        if self.constrained:
            if self.small:
                useless = moves.ruled_out(messages)
                functions = [f for f in functions if f["name"] not in useless]
            if self.small and choice in (None, "auto") and moves.must_call(messages):
                choice = "required"
            if "sampling" in options:
                functions = [titled(f) for f in functions if f["name"] == moves.DOCUMENT_TOOL]
                choice = "required"
            if form := moves.form_to_fill(messages):
                shape = form_schema(form)
            else:
                in_chinese = self.small and moves.reports_in_chinese(messages)
                shape = reply_schema(functions, choice, in_chinese=in_chinese)
            schema = {"name": "reply", "schema": shape}
            # In `extra_body`, so that the SDK passes it on and leaves the parsing to us.
            request["extra_body"] = {
                **options.get("sampling", {}),
                **(self.inner.extra_body or {}),
                # Only the embedded model, which has `composing`, is known to take these fields.
                **(moves.fresh_draw(messages) if self.small and self.composing else {}),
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
    ) -> AsyncGenerator[ChatGenerationChunk]:
        raw, sent, pieces, ended, again = "", "", [], None, False
        may_begin_again = self.composing and "sampling" not in kwargs
        async with aclosing(self._inner_stream(messages, kwargs)) as stream:
            async for piece in stream:
                pieces.append(piece)
                raw += piece.text
                answer = _fields(raw).get(ANSWER)
                text = answer if isinstance(answer, str) else sent
                if len(text) > len(sent) or piece.additional_kwargs:
                    chunk = AIMessageChunk(
                        content=text[len(sent) :], additional_kwargs=piece.additional_kwargs
                    )
                    yield ChatGenerationChunk(message=chunk)
                    sent = text
                if again := may_begin_again and moves.is_composing(raw, messages):
                    break
                if self.small and (ended := moves.ended_before_repeats(raw, messages)):
                    break
                if self.small and moves.is_looping(raw):
                    cut_off = {"finish_reason": "length"}
                    pieces.append(AIMessageChunk(content="", response_metadata=cut_off))
                    break
        if again:  # sampling cannot change in mid-reply, and only a few words are lost
            restarted = self._astream(messages, sampling=self.composing, **kwargs)
            async with aclosing(restarted) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        whole, cause = assemble(pieces), "repeats"
        is_cut = whole.response_metadata.get("finish_reason") == "length"
        # Not a copy of something, which would be wrong with a part missing.
        if is_cut and self.small and not ended and moves.is_composing(raw, messages):
            ended, cause = moves.ended_at_last_line(raw), "length"
        if ended:
            whole.response_metadata["finish_reason"] = "stop"
        last = _translate(ended or whole.text, sent, whole)
        last.additional_kwargs |= {moves.ENDED_EARLY: cause} if ended else {}
        yield ChatGenerationChunk(message=last)

    async def _inner_stream(
        self, messages: list[BaseMessage], options: dict[str, Any]
    ) -> AsyncGenerator[Any]:
        request = self._request(messages, options)
        try:
            # Closed at once, so that the server stops writing a reply that has been given up.
            async with aclosing(self.inner.astream(**request)) as stream:
                async for piece in stream:
                    yield piece
        except Exception as error:
            report = read(error, [messages, options.get("functions")])
            about_schema = re.search("response_format|schema|grammar", report.words)
            if not ("extra_body" in request and report.status in (400, 422) and about_schema):
                raise
            self.constrained = False
            async for piece in self._inner_stream(messages, options):
                yield piece


def _fields(raw: str, *, whole: bool = False) -> dict[str, Any]:
    """What a reply's JSON object holds so far, or nothing if it is malformed."""
    # Models put raw line breaks in strings, which jiter refuses.
    data = _STRING.sub(lambda string: string[0].translate(_ESCAPES), raw).encode(errors="replace")
    try:
        value = jiter.from_json(data, partial_mode="off" if whole else "trailing-strings")
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _translate(raw: str, sent: str, reply: Any) -> AIMessageChunk:
    """The last chunk: a call, or as much of the answer as has not been `sent`."""
    bare = _FENCE.sub("", raw).strip()
    # Malformed arguments still leave the tool's name, so that the model can be told.
    fields = _fields(bare) or _fields(bare.partition('"args"')[0])
    text, calls = "", []
    if isinstance(name := fields.get("tool"), str):
        # Only a whole reply gives arguments. Any other stays invalid, so that the call cannot run.
        whole = _fields(bare, whole=True)
        args = json.dumps(whole.get("args", {})) if whole else f"{bare}…"
        calls = [ToolCallChunk(name=name, args=args, id=new_call_id(), index=0)]
    elif isinstance(answer := fields.get(ANSWER), str):
        text = answer[len(sent) :]
    elif not re.match(rf'\{{\s*"{NEED}"', bare) and not sent:  # a broken reply is empty
        text = raw
    finish = reply.response_metadata.get("finish_reason", "stop")
    return AIMessageChunk(
        content=text,
        tool_call_chunks=calls,
        additional_kwargs={NEED: str(fields[NEED])} if fields.get(NEED) else {},
        usage_metadata=reply.usage_metadata,
        response_metadata={"finish_reason": finish},
    )
