"""What a prompted model is shown, and the shape that its reply must have."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from ..core.text import to_json

ANSWER = "answer"
# Every reply first names what it needs next. Having written "the user's address", a small model
# tends to ask for it; going straight to a tool, it makes one up.
NEED = "need"
Function = dict[str, Any]

_FORMAT = f"""\
Reply with one JSON object.
To use a tool: {{"{NEED}": WHY, "tool": NAME, "args": {{...}}}}
When the task is done: {{"{NEED}": WHY, "{ANSWER}": TEXT}}"""
_MAX_NEED = 120


def _reply(need: str, **fields: Any) -> tuple[str, str]:
    return "assistant", to_json({NEED: need, **fields})


def _result(name: str | None, text: str, *, failed: bool = False) -> tuple[str, str]:
    return "user", f"{'Error from' if failed else 'Result of'} {name}:\n{text}"


def _step(need: str, tool: str, output: str, **args: Any) -> tuple[str, list]:
    return tool, [_reply(need, tool=tool, args=args), _result(tool, output)]


def _write(need: str, path: str, content: str) -> tuple[str, list]:
    output = f"Wrote {len(content)} B to {path}."
    return _step(need, "write_file", output, path=path, content=content)


def _example(task: str, *steps: tuple[str, list], answer: str) -> tuple[set[str], list]:
    turns = [turn for _, step in steps for turn in step]
    return {tool for tool, _ in steps}, [("user", task), *turns, _reply("nothing", answer=answer)]


_GUIDE = (
    "# Brewing tea\n\n## 1. Prepare\n- Boil fresh water\n- Warm the pot\n\n"
    "## 2. Steep\n- Use one spoon a cup\n- Wait three minutes\n"
)
# Small models follow examples far better than rules. Each is shown only if its tools are offered.
# The mix matters: with more examples that ask, or one at the end, the model asks about everything.
_EXAMPLES = [
    _example(
        "Make a guide to brewing tea as a PDF.",
        _step(
            "a document", "generate_pdf", "Wrote tea.pdf (1 page).", path="tea.pdf", content=_GUIDE
        ),
        answer="I made the guide, tea.pdf.",
    ),
    _example(
        "What is here?",
        _step("the folder's files", "list_files", "map.png (4 KB)", path="."),
        answer="There is one file, map.png.",
    ),
    _example(
        "What is 48 times 17?",
        _step("a command", "run_shell", "816\n[exit code 0]", command="echo $((48*17))"),
        answer="48 times 17 is 816.",
    ),
    _example("What is the largest ocean?", answer="The Pacific."),
    _example(
        "Put my phone number in contact.txt.",
        _step(
            "the user's phone number", "ask_human", "555-0142", inquire="What is your phone number?"
        ),
        _write("to save it", "contact.txt", "555-0142\n"),
        answer="I saved your phone number in contact.txt.",
    ),
    _example(
        "Which day is the meeting in agenda.txt?",
        _step("the file agenda.txt", "read_file", "Budget meeting on Tuesday", path="agenda.txt"),
        answer="The meeting is on Tuesday.",
    ),
    _example(
        "Make a file hi.sh that prints hi.",
        _write("a script", "hi.sh", "echo hi\n"),
        answer="I made hi.sh.",
    ),
    _example(
        "Write a sign with my surname on it to sign.txt.",
        _step("the user's surname", "ask_human", "Okafor", inquire="What is your surname?"),
        _write("to save it", "sign.txt", "The Okafor family\n"),
        answer="I saved the sign in sign.txt.",
    ),
    _example(
        "Save two tips for sleep in tips.md.",
        _write("two tips", "tips.md", "- Keep the room dark.\n- Skip late coffee.\n"),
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
        need = message.additional_kwargs.get(NEED, "")
        calls = [_reply(need, tool=c["name"], args=c["args"])[1] for c in message.tool_calls]
        return ("assistant", "\n".join(calls)) if calls else _reply(need, answer=message.text)
    if isinstance(message, ToolMessage):
        return _result(message.name, message.text, failed=message.status == "error")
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
        branches.append(_branch(tool={"const": function["name"]}, args=args))
    if tool_choice not in ("required", "any") or not branches:
        branches.append(_branch(**{ANSWER: {"type": "string"}}))
    return {"anyOf": branches, **({"$defs": definitions} if definitions else {})}


def _branch(**fields: Any) -> dict[str, Any]:
    properties = {NEED: {"type": "string", "maxLength": _MAX_NEED}, **fields}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
