"""Mending the slips in a small model's reply that would cost most if they were refused.

A refused call stays in the history, and a small model then sends it again. A mended one is judged
and approved like any other.
"""

import csv
import os
import re
from collections.abc import Sequence
from contextlib import suppress

from langchain_core.messages import AIMessage, AnyMessage, ToolCall

from ...core.errors import ToolError
from ...core.history import facts, finished_calls, latest_task
from ...core.settings.rules import parse_rule
from ...models.prompted.format import NEED
from ...models.prompted.moves import ENDED_EARLY
from ...tools.files.documents.tables import table
from ...tools.files.text import decode_text, read_bytes
from ..run_context import RunContext

_ENDED_BECAUSE = {
    "repeats": "The model began to repeat itself, so the document ends before that.",
    "length": "The model did not come to an end, so the document stops at its last whole section.",
}
# The arguments that may name such a file. Asked to convert one, it gives the name as the content.
_NEEDS_READING = {
    "write_file": ["path"],
    "edit_file": ["path"],
    "append_file": ["content"],
    "generate_pdf": ["path", "content"],
    "generate_document": ["path", "content"],
    "query_table": ["path"],
}
# The note beside the task has given the columns of these. It queries logs and notes too.
_TABLE = re.compile(r"\.(csv|tsv|xls[xmb]?|ods)$", re.IGNORECASE)
_NAME = re.compile(r"[\w./-]+\.\w{2,4}\b")
_OFFICE = re.compile(r"\.(docx|xlsx|pptx)$", re.IGNORECASE)
# Such as "... (content from minutes.md) ...", which stands where that file's text should be.
_GAP = re.compile(r"(?m)^\W*(?:\.\.\.|…|[\[(]).{0,60}?([\w./-]+\.\w{2,4})\W*$")


def mend(reply: AIMessage, history: Sequence[AnyMessage], run: RunContext) -> None:
    """It reads the disk, so call it from a thread."""
    if cause := reply.additional_kwargs.pop(ENDED_EARLY, None):
        run.notify(_ENDED_BECAUSE[cause])
    for call in reply.tool_calls:
        # Under another tool's name, a call would get past a rule that forbids its whole tool.
        if any(not r.pattern and r.names(call["name"]) for r in map(parse_rule, run.settings.deny)):
            continue
        if call["name"] in ("download", "scrape") and _is_builtin(call["name"], run):
            _open_at_home(call, history, run)
            _read_the_page(call, reply, history, run)
        if isinstance(call["args"].get("path"), str) and _is_builtin(call["name"], run):
            _match_the_ending(call, run)
            _read_first(call, reply, history, run)
            _unswap(call, history, run)


def _is_builtin(name: str, run: RunContext) -> bool:
    return name in run.tools and run.tools[name].source == "built-in"


def _open_at_home(call: ToolCall, history: Sequence[AnyMessage], run: RunContext) -> None:
    """It takes a picture or a page in the workspace for something on the web."""
    if _is_unseen(name := call["args"].get("url"), history, run) and "read_file" in run.tools:
        call["name"], call["args"] = "read_file", {"path": name}


def _read_the_page(
    call: ToolCall, reply: AIMessage, history: Sequence[AnyMessage], run: RunContext
) -> None:
    """Told to save what a page says in a text file, it downloads the page's HTML there unread."""
    url, path = call["args"].get("url"), call["args"].get("path")
    if call["name"] != "download" or not (isinstance(url, str) and _is_builtin("scrape", run)):
        return
    is_page = re.search(r"(?i)(\.html?|\.php|/[^./?#]*|//[^/]*)([?#].*)?$", url)
    was_read = any(c.name == "scrape" and c.args.get("url") == url for c in finished_calls(history))
    if is_page and not was_read and str(path).lower().endswith((".txt", ".md")):
        if NEED in reply.additional_kwargs:
            reply.additional_kwargs[NEED] = f"to read the page, then write {path}"
        call["name"], call["args"] = "scrape", {"url": url}


def _match_the_ending(call: ToolCall, run: RunContext) -> None:
    """The whole document follows its name, and writing that again would take minutes."""
    args = call["args"]
    is_office = _OFFICE.search(args["path"]) and _is_builtin("generate_document", run)
    # Asked to convert a Word file, it names the PDF after that file, which must not be replaced.
    is_misnamed = call["name"] == "generate_pdf" and not os.path.lexists(
        run.workspace.root / args["path"]
    )
    if is_office and (is_misnamed or call["name"] == "write_file"):
        call["name"] = "generate_document"
        if args["path"].lower().endswith(".xlsx") and isinstance(args.get("content"), str):
            args["content"] = _as_table(args["content"])
    elif call["name"] == "generate_pdf":
        args["path"] = re.sub(r"\.(txt|md|docx?|html)$", ".pdf", args["path"])


def _as_table(content: str) -> str:
    """A sheet is made from a Markdown table, and the model tends to write CSV."""
    with suppress(csv.Error):
        lines = content.strip().splitlines(keepends=True)
        if lines and "|" not in content:
            rows = csv.reader(lines, delimiter="\t" if "\t" in lines[0] else ",")
            return table([[cell.strip() for cell in row] for row in rows if row])
    return content


def _read_first(
    call: ToolCall, reply: AIMessage, history: Sequence[AnyMessage], run: RunContext
) -> None:
    """Turn a call that needs a file which the model has never seen into a reading of that file."""
    args = call["args"]
    if "read_file" not in run.tools or (
        call["name"] == "query_table" and _TABLE.search(args["path"])
    ):
        return
    names = [args.get(each) for each in _NEEDS_READING.get(call["name"], ())]
    content = str(args.get("content")) if names else ""
    # A few words about a file, such as "Text from a.txt", stand for that text too.
    names += (_NAME if len(content) < 60 and "(" not in content else _GAP).findall(content)
    if name := next((each for each in names if _is_unseen(each, history, run)), None):
        run.notify(f"The model has not read {name}, so it reads that first.")
        if NEED in reply.additional_kwargs:
            reply.additional_kwargs[NEED] = f"to read {name}, then use {call['name']}"
        call["name"], call["args"] = "read_file", {"path": name}


def _is_unseen(name: object, history: Sequence[AnyMessage], run: RunContext) -> bool:
    try:
        path = run.workspace.resolve(name) if isinstance(name, str) else None
        if not path or not path.is_file() or not path.stat().st_size:
            return False
    except (ToolError, OSError, ValueError):
        return False  # the call itself will say what is wrong with its path
    if any((facts(message).get("owns") or [""])[0] == str(path) for message in history):
        return False
    # A failed reading counts, or a file that is not text could never be replaced.
    read = (call.args.get("path") for call in finished_calls(history) if call.name == "read_file")
    return all(os.path.realpath(run.workspace.root / str(each)) != str(path) for each in read)


def _unswap(call: ToolCall, history: Sequence[AnyMessage], run: RunContext) -> None:
    """Told what a file should say, the model gives that as `old`, and what it says now as `new`."""
    args = call["args"]
    old, new = args.get("old"), args.get("new")
    if call["name"] != "edit_file" or not (isinstance(old, str) and isinstance(new, str) and new):
        return
    # An edit that has been made already looks the same, and must not be taken back.
    if any(each.name == "edit_file" and not each.error for each in finished_calls(history)):
        return
    task = latest_task(history)
    if old not in task or new in task:
        return
    with suppress(ToolError, OSError, ValueError):
        data = read_bytes(run.workspace.resolve(args["path"]), args["path"])
        text = decode_text(data, args["path"]).text
        if old not in text and text.count(new) == 1:
            run.notify("The model mixed up the old text and the new, so they are swapped.")
            args["old"], args["new"] = new, old
