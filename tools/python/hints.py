"""What the code's variables really hold, for when it has failed or has worked out `nan`.

pandas names the label or the type that was wrong, but not the right one. A model that is not told
sends the same guess again. The worker loads this file, so it imports nothing of Amanu. It does
not see what the code printed, so it asks after every call, and that must be cheap if all went well.
"""

from __future__ import annotations

import difflib
import re
import sys
from collections.abc import Iterator
from typing import Any

_MAX_TABLES, _MAX_COLUMNS, _MAX_ROWS = 3, 40, 100_000


def hints(code: str, variables: dict[str, Any], error: BaseException | None) -> str:
    pandas, words = sys.modules.get("pandas"), set(re.findall(r"\w+", code))
    tables = [
        (name, value)
        for name, value in variables.items()
        if pandas and name in words and isinstance(value, pandas.DataFrame)
    ]
    found = list(_names(variables, error))
    for name, table in tables[:_MAX_TABLES]:
        if isinstance(error, KeyError):
            found += _columns(name, table, error)
        elif error is None or isinstance(error, (TypeError, ValueError)):
            found += _contents(name, table, code, error is not None)
    return "\n".join(f"[{each}]" for each in found[:_MAX_TABLES])


def _names(variables: dict[str, Any], error: BaseException | None) -> Iterator[str]:
    """From 3.12 on, Python's own traceback says this."""
    if isinstance(error, NameError) and sys.version_info < (3, 12):
        for wanted in re.findall(r"^name '(\w+)'", str(error)):
            yield from (
                f"Did you mean: {n!r}?" for n in difflib.get_close_matches(wanted, variables, 1)
            )


def _columns(name: str, table: Any, error: KeyError) -> Iterator[str]:
    wanted, columns = error.args[0] if error.args else "", list(table.columns)
    if wanted in columns:  # then another table, or a dictionary, lacked it
        return
    # A space before a name, or another case, is the usual cause.
    plain = {str(each).strip().lower(): each for each in columns}
    near = difflib.get_close_matches(str(wanted).strip().lower(), plain, 1, 0.8)
    shown = ", ".join(repr(each)[:60] for each in columns[:_MAX_COLUMNS])
    more = ", …" * (len(columns) > _MAX_COLUMNS)
    advice = f" Did you mean {name}[{plain[near[0]]!r}]?" if near else ""
    yield f"{name} has the columns {shown}{more}.{advice}"


def _contents(name: str, table: Any, code: str, has_failed: bool) -> Iterator[str]:
    """The cells that are text or empty, in the columns that the code names."""
    for place, label in enumerate(table.columns):
        if f"'{label}'" not in code and f'"{label}"' not in code:
            continue
        column = table.iloc[:_MAX_ROWS, place]
        if has_failed and column.dtype.kind == "O":
            cells = column.dropna().astype(str)
            texts = cells[sys.modules["pandas"].to_numeric(cells, errors="coerce").isna()]
            if len(texts):
                some = ", ".join(repr(each[:30]) for each in texts.unique()[:2])
                yield (
                    f"In {name}[{label!r}], {len(texts):,} of {len(cells):,} cells are text "
                    f"and not numbers, such as {some}."
                )
        if column.hasnans:
            yield f"{name}[{label!r}] has empty cells. To leave them out, add .dropna()."
