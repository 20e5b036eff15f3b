"""Threads, transcripts and tools as lines of text."""

import textwrap
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages

from ..agent.runner import Transcript
from ..core.history import kind
from ..core.results import ThreadInfo
from ..core.text import call_line, cut, one_line
from ..tools.registry import ToolInfo
from .questions import describe
from .terminal import printable, resume_command


def threads(found: list[ThreadInfo]) -> list[str]:
    width = max((len(each.thread) for each in found), default=0)
    return [
        f"{each.thread:<{width}}  {each.status:<8}  {each.updated.astimezone():%Y-%m-%d %H:%M}  "
        + printable(one_line(each.task, 60))
        for each in found
    ]


def transcript(found: Transcript) -> list[str]:
    info, question = found.info, found.result.question
    lines = [f"Thread {info.thread} ({info.status}), in {info.workspace}"]
    for message in found.messages:
        if isinstance(message, ToolMessage):
            mark = "✗" if message.status == "error" else "✓"
            lines.append(f"  {mark} " + textwrap.indent(cut(message.text, 600), "    ").lstrip())
        elif message.text:
            speaker = kind(message) or ("amanu" if isinstance(message, AIMessage) else "you")
            lines.append(f"\n{speaker}: {message.text}")
        for call in getattr(message, "tool_calls", []):
            lines.append(f"→ {call_line(call['name'], call['args'], 200)}")
    if question:
        lines.append(f"\n{describe(question)}")
        lines.append(f"To answer: {resume_command(info.thread)} ANSWER --question {question.id}")
    return [printable(line) for line in lines]


def as_data(found: Transcript) -> dict[str, Any]:
    return {
        **found.result.model_dump(mode="json"),
        **found.info.model_dump(mode="json", exclude={"question"}),
        "messages": convert_to_openai_messages(found.messages),
    }


def tools(found: list[ToolInfo]) -> list[str]:
    width = max(len(each.name) for each in found)
    lines = []
    for source in dict.fromkeys(each.source for each in found):
        lines.append(f"{source}:")
        for each in (tool for tool in found if tool.source == source):
            about = f"off: {each.off}" if each.off else one_line(each.description, 78)
            lines.append(printable(f"  {each.name:<{width}}  {about}"))
    return lines
