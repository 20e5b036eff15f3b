"""The date and the workspace's AGENTS.md, fixed when a task starts so that prompt caches hit."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from langchain_core.messages import AnyMessage

from ...core.encoding import NotTextError, decode
from ...core.errors import ToolError
from ...core.state import Briefing
from ...core.text import encodable, size
from ...safety.opening import read_checked
from ..run import Run

FILE = "AGENTS.md"
MAX_BYTES = 32_000
_CUT = f"\n[The rest is in {FILE}.]"


def take_briefing(run: Run, history: Sequence[AnyMessage] = ()) -> Briefing:
    """Blocks. A copy of the file is kept, because the state is stored again at every step."""
    briefing: Briefing = {"today": str(date.today())}
    if given := [message.id or "" for message in history if message.type == "system"]:
        briefing["given"] = given
    try:
        if text := _read(run.context.workspace.resolve(FILE), run):
            briefing["instructions"] = run.context.outputs.keep(text.encode(), "md")
    except ToolError:
        run.notify(0, f"{FILE} is not used: it is a link that leaves the workspace.")
    except NotTextError:
        run.notify(0, f"{FILE} is not used: it is not a text file.")
    except OSError as error:
        run.notify(0, f"{FILE} is not used: {error.strerror}.")
    return briefing


def _read(path: Path, run: Run) -> str:
    if not path.is_file():
        return ""
    # More than is used, so that a character or a key that the limit cuts in two is read whole.
    data = read_checked(path, 4 * MAX_BYTES)
    if len(data) == 4 * MAX_BYTES and b"\0" not in data:
        data = data.rpartition(b"\n")[0] or data
    text = re.sub("\r\n?", "\n", decode(data).text).replace("\0", "").strip()
    data = run.context.secrets.redact(encodable(text)).encode()
    if len(data) <= MAX_BYTES:
        return data.decode()
    run.notify(0, f"Only the first {size(MAX_BYTES)} of {FILE} are used.")
    return data[:MAX_BYTES].decode(errors="ignore") + _CUT


def instructions_of(briefing: Briefing, run: Run, window: int) -> str:
    """Blocks. They take about a third of the window at most."""
    if not (name := briefing.get("instructions")):
        return ""
    copy = run.context.outputs.folder / name
    if not copy.is_file():  # the task began on another machine
        copy = copy.with_name(take_briefing(run).get("instructions", name))
    data = copy.read_bytes() if copy.is_file() else b""
    return data.decode() if len(data) <= window else data[:window].decode(errors="ignore") + _CUT
