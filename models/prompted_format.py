"""What a prompted model is shown, and the shape that its reply must have."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from ..core.text import to_json

ANSWER = "answer"
Function = dict[str, Any]

_FORMAT = f"""\
Reply with one JSON object.
To use a tool: {{"tool": NAME, "args": {{...}}}}
When the task is done: {{"{ANSWER}": TEXT}}"""


def _call(name: str, args: dict[str, Any]) -> str:
    return to_json({"tool": name, "args": args})


def _answer(text: str) -> str:
    return to_json({ANSWER: text})


def _result(name: str | None, text: str, *, failed: bool = False) -> str:
    return f"{'Error from' if failed else 'Result of'} {name}:\n{text}"


def _example(task: str, *steps: tuple[str, dict[str, Any], str], answer: str) -> tuple[set, list]:
    turns = [("user", task)]
    for name, args, output in steps:
        turns += [("assistant", _call(name, args)), ("user", _result(name, output))]
    return {step[0] for step in steps}, [*turns, ("assistant", _answer(answer))]


# Small models follow examples far better than rules. Each is shown only if its tools are offered.
_EXAMPLES = [
    _example(
        "Which day is the meeting in agenda.txt?",
        ("read_file", {"path": "agenda.txt"}, "1| Budget meeting on Tuesday"),
        answer="The meeting is on Tuesday.",
    ),
    _example(
        "Put my phone number in contact.txt.",
        ("ask_human", {"inquire": "What is your phone number?"}, "555-0142"),
        (
            "write_file",
            {"path": "contact.txt", "content": "555-0142\n"},
            "Wrote 9 B to contact.txt.",
        ),
        answer="I saved your phone number in contact.txt.",
    ),
    _example(
        "Save two tips for sleep in tips.md.",
        (
            "write_file",
            {"path": "tips.md", "content": "- Keep the room dark.\n- Skip late coffee.\n"},
            "Wrote 42 B to tips.md.",
        ),
        answer="I saved two tips in tips.md.",
    ),
]


def conversation(messages: Sequence[BaseMessage], functions: list[Function]) -> list[tuple]:
    """The history as alternating plain turns, which is all that simple chat templates accept."""
    system = [str(m.text) for m in messages if isinstance(m, SystemMessage)]
    tools = "\n".join(["Tools:", *map(_describe, functions)])
    names = {function["name"] for function in functions}
    turns = [("system", "\n\n".join([*system, tools, _FORMAT]))]
    turns += [turn for needs, example in _EXAMPLES if needs <= names for turn in example]
    for role, text in (_turn(m) for m in messages if not isinstance(m, SystemMessage)):
        if role == turns[-1][0]:
            text = f"{turns.pop()[1]}\n\n{text}"
        turns.append((role, text))
    return turns


def _turn(message: BaseMessage) -> tuple[str, str]:
    if isinstance(message, AIMessage):
        calls = [_call(call["name"], call["args"]) for call in message.tool_calls]
        return "assistant", "\n".join(calls) or _answer(message.text)
    if isinstance(message, ToolMessage):
        return "user", _result(message.name, message.text, failed=message.status == "error")
    return "user", str(message.text)


def _describe(function: Function) -> str:
    schema = function.get("parameters", {})
    required = schema.get("required", [])
    names = [name if name in required else f"{name}?" for name in schema.get("properties", {})]
    summary = function.get("description", "").strip().partition("\n")[0]
    return f"- {function['name']}({', '.join(names)}): {summary}"


def reply_schema(functions: list[Function], tool_choice: str | None) -> dict[str, Any]:
    """One branch a tool, and one for the answer."""
    branches, definitions = [], {}
    for function in functions if tool_choice != "none" else ():
        args = {**function.get("parameters", {"type": "object"})}
        definitions |= args.pop("$defs", {})  # references count from the root
        args.setdefault("additionalProperties", False)
        branches.append(_object(tool={"const": function["name"]}, args=args))
    if tool_choice not in ("required", "any") or not branches:
        branches.append(_object(**{ANSWER: {"type": "string"}}))
    return {"anyOf": branches, **({"$defs": definitions} if definitions else {})}


def _object(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
