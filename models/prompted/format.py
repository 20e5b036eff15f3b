"""What a prompted model is shown, and the shape that its reply must have."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from ...core.text import to_json
from .examples import EXAMPLES, Example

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
# A prompted model is shown a file without its line numbers, so it is not promised any.
_SUMMARIES = {"read_file": "Read text, PDF, docx, xlsx or pptx, or an image."}
_TRACEBACK = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(r'^  File "(?!<call).*\n(?:    .*\n)*', re.MULTILINE)
_LINE_NUMBER = re.compile(r"^\d+\| ", re.MULTILINE)


def _reply(need: str, **fields: Any) -> tuple[str, str]:
    return "assistant", to_json({NEED: need, **fields})


def _result(name: str | None, text: str, *, failed: bool = False) -> tuple[str, str]:
    return "user", f"{'Error from' if failed else 'Result of'} {name}:\n{text}"


def _shown(example: Example) -> Iterator[tuple[str, str]]:
    yield "user", example.task
    for step in example.steps:
        yield _reply(step.need, tool=step.tool, args=step.args)
        yield _result(step.tool, step.output)
    yield _reply("nothing", answer=example.answer)


def conversation(messages: Sequence[BaseMessage], functions: list[Function]) -> list[tuple]:
    """The history as alternating plain turns, which is all that simple chat templates accept."""
    system = [str(m.text) for m in messages if isinstance(m, SystemMessage)]
    names = {function["name"] for function in functions}
    examples = [e for e in EXAMPLES if names and all(step.tool in names for step in e.steps)]
    shown = {step.tool for example in examples for step in example.steps}
    tools = ["Tools:", *(_describe(each, brief=each["name"] in shown) for each in functions)]
    system += ["\n".join(tools), _FORMAT] if functions else [_ANSWER_ONLY]
    turns = [("system", "\n\n".join(system))]
    turns += [turn for example in examples for turn in _shown(example)]
    for role, text in (_turn(m) for m in messages if not isinstance(m, SystemMessage)):
        if role == turns[-1][0]:
            text = f"{turns.pop()[1]}\n\n{text}"
        turns.append((role, text))
    return turns


def _turn(message: BaseMessage) -> tuple[str, str]:
    if isinstance(message, AIMessage):
        need = message.additional_kwargs.get(NEED, "")
        calls = [_reply(need, tool=c["name"], args=c["args"])[1] for c in message.tool_calls]
        return ("assistant", "\n".join(calls)) if calls else _reply(need, answer=message.text)
    if isinstance(message, ToolMessage):
        return _result(message.name, _plain(message), failed=message.status == "error")
    return "user", str(message.text)


def _plain(result: ToolMessage) -> str:
    """A result without what misleads a small model, or takes it minutes to read."""
    if result.name == "read_file":
        # It would copy the numbers into the next file that it writes.
        return _LINE_NUMBER.sub("", result.text)
    if result.name == "run_python" and result.status == "error":
        printed, *tracebacks = result.text.split(_TRACEBACK)
        return printed + "".join(_LIBRARY_FRAME.sub("", last) for last in tracebacks[-1:])
    return result.text


def _describe(function: Function, *, brief: bool) -> str:
    """`brief` leaves out the optional arguments. A result that calls for one names it."""
    schema = function.get("parameters", {})
    required = schema.get("required", [])
    listed = required if brief else schema.get("properties", {})
    names = [name if name in required else f"{name}?" for name in listed]
    summary = function.get("description", "").strip().partition("\n")[0]
    if brief:
        summary = _SUMMARIES.get(function["name"], summary.partition(". ")[0])
    return f"- {function['name']}({', '.join(names)}): {summary}"


def reply_schema(functions: list[Function], tool_choice: str | None) -> dict[str, Any]:
    """The JSON schema of a reply, with a branch for each tool and one for the answer."""
    branches, definitions = [], {}
    for function in functions if tool_choice != "none" else ():
        args = {**function.get("parameters", {"type": "object"})}
        definitions |= args.pop("$defs", {})  # references count from the root
        args.setdefault("additionalProperties", False)
        branches.append(_branch(tool={"const": function["name"]}, args=args))
    if tool_choice not in ("required", "any") or not branches:
        branches.append(_branch(**{ANSWER: {"type": "string"}}))
    else:
        for branch in branches:
            branch["properties"][NEED] = {"type": "string", "pattern": _SOMETHING}
    return {"anyOf": branches, **({"$defs": definitions} if definitions else {})}


def _branch(**fields: Any) -> dict[str, Any]:
    properties = {NEED: {"type": "string", "maxLength": _MAX_NEED}, **fields}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
