"""What a prompted model may do next. Left free, a small one reports work that it has not done.

This only narrows the reply's schema, so it costs no tokens and leaves the prompt as it was.
"""

import re
from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ...core.history import facts, kind
from ...core.text import to_json

_ENDINGS = "txt|md|csv|tsv|json|ya?ml|toml|ini|conf|cfg|log|xml|html?|pdf|docx|xlsx|pptx|py|sh|sql"
_NAMED = re.compile(rf"https?://[!-~]*\w|(?<![\w-])[\w-]+\.(?:{_ENDINGS})\b", re.ASCII)
_ADDRESS = re.compile(r"https?://|\bwww\.|\w\.(com|org|net|io|dev|edu|gov|cn)\b", re.ASCII)
# A task may name a file in order to have it spared, and then nothing should push a call at it.
_SPARES = re.compile(r"\b(but|except|keep|never|not|other than|without)\b|n['’]t|不|别|除了", re.I)
_MAX_DETOURS = 1


def must_call(messages: Sequence[BaseMessage]) -> bool:
    """Whether an answer now would be a guess. That never holds for more than a few steps.

    It holds after the first crash or malformed call, and while no call has touched a file or
    address that the task names.
    """
    task, since = _current(messages)
    results = [message for message in since if isinstance(message, ToolMessage)]
    slips = [result for result in results if facts(result).get("fixable")]
    if slips and slips[-1] is results[-1]:
        return len(slips) == 1
    if any(result.status == "error" and result not in slips for result in results):
        return False  # such as a refusal or a missing file, which the user should hear of
    untouched, detours = _wanted(task), 0
    for call in (c for m in since if isinstance(m, AIMessage) for c in m.tool_calls):
        touched = {name for name in untouched if name in to_json(call["args"])}
        untouched -= touched
        detours += not touched
    return bool(untouched) and detours <= _MAX_DETOURS


def callable_now(messages: Sequence[BaseMessage], offered: set[str]) -> set[str]:
    """The tools that fit a task which names its files."""
    task, since = _current(messages)
    if not _NAMED.search(task):
        return offered
    fitting = set(offered)
    if not any(_ADDRESS.search(message.text) for message in messages):
        fitting -= {"scrape", "download"}  # it would take notes.md for a site
    if "pdf" not in task.lower():
        fitting -= {"generate_pdf"}
    elif "generate_pdf" in fitting and not since:
        # Unless it reads the source first, it makes up the document's text.
        sources = (name for name in _wanted(task) if not name.endswith(".pdf"))
        readers = {"scrape" if _ADDRESS.match(name) else "read_file" for name in sources}
        fitting = fitting & readers or fitting
    return fitting or offered


def _current(messages: Sequence[BaseMessage]) -> tuple[str, Sequence[BaseMessage]]:
    """The task and what followed it. Nothing after a note or a nudge, which may want an answer."""
    for index in reversed(range(len(messages))):
        if isinstance(message := messages[index], HumanMessage):
            after_result = index > 0 and isinstance(messages[index - 1], ToolMessage)
            if after_result or kind(message):
                break
            return message.text, messages[index + 1 :]
    return "", []


def _wanted(task: str) -> set[str]:
    return set() if _SPARES.search(task) else set(_NAMED.findall(task))
