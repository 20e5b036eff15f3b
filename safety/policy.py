"""Whether a call needs a person's approval."""

from typing import Literal

from ..core.settings import Mode

# read: no side effects. write: side effects that lose nothing of the person's. ask: the rest.
Risk = Literal["read", "write", "ask"]


def needs_approval(mode: Mode, risk: Risk) -> bool:
    # `auto` could only be laxer than `ask` inside a sandbox, and there is none.
    return risk == "ask" and mode != "trust"
