"""edit_file: change one place in a file and leave every other byte as it was."""

import difflib
import re
from typing import Annotated

from pydantic import Field

from ...core.errors import FixableError, ToolError
from ...safety.opening import write_atomically
from ..base import Args, Preview, ToolContext
from ..functions import builtin
from .text import LINE_END, decode_text, diff, read_bytes, split_lines

# Either half of CRLF must not match alone.
_ANY_END = r"(?:\r\n|(?<!\r)\n|\r(?!\n))"
_MAX_COMPARED_LINES, _MAX_COMPARED_CHARS = 5000, 200  # difflib is slow


def _preview(context: ToolContext, args: Args) -> Preview:
    before, after, _ = edited(context, **args)
    path = context.workspace.resolve(args["path"])
    return Preview(f"Edit {context.workspace.name(path)}?\n{diff(before, after)}", path)


@builtin("write", preview=_preview)
def edit_file(
    context: ToolContext,
    path: str,
    *,
    old: str = "",
    new: str,
    after_line: Annotated[int | None, Field(ge=0)] = None,
) -> str:
    """Replace `old`, which must occur exactly once, with `new`. Or insert `new` at `after_line`
    (0 is the top).
    """
    before, after, data = edited(context, path, old, new, after_line)
    write_atomically(context.workspace.resolve(path), data)
    return f"Edited {path}.\n{diff(before, after)}"


def edited(
    context: ToolContext, path: str, old: str, new: str, after_line: int | None
) -> tuple[str, str, bytes]:
    """The text before and after the edit, and the bytes to write."""
    if bool(old) == (after_line is not None):
        raise ToolError("Give either `old`, to replace it, or `after_line`, to insert.")
    data = read_bytes(context.workspace.resolve(path), path)
    file = decode_text(data, path)
    if file.encode(file.text) != data:
        raise ToolError(f"{path} is not clean {file.encoding}, so an edit would damage the rest.")
    if after_line is None:
        text = _replace(file.text, old, new)
    else:
        text = _insert(file.text, after_line, new)
    try:
        return file.text, text, file.encode(text)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ToolError(f"{path} is in {file.encoding}, which has no {character!r}.") from None


def _line_end_near(text: str, position: int) -> str:
    found = LINE_END.search(text, position) or LINE_END.search(text)
    return found[0] if found else "\n"


def _replace(text: str, old: str, new: str) -> str:
    pattern = re.compile(_ANY_END.join(map(re.escape, LINE_END.split(old))))
    match = pattern.search(text)
    if not match:
        advice = _near_miss(text, old, new) or "Read the file."
        raise FixableError(
            f"`old` is not in the file. Copy it exactly, without the line numbers. {advice}"
        )
    if second := pattern.search(text, match.start() + 1):
        a, b = (len(LINE_END.findall(text, 0, m.start())) + 1 for m in (match, second))
        raise FixableError(
            f"`old` occurs more than once (lines {a} and {b}). Include more around it."
        )
    end = _line_end_near(text, match.start())
    return text[: match.start()] + end.join(LINE_END.split(new)) + text[match.end() :]


def _near_miss(text: str, old: str, new: str) -> str:
    """Points to what the file has in place of `old`."""
    if new.strip() and text.count(new) == 1 and new not in old:
        return "`new` is there already. If you have mixed them up, swap `old` and `new`."
    wanted = next((line for line in split_lines(old) if line not in text), "")
    lines = [line for line in split_lines(text) if len(line) <= _MAX_COMPARED_CHARS]
    close = difflib.get_close_matches(wanted[:_MAX_COMPARED_CHARS], lines[:_MAX_COMPARED_LINES], 1)
    return f"The nearest line is: {close[0]}" if wanted and close else ""


def _insert(text: str, after_line: int, new: str) -> str:
    count = len(split_lines(text))
    if after_line > count:
        raise ToolError(f"There is no line {after_line}: the file has {count}.")
    starts = [0, *(found.end() for found in LINE_END.finditer(text))]
    end = _line_end_near(text, starts[max(after_line - 1, 0)])
    block = end.join(split_lines(new))
    if after_line == len(starts):  # the last line has no line end, and the file stays that way
        return text + end + block
    return text[: starts[after_line]] + block + end + text[starts[after_line] :]
