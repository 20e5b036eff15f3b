"""What a prompted model is shown, and the shape that its reply must have."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from ...core.history import marks
from ...core.text import to_json

ANSWER = "answer"
# Every reply first names what it needs next. Having written "the user's address", a small model
# tends to ask for it; going straight to a tool, it makes one up.
NEED = "need"
Function = dict[str, Any]

_FORMAT = f"""\
Reply with one JSON object.
To use a tool: {{"{NEED}": WHY, "tool": NAME, "args": {{...}}}}
When the task is done: {{"{NEED}": WHY, "{ANSWER}": TEXT}}"""
_ANSWER_ONLY = f'Reply with one JSON object: {{"{NEED}": "nothing", "{ANSWER}": TEXT}}'
_MAX_NEED = 120
# Having written that it needs "nothing", a model that must call a tool picks one at random.
_SOMETHING = rf'^[^nN"\\][^"\\]{{0,{_MAX_NEED - 1}}}$'
# llama.cpp matches a pattern against the JSON itself, so this has to allow for escapes.
_REST = r'([^"\\]|\\["\\nt])*$'
_TITLE_AND_PROSE = r'^# [^"\\]+\\[n]\\[n][^"\\#*0-9 -]'
_VALUE = r'[^"\\]{1,300}'
_BEGINS_IN_CHINESE = f"^[\u4e00-\u9fff]{_REST}"


def as_sent(messages: Sequence[BaseMessage], tools: Sequence[Function]) -> list[dict[str, str]]:
    """The request as alternating plain turns, which is all that simple chat templates accept."""
    functions = [each.get("function", each) for each in tools]
    later = {name for message in messages for name in marks(message).get("tools", ())}
    system = [str(m.text) for m in messages if isinstance(m, SystemMessage)]
    listed = _listed("Tools:", [each for each in functions if each["name"] not in later])
    system += [listed, _FORMAT] if functions else [_ANSWER_ONLY]
    turns = [{"role": "system", "content": _joined(system)}]
    for message in (each for each in messages if not isinstance(each, SystemMessage)):
        role, text = _turn(message)
        if here := marks(message).get("tools"):
            more = [each for each in functions if each["name"] in here]
            text = _joined([_listed("From now on you have these tools too:", more), text])
        if role == turns[-1]["role"]:
            text = _joined([turns.pop()["content"], text])
        turns.append({"role": role, "content": text})
    return turns


def _joined(paragraphs: list[str]) -> str:
    return "\n\n".join(filter(None, paragraphs))


def _turn(message: BaseMessage) -> tuple[str, str]:
    if isinstance(message, AIMessage):
        need = {NEED: message.additional_kwargs.get(NEED, "")}
        moves = [{"tool": call["name"], "args": call["args"]} for call in message.tool_calls]
        return "assistant", "\n".join(to_json(need | m) for m in moves or [{ANSWER: message.text}])
    if isinstance(message, ToolMessage):
        lead = "Error from" if message.status == "error" else "Result of"
        return "user", f"{lead} {message.name}:\n{message.text}"
    return "user", str(message.text)


def _listed(heading: str, functions: list[Function]) -> str:
    return "\n".join([heading, *map(_describe, functions)]) if functions else ""


def _describe(function: Function) -> str:
    """A signature. An argument's schema is spelt out only if it says more than a plain type."""
    schema, arguments = function.get("parameters", {}), []
    for name, kind in schema.get("properties", {}).items():
        kind = {k: v for k, v in kind.items() if k != "title"} if isinstance(kind, dict) else {}
        shown = kind["type"] if kind.keys() == {"type"} else to_json(kind)
        optional = "" if name in schema.get("required", ()) else "?"
        arguments.append(f"{name}{optional}" + ("" if shown == "string" else f": {shown}"))
    summary = " ".join(function.get("description", "").split())
    definitions = f" $defs: {to_json(schema['$defs'])}" if "$defs" in schema else ""
    return f"- {function['name']}({', '.join(arguments)}): {summary}{definitions}"


def reply_schema(
    functions: list[Function], tool_choice: str | None, *, in_chinese: bool = False
) -> dict[str, Any]:
    """The JSON schema of a reply, with a branch for each tool and one for the answer."""
    branches, definitions = [], {}
    for function in functions if tool_choice != "none" else ():
        args = {**function.get("parameters", {"type": "object"})}
        definitions |= args.pop("$defs", {})  # references count from the root
        args.setdefault("additionalProperties", False)
        branches.append(_branch(tool={"const": function["name"]}, args=args))
    if tool_choice not in ("required", "any") or not branches:
        text = {"type": "string", **({"pattern": _BEGINS_IN_CHINESE} if in_chinese else {})}
        branches.append(_branch(**{ANSWER: text}))
    else:
        for branch in branches:
            branch["properties"][NEED] = {"type": "string", "pattern": _SOMETHING}
    return {"anyOf": branches, **({"$defs": definitions} if definitions else {})}


def form_schema(pieces: Sequence[str]) -> dict[str, Any]:
    """The schema of a reply that is an answer, with a value between each two of these texts."""
    # Not `re.escape`: llama.cpp takes a backslash only before the signs that need one.
    escaped = (re.sub(r"[$\[\]]", r"\\\g<0>", piece) for piece in pieces)
    pattern = f"^{_VALUE.join(escaped)}$"
    return {"anyOf": [_branch(**{ANSWER: {"type": "string", "pattern": pattern}})]}


def titled(function: Function) -> Function:
    """The tool, with a `content` that must begin with a title and then a line of prose.

    Without the title it is often a stub. Without the line, in which the model tends to name its
    sections, it goes on numbering new ones until it runs out of room.
    """
    parameters = function["parameters"]
    content = {"type": "string", "pattern": _TITLE_AND_PROSE + _REST}
    properties = {**parameters["properties"], "content": content}
    return {**function, "parameters": {**parameters, "properties": properties}}


def _branch(**fields: Any) -> dict[str, Any]:
    properties = {NEED: {"type": "string", "maxLength": _MAX_NEED}, **fields}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
