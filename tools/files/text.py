"""Reading and writing files, as the file tools share it."""

import difflib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from ...core.encoding import Decoded, NotTextError, decode
from ...core.errors import FixableError, ToolError
from ...core.text import size, suggest
from ...safety.opening import read_checked
from ...safety.workspace import Workspace

MAX_FILE_BYTES = 50_000_000
LINE_END = re.compile(r"\r\n|\n|\r")
_MAX_DIFF_LINES = 5000
_MAX_NAMES_COMPARED = 2000
_OFFICE = re.compile(r"\.((doc|xls|ppt)[xmb]?|od[tsp])")


def text_file_to_write(workspace: Workspace, given: str, content: str) -> Path:
    """Raises if the name promises a document, since no program would open the text as one."""
    path = workspace.file_to_write(given)
    suffix = path.suffix.lower()
    if _OFFICE.fullmatch(suffix):
        raise FixableError(
            f"A {suffix} file is not plain text, so nothing was written. generate_document makes "
            "a .docx, .xlsx or .pptx from Markdown. To change part of one, use run_python."
        )
    # A PDF can be written as text, and a file that is none in spite of its name may be replaced.
    is_pdf = suffix == ".pdf" and (not path.exists() or b"%PDF-" in read_checked(path, 1024))
    if is_pdf and not content.startswith("%PDF-"):
        raise FixableError("A PDF is not plain text, so nothing was written. Use generate_pdf.")
    return path


def read_bytes(path: Path, name: str) -> bytes:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        hint = ""
        with suppress(OSError):
            hint = suggest(path.name, os.listdir(path.parent)[:_MAX_NAMES_COMPARED], 0.8)  # noqa: PTH208
        raise ToolError(f"{name} does not exist. list_files shows what does.{hint}") from None
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{name} is a folder. list_files shows what is in it.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{name} is a pipe or a device, not a file.")
    if status.st_size > MAX_FILE_BYTES:
        raise ToolError(
            f"{name} is {size(status.st_size)}, over the limit of {size(MAX_FILE_BYTES)}. "
            "Take a part of it with run_shell."
        )
    return read_checked(path, MAX_FILE_BYTES)


def decode_text(data: bytes, name: str, encoding: str | None = None) -> Decoded:
    try:
        return decode(data, encoding)
    except NotTextError:
        raise ToolError(f"{name} is a binary file ({size(len(data))}), not text.") from None
    except LookupError:
        raise ToolError(f"There is no text encoding named {encoding!r}.") from None


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them; `str.splitlines` also breaks at form feeds."""
    lines = LINE_END.split(text)
    return lines[:-1] if lines[-1] == "" else lines


def diff(old: str, new: str) -> str:
    before, after = split_lines(old), split_lines(new)
    # difflib is quadratic at worst, so it only gets the stretch that differs.
    head = _shared_start(before, after)
    before, after = before[head:], after[head:]
    tail = _shared_start(before[::-1], after[::-1])
    before, after = before[: len(before) - tail], after[: len(after) - tail]
    if len(before) + len(after) > _MAX_DIFF_LINES:
        return f"{len(before)} lines are replaced by {len(after)}, from line {head + 1}."
    lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    hunk = re.compile(r"^@@ -(\d+).*")
    shown = (hunk.sub(lambda m: f"@@ line {max(int(m[1]), 1) + head}", line) for line in lines)
    return "\n".join(shown) or "(no line changes)"


def _shared_start(a: list[str], b: list[str]) -> int:
    """How many lines both start with, less the three that a diff shows as context."""
    differing = (index for index, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return max(next(differing, min(len(a), len(b))) - 3, 0)
