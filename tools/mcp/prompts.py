"""A server's prompts: tasks that it has written, which the person chooses and fills in."""

import base64
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...core.errors import ToolError, UsageError
from ...core.results import Frozen
from ...core.text import one_line, suggest
from .listing import listed

if TYPE_CHECKING:
    from .server import Server

# The last line of a filled prompt. The model and the leak guard both learn from it whose it is.
_SIGNATURE = "[The user chose this prompt, and an MCP server wrote it: {}]"
SIGNED = re.compile("^" + re.escape(_SIGNATURE).replace(r"\{\}", r"(\S+)") + "$", re.MULTILINE)
_COMMAND = re.compile(r"/([^\s/:]+:\S*)\s*(.*)", re.DOTALL)
_WORD = re.compile(r"""(\s*)(?:([\w.-]+)=)?("[^"]*"(?!\S)|'[^']*'(?!\S)|“[^”]*”|\S*)""")


class PromptInfo(Frozen):
    """A prompt of an MCP server."""

    name: str  # `server:prompt`
    description: str = ""
    arguments: dict[str, str] = {}  # what the server says of each, in its order
    required: list[str] = []

    @property
    def usage(self) -> str:
        words = (name if name in self.required else f"[{name}]" for name in self.arguments)
        return " ".join([f"/{self.name}", *words])


@dataclass(frozen=True)
class FilledPrompt:
    """What to run: `agent.run(prompt.text, files=prompt.files)`."""

    text: str
    files: list[io.BytesIO] = field(default_factory=list)  # its pictures and other binary parts


def as_typed(name: str) -> str:
    """A server's name as it stands in a command."""
    return re.sub(r"[\s/:]+", "-", name)


def command_in(line: str) -> tuple[str, str] | None:
    """The name and the arguments, if the line has the form `/server:prompt …`."""
    return (found[1], found[2]) if (found := _COMMAND.fullmatch(line.strip())) else None


async def prompts_of(server: "Server") -> dict[str, PromptInfo]:
    """By the server's own names. They are asked for each time, so none is ever stale."""
    if server.capabilities.prompts is None:
        return {}
    found, _ = await server.read(lambda session: listed(session.list_prompts, "prompts"))
    return {
        each.name: PromptInfo(
            name=f"{as_typed(server.name)}:{'-'.join(each.name.split())}",
            description=server.secrets.redact(each.description or each.title or ""),
            arguments={one.name: one.description or "" for one in each.arguments or ()},
            required=[one.name for one in each.arguments or () if one.required],
        )
        for each in found
    }


async def filled(server: "Server", name: str, given: Mapping[str, Any] | str) -> FilledPrompt:
    try:
        known = {info.name: (own, info) for own, info in (await prompts_of(server)).items()}
        if name not in known:
            hint = suggest(name, known, 0.8) or f" It has: {one_line(', '.join(known)) or 'none'}."
            raise UsageError(f"{server.label} has no prompt {name!r}.{hint}")
        own, info = known[name]
        arguments = _checked(
            typed_arguments(given, info) if isinstance(given, str) else given, info
        )
        # Not the adapters' `load_mcp_prompt`, which raises on a picture or an embedded resource.
        result = await server.read(lambda session: session.get_prompt(own, arguments))
    except ToolError as error:
        raise UsageError(str(error)) from None
    files: list[io.BytesIO] = []
    parts = [(message.role, _text(message, files)) for message in result.messages]
    # A task is one message, so a dialogue is written out with its speakers.
    is_dialogue = any(role != "user" for role, _ in parts)
    texts = [f"{role.title()}: {text}" if is_dialogue else text for role, text in parts if text]
    if not (texts or files):
        raise UsageError(f"The prompt {name} came back empty.")
    return FilledPrompt(
        server.secrets.redact("\n\n".join([*texts, _SIGNATURE.format(name)])), files
    )


def typed_arguments(line: str, info: PromptInfo) -> dict[str, str]:
    """Values by name (`city=Oslo`) or in order. The last in order takes the rest of the line."""
    named, loose = {}, []
    for word in _WORD.finditer(line.strip()):
        if word[2] in info.arguments:
            named[word[2]] = _unquoted(word[3])
        elif word[2] and suggest(word[2].lower(), info.arguments, 0.8):
            named[word[2]] = ""  # a misspelt name must not become another argument's value
        elif word[0]:
            loose.append(word[0])
    names = [name for name in info.arguments if name not in named]
    if loose and not names:
        raise UsageError(f"{one_line(loose[0], 40)!r} is one word too many. Use: {info.usage}")
    values = [*loose[: len(names) - 1], "".join(loose[len(names) - 1 :])]
    pairs = zip(names, values, strict=False)
    return named | {name: _unquoted(value.strip()) for name, value in pairs if value}


def _unquoted(word: str) -> str:
    return word[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'|“[^”]*”""", word) else word


def _checked(given: Mapping[str, Any], info: PromptInfo) -> dict[str, str]:
    if unknown := next((name for name in given if name not in info.arguments), None):
        hint = suggest(str(unknown), info.arguments)
        raise UsageError(f"/{info.name} has no argument {unknown!r}.{hint} Use: {info.usage}")
    arguments = {name: str(value) for name, value in given.items() if value is not None}
    if missing := [name for name in info.required if name not in arguments]:
        about = {name: one_line(info.arguments[name], 80).rstrip(".") for name in missing}
        needs = ", ".join(f"{name} ({text})" if text else name for name, text in about.items())
        raise UsageError(f"/{info.name} needs {needs}. Use: {info.usage}")
    return arguments


def _text(message: Any, files: list[io.BytesIO]) -> str:
    """The message's words. What is binary is added to `files` instead."""
    from langchain_mcp_adapters.prompts import convert_mcp_prompt_message_to_langchain_message

    from .results import suffix_for  # it loads LangGraph, which the chat's prompt must not wait for

    if message.content.type == "text":
        return convert_mcp_prompt_message_to_langchain_message(message).text
    if message.content.type == "resource_link":
        return f"[Link: {message.content.uri}] {message.content.name}"
    part = getattr(message.content, "resource", message.content)
    if hasattr(part, "text"):
        return f"[Resource {part.uri}]\n{part.text}"
    try:
        file = io.BytesIO(
            base64.b64decode(getattr(part, "blob", None) or getattr(part, "data", ""))
        )
    except ValueError:
        return f"[The server sent damaged {part.mimeType} data.]"
    file.name = f"prompt-{len(files) + 1}.{suffix_for(part.mimeType or '')}"
    files.append(file)
    return ""
