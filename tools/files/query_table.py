"""query_table: read-only SQL over a CSV file or a workbook."""

import asyncio

from ...core.concurrency import in_daemon_thread
from ...core.errors import ToolError
from ...core.history import is_small_model
from ..apart import run_apart
from ..base import ToolContext
from ..functions import builtin
from .text import read_bytes

# SQLite stops a query much sooner. This is for the loading, and for a single step that SQLite
# cannot interrupt, such as a regular expression.
MAX_CALL_SECONDS = 120


@builtin("read", shows=("private",))
async def query_table(context: ToolContext, path: str, sql: str) -> str:
    """Run a SQLite SELECT on a CSV or workbook (a table per sheet). Empty sql shows the columns."""
    from .tables.answers import MAX_SECONDS, answer  # which would slow every start

    data = await in_daemon_thread(lambda: read_bytes(context.workspace.readable(path), path))
    # A part of the rows answers nothing, and after reading many a small model forgets its task.
    brief = is_small_model(context.state.get("messages", []))
    try:
        async with asyncio.timeout(MAX_CALL_SECONDS):
            return await run_apart(
                answer, data, path, sql, context.output_chars, MAX_SECONDS, brief
            )
    except TimeoutError:
        raise ToolError(f"It was stopped at the time limit of {MAX_CALL_SECONDS} s.") from None
