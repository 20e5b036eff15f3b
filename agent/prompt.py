"""Asking the person with `input`, which works in a notebook as it does in a terminal."""

import getpass

from ..core.display.plain import asked
from ..core.results import Question
from ..core.text import printable


def read_answer(question: Question) -> str | None:
    """The person's answer, or None if nobody can type one."""
    # Looked up now, because a kernel swaps both for its own while a cell runs.
    read = getpass.getpass if question.secret else input
    prompt = printable(asked(question, limit=None)) + "\n> "
    while True:
        try:
            answer = read(prompt)
        except (EOFError, NotImplementedError):  # the second is that of a notebook run unattended
            return None
        # A stray Enter must not decide about a call.
        if answer.strip() or question.kind == "ask":
            return answer
