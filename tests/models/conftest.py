"""A stand-in for Anthropic's Messages API, written from its documents. Nothing was recorded live.

It plays the scripts of `amanu.testing`. A signature holds for one model, one text and all that
came before it, as with the newest models. A prompt is cached only up to a breakpoint.
"""

import hashlib
import json
import re
import secrets
from contextlib import ExitStack

import pytest

from amanu import Agent
from amanu.testing import ScriptedEndpoint
from amanu.testing.endpoint import Api
from amanu.testing.replies import pieces

PARAMETERS = {
    *("model", "max_tokens", "messages", "system", "stream", "tools", "tool_choice", "metadata"),
    *("temperature", "top_p", "top_k", "stop_sequences", "thinking", "output_config"),
    *("cache_control", "service_tier"),
}
# For each kind of block: the role that may send it, its required fields, and its optional ones.
BLOCKS = {
    "text": (None, {"text"}, {"citations", "cache_control"}),
    "image": ("user", {"source"}, {"cache_control"}),
    "tool_result": ("user", {"tool_use_id"}, {"content", "is_error", "cache_control"}),
    "tool_use": ("assistant", {"id", "name", "input"}, {"cache_control"}),
    "thinking": ("assistant", {"thinking", "signature"}, set()),
}
STOPS = {"length": "max_tokens", "content_filter": "refusal"}


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def prompt_of(request):
    """Every block, with its role, in the order in which the model reads them."""
    return [
        *(("tools", tool) for tool in request.get("tools", [])),
        *(("system", block) for block in as_blocks(request.get("system", []))),
        *((m["role"], block) for m in request["messages"] for block in as_blocks(m["content"])),
    ]


def text_of(prompt):
    bare = [(role, {**block, "cache_control": None}) for role, block in prompt]
    return json.dumps(bare, sort_keys=True)


def signature(request, before, thinking):
    signed = f"{request['model']} {text_of(before)} {thinking}"
    return hashlib.sha256(signed.encode()).hexdigest()


def objections(request):
    yield from (f"{name}: Extra inputs are not permitted" for name in request.keys() - PARAMETERS)
    if missing := {"model", "max_tokens", "messages"} - request.keys():
        yield f"{sorted(missing)}: Field required"
        return
    yield from tool_objections(request)
    prompt = prompt_of(request)
    if sum("cache_control" in each for each in [request, *(block for _, block in prompt)]) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    if problems := [text for each in prompt if each[0] != "tools" for text in malformed(*each)]:
        yield from problems
        return
    yield from turn_objections(request["messages"])
    for index, (_, block) in enumerate(prompt):
        if block.get("type") != "thinking":
            continue
        if block["signature"] != signature(request, prompt[:index], block["thinking"]):
            yield "Invalid `signature` in `thinking` block. It is bound to a different conversation"
            return


def tool_objections(request):
    tools, choice = request.get("tools", []), request.get("tool_choice", {"type": "auto"})
    for tool in tools:
        if tool.get("input_schema", {}).get("type") != "object" or "name" not in tool:
            yield "tools: each needs a name, and an input_schema of the type object"
    if not isinstance(choice, dict):
        yield "tool_choice: Input should be a valid dictionary"
    elif choice["type"] == "tool" and choice["name"] not in [tool["name"] for tool in tools]:
        yield f"Tool {choice['name']!r} not found in provided tools"
    elif choice["type"] in ("any", "tool") and request.get("thinking", {}).get("type") == "enabled":
        yield "Thinking may not be enabled when tool_choice forces tool use"


def malformed(role, block):
    if block.get("type") not in BLOCKS:
        yield f"Input tag {block.get('type')!r} does not match any of the expected tags"
        return
    sender, required, optional = BLOCKS[block["type"]]
    if sender not in (None, role) or not required <= block.keys() - {"type"} <= required | optional:
        yield f"a malformed block from {role}: {block}"
    elif block["type"] == "text" and not block["text"].strip():
        yield "text content blocks must contain non-whitespace text"
    elif block["type"] == "tool_use" and not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
        yield "tool_use.id: String should match pattern"
    elif block["type"] == "image" and block["source"].keys() != {"type", "media_type", "data"}:
        yield "image.source: Field required"


def turn_objections(messages):
    if any(message["role"] not in ("user", "assistant") for message in messages):
        yield "Unexpected role. The Messages API accepts a top-level `system` parameter"
    if messages[-1]["role"] != "user":
        yield "The conversation must end with a user message"
    waiting, seen = [], []
    for message in messages:
        if not (blocks := as_blocks(message["content"])):
            yield "all messages must have non-empty content"
        elif blocks[-1]["type"] == "thinking":
            yield "The final block in an assistant message cannot be `thinking`"
        first = [block.get("tool_use_id", "") for block in blocks[: len(waiting)]]
        if sorted(first) != sorted(waiting):
            yield "`tool_use` ids were found without `tool_result` blocks immediately after"
        if any(block["type"] == "tool_result" for block in blocks[len(waiting) :]):
            yield "unexpected `tool_use_id` found in `tool_result` blocks"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        seen += waiting
    if len(set(seen)) < len(seen):
        yield "`tool_use` ids must be unique"


def block_events(reply, request):
    """For each block of the reply, how it starts and its deltas."""
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": each} for each in pieces(reply.reasoning)]
        signed = signature(request, prompt_of(request), reply.reasoning)
        deltas.append({"type": "signature_delta", "signature": signed})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if reply.text:
        deltas = [{"type": "text_delta", "text": each} for each in pieces(reply.text)]
        yield {"type": "text", "text": ""}, deltas
    for call in reply.calls:
        start = {"id": call.id or f"toolu_{secrets.token_hex(6)}", "name": call.name, "input": {}}
        parts = ["", *pieces(call.arguments)]
        deltas = [{"type": "input_json_delta", "partial_json": each} for each in parts]
        yield {"type": "tool_use", **start}, deltas


class Anthropic(ScriptedEndpoint):
    def __init__(self):
        self._apis = {"/v1/messages": Api(objections, None, self._events)}
        self._cache = set()
        self.usages = []
        super().__init__()
        self.root = self.url.removesuffix("/v1")

    def _usage(self, request):
        prompt = prompt_of(request)
        marked = [index + 1 for index, (_, block) in enumerate(prompt) if "cache_control" in block]
        marked += [len(prompt)] * ("cache_control" in request)
        prefixes = [text_of(prompt[:end]) for end in range(max(marked, default=0) + 1)]
        read = max((len(each) // 4 for each in prefixes if each in self._cache), default=0)
        written = len(prefixes[-1]) // 4 - read
        self._cache.update(prefixes[end] for end in marked)
        return {
            "input_tokens": len(text_of(prompt)) // 4 - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {
                "ephemeral_5m_input_tokens": written,
                "ephemeral_1h_input_tokens": 0,
            },
            "output_tokens": 1,
        }

    def _events(self, reply, request, sleep):
        self.usages.append(usage := self._usage(request))
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": []}
        message |= {"model": request["model"], "usage": usage}
        yield {"type": "message_start", "message": message}
        yield {"type": "ping"}
        for index, (start, deltas) in enumerate(block_events(reply, request)):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        sleep(reply.stall)
        if reply.finish_reason == "error":
            yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        elif not reply.cut:
            stop = STOPS.get(reply.finish_reason, "tool_use" if reply.calls else "end_turn")
            delta = {"stop_reason": stop, "stop_sequence": None}
            yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}}
            yield {"type": "message_stop"}


@pytest.fixture
def claude():
    """Like `endpoint`, it fails a test that sends a request which the API would refuse."""
    with Anthropic() as scripted:
        yield scripted
    assert scripted.refusals == []


class Wire:
    """One API's stand-in, and the settings that reach it."""

    def __init__(self, api, server, stack):
        self.api, self.server, self._stack = api, server, stack
        self.settings = {"model": "anthropic:m", "base_url": getattr(server, "root", None)}
        if api != "messages":
            self.settings = {"model": "openai:m", "base_url": server.url, "api": api}

    def agent(self, *script, **options):
        self.server.add(*script)
        return self._stack.enter_context(Agent(**{**self.settings, **options}))

    @property
    def last(self):
        return self.server.requests[-1]


@pytest.fixture
def wires(endpoint, claude):
    servers = {"chat": endpoint, "responses": endpoint, "messages": claude}
    with ExitStack() as stack:
        yield {api: Wire(api, server, stack) for api, server in servers.items()}


@pytest.fixture(params=["chat", "responses", "messages"])
def wire(request, wires):
    return wires[request.param]
