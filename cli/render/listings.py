"""Threads, transcripts and tools as lines of text."""

import re
import textwrap
from itertools import starmap
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages

from ...agent.doctor import Check
from ...agent.threads import Transcript
from ...core.history import facts, kind
from ...core.results import Question, ThreadInfo
from ...core.text import call_line, count, cut, one_line
from ...display.children import Child
from ...display.plain import child_lines
from ...display.wording import describe, failed_checks, folder, moment, passed_checks, status
from ...safety.undo.undoing import Undone
from ...tools.mcp.servers import ServerInfo
from ...tools.registry import ToolInfo
from ..parser import resume_command


def threads(found: list[ThreadInfo]) -> list[str]:
    width = max((len(each.thread) for each in found), default=0)
    status_width = max([8, *(len(status(each.status)) for each in found)])
    return [
        f"{each.thread:<{width}}  {status(each.status):<{status_width}}  {moment(each.updated)}  "
        f"{one_line(each.title, 60)} · {folder(each.workspace)}"
        for each in found
    ]


def transcript(found: Transcript) -> list[str]:
    info, question = found.info, found.result.question
    lines = [title(info)]
    for message in found.messages:
        if isinstance(message, ToolMessage):
            mark = "✗" if message.status == "error" else "✓"
            lines.append(f"  {mark} " + textwrap.indent(cut(message.text, 600), "    ").lstrip())
            for child in starmap(Child.stored, enumerate(facts(message).get("children", []))):
                lines += child_lines(child)
        elif message.text:
            speaker = kind(message) or ("amanu" if isinstance(message, AIMessage) else "you")
            speaker = "you (guidance)" if speaker == "guidance" else speaker
            lines.append(f"\n{speaker}: {message.text}")
        for call in getattr(message, "tool_calls", []):
            lines.append(f"→ {call_line(call['name'], call['args'], 200)}")
    if checks := [*failed_checks(found.result), *filter(None, [passed_checks(found.result)])]:
        lines += ["", *checks]
    if question:
        lines.append(f"\n{describe(question)}")
        lines.append(how_to_resume(info.thread, question))
    return lines


def title(info: ThreadInfo) -> str:
    return f"Thread {info.thread} ({status(info.status)}), in {info.workspace}"


def how_to_resume(thread: str, question: Question) -> str:
    return f"To answer: {resume_command(thread)} ANSWER --question {question.id}"


def as_data(found: Transcript) -> dict[str, Any]:
    return {
        **found.result.model_dump(mode="json"),
        **found.info.model_dump(mode="json", exclude={"question", "usage"}),
        "messages": convert_to_openai_messages(found.messages),
    }


def tools(found: list[ToolInfo], servers: list[ServerInfo]) -> list[str]:
    width = min(max(len(each.name) for each in found), 32)
    states = {each.source: "" for each in found}
    for server in servers:
        states[f"mcp:{server.name}"] = " " + ": ".join(filter(None, [server.state, server.reason]))
    lines = []
    for source, state in states.items():
        lines.append(f"{source}:{state}")
        if hidden := sum(each.on_demand for each in found if each.source == source):
            lines[-1] += f" ({count(hidden, 'tool')}, found on demand)"
        for each in (tool for tool in found if tool.source == source):
            first_sentence = re.split(r"(?<=\.)\s+(?=[A-Z])|\n\n", each.description.strip())[0]
            about = f"off: {each.off}" if each.off else one_line(first_sentence, 120)
            lines.append(f"  {each.name:<{width}}  {about}")
    return lines


def undone(found: Undone, *, earlier: bool, redo: bool) -> list[str]:
    lines = [f"Restored {path}" for path in found.restored]
    lines += [f"Removed {path}" for path in found.removed]
    lines += [f"Left alone ({reason}): {path}" for path, reason in found.left_alone.items()]
    lines += [f"Step {n} had no snapshot, so its changes stay." for n in found.unrecorded_steps]
    if lines:
        return [line.replace("\n", "\\n") for line in lines]
    if redo:
        return ["There is no undo to take back."]
    if earlier:
        return ["No task of this thread has left anything to put back."]
    return ["The last task left nothing to put back. --earlier tries the one before."]


def checks(found: list[Check]) -> list[str]:
    marks = {"ok": "✓", "off": "-", "failed": "✗"}
    return [f"{marks[each.state]} {each.subject}: {each.detail}" for each in found]
