"""What a command prints: its result on standard output, and remarks on standard error.

Every line is made printable here, so no stored name or model's text can control the terminal.
"""

import sys
from argparse import Namespace
from collections.abc import Iterable
from shutil import get_terminal_size
from typing import Any

from pydantic import BaseModel

from ..core.text import printable, to_json
from .terminal import can_draw


def report(
    args: Namespace,
    items: Iterable[BaseModel | dict[str, Any]],
    lines: Iterable[str],
    *,
    if_empty: str = "",
    fitted: bool = False,
) -> None:
    """Print `lines` for a person, or with --json each of `items` as one line of JSON.

    `if_empty` is the remark that a person gets when there are no lines. `fitted` lines are wrapped
    to the terminal, if there is one.
    """
    if args.json:
        lines = [to_json(x) if isinstance(x, dict) else x.model_dump_json() for x in items]
    elif not (lines := [printable(line) for line in lines]) and if_empty:
        remark(if_empty)
    elif fitted and can_draw():
        from .render.layout import listed  # late, because rich is slow to load

        lines = [part for line in lines for part in listed(line, get_terminal_size().columns)]
    print("".join(f"{line}\n" for line in lines), end="", flush=True)


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
